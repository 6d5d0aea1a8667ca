// Which of a run's lines are worth showing. `probe/record/lines.py` is its twin.
import { MB, megabytes, UNKNOWN } from './format';
import { sourceHash } from './hash';
import type { ILine, IPlace, IRecord } from './record';
import { summaryOf } from './tables/table';

const LINE_FIGURES = ['cpu', 'gpu', 'time'] as const;
export type LineFigure = (typeof LINE_FIGURES)[number];

/** In bytes or seconds: from here on, it is worth asking which line took it. */
const NOTABLE = { cpu: 16 * MB, gpu: 16 * MB, time: 1 };
/** Memory of this many times the notable size is a run's story, however long the run took. */
const MOST_WEIGHT_OF_TIME = 8;
const SHARE_TO_MATTER = 0.05;
const SHARE_TO_LEAD = 0.25;

export interface ILeadingLine {
  line: ILine;
  figure: LineFigure;
}

export interface INotableLine {
  line: ILine;
  /** Those of its figures that matter, in the order of `LINE_FIGURES`. */
  figures: LineFigure[];
}

/**
 * The entries that matter, in the record's order, and so with the leading one among them.
 * `source` is that of the run's own cell.
 */
export function notableLines(record: IRecord, source: string): INotableLine[] {
  const stories = storiesOf(record);
  return tellingLines(record.lines, record, source)
    .map(line => ({
      line,
      figures: LINE_FIGURES.filter(
        figure =>
          stories.includes(figure) &&
          amountOf(line, figure) >=
            Math.min(NOTABLE[figure], wholeOf(record, figure) * SHARE_TO_MATTER)
      )
    }))
    .filter(({ figures }) => figures.length);
}

/** The one line to name for a run, if any explains a good part of it. */
export function leadingLine(
  record: IRecord,
  source: string
): ILeadingLine | null {
  const telling = tellingLines(record.lines, record, source);
  for (const figure of storiesOf(record)) {
    const [line] = [...(record.lines ?? [])].sort(
      (a, b) => amountOf(b, figure) - amountOf(a, figure)
    );
    if (
      telling.includes(line) &&
      amountOf(line, figure) >= wholeOf(record, figure) * SHARE_TO_LEAD
    ) {
      return { line, figure };
    }
  }
  return null;
}

/** Whether the lines are in the cell that ran, and not in one that defined a function. */
export function isOwn(place: IPlace, record: IRecord): boolean {
  return (
    place.source_hash === record.source_hash &&
    (place.cell_id === record.cell_id ||
      place.execution_count === record.execution_count)
  );
}

/** The cell in which the lines are written, if it still has the same text. */
export function cellOf<Cell extends { id: string | null; source: string }>(
  place: IPlace,
  cells: Cell[]
): Cell | null {
  const named = cells.find(({ id }) => id !== null && id === place.cell_id);
  const same = (named ? [named] : cells).filter(({ source }) =>
    isWrittenIn(place, source)
  );
  return same.length === 1 ? same[0] : null;
}

/** Whether `source` is the text that the line numbers refer to. */
export function isWrittenIn(place: IPlace, source: string): boolean {
  const lines = linesOf(source);
  return (
    sourceHash(source) === place.source_hash &&
    lines.findIndex(text => text.trim()) === (place.blank_lines ?? 0) &&
    place.first <= place.last &&
    place.last <= lines.length
  );
}

/** As an editor splits them. */
export function linesOf(source: string): string[] {
  return source.split(/\r\n?|\n/);
}

/** "5" or "5–9". */
export function lineNumbers({ first, last }: IPlace): string {
  return first === last ? String(first) : `${first}–${last}`;
}

/** "593 MB", "≥593 MB", "≈593 MB" or "2.4 s". It does not say of which device. */
export function lineAmount(line: ILine, figure: LineFigure): string {
  if (figure === 'time') {
    const digits = line.seconds < 1 ? 2 : line.seconds < 100 ? 1 : 0;
    const rounded = Math.round(line.seconds * 10 ** digits) / 10 ** digits;
    return `${rounded.toFixed(digits)} s`;
  }
  const [size, isExact] =
    figure === 'cpu'
      ? [line.needed, line.exact]
      : [line.gpu_needed, line.gpu_exact !== false];
  const mark = isExact ? '' : line.shared ? '≈' : '≥';
  return size === null ? UNKNOWN : `${mark}${megabytes(size)} MB`;
}

/** Work on a GPU is queued, so it is paid for by whichever line waits for it. */
export function isHostTime({ gpus }: IRecord): boolean {
  return gpus.length > 0;
}

/** The figures in which the run is notable, the most notable first. */
function storiesOf(record: IRecord): LineFigure[] {
  const weight = (figure: LineFigure) =>
    Math.min(
      wholeOf(record, figure) / NOTABLE[figure],
      figure === 'time' ? MOST_WEIGHT_OF_TIME : Infinity
    );
  return LINE_FIGURES.filter(figure => weight(figure) >= 1).sort(
    (a, b) => weight(b) - weight(a)
  );
}

/** Lines that are all of the cell's code say no more than the cell's own figures. */
export function tellingLines<Line extends IPlace>(
  lines: Line[] | undefined,
  record: IRecord,
  source: string
): Line[] {
  if (!lines) {
    return [];
  }
  const code = linesOf(source).flatMap((text, index) =>
    /^[ \t]*($|#|%%)/.test(text) ? [] : index + 1
  );
  return lines.filter(
    line =>
      !isOwn(line, record) ||
      code.some(number => number < line.first || number > line.last)
  );
}

function amountOf(line: ILine, figure: LineFigure): number {
  return (
    { cpu: line.needed, gpu: line.gpu_needed, time: line.seconds }[figure] ?? 0
  );
}

function wholeOf(record: IRecord, figure: LineFigure): number {
  return figure === 'time'
    ? record.seconds
    : (summaryOf(record)[`${figure}_needed`] ?? 0);
}
