import { type RowKind, rowsOf } from '../../core/figures';
import { duration, MB, megabytes } from '../../core/format';
import { splitOf, outsideOf } from '../../core/gpu-split';
import { largelyMapped } from '../../core/mapped';
import type { Gap } from '../notebook/measured-notebook';
import {
  firstLine,
  gpuTaken,
  hasWholeCard,
  type IMeasuredCell,
  summaryOf
} from '../../core/tables/table';
import { gridOf, type IColumnOf, type IGrid } from './grid';
import { compactFigures } from './wording';

type Cell = IMeasuredCell & { gap?: Gap | null };

/** On the CPU, the cards and the workers together, in whole MB. Unknown is -1. */
export function neededInAll({ record }: IMeasuredCell): number {
  const summary = summaryOf(record);
  const sizes = [
    summary.cpu_needed,
    hasWholeCard(record) ? null : gpuTaken(record),
    summary.workers_needed
  ].filter(size => size !== null);
  return sizes.length ? Math.round(sizes.reduce((a, b) => a + b) / MB) : -1;
}

/** By the memory needed, then by time. */
export function ranked<T extends IMeasuredCell>(cells: T[]): T[] {
  return cells
    .map(cell => ({ cell, needed: neededInAll(cell) }))
    .sort(
      (a, b) =>
        b.needed - a.needed || b.cell.record.seconds - a.cell.record.seconds
    )
    .map(({ cell }) => cell);
}

/** A terminal cannot offer a choice of order, so one order has to show every kind of memory. */
export function rankedByText(cells: IMeasuredCell[]): string {
  const others = [
    cells.some(({ record }) => record.gpus.length) && 'the GPUs',
    cells.some(({ record }) => record.workers) && 'the Dask workers'
  ].filter(other => other !== false);
  const places = new Intl.ListFormat('en-GB').format(['the CPU', ...others]);
  const where = others.length ? ` on ${places} together` : '';
  return `Ranked by the memory needed${where}, then by time.`;
}

const number = (title: string, text: (cell: Cell) => string) =>
  ({ title, kind: 'number', text }) as const;

/** Empty for a run that has no such row. */
const memory = (
  title: string,
  kind: RowKind,
  size: 'needed' | 'consumed' | 'peaked' | 'peak'
) =>
  number(title, ({ record }) => {
    const rows = rowsOf(record).filter(row => row.kind === kind);
    const exact = size === 'peak' ? 'peakIsExact' : 'exact';
    const bound = size !== 'consumed' && rows.some(row => !row[exact]);
    const mark = rows.some(row => row.scope === 'card') ? ' (card)' : '';
    return rows.length
      ? megabytes(summaryOf(record)[`${kind}_${size}`], { bound }) + mark
      : '';
  });

const POSITION = number('Cell', ({ position }) => String(position));

const LAST: IColumnOf<Cell>[] = [
  number('Time', ({ record }) => duration(record.seconds)),
  {
    title: 'Status',
    kind: 'word',
    text: ({ record: { status }, gap }) =>
      gap ? 'out of date' : status === 'ok' ? '' : status
  },
  { title: 'Source', kind: 'code', text: ({ source }) => firstLine(source) }
];

const FULL = [
  memory('Needed MB', 'cpu', 'needed'),
  memory('Consumed', 'cpu', 'consumed'),
  memory('Peaked', 'cpu', 'peaked'),
  memory('CPU peak', 'cpu', 'peak'),
  number('Of it mapped', ({ record }) => {
    const mapped = largelyMapped(record.cpu);
    return mapped === null ? '' : megabytes(mapped);
  }),
  memory('GPU needed', 'gpu', 'needed'),
  number('GPU other', ({ record }) => {
    const sizes = record.gpus.flatMap(gpu => outsideOf(gpu)?.needed || []);
    return sizes.length
      ? megabytes(
          sizes.reduce((a, b) => a + b),
          { bound: true }
        )
      : '';
  }),
  memory('GPU peak', 'gpu', 'peak'),
  number('Tensors peak', ({ record }) => {
    const sizes = record.gpus.flatMap(gpu => splitOf(gpu)?.tensorsPeak ?? []);
    const bound = !summaryOf(record).gpu_exact;
    return sizes.length ? megabytes(Math.max(...sizes), { bound }) : '';
  }),
  memory('Workers needed', 'workers', 'needed'),
  memory('Workers peak', 'workers', 'peak')
];

const COMPACT: IColumnOf<Cell> = {
  title: 'Consumed/Peaked/Used Total',
  kind: 'word',
  text: ({ record }) => compactFigures(record)
};

/** A row for each cell, in the order given. */
export function rankingGrid(cells: Cell[], compact = false): IGrid {
  return gridOf(
    cells,
    [POSITION, ...(compact ? [COMPACT] : FULL), ...LAST],
    ({ record, gap }) =>
      record.status !== 'ok' ? 'red' : gap ? 'yellow' : undefined
  );
}
