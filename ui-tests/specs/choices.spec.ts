// What is chosen for one notebook stays with that notebook.
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { IStateDB } from '@jupyterlab/statedb';
import { expect, type Notebook, test } from '../harness';
import { App } from '../harness/app';
import { notebookOf, writeNotebook } from '../harness/files';
import type { Lab } from '../harness/lab';
import { savedCell } from '../harness/records';

async function expectOn(notebook: Notebook, isOn: boolean): Promise<void> {
  await expect(notebook.toggle).toHaveAttribute('aria-pressed', String(isOn));
}

async function expectOpensOn(lab: Lab, path: string, isOn: boolean) {
  const notebook = await lab.openFile(path);
  await expectOn(notebook, isOn);
  await notebook.close();
}

const contentsOf = (lab: Lab) =>
  lab.page.evaluateHandle(() => window.jupyterapp.serviceManager.contents);

test('choices follow a notebook, open or closed, and its folder, and end with it', async ({
  lab
}) => {
  const contents = await contentsOf(lab);
  const create = (type: string, path = '') =>
    contents.evaluate(
      async (contents, options) => (await contents.newUntitled(options)).path,
      { type, path }
    );
  const rename = (from: string, to: string) =>
    contents.evaluate((contents, [a, b]) => contents.rename(a, b), [from, to]);
  const folder = await create('directory');
  const notebook = await lab.open(['pass']);
  await notebook.toggle.click();
  await rename(notebook.path, `open-${notebook.path}`);
  await expectOn(notebook, false);
  await notebook.close();

  await rename(`open-${notebook.path}`, `${folder}/Untitled.ipynb`);
  await rename(folder, `${notebook.path}-folder`);
  const path = `${notebook.path}-folder/Untitled.ipynb`;
  await expectOpensOn(lab, path, false);

  await contents.evaluate((contents, path) => contents.delete(path), path);
  expect(await create('notebook', `${notebook.path}-folder`)).toBe(path);
  await expectOpensOn(lab, path, true);
});

test('Save As gives the choices to the copy, and Save All to no other', async ({
  lab
}) => {
  // JupyterLab never reports the end of a save that is cancelled over a conflict.
  const cancelled = await lab.open(['pass']);
  writeNotebook(notebookOf(['changed']), cancelled.path);
  await cancelled.panel.evaluate(({ context }) => {
    context.save().catch(() => undefined);
  });
  await lab.dialog.getByRole('button', { name: 'Cancel' }).click();

  const other = await lab.open(['pass']);
  const notebook = await lab.open(['pass']);
  await notebook.toggle.click();
  await Promise.all([notebook.save(), other.save()]);
  await other.close();
  await expectOpensOn(lab, other.path, true);

  const path = `copy-${notebook.path}`;
  await notebook.activate();
  await lab.startCommand('docmanager:save-as');
  await lab.dialog.locator('input').first().fill(path);
  await lab.acceptDialog();
  await lab.page.waitForFunction(path => {
    const panel = window.jupyterapp.shell.currentWidget as NotebookPanel | null;
    return panel?.context?.path === path;
  }, path);
  await expectOn(await lab.openFile(path, null), false);
  await expectOpensOn(lab, notebook.path, false);
});

test('a reload keeps a choice made just before it, and those in the workspace', async ({
  lab
}) => {
  // Earlier releases kept JupyterLab's choices in the workspace, and Notebook 7's in the browser.
  const old = writeNotebook(notebookOf([savedCell()]));
  const state = await lab.service<IStateDB>(
    '@jupyterlab/apputils-extension:state'
  );
  const saved = lab.page.waitForResponse(
    response => !!response.request().postData()?.includes(old)
  );
  await state.evaluate(
    (state, path) => state.save(`cellmeter:${path}`, { enabled: false }),
    old
  );
  await saved;
  await lab.page.evaluate(path => {
    const { baseUrl } = window.jupyterapp.serviceManager.serverSettings;
    const key = `cellmeter:${path}@${baseUrl}`;
    localStorage.setItem(key, '{"v":{"layout":"compact"}}');
  }, old);

  // From here on, no save of the workspace comes in time.
  await lab.page.route('**/api/workspaces/**', route =>
    route.request().method() === 'PUT'
      ? route.fulfill({ status: 204 })
      : route.fallback()
  );
  const notebook = await lab.open(['pass']);
  await notebook.toggle.click();
  await App.prototype.reload.call(lab, notebook);
  await expectOn(notebook, false);
  const released = await lab.openFile(old);
  await expectOn(released, false);
  await released.toggle.click();
  await released.strip(0).expectLayout('compact');
});
