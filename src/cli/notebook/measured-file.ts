import type { INotebookContent } from '@jupyterlab/nbformat';

import { faultsOf, type IFault } from './faults';
import { type IMeasuredNotebook, measureNotebook } from './measured-notebook';
import { CliError } from '../errors';
import { readNotebook } from './notebook-file';

export interface IMeasuredFile {
  path: string;
  content: INotebookContent;
  notebook: IMeasuredNotebook;
  faults: IFault[];
}

/** Refuses a notebook that has code and was never measured, which is most likely the wrong file. */
export function readMeasured(path: string): IMeasuredFile {
  const content = readNotebook(path);
  const notebook = measureNotebook(content);
  const faults = faultsOf(notebook);
  if (
    faults[0]?.kind === 'no-records' &&
    notebook.cells.some(cell => cell.gap)
  ) {
    throw new CliError(
      `${path} has no records. Measure it with \`cellmeter run\`, in JupyterLab with the setting saveToNotebook on, or with \`%load_ext cellmeter\` in its first cell.`
    );
  }
  return { path, content, notebook, faults };
}
