import { expect, keep, test } from '../harness';

test('Notebook 7 shows strips, and keeps its choices over a reload', async ({
  notebook7
}) => {
  const notebook = await notebook7.open([`${keep(32)}\npass`, 'pass']);
  const strip = notebook.strip(0);
  await notebook.cell(0).locator('.cm-content').click();
  await notebook7.page.keyboard.press('Shift+Enter');
  await strip.expectConsumed(32);
  await notebook.expectMarks(0, [/keep\(32\) \| 3[1-3] MB/]);
  await strip.leadingLine.click();
  await expect.poll(() => notebook.selection()).toEqual([0, keep(32)]);
  await strip.detailsButton.click();
  await expect(strip.details).toBeVisible();
  await notebook.save();

  await (await notebook.openMenu()).getByText('Compact').click();
  await strip.expectLayout('compact');
  await notebook.toggle.click();
  await expect(notebook.toggle).toHaveAttribute('aria-pressed', 'false');
  expect(await notebook.isDirty()).toBe(false);

  await notebook7.reload(notebook);
  await notebook.run(1);
  await expect(notebook.toggle).toHaveAttribute('aria-pressed', 'false');
  await notebook.toggle.click();
  await strip.expectLayout('compact');
  await strip.expectState('done');
  await notebook.strip(1).expectAbsent();
});

test('the copy that Save As opens in another tab has the strips', async ({
  notebook7
}) => {
  const notebook = await notebook7.open([keep(8)]);
  await notebook.run(0);
  await notebook.save();
  const opened = notebook7.page.waitForEvent('popup');
  await notebook7.startCommand('docmanager:save-as');
  await notebook7.dialog.locator('input').fill(`copy-of-${notebook.path}`);
  await notebook7.acceptDialog();
  const copy = await opened;
  await expect(copy.locator('.jp-CellMeterStrip')).toContainText(
    'earlier run',
    { timeout: 60_000 }
  );
  await copy.close();
});

test('the menu leads to the settings, and a change there reaches every tab', async ({
  lab,
  notebook7
}) => {
  await lab.setSettings({ seed: 42 });
  const inLab = await lab.open(['pass']);
  const notebook = await notebook7.open(['pass']);
  const opened = notebook7.page.waitForEvent('popup');
  await (await notebook.openMenu()).getByText('Settings for All').click();
  const editor = await opened;
  await editor
    .locator('.jp-PluginList [data-id="cellmeter:plugin"]')
    .waitFor({ timeout: 90_000 });
  await editor.locator('.jp-PluginList [data-id="cellmeter:plugin"]').click();
  await editor.getByLabel('Random seed').fill('');
  for (const each of [notebook, inLab]) {
    await expect(each.seedBadge).toHaveCount(0);
    await each.run(0);
    await each.strip(0).expectState('done');
    await expect(each.strip(0).tags).toHaveCount(0);
  }

  await lab.setSettings({ layout: 'compact', seed: 7 });
  await notebook.run(0);
  await notebook.strip(0).expectLayout('compact');
  await expect(notebook.strip(0).tags).toHaveText(['seed 7']);
  await expect(editor.getByLabel('Random seed')).toHaveValue('7');
  await editor.close();
});
