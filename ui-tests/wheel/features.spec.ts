// Each part of the product once. The details are in ../specs.
import type { NotebookPanel } from '@jupyterlab/notebook';
import { Gate, keep } from '../harness/cells';
import { Overview } from '../harness/overview';
import { expect, test } from './install';

const FAR = 100;
const LARGE = 'large = b"x" * 2**27';

test('the installed wheel works', async ({ app }) => {
  const gate = new Gate();
  const notebook = await app.open([
    `${keep(16)}; workload.keep(32); del workload.kept[-1]`,
    `${keep(64)}\n${gate.wait}`,
    'import cellmeter\nround(cellmeter.last().cpu.consumed / 2**20)',
    ...Array<string>(FAR - 3).fill('pass'),
    `${LARGE}\npass`
  ]);
  const strip = notebook.strip(0);

  await test.step('a cell that is run by hand gets its figures', async () => {
    await notebook.cell(0).locator('.cm-content').click();
    await app.page.keyboard.press('Shift+Enter');
    await strip.expectConsumed(16);
    await strip.expectFigure('peaked', 32);
    await strip.detailsButton.click();
    await expect(strip.details).toBeVisible();
    await strip.detailsButton.click();
  });

  await test.step('the watcher gives live figures', async () => {
    const live = notebook.strip(1);
    await notebook.start(1);
    await expect(live.figure('consumed')).toHaveText(/^6[1-7]$/);
    await live.expectState('running');
    gate.open();
    await live.expectConsumed(64);
  });

  await test.step('the package reads the same record', async () => {
    await notebook.run(2);
    await expect(notebook.output(2)).toHaveText(/^6[1-7]$/);
  });

  await test.step('the toolbar hides the strips and changes them', async () => {
    await notebook.toggle.click();
    await expect(notebook.strips).toHaveCount(0);
    await notebook.toggle.click();
    await (await notebook.openMenu()).getByText('Compact').click();
    await strip.expectLayout('compact');
  });

  await test.step('settings reach the kernel and the file', async () => {
    await app.setSettings({ seed: 7, saveToNotebook: true });
    await expect(notebook.seedBadge).toHaveText('seed 7');
    await notebook.run(2);
    await expect(notebook.strip(2).tags).toHaveText(['seed 7']);
    expect((await notebook.save()).cells[2].metadata).toMatchObject({
      cellmeter: { record: { seed: 7 } }
    });
  });

  await test.step('the overview leads to a far cell, and lists variables', async () => {
    await notebook.run(FAR);
    await notebook.select(0);
    await notebook.scrollTo(0);
    await expect(notebook.cell(FAR)).not.toBeInViewport();
    const overview = await Overview.open(app);
    await expect(overview.rows).toHaveCount(4);
    await expect(overview.rows.first()).toHaveText(/large = .*1[23]\d MB/);
    await overview.rows.first().click();
    await expect(notebook.strip(FAR).node).toBeInViewport();
    await overview.button('Look').click();
    await expect(
      overview.node.locator('.jp-CellMeterHoldings li').first()
    ).toHaveText(/^large128 MB/);
  });

  await test.step('a line is named, marked and reached', async () => {
    await notebook.command('cellmeter:toggle-layout');
    await notebook.expectMarks(FAR, [/^large = .* \| 1[23]\d MB/]);
    await notebook.strip(FAR).leadingLine.click();
    await expect.poll(() => notebook.selection()).toEqual([FAR, LARGE]);
  });
});

test('the settings editor, a reload from disk and Save As work', async ({
  app,
  frontEnd
}) => {
  const { page } = app;
  const notebook = await app.open([keep(8)]);
  const strip = notebook.strip(0);

  await test.step('a reload from disk brings back the saved outputs’ run', async () => {
    await notebook.run(0);
    await notebook.save();
    await notebook.setSource(0, keep(24));
    await notebook.run(0);
    await strip.expectConsumed(24);
    await notebook.panel.evaluate(({ context }) => context.revert());
    await strip.expectConsumed(8);
  });

  await test.step('the editor answers a bad number, and applies a good one', async () => {
    const popup = frontEnd === 'notebook' ? page.waitForEvent('popup') : page;
    await (await notebook.openMenu()).getByText('Settings for All').click();
    const editor = await popup;
    await editor
      .locator('.jp-PluginList [data-id="cellmeter:plugin"]')
      .click({ timeout: 90_000 });
    const seed = editor.getByLabel('Random seed');
    await seed.fill('1.5');
    await expect(editor.getByText(/^Enter a whole number/)).toBeVisible();
    await seed.fill('7');
    await expect(notebook.seedBadge).toHaveText('seed 7');
    await seed.fill('');
    await expect(notebook.seedBadge).toHaveCount(0);
  });

  await test.step('the copy has the strips and the choices', async () => {
    await page.bringToFront();
    await notebook.command('cellmeter:toggle-layout');
    await notebook.save();
    const path = `copy-of-${notebook.path}`;
    await app.startCommand('docmanager:save-as');
    await app.dialog.locator('input').first().fill(path);
    await app.acceptDialog();
    // Each release shows the copy in its own way.
    await expect
      .poll(
        async () => {
          for (const tab of page.context().pages()) {
            const paths = await tab
              .evaluate(() =>
                [...window.jupyterapp.shell.widgets('main')]
                  .filter(({ node }) =>
                    node.querySelector('.jp-CellMeterStrip-line')
                  )
                  .map(panel => (panel as NotebookPanel).context.path)
              )
              .catch((): string[] => []); // it may still be loading
            if (paths.includes(path)) {
              return true;
            }
          }
          return false;
        },
        { timeout: 60_000 }
      )
      .toBe(true);
  });
});
