// A reload takes seconds, so each of these tests covers several cells.
import { expect, Gate, keep, test } from '../harness';
import { Overview } from '../harness/overview';

test('a reload brings back every strip but those that were cleared, and they can be saved', async ({
  lab
}) => {
  const notebook = await lab.open([keep(8), keep(16), keep(8), 'pass']);
  // The cleared cell runs twice: its first run must not come back either.
  await notebook.run(0, 1, 1, 2);
  await notebook.command('notebook:clear-cell-output', 1);
  await notebook.strip(1).expectAbsent();
  await notebook.setSource(2, keep(16));
  await notebook.settle();
  await notebook.save();

  await lab.reload(notebook);
  await notebook.strip(0).expectConsumed(8);
  await expect(notebook.strip(0).tags).toHaveCount(0);
  await notebook.strip(2).expectConsumed(8);
  await expect(notebook.strip(2).tags).toHaveText(['out of date']);
  await notebook.strip(1).expectAbsent();
  await notebook.strip(3).expectAbsent();
  expect(await notebook.isDirty()).toBe(false);

  await lab.setSettings({ saveToNotebook: true });
  const { cells } = await notebook.save();
  const hasRecord = cells.map(({ metadata }) => 'cellmeter' in metadata);
  expect(hasRecord).toEqual([true, false, true, false]);
});

test('a reload during a long cell shows the finished ones at once', async ({
  lab
}) => {
  const gate = new Gate();
  const long = `${gate.wait}\n${keep(16)}`;
  const notebook = await lab.open([keep(8), long, keep(8)]);
  await notebook.run(0, 2, 2);
  await notebook.start(1);
  await notebook.strip(1).expectState('running');
  await notebook.command('notebook:clear-cell-output', 2);
  await notebook.save();

  await lab.reload(notebook);
  await notebook.strip(0).expectConsumed(8);
  await expect(notebook.strip(0).tags).toHaveCount(0);
  await expect((await Overview.open(lab)).rows).toHaveCount(1);
  await notebook.strip(1).expectState('running');
  gate.open();
  await notebook.strip(1).expectConsumed(16);
  await notebook.settle();
  await notebook.strip(2).expectAbsent();
});

test('strips find their cells again in an nbformat 4.4 notebook', async ({
  lab
}) => {
  // The sources are equal, so only the execution counts tell the runs apart.
  const source = 'import workload; workload.keep(sizes.pop())';
  const notebook = await lab.open(['sizes = [16, 8]', source, source, source], {
    minor: 4
  });
  await notebook.run(0, 2, 1);
  await notebook.strip(1).expectConsumed(16);
  const { cells } = await notebook.save();
  expect(cells[1]).not.toHaveProperty('id');

  await lab.reload(notebook);
  await notebook.strip(1).expectConsumed(16);
  await notebook.strip(2).expectConsumed(8);
  await notebook.strip(3).expectAbsent();
});

test('on, off and layout outlast a reload without touching the file', async ({
  lab
}) => {
  const [off, compact] = await lab.openCopies(['pass']);
  await off.save();
  await compact.save();
  await compact.command('cellmeter:toggle-layout');
  await off.command('cellmeter:toggle');
  expect([await off.isDirty(), await compact.isDirty()]).toEqual([
    false,
    false
  ]);

  await lab.reload(off, compact);
  await compact.run(0);
  await compact.strip(0).expectLayout('compact');
  await off.run(0);
  await off.settle();
  await expect(off.toggle).toHaveAttribute('aria-pressed', 'false');
  await off.strip(0).expectAbsent();
  expect((await off.save()).metadata).not.toHaveProperty('cellmeter');
});
