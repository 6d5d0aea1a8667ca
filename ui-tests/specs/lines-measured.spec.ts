// Lines from a real kernel to the page.
import { expect, Gate, keep, test } from '../harness';
import { Overview } from '../harness/overview';

const TWO_LINES = `${keep(32)}\nworkload.keep(96)`;
const TWO_MARKS = [/keep\(32\) \| 3[1-3] MB/, /keep\(96\) \| 9[5-7] MB/];

test('lines are numbered as in the editor, whatever is blank on top', async ({
  lab
}) => {
  const notebook = await lab.open([`\n\n${TWO_LINES}\npass\npass`]);
  const { leadingLine } = notebook.strip(0);
  await notebook.run(0);
  await expect(leadingLine).toHaveText(/^line 4: 9[5-7] MB$/);
  await notebook.expectMarks(0, TWO_MARKS);

  await notebook.setSource(0, `${TWO_LINES}\npass\npass`);
  await notebook.expectMarks(0, []);
  await expect(leadingLine).toHaveCount(0);
  await notebook.run(0);
  await expect(leadingLine).toHaveText(/^line 2: 9[5-7] MB$/);
  await notebook.expectMarks(0, TWO_MARKS);
});

test('a cell has no marks while it runs, nor if it was edited meanwhile', async ({
  lab
}) => {
  const gate = new Gate();
  const source = `pass\n${TWO_LINES}\n${gate.wait}`;
  const notebook = await lab.open([source]);
  const strip = notebook.strip(0);
  gate.open();
  await notebook.run(0);
  await notebook.expectMarks(0, TWO_MARKS);

  await notebook.start(0);
  await strip.expectState('running');
  await notebook.expectMarks(0, []);
  await notebook.setSource(0, `\n${source}`);
  gate.open();
  await strip.expectConsumed(128);
  await expect(strip.leadingLine).toHaveCount(0);
  await notebook.expectMarks(0, []);
  await notebook.setSource(0, source);
  await expect(strip.leadingLine).toHaveText(/^line 3:/);
});

test('with measureLines off, no line is named', async ({ lab }) => {
  const notebook = await lab.open([TWO_LINES]);
  const strip = notebook.strip(0);
  await lab.setSettings({ measureLines: false });
  await notebook.run(0);
  await strip.expectConsumed(128);
  await expect(strip.leadingLine).toHaveCount(0);
  await notebook.expectMarks(0, []);

  await lab.setSettings({});
  await notebook.run(0);
  await notebook.expectMarks(0, TWO_MARKS);
});

test('a cell that first drops its last result is compared by what it builds', async ({
  lab
}) => {
  // A row takes 456 bytes, so these are 446 MB.
  const ROWS = 1_025_000;
  const building = (share: number) =>
    `rows = []\nfor _ in range(${Math.round(ROWS * share)}):\n    rows.append(bytes(400))`;
  const notebook = await lab.open([building(1), keep(100)], {
    ownKernel: true
  });
  const strip = notebook.strip(0);
  const runWith = async (share: number) => {
    await notebook.setSource(0, building(share));
    await notebook.run(0);
    await notebook.settle();
  };
  await notebook.run(0, 1);

  await runWith(1);
  await expect(strip.leadingLine).toHaveText(/^lines? [23].*: 4[345]\d MB$/);
  await expect(strip.node).not.toContainText('MB needed');
  const overview = await Overview.open(lab);
  await expect(overview.rows.first()).toHaveText(/rows = \[\].*4[345]\d MB/);

  await runWith(0.9);
  // A tenth is 45 MB, within the same 15 MB as the other figures here.
  await expect(strip.change).toHaveText(/^−[345]\d MB needed/);
  await runWith(1);
  await runWith(1.5);
  await expect(strip.change).toHaveText(/^\+2[123]\d MB needed/);
  await expect(strip.change).not.toHaveAttribute('title', /peak/);
});
