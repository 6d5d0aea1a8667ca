import type { NotebookPanel } from '@jupyterlab/notebook';
import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import type { ReadonlyJSONObject } from '@lumino/coreutils';
import { expect, type JSHandle, type Page } from '@playwright/test';
import { assignKernel, startKernel } from './api';
import { steadyEvaluations } from './evaluations';
import {
  notebookOf,
  writeNotebook,
  type CellSpec,
  type IFileOptions
} from './files';
import { Notebook } from './notebook';
import { runningServer } from './server';

export const SETTINGS = 'cellmeter:plugin';

export interface IOpenOptions extends IFileOptions {
  /** A new kernel, for a test that restarts it or changes its state. */
  ownKernel?: boolean;
}

/** What JupyterLab and Notebook 7 have in common. */
export abstract class App {
  constructor(
    readonly page: Page,
    protected sharedKernel: string
  ) {
    // Leaving a page with unsaved changes asks first.
    page.on('dialog', dialog => dialog.accept());
  }

  /** Shows the notebook at a path, and returns its view. */
  protected abstract show(path: string): Promise<JSHandle<NotebookPanel>>;

  /** Writes a new notebook and opens it, by default on the shared kernel. */
  async open(cells: CellSpec[], options: IOpenOptions = {}): Promise<Notebook> {
    const path = writeNotebook(notebookOf(cells, options));
    const isOwn = options.ownKernel || options.kernelName;
    return this.openFile(path, isOwn ? null : this.sharedKernel);
  }

  /** With null, the front end finds the notebook's kernel or starts one. */
  async openFile(
    path: string,
    kernel: string | null = this.sharedKernel
  ): Promise<Notebook> {
    if (kernel) {
      await assignKernel(path, kernel);
    }
    return new Notebook(this, path).attach(await this.show(path));
  }

  /** Two notebooks with the same cells and cell ids, on one kernel. */
  async openCopies(cells: CellSpec[], { ownKernel = false } = {}) {
    const content = notebookOf(cells);
    const kernel = ownKernel ? await startKernel('python3') : undefined;
    return [
      await this.openFile(writeNotebook(content), kernel),
      await this.openFile(writeNotebook(content), kernel)
    ];
  }

  async command(id: string, args: ReadonlyJSONObject = {}): Promise<void> {
    await this.page.evaluate(
      async ([id, args]) => {
        await window.jupyterapp.commands.execute(id, JSON.parse(args));
      },
      [id, JSON.stringify(args)]
    );
  }

  /** For a command that ends only after a dialog or a run does. */
  async startCommand(id: string): Promise<void> {
    await this.page.evaluate(id => {
      void window.jupyterapp.commands.execute(id);
    }, id);
  }

  get dialog() {
    return this.page.locator('.jp-Dialog');
  }

  async acceptDialog(): Promise<void> {
    await this.dialog.locator('.jp-Dialog-button.jp-mod-accept').click();
    await expect(this.dialog).toHaveCount(0);
  }

  /** For dialogs that follow one another, such as one for each notebook of a kernel. */
  async acceptDialogs(): Promise<void> {
    do {
      await this.dialog.locator('.jp-Dialog-button.jp-mod-accept').click();
      await this.nextFrames();
    } while (await this.dialog.count());
  }

  /** What a plugin provides. Jupyter has no public way to ask by name. */
  service<T>(plugin: string): Promise<JSHandle<T>> {
    return this.page.evaluateHandle(plugin => {
      type Registry = { _plugins: Map<string, { service: T }> };
      const app = window.jupyterapp as unknown as Registry & {
        pluginRegistry?: Registry;
      };
      return (app.pluginRegistry ?? app)._plugins.get(plugin)!.service;
    }, plugin) as Promise<JSHandle<T>>;
  }

  /** Replaces the user's settings of a plugin. */
  async setSettings(values: object, plugin = SETTINGS): Promise<void> {
    const registry = await this.service<ISettingRegistry>(
      '@jupyterlab/apputils-extension:settings'
    );
    await registry.evaluate(
      async (registry, [plugin, raw]) => {
        await (await registry.load(plugin)).save(raw);
      },
      [plugin, JSON.stringify(values)]
    );
  }

  async nextFrames(): Promise<void> {
    await this.page.evaluate(async () => {
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
    });
  }

  /** Reloads the page, and finds these notebooks in it again. */
  async reload(...notebooks: Notebook[]): Promise<void> {
    // JupyterLab opens the file in its address after listing its folder, maybe in a later test.
    await this.page.evaluate(() => {
      const path = location.pathname.replace(/(\/lab\b.*?)\/tree\/.*/, '$1');
      history.replaceState(null, '', path + location.search);
    });
    await this.page.reload();
    await this._restored();
    for (const notebook of notebooks) {
      await notebook.attach(await this.show(notebook.path));
    }
  }

  protected async goto(path: string): Promise<void> {
    const { url, token } = runningServer();
    await steadyEvaluations(this.page);
    await this.page.goto(`${url}/${path}?token=${token}`);
    await this._restored();
  }

  private async _restored(): Promise<void> {
    await this.page.waitForFunction(() => !!window.jupyterapp, null, {
      timeout: 90_000
    });
    await this.page.evaluate(async () => {
      await window.jupyterapp.restored;
    });
  }
}
