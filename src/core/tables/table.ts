import { type IRow, type RowKind, rowsOf } from '../figures';
import { type IGpuSplit, outsideOf, splitOf } from '../gpu-split';
import { sourceHash } from '../hash';
import { unmappedPeak } from '../mapped';
import type { IRecord } from '../record';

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
  'first_line',
  'gpu_tensors',
  'gpu_tensors_peak',
  'gpu_cache',
  'gpu_other',
  'gpu_other_consumed',
  'gpu_other_needed',
  'gpu_whole_card',
  'cpu_mapped',
  'cpu_unmapped_peak',
  'out_of_date'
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
  // A whole card's figure and the kernel's own on another card make no sum.
  const isMixed = new Set(gpus.map(gpu => gpu.scope === 'card')).size > 1;
  const sizes = gpus.map(gpu => gpu[size]);
  return isMixed ? null : together(sizes, size === 'peak');
}

/** The sum or the highest. Null if there are none, or one is unknown. */
function together(sizes: (number | null)[], isPeak: boolean): number | null {
  const known = sizes.filter(value => value !== null);
  if (!sizes.length || known.length < sizes.length) {
    return null;
  }
  return isPeak ? Math.max(...known) : known.reduce((sum, size) => sum + size);
}

/** Whether a GPU figure of the run counts other programs too. */
export function hasWholeCard({ gpus }: IRecord): boolean {
  return gpus.some(({ driver }) => driver.scope === 'card');
}

/** What a run needed on the cards, in its framework and outside it. Cells are ranked by this. */
export function gpuTaken(record: IRecord): number | null {
  const needed = summaryOf(record).gpu_needed;
  return needed === null
    ? null
    : record.gpus.reduce(
        (sum, gpu) => sum + (outsideOf(gpu)?.needed ?? 0),
        needed
      );
}

function splitColumns(record: IRecord) {
  const splits = record.gpus.map(splitOf);
  const of = (part: Exclude<keyof IGpuSplit, 'isFirstUse'>) =>
    together(
      splits.map(split => split && split[part]),
      part === 'tensorsPeak'
    );
  return {
    gpu_tensors: of('tensors'),
    gpu_tensors_peak: of('tensorsPeak'),
    gpu_cache: of('cache'),
    gpu_other: of('other'),
    gpu_other_consumed: of('otherConsumed'),
    gpu_other_needed: of('otherNeeded'),
    gpu_whole_card: splits.length ? hasWholeCard(record) : null
  };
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
    first_line: firstLine(source),
    ...splitColumns(record),
    cpu_mapped: record.cpu.mapped ?? null,
    cpu_unmapped_peak: unmappedPeak(record.cpu),
    out_of_date: isEdited({ source, record })
  };
}

/** Whether the cell's text is no longer that which ran. */
export function isEdited({
  source,
  record
}: Pick<IMeasuredCell, 'source' | 'record'>): boolean {
  return sourceHash(source) !== record.source_hash;
}

/** The first line that is not blank, cut to a length that any table can take. */
export function firstLine(source: string): string {
  const line = /\S[^\r\n]{0,399}/.exec(source)?.[0] ?? '';
  const cut =
    line.length > 200 ? Array.from(line).slice(0, 200).join('') : line;
  return cut.trimEnd();
}
