import { expect, keep, test } from '../harness';
import { notebookOf, writeNotebook } from '../harness/files';
import { savedCell } from '../harness/records';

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

test('choices from two tabs follow a rename in either page, and end with the file', async ({
  lab,
  notebook7
}) => {
  const { page } = notebook7;
  const inLab = await lab.open([savedCell()]);
  const notebook = await notebook7.openFile(inLab.path, null);
  await inLab.command('cellmeter:toggle-layout');
  await notebook.toggle.click();
  await inLab.close();

  const [first, second] = ['a', 'b'].map(start => `0${start}-${inLab.path}`);
  await page.locator('#jp-title h1').click();
  await notebook7.dialog.locator('input').first().fill(first);
  await notebook7.acceptDialog();
  await expect(page).toHaveURL(new RegExp(first));

  const choose = async (name: string, action: string) => {
    await notebook7.listFiles();
    await page
      .locator('.jp-DirListing-item', { hasText: name })
      .click({ button: 'right' });
    await page.locator(`.lm-Menu [data-command="${action}"]`).click();
  };
  await choose(first, 'filebrowser:rename');
  await page.locator('.jp-DirListing-editor').fill(second);
  await page.keyboard.press('Enter');
  await expect(page.getByText(second).first()).toBeVisible();
  const renamed = await lab.openFile(second);
  await expect(renamed.toggle).toHaveAttribute('aria-pressed', 'false');
  await renamed.toggle.click();
  await renamed.strip(0).expectLayout('compact');
  await renamed.close();

  await choose(second, 'filebrowser:delete');
  await notebook7.acceptDialog();
  await expect(page.locator('.jp-DirListing').getByText(second)).toHaveCount(0);
  writeNotebook(notebookOf([savedCell()]), second);
  await (await lab.openFile(second)).strip(0).expectLayout('full');
});

test('the copy that Save As opens in another tab has the strips and the choices', async ({
  notebook7
}) => {
  const notebook = await notebook7.open([keep(8)]);
  await notebook.command('cellmeter:toggle-layout');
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
  await expect(copy.locator('.jp-CellMeterStrip-line')).toBeVisible();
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
