// Generated steps and data. CELLMETER_TEST_SEED gives others, and CELLMETER_TEST_SCALE more.
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, Gate, type Notebook, test } from '../harness';
import type { Lab } from '../harness/lab';
import { Overview } from '../harness/overview';
import { runningServer } from '../harness/server';
import {
  cellMetadata,
  MARKUP,
  notebookMetadata,
  probeReply,
  runMessage,
  scaled,
  SEED,
  watcherAnswer
} from './support/generated';
import { readCells, StripModel } from './support/strip-model';

test.describe.configure({ timeout: scaled(300_000) });

const sample = <T>(values: fc.Arbitrary<T>, count: number, seed = SEED) =>
  fc.sample(values, { seed, numRuns: count, unbiased: true });

/** Few, so that cells often have equal sources. Either half of one can run. */
const SOURCES = ['spend()\nspend()', 'spend()\nspend() # other'];
const MOST_CELLS = 7;

/** Commands that are given on one cell. */
const EDITS = {
  insert: 'insert-cell-above',
  delete: 'delete-cell',
  up: 'move-cell-up',
  down: 'move-cell-down',
  cut: 'cut-cell',
  copy: 'copy-cell',
  paste: 'paste-cell-below',
  duplicate: 'duplicate-below',
  undo: 'undo-cell-action',
  redo: 'redo-cell-action',
  split: 'split-cell-at-cursor',
  merge: 'merge-cell-below',
  markdown: 'change-cell-to-markdown',
  code: 'change-cell-to-code',
  clear: 'clear-cell-output'
};
type Edit = keyof typeof EDITS;
type Action =
  Edit | 'type' | 'run' | 'restart' | 'reload' | 'saving' | 'save' | 'revert';

const ACTIONS = [
  ...Object.keys(EDITS),
  ...['undo', 'paste', 'code', 'type', 'type', 'saving'],
  ...Array<Action>(8).fill('run')
] as Action[];

const anyStep = fc.record({
  action: fc.constantFrom(...ACTIONS),
  cell: fc.nat(),
  source: fc.constantFrom(...SOURCES),
  /** What happens to a cell while it runs. */
  meanwhile: fc.option(
    fc.constantFrom<Edit>('up', 'down', 'cut', 'duplicate', 'insert'),
    { freq: 2 }
  )
});

/** Each round has just these, at random places: they are slow, or too rare to meet by chance. */
const FIXED: Action[] = [
  'restart',
  'reload',
  'saving',
  'save',
  'revert',
  'revert'
];

function stepsOf(seed: number) {
  const round = fc
    .tuple(
      fc.array(anyStep, { minLength: 30, maxLength: 30 }),
      fc.uniqueArray(fc.integer({ min: 6, max: 29 }), {
        minLength: FIXED.length,
        maxLength: FIXED.length
      })
    )
    .map(([steps, places]) => {
      places.forEach(
        (at, nth) => (steps[at] = { ...steps[at], action: FIXED[nth] })
      );
      return steps;
    });
  return sample(round, scaled(1), seed).flat();
}

async function edit(lab: Lab, notebook: Notebook, name: Edit, at: number) {
  await notebook.select(at);
  await notebook.panel.evaluate(({ content }, name) => {
    const editor = content.activeCell?.editor;
    const line = Math.min(1, (editor?.lineCount ?? 1) - 1);
    editor?.setCursorPosition({ line, column: 0 });
    if (name === 'duplicate') {
      // After a cut, JupyterLab would give the copy the same id.
      content.lastClipboardInteraction = 'copy';
    }
  }, name);
  await lab.command(`notebook:${EDITS[name]}`);
  // Otherwise quick steps would be undone together, and a seed would not repeat.
  await notebook.panel.evaluate(({ model }) => {
    type Undoable = { undoManager: { stopCapturing(): void } };
    (model!.sharedModel as unknown as Undoable).undoManager.stopCapturing();
  });
}

/** Makes the next call of `spend` consume this much, after a wait if there is one. */
function prepare(notebook: Notebook, megabytes: number, wait: string) {
  const code = `import workload
workload.kept.clear()
def spend(due=[${megabytes}]):
    if due:
        ${wait}
        workload.keep(due.pop())`;
  return notebook.ask(`exec(${JSON.stringify(code)}, globals())`);
}

for (const saveToNotebook of [false, true]) {
  const saved = saveToNotebook ? 'with' : 'without';
  test(`no series of steps leaves a strip on the wrong cell, starting ${saved} saved records`, async ({
    lab
  }) => {
    await lab.page.setViewportSize({ width: 900, height: 1800 });
    await lab.setSettings({ saveToNotebook });
    const notebook = await lab.open([...SOURCES, ...SOURCES], {
      ownKernel: true
    });
    await notebook.command('notebook:copy-cell', 0); // the clipboard outlasts a test
    const model = new StripModel();
    model.isSaving = saveToNotebook;
    const done: string[] = [];
    let cutId = '';

    for (const step of stepsOf(SEED * 2 + Number(saveToNotebook))) {
      const cells = await readCells(notebook);
      let at = step.cell % cells.length;
      let { action } = step;
      if (cells.length > MOST_CELLS && action in EDITS) {
        action = 'delete';
      } else if (action === 'code' && cells.some(cell => !cell.isCode)) {
        at = cells.findIndex(cell => !cell.isCode);
      } else if (action === 'run' && !cells[at].isCode) {
        action = 'code';
      } else if (action === 'paste' && cells.some(cell => cell.id === cutId)) {
        action = 'copy'; // it would leave two cells with one id, for which see twins.spec.ts
      }
      const cell = cells[at];
      const meanwhile = action === 'run' && step.meanwhile;
      done.push(`${action} ${at}${meanwhile ? ` and ${meanwhile}` : ''}`);
      if (action === 'cut' || meanwhile === 'cut') {
        cutId = cell.id;
      } else if (action === 'copy' || action === 'paste') {
        cutId = '';
      }

      if (action === 'type' || (action === 'run' && !cell.source)) {
        await notebook.setSource(at, (cell.source = step.source));
      }
      if (action === 'run') {
        const gate = new Gate();
        await prepare(notebook, model.run(cell), meanwhile ? gate.wait : '');
        if (meanwhile) {
          await notebook.start(at);
          await notebook.strip(at).expectState('running');
          await edit(lab, notebook, meanwhile, at);
          gate.open();
          await notebook.settle();
        } else {
          await notebook.run(at);
        }
      } else if (action === 'restart') {
        await notebook.panel.evaluate(panel =>
          panel.sessionContext.restartKernel()
        );
        model.restart();
        await notebook.settle();
      } else if (action === 'saving') {
        model.isSaving = !model.isSaving;
        await lab.setSettings({ saveToNotebook: model.isSaving });
      } else if (action === 'save') {
        model.save(cells, await notebook.save());
      } else if (action === 'revert') {
        await notebook.panel.evaluate(({ context }) => context.revert());
        model.revert(await readCells(notebook));
      } else if (action === 'reload') {
        await notebook.settle();
        model.save(cells, await notebook.save());
        await lab.reload(notebook);
        model.reload();
        await notebook.settle();
      } else if (action !== 'type') {
        await edit(lab, notebook, action, at);
        if (action === 'clear' && cell.isCode) {
          model.clear(cell.id);
        } else if (action === 'undo' || action === 'redo') {
          model.undo();
        }
      }

      await lab.nextFrames();
      model.follow(await readCells(notebook));
      await expect(
        async () => model.check(await readCells(notebook)),
        `seed ${SEED}, after: ${done.join(', ')}`
      ).toPass({ intervals: [20, 100] });
    }
  });
}

const IDS = ['a', 'b', 'c', 'd', 'e', 'f'];

/** Opens all details and ranks by every key, then looks at what has been drawn. */
async function expectOnlyText(lab: Lab): Promise<string> {
  await lab.nextFrames();
  await lab.page.evaluate(async () => {
    const all = (selector: string) =>
      document.querySelectorAll<HTMLElement>(selector);
    all('.jp-CellMeterStrip-toggle[aria-expanded=false]').forEach(toggle =>
      toggle.click()
    );
    for (const key of all('.jp-CellMeterRanking-keys button')) {
      key.click();
      await new Promise(requestAnimationFrame);
    }
  });
  const drawn = await lab.page
    .locator('.jp-CellMeterStrip, .jp-CellMeterOverview, .jp-CellMeterStatus')
    .allTextContents();
  expect(await lab.page.locator('u').count(), `seed ${SEED}`).toBe(0);
  expect(drawn.join(), `seed ${SEED}`).not.toMatch(/NaN|undefined|\[object/);
  return drawn.join();
}

test('any metadata is drawn as text, or not at all', async ({ lab }) => {
  await lab.setSettings(
    { windowingMode: 'none' },
    '@jupyterlab/notebook-extension:tracker'
  );
  await Overview.open(lab);
  const ids = Array.from({ length: 16 }, (_, at) => `cell-${at}`);
  const files = fc.tuple(notebookMetadata, ...ids.map(id => cellMetadata(id)));
  let drawn = '';
  for (const [cellmeter, ...ofCells] of sample(files, scaled(2))) {
    const notebook = await lab.open(
      ofCells.map((cellmeter, at) => ({
        id: ids[at],
        source: `# ${MARKUP}`,
        metadata: { cellmeter }
      })),
      { metadata: { cellmeter } }
    );
    await notebook.settle();
    drawn += await expectOnlyText(lab);
    await notebook.command('cellmeter:toggle-layout');
    await expectOnlyText(lab);
    await notebook.close();
  }
  expect(drawn).toContain(`Note${MARKUP}`);
});

test('any message of a kernel or its watcher is drawn as text, or not at all', async ({
  lab
}) => {
  const notebook = await lab.open(
    IDS.map(id => ({ id, source: 'pass' })),
    { ownKernel: true }
  );
  const overview = await Overview.open(lab);
  await notebook.settle();
  const file = path.join(runningServer().root, `.${notebook.path}.json`);
  let answer: unknown;
  await lab.page.route('**/cellmeter/kernels/**', route =>
    route.fulfill({ body: JSON.stringify(answer ?? null) })
  );
  const code = `import json
said = json.load(open(${JSON.stringify(file)}, encoding='utf-8'))
shell = get_ipython()
shell._cellmeter_probe.call = lambda request: said['reply']
for data in said['messages']:
    content = {'comm_id': 'cellmeter', 'data': data}
    shell.kernel.send_response(shell.kernel.iopub_socket, 'comm_msg', content)`;

  let drawn = '';
  for (let round = 0; round < scaled(6); round++) {
    // A cell shows only a run that is newer than its last.
    const run = runMessage(IDS, { kernel: `k${round}`, started: round });
    const [said] = sample(
      fc.record({
        messages: fc.array(run, { minLength: 10, maxLength: 10 }),
        reply: probeReply(run),
        answer: watcherAnswer(run)
      }),
      1,
      SEED * 1000 + round
    );
    answer = said.answer;
    fs.writeFileSync(file, JSON.stringify(said));
    await notebook.ask(
      `exec(${JSON.stringify(code)}, {'get_ipython': get_ipython})`
    );
    drawn += await expectOnlyText(lab);
    await overview.node
      .getByRole('button', { name: /^(Look|Refresh|Reclaim memory)$/ })
      .evaluateAll(all => all.forEach(one => (one as HTMLElement).click()));
    // A new connection asks both the probe and the watcher for what it missed.
    await notebook.command('kernelmenu:reconnect-to-kernel');
    await notebook.settle();
    drawn += await expectOnlyText(lab);
  }
  expect(drawn).toContain(`Note${MARKUP}`);
});
