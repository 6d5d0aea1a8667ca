import { csvFormatRows } from 'd3-dsv';

import { COLUMNS, type TableRow } from './table';

/** Unknown is empty. Text that a spreadsheet would run as a formula gets a leading `'`. */
export function toCsv(rows: TableRow[]): string {
  const field = (value: TableRow['id']) =>
    typeof value === 'string' && /^[\s]*[=+\-@]|^[\t\r]/.test(value)
      ? `'${value}`
      : String(value ?? '');
  const lines = rows.map(row => COLUMNS.map(column => field(row[column])));
  return `${csvFormatRows([[...COLUMNS], ...lines])}\n`;
}
