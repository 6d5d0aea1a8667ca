import type { NotebookPanel } from '@jupyterlab/notebook';
import type { JSHandle } from '@playwright/test';
import { App } from './app';

/** Notebook 7, where each notebook is a page. */
export class Notebook7 extends App {
  /** Goes to the page that lists the files. */
  async listFiles(): Promise<void> {
    if (!this.page.url().includes('/tree')) {
      await this.goto('tree');
    }
  }

  protected async show(path: string): Promise<JSHandle<NotebookPanel>> {
    if (!this.page.url().includes(path)) {
      await this.goto(`notebooks/${path}`);
    }
    return this.page.waitForFunction(
      () => window.jupyterapp.shell.currentWidget
    ) as Promise<JSHandle<NotebookPanel>>;
  }
}
