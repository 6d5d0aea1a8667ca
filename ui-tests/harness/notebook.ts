import { randomUUID } from 'node:crypto';
import type { NotebookPanel } from '@jupyterlab/notebook';
import {
  expect,
  type JSHandle,
  type Locator,
  type Page
} from '@playwright/test';
import type { App } from './app';
import { readNotebook, type INotebookFile } from './files';
import { Strip } from './strip';

/** One view of a notebook. Cells are named by position, from 0. */
export class Notebook {
  /** The view in the page. A reload replaces it. */
  panel!: JSHandle<NotebookPanel>;
  readonly node: Locator;

  // Unlike the widget's own id, this mark lets locators outlast a reload.
  private _mark = randomUUID();
  private _page: Page;

  constructor(
    private _app: App,
    readonly path: string
  ) {
    this._page = _app.page;
    this.node = this._page.locator(`[data-test-view="${this._mark}"]`);
  }

  /** Waits for the session but not for the kernel, as a user would not. */
  async attach(panel: JSHandle<NotebookPanel>): Promise<this> {
    this.panel = panel;
    await panel.evaluate(async (panel, mark) => {
      panel.node.dataset.testView = mark;
      await panel.context.ready;
      await panel.revealed;
      await panel.sessionContext.ready;
    }, this._mark);
    return this;
  }

  cell(index: number): Locator {
    return this.node.locator(`.jp-Cell[data-windowed-list-index="${index}"]`);
  }

  output(index: number): Locator {
    return this.cell(index).locator('.jp-OutputArea-output');
  }

  strip(index: number): Strip {
    return new Strip(this.cell(index));
  }

  /** The marks in a cell's editor, each as its line's text and then its own. */
  marks(index: number): Promise<string[]> {
    // Found and read in one step, since a mark may be replaced between two.
    return this.cell(index).evaluateAll(cells =>
      cells
        .flatMap(cell => [
          ...cell.querySelectorAll<HTMLElement>('.jp-CellMeterMark')
        ])
        .map(
          mark =>
            `${mark.closest('.cm-line')!.textContent.trim()} | ${mark.dataset.text}`
        )
    );
  }

  async expectMarks(index: number, marks: (string | RegExp)[]): Promise<void> {
    await expect
      .poll(() => this.marks(index))
      .toEqual(
        marks.map(mark =>
          typeof mark === 'string' ? mark : expect.stringMatching(mark)
        )
      );
  }

  /** The active cell's position, and the text that is selected in its editor. */
  selection(): Promise<[number, string]> {
    return this.panel.evaluate(({ content }) => {
      const editor = content.activeCell!.editor!;
      const { start, end } = editor.getSelection();
      const text = editor.model.sharedModel
        .getSource()
        .slice(editor.getOffsetAt(start), editor.getOffsetAt(end));
      return [content.activeCellIndex, text] as [number, string];
    });
  }

  get strips(): Locator {
    return this.node.locator('.jp-CellMeterStrip');
  }

  get toggle(): Locator {
    return this.node.locator('.jp-CellMeterToolbar-toggle');
  }

  get seedBadge(): Locator {
    return this.node.locator('.jp-CellMeterToolbar-seed');
  }

  async openMenu(): Promise<Locator> {
    await this.node.locator('.jp-CellMeterToolbar-menu').click();
    return this._page.locator('.jp-CellMeterMenu').first();
  }

  /** Makes this the view that commands act on. */
  async activate(): Promise<void> {
    await this.panel.evaluate(async panel => {
      const { shell } = window.jupyterapp;
      while (shell.currentWidget !== panel) {
        shell.activateById(panel.id);
        await new Promise(requestAnimationFrame);
      }
    });
  }

  /** A notebook takes the focus a moment after it opens. Call this before moving it elsewhere. */
  async expectFocus(): Promise<void> {
    await expect(this.node.locator('.jp-Notebook:focus-within')).toBeVisible();
    await this.settle();
  }

  async select(index: number): Promise<void> {
    await this.activate();
    await this.panel.evaluate(({ content }, index) => {
      content.activeCellIndex = index;
      content.deselectAll();
    }, index);
  }

  /** Runs a command to its end, on one cell if an index is given. */
  async command(id: string, index?: number): Promise<void> {
    await (index === undefined ? this.activate() : this.select(index));
    await this._app.command(id);
  }

  /** Runs cells to their end, one after the other. */
  async run(...indices: number[]): Promise<void> {
    for (const index of indices) {
      await this.command('notebook:run-cell', index);
    }
  }

  runAll(): Promise<void> {
    return this.command('notebook:run-all-cells');
  }

  /** Asks for a run, and does not wait for it. */
  async start(index: number): Promise<void> {
    await this.select(index);
    await this._app.startCommand('notebook:run-cell');
  }

  async setSource(index: number, source: string): Promise<void> {
    await this.panel.evaluate(
      ({ model }, { index, source }) =>
        model!.cells.get(index).sharedModel.setSource(source),
      { index, source }
    );
  }

  async scrollTo(index: number): Promise<void> {
    await this.panel.evaluate(
      ({ content }, index) => content.scrollToItem(index),
      index
    );
  }

  /** The repr of a Python expression, from a silent request. */
  ask(expression: string): Promise<string> {
    return this.panel.evaluate(async ({ sessionContext }, value) => {
      const { content } = await sessionContext.session!.kernel!.requestExecute({
        code: '',
        silent: true,
        user_expressions: { value }
      }).done;
      const { user_expressions: answers } = content as unknown as {
        user_expressions: { value: { data?: Record<string, string> } };
      };
      if (!answers?.value.data) {
        throw new Error(JSON.stringify(content));
      }
      return answers.value.data['text/plain'];
    }, expression);
  }

  /**
   * Call this before asserting that something is absent. The kernel answers in
   * order, so whatever was asked of it earlier has by now arrived and been drawn.
   */
  async settle(): Promise<void> {
    // An answer can prompt one more request, such as that for a lost record.
    for (let round = 0; round < 2; round++) {
      await this.ask('None');
      await this._app.nextFrames();
    }
  }

  kernelId(): Promise<string> {
    return this.panel.evaluate(
      ({ sessionContext }) => sessionContext.session!.kernel!.id
    );
  }

  isDirty(): Promise<boolean> {
    return this.panel.evaluate(panel => panel.context.model.dirty);
  }

  /** Saves, and returns what is then on disk. */
  async save(): Promise<INotebookFile> {
    await this.panel.evaluate(async ({ context, sessionContext }) => {
      // Jupyter itself writes both into the metadata once it has them.
      await sessionContext.session?.kernel?.info;
      await sessionContext.session?.kernel?.spec;
      await context.save();
    });
    return readNotebook(this.path);
  }

  /** Closes the view without saving. The kernel lives on. */
  async close(): Promise<void> {
    await this.panel.evaluate(panel => panel.dispose());
    await this.panel.dispose();
  }
}
