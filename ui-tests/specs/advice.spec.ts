import { expect, type Notebook, test } from '../harness';
import { Overview } from '../harness/overview';

const array = (megabytes: number) => `np.ones(${megabytes} * 2**17)`;
const CELLS = [
  `import numpy as np\nraw = ${array(200)}`,
  'first = raw.sum()',
  `orders = ${array(100)}`,
  'second = orders.sum()',
  `model = ${array(400)}`
];
const sources = (notebook: Notebook) =>
  notebook.panel.evaluate(({ model }) =>
    Array.from(model!.cells, cell => cell.sharedModel.getSource())
  );

test('the advice is inserted, undone, and followed', async ({ lab }) => {
  const [a, b, c, d, e] = CELLS;
  const notebook = await lab.open(CELLS, { ownKernel: true });
  const overview = await Overview.open(lab);
  await notebook.runAll();
  await expect(overview.advice).toContainText(
    /peaked at 7\d\d MB in cell \[5\]\. 3\d\d MB was held before/
  );
  await expect(overview.steps).toHaveText([
    'del raw after cell [2] frees 200 MB.Insert',
    'del orders after cell [4] frees 100 MB.Insert'
  ]);

  await overview.button('Insert').first().dblclick();
  await expect(overview.steps).toHaveText([/^del orders after cell \[4\]/]);
  expect(await sources(notebook)).toEqual([a, b, 'del raw', c, d, e]);
  expect(await notebook.ask('raw.size')).toBe(String(200 * 2 ** 17));
  await notebook.command('notebook:undo-cell-action');
  expect(await sources(notebook)).toEqual(CELLS);

  const followed = [a, b, 'del raw', c, d, 'del orders', e];
  await overview.button('Insert all').click();
  expect(await sources(notebook)).toEqual(followed);
  await expect(overview.advice).toContainText(
    'The inserted cells have not run yet. Restart the kernel and run all cells'
  );
  await notebook.expectFocus();
  await lab.page.keyboard.press('z');
  await expect.poll(() => sources(notebook)).toEqual(CELLS);

  await overview.button('Insert all').click();
  await notebook.panel.evaluate(panel => panel.sessionContext.restartKernel());
  await notebook.runAll();
  await expect(overview.advice).toContainText(
    /peaked at 4\d\d MB in cell \[7\]/
  );
  await expect(overview.steps).toHaveCount(0);
});

test('the strips and the advice outlive the kernel and the page', async ({
  lab
}) => {
  const dies = `import os, time\nmodel = ${array(100)}\ntime.sleep(1)\nos.kill(os.getpid(), 9)`;
  const notebook = await lab.open([...CELLS.slice(0, 2), dies], {
    ownKernel: true
  });
  await notebook.run(0, 1);
  await notebook.start(2);
  await lab.acceptDialog();
  await notebook.save();
  await lab.reload(notebook);
  await expect(notebook.strip(0).tags).toHaveText(['earlier run']);
  await expect(notebook.strips).toHaveCount(3);
  const overview = await Overview.open(lab);
  await expect(overview.advice).toContainText('where the kernel died');
  await overview.button('Insert').click();
  expect((await sources(notebook))[2]).toBe('del raw');
});
