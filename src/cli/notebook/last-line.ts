import { cellOf, isOwn, isWrittenIn } from '../../core/lines';
import type { IPlace, IRecord } from '../../core/record';

interface ISourceCell {
  position: number;
  id: string | null;
  source: string;
}

/** Lines that the run of one cell names, with the cell that has them. */
export interface ILocated {
  ran: ISourceCell;
  written: ISourceCell;
  line: IPlace;
}

/** Where the kernel died, unless that is unknown or its cell was edited since. */
export function lastLineOf(
  ran: ISourceCell,
  record: IRecord | null,
  cells: ISourceCell[]
): ILocated | null {
  const line = record?.death && record.place;
  const written = line && (isOwn(line, record) ? ran : cellOf(line, cells));
  return written && isWrittenIn(line, written.source)
    ? { ran, written, line }
    : null;
}
