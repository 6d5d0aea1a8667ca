// The strip stays with its run while the notebook is edited.
import { expect, Gate, keep, test } from '../harness';

test('a strip moves with its cell', async ({ lab }) => {
  const notebook = await lab.open([keep(8), keep(16), 'pass']);
  await notebook.run(0, 1);
  await notebook.command('notebook:move-cell-down', 0);
  await notebook.command('notebook:move-cell-down');
  await notebook.strip(0).expectConsumed(16);
  await notebook.strip(2).expectConsumed(8);
  await expect(notebook.strips).toHaveCount(2);
});

test('a cell that is moved while it runs gets its figures', async ({ lab }) => {
  const gate = new Gate();
  const notebook = await lab.open([`${gate.wait}\n${keep(8)}`, 'pass']);
  await notebook.start(0);
  await notebook.strip(0).expectState('running');
  await notebook.command('notebook:move-cell-down', 0);
  await notebook.strip(1).expectState('running');
  gate.open();
  await notebook.strip(1).expectConsumed(8);
  await notebook.strip(0).expectAbsent();
});

test('a strip goes along when its cell is cut and pasted', async ({ lab }) => {
  const notebook = await lab.open([keep(8), 'pass']);
  await notebook.run(0);
  await notebook.command('notebook:cut-cell', 0);
  await expect(notebook.strips).toHaveCount(0);
  await notebook.command('notebook:paste-cell-below', 0);
  await notebook.strip(1).expectConsumed(8);
  await notebook.strip(0).expectAbsent();
});

for (const saveToNotebook of [false, true]) {
  const saved = saveToNotebook ? 'with' : 'without';
  test(`a copy of a cell has not run, ${saved} saved records`, async ({
    lab
  }) => {
    await lab.setSettings({ saveToNotebook });
    const notebook = await lab.open([keep(8)]);
    await notebook.run(0);
    await notebook.strip(0).expectConsumed(8);
    await notebook.command('notebook:duplicate-below', 0);
    await notebook.command('notebook:copy-cell', 0);
    await notebook.command('notebook:paste-cell-above', 0);
    await expect(notebook.cell(2)).toContainText('keep(8)');
    await notebook.settle();
    await notebook.strip(1).expectConsumed(8);
    await expect(notebook.strips).toHaveCount(1);

    const { cells } = await notebook.save();
    const hasRecord = cells.map(({ metadata }) => 'cellmeter' in metadata);
    expect(hasRecord).toEqual([false, saveToNotebook, false]);
  });
}

// JupyterLab's releases differ in which cell, if any, outlives a split or a merge.
test('no half of a split cell claims the run as its own', async ({ lab }) => {
  const notebook = await lab.open([`${keep(8)}\n${keep(16)}`]);
  await notebook.run(0);
  await notebook.strip(0).expectConsumed(24);
  await notebook.cell(0).locator('.cm-line').last().click();
  await lab.page.keyboard.press('Home');
  await lab.page.keyboard.press('Control+Shift+Minus');
  await expect(notebook.cell(1)).toContainText('keep(16)');
  await expect(
    notebook.strips.filter({ hasNotText: 'out of date' })
  ).toHaveCount(0);
  expect(await notebook.strips.count()).toBeLessThan(2);

  await notebook.run(0, 1);
  await notebook.strip(0).expectConsumed(8);
  await notebook.strip(1).expectConsumed(16);
});

test('a merged cell claims neither run as its own', async ({ lab }) => {
  const notebook = await lab.open([keep(8), keep(16)]);
  await notebook.runAll();
  await expect(notebook.strips).toHaveCount(2);
  await notebook.command('notebook:merge-cell-below', 0);
  await expect(notebook.cell(0)).toContainText('keep(16)');
  await expect(
    notebook.strips.filter({ hasNotText: 'out of date' })
  ).toHaveCount(0);

  await notebook.run(0);
  await notebook.strip(0).expectConsumed(24);
  await expect(notebook.strip(0).tags).toHaveCount(0);
});

test('a deleted cell comes back with its strip', async ({ lab }) => {
  const notebook = await lab.open([keep(8), 'pass']);
  await notebook.run(0);
  await notebook.command('notebook:delete-cell', 0);
  await expect(notebook.strips).toHaveCount(0);
  await notebook.command('notebook:undo-cell-action');
  await notebook.strip(0).expectConsumed(8);
  await expect(notebook.strips).toHaveCount(1);
});

test('a cell turned into Markdown has no strip', async ({ lab }) => {
  const notebook = await lab.open([keep(8), keep(16)]);
  await notebook.runAll();
  await notebook.strip(0).expectConsumed(8);
  await notebook.command('notebook:change-cell-to-markdown', 0);
  await notebook.run(0);
  await expect(notebook.cell(0)).toHaveClass(/jp-MarkdownCell/);
  await notebook.settle();
  await notebook.strip(0).expectAbsent();
  await notebook.strip(1).expectConsumed(16);
});

test('an edit marks the strip as out of date until it is taken back', async ({
  lab
}) => {
  const notebook = await lab.open([`${keep(8)} # é😀`]);
  const strip = notebook.strip(0);
  await notebook.run(0);
  await strip.expectConsumed(8);
  await expect(strip.tags).toHaveCount(0);

  await notebook.cell(0).locator('.cm-content').click();
  await lab.page.keyboard.press('End');
  await lab.page.keyboard.type('x');
  await expect(strip.tags).toHaveText(['out of date']);
  await strip.expectConsumed(8);
  await lab.page.keyboard.press('Backspace');
  await expect(strip.tags).toHaveCount(0);
});

for (const windowingMode of ['full', undefined]) {
  test(`a strip survives scrolling, with ${windowingMode ?? 'default'} windowing`, async ({
    lab
  }) => {
    await lab.setSettings(
      { windowingMode },
      '@jupyterlab/notebook-extension:tracker'
    );
    const filler = Array<string>(30).fill('pass\n'.repeat(10));
    const last = filler.length + 1;
    const notebook = await lab.open([keep(8), ...filler, keep(16)]);
    await notebook.run(0);
    // Selected from code, the last cell runs without having been on screen.
    await notebook.run(last);

    await notebook.scrollTo(last);
    await notebook.strip(last).expectConsumed(16);
    await expect(notebook.strip(0).node).not.toBeInViewport();
    await notebook.scrollTo(0);
    await notebook.strip(0).expectConsumed(8);
    await expect(notebook.strip(0).node).toBeInViewport();
  });
}

test('a strip is laid out only once its cell is near the screen', async ({
  lab
}) => {
  const filler = Array<string>(30).fill('pass\n'.repeat(10));
  const notebook = await lab.open([keep(8), ...filler]);
  const { node } = notebook.strip(0);
  await notebook.run(0, filler.length);
  await notebook.scrollTo(filler.length);
  // The browser never skips the cell that has the focus.
  await notebook.strip(filler.length).node.click();
  await expect(node).toHaveCSS('content-visibility', 'auto');
  await notebook.scrollTo(0);
  // Otherwise the browser would clip the outline of a focused button.
  await expect(node).toHaveCSS('content-visibility', 'visible');
});
