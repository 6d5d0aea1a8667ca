import { expect, test } from '../harness';
import { Overview } from '../harness/overview';
import { smallTargets } from './support/targets';

const FAIL = 'def step():\n    batch = b"x" * 200 * 2**20\n    1 / 0\nstep()';

test('a failed cell offers to free its traceback, also after a reload', async ({
  lab
}) => {
  const notebook = await lab.open([FAIL, 'pass'], { ownKernel: true });
  const strip = notebook.strip(0);
  const button = strip.node.getByRole('button', { name: 'Reclaim memory' });
  await notebook.run(0);
  await expect(strip.node).toContainText('The traceback probably holds');
  await notebook.save();
  await lab.reload(notebook);

  // The kernel answers before the page has fetched its code for notifications.
  await expect(button).toBeVisible();
  const done = expect(button).toHaveCount(0);
  await lab.page.route('**/static/lab/*.js*', async route => {
    await done;
    await route.continue();
  });
  await button.click();
  await done;
  await expect(
    lab.page.getByText(/^Reclaimed 2\d\d MB: traceback 20\d/)
  ).toBeVisible();
  await expect(lab.page.getByText('Reclaiming memory')).toHaveCount(0);
  await expect(strip.details).toHaveCount(0);
  await notebook.run(1);
  await expect(notebook.strip(1).figure('total')).toHaveText(/^1?\d\d MB$/);
});

test('the new total is in the status bar and the chart, also after a reload', async ({
  lab
}) => {
  const notebook = await lab.open([FAIL], { ownKernel: true });
  const status = lab.page.locator('.jp-CellMeterStatus');
  const expectNewTotal = async ({ node }: Overview) => {
    await expect(status).toHaveText(/^Kernel: 1?\d\d of/);
    const heightOf = (kind: string) =>
      node
        .locator(`path.jp-mod-${kind}`)
        .evaluate((path: SVGPathElement) => path.getBBox().height);
    await expect
      .poll(async () => (await heightOf('total')) / (await heightOf('peak')))
      .toBeLessThan(0.5);
    await node.locator('.jp-CellMeterChart-plot').hover();
    await expect(node).toContainText(/peak [23]\d\d MB, reclaimed to 1?\d\d/);
  };
  await notebook.run(0);
  await expect(status).toHaveText(/^Kernel: [23]\d\d of/);
  const overview = await Overview.open(lab);
  await overview.button('Look').click();
  await expect(overview.button('Reclaim memory')).toBeVisible();
  expect(await smallTargets(lab.page)).toEqual([]);
  await overview.button('Reclaim memory').dblclick();
  await expectNewTotal(overview);
  await notebook.settle();
  await expect(lab.page.getByText(/^Reclaimed|^Nothing to/)).toHaveText([
    /^Reclaimed 2\d\d MB/
  ]);

  await notebook.save();
  await lab.reload(notebook);
  await expectNewTotal(await Overview.open(lab));
});

test('a reclaim that waits for a running cell says so', async ({ lab }) => {
  const notebook = await lab.open(['input()']);
  const waiting = lab.page.getByText('after the cells that are running');
  await notebook.start(0);
  const prompt = notebook.node.locator('.jp-Stdin-input');
  await expect(prompt).toBeVisible();
  const reclaimed = notebook.command('cellmeter:reclaim');
  await expect(waiting).toBeVisible();
  await prompt.press('Enter');
  await reclaimed;
  await expect(lab.page.getByText(/^Reclaimed|^Nothing to/)).toBeVisible();
  await expect(waiting).toHaveCount(0);
});

test('the offer goes when a later error replaces the traceback', async ({
  lab
}) => {
  const notebook = await lab.open([FAIL, '1 / 0']);
  const button = notebook.node.getByRole('button', { name: 'Reclaim memory' });
  await notebook.run(0);
  await expect(button).toHaveCount(1);
  await notebook.run(1);
  await expect(button).toHaveCount(0);
});

test('the command reclaims in a kernel that lacks the package', async ({
  lab
}) => {
  const notebook = await lab.open(
    ['class Big(bytes): __repr__ = lambda _: "big"\nBig(b"x" * 2**26)'],
    { kernelName: 'bare' }
  );
  await notebook.run(0);
  await notebook.command('cellmeter:reclaim');
  await expect(lab.page.getByText(/^Reclaimed .*Out cache 6\d/)).toBeVisible();
});

test('strips come back when a cell logger ends', async ({ lab }) => {
  const notebook = await lab.open([
    'from cellmeter import IPyExperimentsCPU\nexp = IPyExperimentsCPU()',
    'del exp',
    'pass'
  ]);
  await notebook.run(0, 1, 2);
  await notebook.strip(2).expectState('done');
  await expect(notebook.output(1)).toContainText('△Consumed');
  await expect(notebook.strips).toHaveCount(1);
});
