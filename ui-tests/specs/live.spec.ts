// What the server's watcher adds while a cell runs.
import { expect, Gate, keep, test } from '../harness';
import { FLOOD } from '../harness/cells';

const curve = '.jp-CellMeterStrip-curve.jp-mod-drawn';

test('a running cell shows its time, memory and curve, with no jump', async ({
  lab
}) => {
  const [grow, end] = [new Gate(), new Gate()];
  const notebook = await lab.open([
    [grow.wait, keep(64), end.wait].join('\n'),
    'pass'
  ]);
  const strip = notebook.strip(0);
  const height = async (index: number) =>
    (await notebook.strip(index).node.boundingBox())!.height;
  await notebook.start(0);
  await notebook.start(1);
  await expect(notebook.strip(1).node).toContainText('Queued');
  const queued = await height(1);

  await expect(strip.figure('consumed')).toHaveText(/^-?[0-3]$/);
  await expect(strip.time).not.toHaveText(await strip.time.innerText());
  grow.open();
  await expect(strip.figure('consumed')).toHaveText(/^6[1-7]$/);
  await expect(strip.node.locator(curve)).toBeVisible();
  await strip.expectState('running');
  const running = await height(0);

  end.open();
  await strip.expectConsumed(64);
  await expect(strip.node.locator(curve)).toBeVisible();
  expect([queued, running]).toEqual([await height(0), await height(0)]);
});

test('a reloaded page shows the running cell, and later its curve', async ({
  lab
}) => {
  const gate = new Gate();
  const notebook = await lab.open([`${keep(64)}\n${gate.wait}`]);
  const strip = notebook.strip(0);
  await notebook.start(0);
  await strip.expectState('running');
  await lab.reload(notebook);
  await expect(strip.figure('consumed')).toHaveText(/^6[1-7]$/);
  await strip.expectState('running');
  await expect(lab.page.locator('.jp-CellMeterStatus')).toHaveText(
    /^Kernel: \d/
  );
  gate.open();
  await strip.expectConsumed(64);
  await expect(strip.node.locator(curve)).toBeVisible();
});

test('figures are marked while the live requests fail', async ({ lab }) => {
  const gate = new Gate();
  const notebook = await lab.open([gate.wait]);
  const strip = notebook.strip(0);
  const status = lab.page.locator('.jp-CellMeterStatus');
  await notebook.start(0);
  await expect(strip.figure('total')).toBeVisible();
  await lab.page.route('**/cellmeter/kernels/**', route =>
    route.fulfill({ body: 'A proxy’s page, and no answer' })
  );
  await expect(strip.tags).toHaveText(['not live']);
  await expect(status).toHaveText(/^Kernel: \d.*, not live$/);

  await lab.page.unrouteAll();
  await expect(strip.tags).toHaveCount(0);
  await expect(status).toHaveText(/ MB$/);
  gate.open();
  await strip.expectState('done');
});

test('the status bar has no total from before a run that was not measured', async ({
  lab
}) => {
  const notebook = await lab.open(['pass', keep(64)]);
  const status = lab.page.locator('.jp-CellMeterStatus');
  await notebook.run(0);
  await expect(status).toHaveText(/^Kernel: \d/);
  await notebook.toggle.click();
  await notebook.run(1);
  await notebook.toggle.click();
  await notebook.settle();
  await expect(status).toHaveText('');
  await notebook.run(0);
  await expect(status).toHaveText(/^Kernel: \d/);
});

test('the page asks nothing while no cell runs', async ({ lab }) => {
  const gate = new Gate();
  const notebook = await lab.open([gate.wait]);
  await notebook.start(0);
  await expect(notebook.strip(0).figure('total')).toBeVisible();
  gate.open();
  await notebook.strip(0).expectState('done');
  await notebook.settle();

  // Three times the interval at which it polls.
  const asked = lab.page.waitForRequest(/\/cellmeter\/kernels\//, {
    timeout: 1000
  });
  await expect(asked).rejects.toThrow(/Timeout/);
});

test('near the limit, the strip and the status bar say so in words', async ({
  lab
}) => {
  const notebook = await lab.open([keep(8)]);
  const status = lab.page.locator('.jp-CellMeterStatus');
  await lab.setSettings({ warnPercent: 0 });
  await notebook.run(0);
  await expect(status).toHaveText(/^Kernel: [\d,]+ of [\d,]+ MB$/);
  await expect(notebook.strip(0).tags).toHaveCount(0);

  await lab.setSettings({ warnPercent: 0.001 });
  await expect(notebook.strip(0).tags).toHaveText([/^reached \d+% of limit$/]);
  await expect(status).toHaveText(/, limit \d+% full$/);
});

test('the guard interrupts a growing cell, and the variables survive', async ({
  lab
}) => {
  await lab.setSettings({ guardMegabytes: 300 });
  const grow = `import time\nfor _ in range(100):\n    ${keep(20)}; time.sleep(0.1)`;
  const notebook = await lab.open([`mine = 7\n${grow}`], { ownKernel: true });
  await notebook.run(0);
  const strip = notebook.strip(0);
  await expect(strip.node).toContainText(
    /The guard interrupted this cell at [\d,]+ MB\. It is set to 300 MB\./
  );
  await expect(strip.tags).toHaveText(['interrupted']);
  expect(await notebook.ask('mine')).toBe('7');
});

test('the details split the kernel from its children', async ({ lab }) => {
  const child = `import subprocess, sys
code = "x = b'x' * 2**26; print(flush=True); input()"
child = subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1)
child.stdout.readline();`;
  const notebook = await lab.open([child], { ownKernel: true });
  await notebook.run(0);
  const strip = notebook.strip(0);
  await strip.detailsButton.click();
  await expect(strip.details).toContainText(
    /Children[67]\d MB at the end; 1 process was seen/
  );
  await expect(strip.details).toContainText(/Mapped files\d+ MB/);
});

test('without the watcher the time ticks, and the details say what is missing', async ({
  lab
}) => {
  await lab.withoutWatcher();
  const gate = new Gate();
  const notebook = await lab.open([`${keep(8)}\n${gate.wait}`]);
  const strip = notebook.strip(0);
  await notebook.start(0);
  await strip.expectState('running');
  await expect(strip.time).not.toHaveText(await strip.time.innerText());
  gate.open();
  await strip.expectConsumed(8);
  await strip.detailsButton.click();
  await expect(strip.details).toContainText(
    'jupyter server extension enable cellmeter'
  );
});

test('a cell whose record a flood dropped is done while the next one runs', async ({
  lab
}) => {
  const [flood, next] = [new Gate(), new Gate()];
  const notebook = await lab.open([
    `${flood.wait}\n${keep(16)}\n${FLOOD}`,
    next.wait
  ]);
  await notebook.start(0);
  await notebook.start(1);
  await notebook.strip(0).expectState('running');
  flood.open();
  await notebook.strip(0).expectState('done');
  await expect(notebook.strip(0).figure('total')).toHaveAttribute(
    'title',
    /once the kernel is free/
  );
  next.open();
  await notebook.strip(0).expectConsumed(16);
});
