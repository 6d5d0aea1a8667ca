import type { Cell, ICellModel } from '@jupyterlab/cells';
import { type Notebook, NotebookActions } from '@jupyterlab/notebook';

import type { IPlace } from '../core/record';

/** Makes a cell the active one and scrolls to it. Resolves to it, unless the user has moved on. */
export async function revealCell(
  notebook: Notebook,
  model: ICellModel,
  alignment: 'auto' | 'center' = 'center'
): Promise<Cell | null> {
  const cell = notebook.widgets.find(cell => cell.model === model);
  if (!cell) {
    return null;
  }
  NotebookActions.expandParent(cell, notebook);
  notebook.deselectAll();
  notebook.activeCellIndex = notebook.widgets.indexOf(cell);
  const scroll = () =>
    notebook
      .scrollToItem(notebook.activeCellIndex, alignment)
      // A later jump rejects it.
      .catch(() => undefined);
  let scrolled = scroll();
  // JupyterLab 4.0 cannot scroll to a cell that it has yet to draw.
  if (cell.isPlaceholder()) {
    await cell.ready;
    await new Promise(requestAnimationFrame);
    if (notebook.activeCell === cell) {
      scrolled = scroll();
    }
  }
  await scrolled;
  return notebook.activeCell === cell ? cell : null;
}

/** Selects lines in a cell's editor, and brings them into view. */
export async function revealLines(
  notebook: Notebook,
  model: ICellModel,
  { first, last }: IPlace
): Promise<void> {
  const cell = await revealCell(notebook, model, 'auto');
  const editor = cell?.editor;
  if (!editor || last > editor.lineCount) {
    return;
  }
  cell.inputHidden = false;
  notebook.mode = 'edit';
  editor.focus();
  const indent = editor.getLine(first - 1)?.search(/\S/) ?? 0;
  const start = { line: first - 1, column: Math.max(indent, 0) };
  const end = { line: last - 1, column: editor.getLine(last - 1)?.length ?? 0 };
  editor.setSelection({ start, end });
  editor.revealPosition(start);
}
