// What a notebook file says about its last run, and where that falls short.
import {
  codeCellsOf,
  type IFileCell,
  type INotebookJson,
  isSkipped,
  metadataOf
} from './code-cell';
import { duration } from '../../core/format';
import { sourceHash } from '../../core/hash';
import { isObject } from '../../core/json';
import { loadsExtension, onlySetsUp, startOfPrinting } from './loading';
import { ownersAmong } from '../../core/ownership';
import { printedRecord } from './printed';
import type { IRecord } from '../../core/record';
import { type IRunInfo, storedRunInfo } from './run-info';
import {
  isFromNewerVersion,
  METADATA_KEY,
  storedRecord
} from '../../core/stored';
import type { IMeasuredCell } from '../../core/tables/table';

/** Why a code cell has no figures that can be trusted. */
export type Gap =
  'missing' | 'copy' | 'edited' | 'rerun' | 'malformed' | 'newer';

export interface INotebookCell extends IFileCell {
  /** With the gaps `edited` and `rerun`, it is out of date. */
  record: IRecord | null;
  gap: Gap | null;
  /** Whether the record was read from printed text, and so is in whole MB. */
  isPrinted: boolean;
}

export type IRecordedCell = INotebookCell & IMeasuredCell;

export interface IMeasuredNotebook {
  /** Every code cell. */
  cells: INotebookCell[];
  measured: IRecordedCell[];
  /** The cells that only set things up, and ran before anything was printed. */
  beforeLoading: INotebookCell[];
  /** The cells that did some work before the line that started the printing. */
  partlyMeasured: INotebookCell[];
  run: IRunInfo | null;
}

/** Two clocks may have stamped the same run. */
const CLOCK_SLACK_SECONDS = 2;

/** papermill's cell of plain values, which it may put above the user's first. */
const INJECTED = 'injected-parameters';

export function measureNotebook(notebook: INotebookJson): IMeasuredNotebook {
  const fileCells = codeCellsOf(notebook);
  const owned = ownedRecords(fileCells);
  const cells = fileCells.map(cell =>
    Object.assign(cell, figuresOf(cell, owned.get(cell)))
  );
  const hasText = cells.some(cell => cell.isPrinted);
  const beforeLoading = hasText ? cellsBeforeLoading(cells) : [];
  for (const cell of beforeLoading) {
    cell.record = cell.gap = null;
  }
  const measured = cells.filter((cell): cell is IRecordedCell => !!cell.record);
  const run = storedRunInfo(metadataOf(notebook)[METADATA_KEY]);
  return {
    cells,
    measured,
    beforeLoading,
    partlyMeasured: cellsPartlyMeasured(cells),
    // Text, or another kernel's records, come from a later run, perhaps on another machine.
    run: hasText || isOfOtherKernel(run, measured) ? null : run
  };
}

function isOfOtherKernel(
  run: IRunInfo | null,
  cells: IRecordedCell[]
): boolean {
  return (
    run?.kernel !== undefined &&
    cells.length > 0 &&
    cells.every(({ record }) => record.kernel !== run.kernel)
  );
}

/** Null stands for a copy of another cell's record. */
function ownedRecords(cells: IFileCell[]): Map<IFileCell, IRecord | null> {
  const records = new Map<IFileCell, IRecord | null>();
  const ids = new Set<string>();
  const owned = [];
  const strangers = [];
  for (const cell of cells) {
    const record = storedRecord(cell.stored);
    // A merge can leave two cells with one id.
    if (cell.id !== null && record?.cell_id === cell.id && !ids.has(cell.id)) {
      records.set(cell, record);
      owned.push(record);
    } else if (record) {
      records.set(cell, null);
      strangers.push({ ...cell, cell, record });
    }
    if (cell.id !== null) {
      ids.add(cell.id);
    }
  }
  for (const { cell, record } of ownersAmong(strangers, ids, owned)) {
    records.set(cell, record);
  }
  return records;
}

function figuresOf(
  cell: IFileCell,
  saved: IRecord | null | undefined
): Pick<INotebookCell, 'record' | 'gap' | 'isPrinted'> {
  if (isSkipped(cell)) {
    return { record: null, gap: null, isPrinted: false };
  }
  // nbclient leaves an old record in place. Beside a record of the last run, text may be any log.
  const printed = !saved || ranAgain(cell, saved) ? printedRecord(cell) : null;
  if (printed && !(saved && isPrintOf(saved, printed))) {
    return { record: printed, gap: null, isPrinted: true };
  }
  return saved
    ? { record: saved, gap: staleness(cell, saved), isPrinted: false }
    : {
        record: null,
        gap: saved === null ? 'copy' : whyNone(cell.stored),
        isPrinted: false
      };
}

function isPrintOf(saved: IRecord, printed: IRecord): boolean {
  return saved.printed && duration(saved.seconds) === duration(printed.seconds);
}

function staleness(cell: IFileCell, record: IRecord): Gap | null {
  if (record.source_hash !== sourceHash(cell.source)) {
    return 'edited';
  }
  return ranAgain(cell, record) ? 'rerun' : null;
}

function ranAgain(cell: IFileCell, record: IRecord): boolean {
  // Clearing the outputs takes the count away, and a kernel that died gave none.
  const counts = [cell.executionCount, record.execution_count];
  const hasNewCount = !counts.includes(null) && counts[0] !== counts[1];
  const ended = record.started + record.seconds + CLOCK_SLACK_SECONDS;
  return hasNewCount || (cell.began ?? 0) > ended;
}

function whyNone(stored: unknown): Gap {
  if (isFromNewerVersion(stored)) {
    return 'newer';
  }
  return stored === undefined || (isObject(stored) && !('record' in stored))
    ? 'missing'
    : 'malformed';
}

function cellsBeforeLoading(cells: INotebookCell[]): INotebookCell[] {
  const loading = cells.findIndex(cell => startOfPrinting(cell.source) >= 0);
  const firstText = cells.findIndex(cell => cell.isPrinted);
  return cells
    .slice(0, Math.min(loading + 1, firstText))
    .filter(cell => cell.gap && cell.executionCount !== null)
    .filter(cell => cell.tags.includes(INJECTED) || onlySetsUp(cell.source));
}

/** Until the extension is loaded, an experiment that has ended leaves nothing to measure the next. */
function cellsPartlyMeasured(cells: INotebookCell[]): INotebookCell[] {
  const loading = cells.findIndex(
    cell => !isSkipped(cell) && loadsExtension(cell.source)
  );
  return cells
    .slice(0, loading + 1 || undefined)
    .filter(({ isPrinted, source }) => {
      const start = startOfPrinting(source);
      return isPrinted && start > 0 && !onlySetsUp(source.slice(0, start));
    });
}
