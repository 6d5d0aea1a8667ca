import type { INotebookContent } from '@jupyterlab/nbformat';

import { faultsOf, type IFault } from './faults';
import { type IMeasuredNotebook, measureNotebook } from './measured-notebook';
import { CliError } from '../errors';
import { readNotebook } from './notebook-file';
import { faultText } from '../output/wording';

export interface IMeasuredFile {
  path: string;
  content: INotebookContent;
  notebook: IMeasuredNotebook;
  faults: IFault[];
}

const ADVICE =
  'Measure it with `cellmeter run`, in JupyterLab with the setting saveToNotebook on, or with `%load_ext cellmeter` in its first cell.';

/** Refuses a notebook that has code and no records, whatever else is wrong with it. */
export function readMeasured(path: string): IMeasuredFile {
  const content = readNotebook(path);
  const notebook = measureNotebook(content);
  const faults = faultsOf(notebook);
  if (!notebook.measured.length && notebook.cells.some(cell => cell.gap)) {
    const causes = faults.filter(({ kind }) => kind !== 'no-records');
    throw new CliError(
      [`${path} has no records.`, ...causes.map(faultText), ADVICE].join(' ')
    );
  }
  return { path, content, notebook, faults };
}
