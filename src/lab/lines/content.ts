// What the strip and the editor say of a run's lines.
import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';

import { MB } from '../../core/format';
import {
  type INotableLine,
  isOwn,
  leadingLine,
  type LineFigure,
  linesOf,
  notableLines,
  tellingLines
} from '../../core/lines';
import type { ILine, IPlace, IRecord, IStart } from '../../core/record';
import { summaryOf } from '../../core/tables/table';
import type { IProgress } from '../../kernel/run-log';
import type { NotebookMeter } from '../model/notebook-meter';

const LARGE = 64 * MB;

export interface IFoundLine<Line extends IPlace = IPlace> {
  line: Line;
  /** Where it is written, and its first line there. Null if that cell was edited or is gone. */
  written: { cell: ICodeCellModel; text: string } | null;
  /** For a line of another cell, the number in that cell's prompt. */
  otherPrompt: string | null;
}

export interface IListedLine extends IFoundLine<ILine> {
  /** The figure for which the strip names this line, if it does. */
  leadsIn: LineFigure | null;
}

export interface IMarkedLine extends INotableLine {
  record: IRecord;
}

/** Some tens of MB are nothing to point at in a kernel that holds far more. */
function standsOut(record: IRecord, figure: LineFigure): boolean {
  const { cpu_needed: needed, cpu_peak: peak } = summaryOf(record);
  return figure !== 'cpu' || (needed ?? 0) >= Math.min(LARGE, (peak ?? 0) / 10);
}

/** Every entry of a cell's run, unless the only one says nothing new. */
export function listedLines(
  meter: NotebookMeter,
  ranIn: ICellModel,
  record: IRecord
): IListedLine[] {
  const lines = record.lines ?? [];
  const source = ranIn.sharedModel.getSource();
  if (lines.length < 2 && !notableLines(record, source).length) {
    return [];
  }
  const leading = leadingLine(record, source);
  return lines.map(line => ({
    ...findLine(meter, ranIn, record, line),
    leadsIn:
      leading?.line === line && standsOut(record, leading.figure)
        ? leading.figure
        : null
  }));
}

/** Lines that a run of cell `ranIn` names, as the notebook has them now. */
export function findLine<Line extends IPlace>(
  meter: NotebookMeter,
  ranIn: ICellModel,
  record: IRecord,
  line: Line
): IFoundLine<Line> {
  const cell = meter.lines.cellWith(line, record, ranIn.id);
  const count = cell?.executionCount ?? line.execution_count;
  return {
    line,
    written: cell && {
      cell,
      text: linesOf(cell.sharedModel.getSource())[line.first - 1].trim()
    },
    otherPrompt: isOwn(line, record) ? null : `[${count ?? ' '}]`
  };
}

const shownPlaces = new WeakMap<IStart, { second: number; place?: IPlace }>();

/** Where a running cell is. So that it can be read, it comes after a second and changes once a second. */
export function presentLine(
  meter: NotebookMeter,
  ranIn: ICellModel,
  { isStale, start, sample, seconds }: IProgress
): IFoundLine | null {
  const second = Math.floor(seconds);
  if (!sample || !second || isStale) {
    return null;
  }
  if (shownPlaces.get(start)?.second !== second) {
    shownPlaces.set(start, { second, place: sample.place });
  }
  const place = shownPlaces.get(start)?.place;
  const source = ranIn.sharedModel.getSource();
  const [telling] = tellingLines(place && [place], sample, source);
  const found = telling && findLine(meter, ranIn, sample, telling);
  return found?.written ? found : null;
}

/**
 * The lines of `cell` that matter in these runs, which are its own and its callers'.
 * Where two runs name the same line, the later one counts.
 */
export function markedLines(
  meter: NotebookMeter,
  cell: ICellModel,
  runs: { ranIn: ICellModel; record: IRecord }[]
): IMarkedLine[] {
  const marked = new Map<number, IMarkedLine>();
  const newestFirst = [...runs].sort(
    (a, b) => b.record.started - a.record.started
  );
  for (const { ranIn, record } of newestFirst) {
    for (const notable of notableLines(record, ranIn.sharedModel.getSource())) {
      const { first, last } = notable.line;
      const isTaken = [...marked.values()].some(
        other =>
          other.line.first === first ||
          (other.record !== record &&
            other.line.first <= last &&
            first <= other.line.last)
      );
      if (
        !isTaken &&
        notable.figures.some(figure => standsOut(record, figure)) &&
        meter.lines.cellWith(notable.line, record, ranIn.id) === cell
      ) {
        marked.set(first, { ...notable, record });
      }
    }
  }
  return [...marked.values()];
}
