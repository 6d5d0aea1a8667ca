// What the page makes of a record's lines. `lines-measured.spec.ts` has a kernel find them.
import { expect, test } from '../harness';
import { cpu, gpu, memory, writtenCell } from '../harness/records';

const MB = 2 ** 20;
const NEEDED_600 = cpu(memory(100, 100, 700));

const JOIN = 'a = load()\nb = a.merge("<b>c</b>")\nc = b.sum()\nprint(c)';
const JOIN_MARKS = ['a = load() | 90 MB', 'b = a.merge("<b>c</b>") | 593 MB'];

function joinCell() {
  const { line, saved } = writtenCell(JOIN, 1);
  return saved({
    cpu: NEEDED_600,
    lines: [line(2, 593), line(1, 90, { consumed: 90 * MB }), line(3, 2)]
  });
}

/** A cell with a function, which has no record, and one that called it. */
function functionAndCaller() {
  const host = writtenCell('def f():\n    a = big()\n    return a.sum()', 1);
  const caller = writtenCell('f()', 2).saved({
    cpu: NEEDED_600,
    lines: [host.line(2, 593)]
  });
  return [host.cell, caller];
}

test('the strip names the leading line, and the details list them all', async ({
  lab
}) => {
  const notebook = await lab.open(['pass', joinCell()]);
  const strip = notebook.strip(1);
  await expect(strip.leadingLine).toHaveText('line 2: 593 MB');
  await notebook.expectMarks(1, JOIN_MARKS);
  await notebook.expectFocus();
  await notebook.save();
  await strip.leadingLine.click();
  await expect
    .poll(() => notebook.selection())
    .toEqual([1, 'b = a.merge("<b>c</b>")']);
  await expect(notebook.cell(1).locator('.cm-content')).toBeFocused();
  await expect(strip.details).toHaveCount(0);

  await strip.detailsButton.click();
  const rows = strip.details.locator('tbody tr');
  await expect(rows).toHaveText(
    [
      'line 2 593 MB 0 MB 0.02 s b = a.merge("<b>c</b>")',
      'line 1 90 MB 90 MB 0.02 s a = load()',
      'line 3 2 MB 0 MB 0.02 s c = b.sum()'
    ],
    { useInnerText: true }
  );
  await rows.getByRole('button', { name: 'line 3' }).click();
  await expect.poll(() => notebook.selection()).toEqual([1, 'c = b.sum()']);
  expect(await notebook.isDirty()).toBe(false);
});

test('marks move no text, and are not copied with it', async ({ lab }) => {
  const notebook = await lab.open([joinCell()]);
  const content = notebook.cell(0).locator('.cm-content');
  const layout = () =>
    content.evaluate(content => {
      const texts = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
      const range = document.createRange();
      const boxes = [content.getBoundingClientRect().toJSON()];
      while (texts.nextNode()) {
        range.selectNode(texts.currentNode);
        boxes.push(range.getBoundingClientRect().toJSON());
      }
      return boxes;
    });
  await notebook.expectMarks(0, JOIN_MARKS);
  await notebook.expectFocus();
  const marked = await layout();

  await lab.page.context().grantPermissions(['clipboard-read']);
  await content.click();
  // The cursor passes a mark as if it were not there.
  for (const key of ['ControlOrMeta+Home', 'End', 'Shift+ArrowRight']) {
    await lab.page.keyboard.press(key);
  }
  await expect.poll(() => notebook.selection()).toEqual([0, '\n']);
  await lab.page.keyboard.press('ControlOrMeta+a');
  await lab.page.keyboard.press('ControlOrMeta+c');
  expect(await lab.page.evaluate(() => navigator.clipboard.readText())).toBe(
    JOIN
  );

  await notebook.toggle.click();
  await notebook.expectMarks(0, []);
  expect(await layout()).toEqual(marked);
});

test('marks follow the toggle, the layout, a move and a clearing', async ({
  lab
}) => {
  const notebook = await lab.open([joinCell(), 'pass']);
  await notebook.expectMarks(0, JOIN_MARKS);
  await notebook.toggle.click();
  await notebook.expectMarks(0, []);
  await notebook.toggle.click();
  await notebook.expectMarks(0, JOIN_MARKS);

  await notebook.command('cellmeter:toggle-layout');
  await notebook.expectMarks(0, []);
  await expect(notebook.strip(0).leadingLine).toHaveText('line 2: 593 MB');
  await notebook.command('cellmeter:toggle-layout');

  await notebook.command('notebook:move-cell-down', 0);
  await notebook.expectMarks(1, JOIN_MARKS);
  await (await lab.openView(notebook)).expectMarks(1, JOIN_MARKS);
  await notebook.command('notebook:clear-cell-output', 1);
  await notebook.expectMarks(1, []);
});

test('an edit takes the marks away, and an undo brings them back', async ({
  lab
}) => {
  const notebook = await lab.open([joinCell()]);
  const strip = notebook.strip(0);
  const { keyboard } = lab.page;
  await notebook.expectFocus();
  await strip.detailsButton.click();
  await notebook.cell(0).locator('.jp-CellMeterMark').first().click();
  await keyboard.type('.x');
  await expect(notebook.cell(0).locator('.cm-line').first()).toHaveText(
    'a = load().x'
  );
  await notebook.expectMarks(0, []);
  await expect(strip.leadingLine).toHaveCount(0);
  await expect(strip.details).toContainText('593 MB');
  await expect(strip.details).not.toContainText('merge');
  await keyboard.press('ControlOrMeta+z');
  await notebook.expectMarks(0, JOIN_MARKS);

  // This leaves the source's hash as it is, and makes line 2 of `a = load()`.
  await notebook.setSource(0, `\n${JOIN}`);
  await notebook.expectMarks(0, []);
  await expect(strip.leadingLine).toHaveCount(0);
  await expect(strip.details).not.toContainText('load');
  await notebook.save();
  await notebook.close();
  const reopened = await lab.openFile(notebook.path);
  await reopened.strip(0).expectState('done');
  await expect(reopened.strip(0).leadingLine).toHaveCount(0);
  await reopened.expectMarks(0, []);
});

test('a click leads into the cell that has the function', async ({ lab }) => {
  const [host, caller] = functionAndCaller();
  const FAR = 80;
  const notebook = await lab.open([
    caller,
    ...Array<string>(FAR - 1).fill('pass'),
    host
  ]);
  const { leadingLine } = notebook.strip(0);
  await expect(leadingLine).toHaveText('line 2 of [1]: 593 MB');
  await notebook.expectFocus();
  await leadingLine.click();
  await expect(notebook.cell(FAR).getByText('big')).toBeInViewport();
  await expect.poll(() => notebook.selection()).toEqual([FAR, 'a = big()']);
  await expect(notebook.cell(FAR).locator('.cm-content')).toBeFocused();
  await notebook.expectMarks(FAR, ['a = big() | 593 MB in [2]']);
  await expect(notebook.cell(FAR).locator('.jp-CellMeterMark')).toHaveAttribute(
    'title',
    /called from cell \[2\]/
  );
});

test('a function’s line is shown while both cells are as they were', async ({
  lab
}) => {
  const [host, caller] = functionAndCaller();
  const notebook = await lab.open([host, caller]);
  const marks = ['a = big() | 593 MB in [2]'];
  await notebook.expectMarks(0, marks);

  await notebook.setSource(0, host.source.replace('big', 'small'));
  await notebook.expectMarks(0, []);
  await expect(notebook.strip(1).leadingLine).toHaveCount(0);
  await notebook.setSource(0, host.source);
  await expect(notebook.strip(1).leadingLine).toBeVisible();

  await notebook.command('notebook:delete-cell', 0);
  await expect(notebook.strip(0).leadingLine).toHaveCount(0);
  await notebook.command('notebook:undo-cell-action');
  await expect(notebook.strip(1).leadingLine).toBeVisible();
  await notebook.expectMarks(0, marks);

  await notebook.command('notebook:delete-cell', 1);
  await notebook.expectMarks(0, []);
  await notebook.command('notebook:undo-cell-action');
  await notebook.expectMarks(0, marks);
  await notebook.command('notebook:clear-cell-output', 1);
  await notebook.expectMarks(0, []);
});

test('of two cells that called a function, the later one marks it', async ({
  lab
}) => {
  const host = writtenCell('def f(n):\n    return big(n)', 1);
  const caller = (count: number, needed: number) =>
    writtenCell(`f(${needed})`, count).saved({
      started: count,
      cpu: NEEDED_600,
      lines: [host.line(2, needed)]
    });
  const notebook = await lab.open([host.cell, caller(3, 500), caller(2, 600)]);
  await notebook.expectMarks(0, ['return big(n) | 500 MB in [3]']);
  await notebook.command('notebook:clear-cell-output', 1);
  await notebook.expectMarks(0, ['return big(n) | 600 MB in [2]']);
});

test('a function is found in a notebook whose cells have no ids', async ({
  lab
}) => {
  const cells = functionAndCaller().map(({ id, ...cell }) => cell);
  const notebook = await lab.open(cells, { minor: 4 });
  await notebook.expectMarks(0, ['a = big() | 593 MB in [2]']);
  await expect(notebook.strip(1).leadingLine).toHaveText(
    'line 2 of [1]: 593 MB'
  );
});

test('a figure says if it is a bound, shared, a GPU’s or the host’s', async ({
  lab
}) => {
  const { line, saved } = writtenCell('a()\nb()\nfor x in y:\n    c()\nd()', 1);
  const notebook = await lab.open([
    saved({
      cpu: NEEDED_600,
      gpus: [gpu()],
      seconds: 4,
      lines: [
        line(1, 600, { exact: false, shared: true }),
        line(2, 200, { exact: false }),
        line(3, 0, { last: 4, gpu_needed: 512 * MB, gpu_exact: true }),
        line(5, 0, { seconds: 3.9 })
      ]
    })
  ]);
  await notebook.expectMarks(0, [
    'a() | ≈600 MB',
    'b() | ≥200 MB',
    'for x in y: | lines 3–4: 512 MB on GPU',
    'd() | 3.9 s on host'
  ]);
  const strip = notebook.strip(0);
  await expect(strip.leadingLine).toHaveText('line 1: ≈600 MB');
  await expect(strip.leadingLine).toHaveAttribute('title', /child processes/);
  await strip.detailsButton.click();
  await expect(strip.details.locator('thead')).toContainText('Host time');
});

test('nothing is said of a small cell, or of all of a cell', async ({
  lab
}) => {
  const whole = writtenCell('# All of it\nfor x in y:\n    f(x)', 1);
  const small = writtenCell('a()\nb()', 2);
  const notebook = await lab.open([
    whole.saved({ cpu: NEEDED_600, lines: [whole.line(2, 600, { last: 3 })] }),
    small.saved({ cpu: cpu(memory(100, 108, 108)), lines: [small.line(1, 8)] })
  ]);
  for (const index of [0, 1]) {
    await notebook.strip(index).expectState('done');
    await expect(notebook.strip(index).leadingLine).toHaveCount(0);
    await notebook.expectMarks(index, []);
  }
});
