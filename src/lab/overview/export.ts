import { PathExt } from '@jupyterlab/coreutils';

import { toCsv } from '../../core/tables/csv';
import { type IMeasuredCell, tableRow } from '../../core/tables/table';

/** Download each measured cell's last run, in a file named after the notebook. */
export function download(
  cells: IMeasuredCell[],
  notebookPath: string,
  format: 'csv' | 'json'
): void {
  const rows = cells.map(tableRow);
  // Without the byte order mark, Excel does not read UTF-8.
  const blob =
    format === 'csv'
      ? new Blob(['\ufeff', toCsv(rows)], { type: 'text/csv' })
      : new Blob([JSON.stringify(rows, null, 2)], { type: 'application/json' });
  const link = document.createElement('a');
  link.href = URL.createObjectURL(blob);
  link.download = `${PathExt.basename(notebookPath, '.ipynb')}-cellmeter.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}
