import { type IRow, type RowKind, rowsOf } from './figures';
import type { IRecord } from './record';

const SIZES = ['consumed', 'peaked', 'needed', 'total', 'peak'] as const;
type Size = (typeof SIZES)[number];

/** A run's figures with its cards added up. Bytes; null is unknown, no card or no cluster. */
export type Summary = Record<`${RowKind}_${Size}`, number | null> & {
  cpu_exact: boolean;
  gpu_exact: boolean | null;
  workers_exact: boolean | null;
};

/** A code cell with its last run. */
export interface IMeasuredCell {
  /** Among the code cells, from 1. */
  position: number;
  id: string | null;
  /** Read only for the cells that are shown. */
  readonly source: string;
  record: IRecord;
}

export const COLUMNS = [
  'cell',
  'id',
  'execution_count',
  'status',
  'seconds',
  ...SIZES.map(size => `cpu_${size}` as const),
  ...SIZES.map(size => `gpu_${size}` as const),
  'cpu_exact',
  'gpu_exact',
  ...SIZES.map(size => `workers_${size}` as const),
  'workers_exact',
  'cpu_seconds',
  'seed',
  'started',
  'first_line'
] as const;

export type TableRow = Record<
  (typeof COLUMNS)[number],
  string | number | boolean | null
>;

const summaries = new WeakMap<IRecord, Summary>();

/** Remembered, since a ranking asks for every cell's with each new run. */
export function summaryOf(record: IRecord): Summary {
  let summary = summaries.get(record);
  if (!summary) {
    const [cpu, ...others] = rowsOf(record);
    const gpus = others.filter(row => row.gpu);
    const workers = others.find(row => row.kind === 'workers');
    // Spelled out, since building it from the names takes ten times as long.
    summary = {
      cpu_consumed: cpu.consumed,
      cpu_peaked: cpu.peaked,
      cpu_needed: cpu.needed,
      cpu_total: cpu.total,
      cpu_peak: cpu.peak,
      gpu_consumed: overCards(gpus, 'consumed'),
      gpu_peaked: overCards(gpus, 'peaked'),
      gpu_needed: overCards(gpus, 'needed'),
      gpu_total: overCards(gpus, 'total'),
      gpu_peak: overCards(gpus, 'peak'),
      cpu_exact: cpu.exact,
      gpu_exact: gpus.length ? gpus.every(gpu => gpu.exact) : null,
      workers_consumed: workers?.consumed ?? null,
      workers_peaked: workers?.peaked ?? null,
      workers_needed: workers?.needed ?? null,
      workers_total: workers?.total ?? null,
      workers_peak: workers?.peak ?? null,
      workers_exact: workers?.exact ?? null
    };
    summaries.set(record, summary);
  }
  return summary;
}

function overCards(gpus: IRow[], size: Size): number | null {
  const sizes = gpus.map(gpu => gpu[size]).filter(value => value !== null);
  if (!gpus.length || sizes.length < gpus.length) {
    return null;
  }
  return size === 'peak'
    ? Math.max(...sizes)
    : sizes.reduce((sum, value) => sum + value);
}

export function tableRow({
  position,
  id,
  source,
  record
}: IMeasuredCell): TableRow {
  return {
    cell: position,
    id,
    execution_count: record.execution_count,
    status: record.status,
    seconds: record.seconds,
    ...summaryOf(record),
    cpu_seconds: record.cpu_seconds,
    seed: record.seed,
    // Printed text does not say when.
    started: record.started
      ? new Date(record.started * 1000).toISOString()
      : null,
    first_line: firstLine(source)
  };
}

/** The first line that is not blank, cut to a length that any table can take. */
export function firstLine(source: string): string {
  const line = /\S[^\r\n]{0,399}/.exec(source)?.[0] ?? '';
  const cut =
    line.length > 200 ? Array.from(line).slice(0, 200).join('') : line;
  return cut.trimEnd();
}
