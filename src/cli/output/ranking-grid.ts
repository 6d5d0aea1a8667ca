import { rowsOf } from '../../core/figures';
import { duration, MB, megabytes } from '../../core/format';
import type { Gap } from '../notebook/measured-notebook';
import { isBound } from '../../core/ranking';
import { firstLine, type IMeasuredCell, summaryOf } from '../../core/table';
import { gridOf, type IColumnOf, type IGrid } from './grid';
import { compactFigures } from './wording';

type Cell = IMeasuredCell & { gap?: Gap | null };

/** On the CPU, the cards and the workers together, in whole MB. Unknown is -1. */
export function neededInAll({ record }: IMeasuredCell): number {
  const {
    cpu_needed: cpu,
    gpu_needed: gpu,
    workers_needed: workers
  } = summaryOf(record);
  return cpu === null && gpu === null && workers === null
    ? -1
    : Math.round(((cpu ?? 0) + (gpu ?? 0) + (workers ?? 0)) / MB);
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

const cpu = (title: string, size: 'needed' | 'consumed' | 'peaked' | 'peak') =>
  number(title, ({ record }) =>
    megabytes(summaryOf(record)[`cpu_${size}`], {
      bound: size !== 'consumed' && isBound(record, 'needed')
    })
  );

const gpu = (title: string, size: 'needed' | 'peak') =>
  number(title, ({ record }) => {
    const bound =
      size === 'peak'
        ? rowsOf(record).some(row => row.gpu && !row.peakIsExact)
        : isBound(record, 'gpu');
    return record.gpus.length
      ? megabytes(summaryOf(record)[`gpu_${size}`], { bound })
      : '';
  });

const workers = (title: string, size: 'needed' | 'peak') =>
  number(title, ({ record }) =>
    record.workers
      ? megabytes(summaryOf(record)[`workers_${size}`], {
          bound: isBound(record, 'workers')
        })
      : ''
  );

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
  cpu('Needed MB', 'needed'),
  cpu('Consumed', 'consumed'),
  cpu('Peaked', 'peaked'),
  cpu('CPU peak', 'peak'),
  gpu('GPU needed', 'needed'),
  gpu('GPU peak', 'peak'),
  workers('Workers needed', 'needed'),
  workers('Workers peak', 'peak')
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
