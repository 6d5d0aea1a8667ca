// What keeps a notebook's records from standing for one whole, successful run.
import { errorOf, isSkipped } from './code-cell';
import { type ILocated, lastLineOf } from './last-line';
import type {
  Gap,
  IMeasuredNotebook,
  INotebookCell,
  IRecordedCell
} from './measured-notebook';

const FAILURES = ['died', 'interrupted', 'error', 'unfinished'] as const;
const GAPS: Gap[] = [
  'edited',
  'rerun',
  'copy',
  'malformed',
  'newer',
  'missing'
];

export interface IFault {
  kind: (typeof FAILURES)[number] | Gap | 'partial' | 'no-records';
  /** Empty for a fault of the whole notebook. */
  cells: INotebookCell[];
  /** Of a death in one cell. */
  lastLine?: ILocated | null;
}

export function faultsOf(notebook: IMeasuredNotebook): IFault[] {
  const { cells, measured, partlyMeasured, run } = notebook;
  const failures = cells.map(failureOf);
  const faults = [...FAILURES, ...GAPS].flatMap((kind): IFault[] => {
    if (kind === 'unfinished') {
      return run?.finished === false ? [{ kind, cells: [] }] : [];
    }
    const having = cells.filter(
      (cell, at) => cell.gap === kind || failures[at] === kind
    );
    if (kind === 'died' && having.length === 1) {
      const lastLine = lastLineOf(having[0], having[0].record, cells);
      return [{ kind, cells: having, lastLine }];
    }
    return having.length ? [{ kind, cells: having }] : [];
  });
  if (partlyMeasured.length) {
    faults.push({ kind: 'partial', cells: partlyMeasured });
  }
  return measured.length
    ? faults
    : [
        ...faults.filter(({ kind }) => kind !== 'missing'),
        { kind: 'no-records', cells: [] }
      ];
}

/** Whether the run went wrong, as opposed to not being known. */
export function isFailure({ kind }: IFault): boolean {
  return FAILURES.some(failure => failure === kind);
}

/** The cells whose records are not out of date. */
export function currentCells({ measured }: IMeasuredNotebook): IRecordedCell[] {
  return measured.filter(cell => !cell.gap);
}

function failureOf(cell: INotebookCell): IFault['kind'] | null {
  const shown = isSkipped(cell) || errorOf(cell) === null ? 'ok' : 'error';
  const status = cell.record && !cell.gap ? cell.record.status : shown;
  // The tag expects an exception, and not a timeout or a dead kernel.
  const isExpected =
    status === 'error' && cell.tags.includes('raises-exception');
  return status === 'ok' || isExpected ? null : status;
}
