// The formats for programs. A terminal may show them too, and must not obey them.
import { toCsv } from '../../core/tables/csv';
import { firstLine, tableRow, type TableRow } from '../../core/tables/table';
import type { IRecordedCell } from '../notebook/measured-notebook';
import { plainText, UNSAFE } from '../output/terminal';

/** A file also tells if a cell ran again unmeasured, and its printed figures have no hash. */
function rowOf(cell: IRecordedCell): TableRow {
  return { ...tableRow(cell), out_of_date: cell.gap !== null };
}

/** One object on each line. */
export function jsonReport(cells: IRecordedCell[]): string {
  const rows = cells.map(cell =>
    JSON.stringify(rowOf(cell)).replace(
      UNSAFE,
      character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
    )
  );
  return rows.length ? `[\n  ${rows.join(',\n  ')}\n]\n` : '[]\n';
}

export function csvReport(cells: IRecordedCell[]): string {
  return toCsv(
    cells.map(cell => ({
      ...rowOf(cell),
      id: cell.id && plainText(cell.id),
      first_line: plainText(firstLine(cell.source))
    }))
  );
}
