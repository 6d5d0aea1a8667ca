import type { IMeasuredCell } from '../../core/tables/table';
import { ranked, rankedByText, rankingGrid } from './ranking-grid';
import { terminalTable } from './terminal-table';

interface IRankingOptions {
  /** The strip's one line for each cell, instead of a column for each figure. */
  compact?: boolean;
  /** The most cells to list. */
  limit?: number;
}

/** The costliest cells first, for standard output. It has no final line end, and is empty for no cells. */
export function rankingTable(
  cells: IMeasuredCell[],
  { compact = false, limit = Infinity }: IRankingOptions = {}
): string {
  if (!cells.length) {
    return '';
  }
  const shown = ranked(cells).slice(0, limit);
  const table = terminalTable(rankingGrid(shown, compact));
  const rest = cells.length - shown.length;
  const more = rest ? [`… and ${rest} more`] : [];
  return [table, ...more, rankedByText(cells)].join('\n');
}
