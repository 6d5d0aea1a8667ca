import fs from 'node:fs';
import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import type { IStateDB } from '@jupyterlab/statedb';
import { expect, keep, test } from '../harness';
import { type INotebookFile, writeNotebook } from '../harness/files';
import {
  cellWithMetadata,
  cpu,
  gpu,
  record,
  savedCell
} from '../harness/records';
import type { Column } from '../harness/strip';

const savedIn = ({ cells }: INotebookFile) =>
  cells.map(({ metadata }) => 'cellmeter' in metadata);

test('nothing is written to the file unless asked', async ({ lab }) => {
  const notebook = await lab.open([keep(8)]);
  await notebook.run(0);
  await notebook.strip(0).expectConsumed(8);
  expect(JSON.stringify(await notebook.save())).not.toMatch(
    /cellmeter|Consumed/i
  );
});

test('a saved record shows as an earlier run, until the cell runs again', async ({
  lab
}) => {
  await lab.setSettings({ saveToNotebook: true });
  const original = await lab.open([keep(8)]);
  await original.run(0);
  await original.strip(0).expectConsumed(8);
  await expect(original.strip(0).tags).toHaveCount(0);
  const file = await original.save();
  expect(file.cells[0].metadata.cellmeter).toMatchObject({
    version: 1,
    record: { status: 'ok' }
  });

  const notebook = await lab.openFile(writeNotebook(file), null);
  await notebook.strip(0).expectConsumed(8);
  await expect(notebook.strip(0).tags).toHaveText(['earlier run']);
  await notebook.run(0);
  await notebook.strip(0).expectConsumed(8);
  await expect(notebook.strip(0).tags).toHaveCount(0);
});

test('opening a notebook again does not make it dirty', async ({ lab }) => {
  const first = await lab.open([keep(8), savedCell()]);
  await first.run(0);
  await first.save();
  await first.close();

  // The kernel has a record that the file lacks, and saving is now on.
  await lab.setSettings({ saveToNotebook: true });
  const notebook = await lab.openFile(first.path, null);
  await notebook.strip(0).expectConsumed(8);
  await notebook.strip(1).expectConsumed(256);
  await notebook.settle();
  expect(await notebook.isDirty()).toBe(false);
});

test('Clear Outputs clears strips and saved records', async ({ lab }) => {
  await lab.setSettings({ saveToNotebook: true });
  const notebook = await lab.open([savedCell(), keep(8), savedCell()]);
  await notebook.run(1);
  await expect(notebook.strips).toHaveCount(3);
  await notebook.command('notebook:clear-cell-output', 0);
  await notebook.strip(0).expectAbsent();
  await expect(notebook.strips).toHaveCount(2);

  await notebook.command('notebook:clear-all-cell-outputs');
  await expect(notebook.strips).toHaveCount(0);
  expect(JSON.stringify(await notebook.save())).not.toContain('cellmeter');
});

test('a run that is not saved removes its old record, and a command removes all', async ({
  lab
}) => {
  const run = { finished: true, started: 1, machine: null };
  const notebook = await lab.open(
    [savedCell(), savedCell(), savedCell(), 'print(7)'],
    {
      metadata: { cellmeter: { version: 1, run, seedMode: 'same' } }
    }
  );
  await notebook.setSource(0, keep(8));
  await notebook.run(0, 3);
  await notebook.command('cellmeter:toggle');
  await notebook.run(1); // not even measured
  await notebook.command('cellmeter:toggle');
  expect(savedIn(await notebook.save())).toEqual([false, false, true, false]);

  await (await notebook.openMenu()).getByText('Remove Saved Figures').click();
  await notebook.strip(2).expectAbsent();
  await notebook.strip(0).expectConsumed(8);
  const file = await notebook.save();
  expect(savedIn(file)).not.toContain(true);
  expect(file.metadata.cellmeter).toEqual({ version: 1, seedMode: 'same' });

  await lab.setSettings({ saveToNotebook: true });
  expect(savedIn(await notebook.save())).toEqual([true, false, false, true]);
  await notebook.command('cellmeter:remove-saved-figures');
  expect(savedIn(await notebook.save())).not.toContain(true);
  await expect(notebook.output(3)).toHaveText('7');
});

test('the command tells of clearing strips that were yet to be saved', async ({
  lab
}) => {
  const first = await lab.open([keep(8)]);
  await first.run(0);
  await first.save();
  await first.close();
  await lab.setSettings({ saveToNotebook: true });
  const notebook = await lab.openFile(first.path, null);
  await notebook.strip(0).expectConsumed(8);
  const notice = lab.page.getByText(/saved figures are removed/);
  // An earlier test's notice may still be fading out.
  await expect(notice).toHaveCount(0);
  await notebook.command('cellmeter:remove-saved-figures');
  await notebook.strip(0).expectAbsent();
  await expect(notice).toBeVisible();
});

test('Reload Notebook from Disk brings back the runs whose outputs it shows', async ({
  lab
}) => {
  const notebook = await lab.open([
    keep(8),
    keep(8),
    keep(8),
    keep(8),
    savedCell()
  ]);
  await notebook.run(0, 1, 2);
  await notebook.save();
  await notebook.setSource(0, keep(24));
  await notebook.setSource(4, keep(24));
  await notebook.run(0, 3, 4);
  await notebook.command('notebook:clear-cell-output', 1);
  await notebook.strip(0).expectConsumed(24);

  await lab.startCommand('docmanager:reload');
  await lab.acceptDialog();
  for (const at of [0, 1, 2]) {
    await notebook.strip(at).expectConsumed(8);
    await expect(notebook.strip(at).tags).toHaveCount(0);
  }
  await notebook.strip(3).expectAbsent();
  await notebook.strip(4).expectConsumed(256);
  await notebook.settle();
  expect(await notebook.isDirty()).toBe(false);

  // Neither the kernel nor the server brings a discarded run back.
  await notebook.close();
  const again = await lab.openFile(notebook.path, null);
  await again.strip(2).expectConsumed(8);
  await again.settle();
  await again.strip(4).expectConsumed(256);
  await expect(again.strips).toHaveCount(2);
});

test('a file that another program restored gets none of the later runs', async ({
  lab
}) => {
  const notebook = await lab.open([savedCell(), keep(8), keep(8), 'pass']);
  const committed = await notebook.save();
  await notebook.setSource(1, keep(24));
  await notebook.setSource(0, keep(24));
  await notebook.run(0, 1, 2, 3);
  const { cells } = await notebook.save();

  // Two runs of a whole notebook give its cells the same counts.
  committed.cells.slice(0, 3).forEach((cell, at) => {
    cell.execution_count = cells[at].execution_count;
  });
  writeNotebook(committed, notebook.path);
  await notebook.panel.evaluate(({ context }) => context.revert());
  await notebook.strip(0).expectConsumed(256);
  await notebook.strip(1).expectAbsent();
  await notebook.strip(2).expectConsumed(8);
  await notebook.strip(3).expectAbsent();
});

test('Save As gives the copy its strips, and writes none into it', async ({
  lab
}) => {
  const notebook = await lab.open(['pass', keep(8)], { minor: 4 });
  await notebook.run(1);
  await notebook.save();
  const path = `copy-of-${notebook.path}`;
  await lab.startCommand('docmanager:save-as');
  await lab.page.locator('.jp-Dialog input').fill(path);
  await lab.acceptDialog();
  await expect(lab.page.getByRole('tab', { name: path })).toBeVisible();

  const copy = await lab.openFile(path, null);
  await copy.strip(1).expectConsumed(8);
  await expect(copy.strips).toHaveCount(1);
  expect(savedIn(await copy.save())).not.toContain(true);
});

test('a malformed or newer record is left alone and not shown', async ({
  lab
}) => {
  const unreadable = [
    { version: 2, record: record() },
    { version: 1, record: record({ version: 2 }) },
    { version: 1, record: record({ cpu: cpu({ end: '5' }) }) },
    { version: 1, record: null },
    'text'
  ];
  await lab.setSettings({ saveToNotebook: true });
  const notebook = await lab.open([
    savedCell(),
    ...unreadable.map(cellWithMetadata)
  ]);
  await notebook.strip(0).expectConsumed(256);
  await notebook.settle();
  await expect(notebook.strips).toHaveCount(1);
  const { cells } = await notebook.save();
  expect(cells.slice(1).map(({ metadata }) => metadata.cellmeter)).toEqual(
    unreadable
  );
});

test('markup in a saved record stays text', async ({ lab }) => {
  const markup = (field: string) => `"><mark>${field}</mark>`;
  const notebook = await lab.open([
    savedCell({
      status: 'error',
      error: markup('error'),
      seed: 1,
      seed_mode: markup('mode'),
      cpu: cpu({ metric: markup('metric'), limit_source: markup('limit') }),
      gpus: [gpu({ name: markup('card'), uuid: markup('uuid') })],
      notes: [{ code: markup('code'), detail: markup('note') }]
    })
  ]);
  const strip = notebook.strip(0);
  await strip.detailsButton.click();
  await expect(strip.details).toContainText(markup('card'));
  await expect(strip.details).toContainText(markup('note'));
  await expect(notebook.node.locator('mark')).toHaveCount(0);
});

test('what release a78b20c stored opens whole, and its commands are there', async ({
  lab
}) => {
  const released = (name: string) =>
    fs.readFileSync(
      new URL(`../../tests/fixtures/released/${name}`, import.meta.url),
      'utf8'
    );
  await lab.setSettings(
    { windowingMode: 'none' },
    '@jupyterlab/notebook-extension:tracker'
  );
  await lab.setSettings({}); // so that those below are taken back
  const registry = await lab.service<ISettingRegistry>(
    '@jupyterlab/apputils-extension:settings'
  );
  const settings = await registry.evaluate(async (registry, raw) => {
    const settings = await registry.load('cellmeter:plugin');
    await settings.save(raw);
    return JSON.stringify(settings.composite);
  }, released('plugin.jupyterlab-settings'));
  expect(JSON.parse(settings)).toMatchObject({
    enabled: false,
    seed: 42,
    hideBelowSeconds: 0.5,
    warnPercent: 70
  });

  // The notebook's own choices, which are not in its file, override those settings.
  const file = JSON.parse(released('finished.ipynb'));
  const name = writeNotebook(file);
  const state = await lab.service<IStateDB>(
    '@jupyterlab/apputils-extension:state'
  );
  await state.evaluate(
    (state, key) =>
      state.save(key, { knownSeed: '7', enabled: true, layout: 'full' }),
    `cellmeter:${name}`
  );
  await lab.reload(); // the workspace is read as the page loads
  const notebook = await lab.openFile(name);
  for (const [cell, row, figures] of [
    [0, 'CPU', ['64', '32', '121 MB']],
    [2, 'GPU', ['812', '≥0', '812 MB']],
    [5, 'CPU', ['48', '0', '171 MB']],
    [7, 'CPU', ['152', '0', '324 MB']],
    [9, 'Workers', ['100', '0', '252 MB']]
  ] as const) {
    for (const [at, column] of ['consumed', 'peaked', 'total'].entries()) {
      await expect(
        notebook.strip(cell).figure(column as Column, row)
      ).toHaveText(figures[at]);
    }
  }
  await expect(notebook.strip(0).tags).toHaveText([/seed 7/, 'earlier run']);
  await expect(notebook.strip(7).node).toContainText(/guard/i);
  const stored = ({ cells, metadata }: INotebookFile) =>
    [metadata, ...cells.map(cell => cell.metadata)].map(each => each.cellmeter);
  expect(stored(await notebook.save())).toEqual(stored(file));

  const commands = await lab.page.evaluate(() =>
    window.jupyterapp.commands.listCommands()
  );
  expect(commands).toEqual(
    expect.arrayContaining([
      'cellmeter:reclaim',
      'cellmeter:set-seed',
      'cellmeter:show-overview',
      'cellmeter:toggle',
      'cellmeter:toggle-details',
      'cellmeter:toggle-layout'
    ])
  );
});
