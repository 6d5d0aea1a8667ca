// The formats for programs. A terminal may show them too, and must not obey them.
import { toCsv } from '../../core/csv';
import { firstLine, type IMeasuredCell, tableRow } from '../../core/table';
import { plainText, UNSAFE } from '../output/terminal';

/** One object on each line. */
export function jsonReport(cells: IMeasuredCell[]): string {
  const rows = cells.map(cell =>
    JSON.stringify(tableRow(cell)).replace(
      UNSAFE,
      character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
    )
  );
  return rows.length ? `[\n  ${rows.join(',\n  ')}\n]\n` : '[]\n';
}

export function csvReport(cells: IMeasuredCell[]): string {
  return toCsv(
    cells.map(cell => ({
      ...tableRow(cell),
      id: cell.id && plainText(cell.id),
      first_line: plainText(firstLine(cell.source))
    }))
  );
}
