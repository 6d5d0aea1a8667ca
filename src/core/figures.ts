import type { IDriver, IGpu, IMemory, IReason, IRecord } from './record';

export const WORKERS = 'Workers';

/** What a row measures, and how its columns' names begin in a table. */
export const ROW_KINDS = ['cpu', 'gpu', 'workers'] as const;
export type RowKind = (typeof ROW_KINDS)[number];

/** What people read about the CPU, one GPU or Dask's workers, in bytes. Null is unknown. */
export interface IRow {
  kind: RowKind;
  label: string;
  consumed: number | null;
  peaked: number | null;
  /** The greatest rise to a high point: from a low point if that was read, or from the start. */
  needed: number | null;
  /** Whether `peaked` and `needed` are exact, and not lower bounds. */
  exact: boolean;
  total: number | null;
  peak: number | null;
  peakIsExact: boolean;
  limit: number | null;
  /** Whose memory `total` and `peak` are. */
  scope: IDriver['scope'];
  /** Why `consumed` and `peaked` are unknown, if they are. */
  changeReason: IReason | null;
  /** Why `total` and `peak` are unknown or stand-ins, if they are. */
  totalReason: IReason | null;
  /** `total` over the run. Empty if nothing watched it. */
  curve: (number | null)[];
  gpu: IGpu | null;
}

/** The CPU's row, then one for each card, then the workers'. */
export function rowsOf({
  cpu,
  gpus,
  workers
}: Pick<IRecord, 'cpu' | 'gpus' | 'workers'>): IRow[] {
  const rows = [rowOf('cpu', 'CPU', cpu, cpu, cpu.limit, cpu.curve)];
  for (const gpu of gpus) {
    const label = gpuLabel(gpu.index, gpus.length);
    // A freed tensor is freed, whether or not its framework keeps the memory cached.
    const change = gpu.allocator ?? gpu.driver;
    rows.push(
      rowOf('gpu', label, change, gpu.driver, gpu.capacity, gpu.curve, gpu)
    );
  }
  if (workers) {
    rows.push(rowOf('workers', WORKERS, workers, workers, workers.limit));
  }
  return rows;
}

function rowOf(
  kind: RowKind,
  label: string,
  change: IMemory,
  held: IMemory,
  limit: number | null,
  curve?: IRow['curve'],
  gpu: IGpu | null = null
): IRow {
  // The watcher may have raised the peak after the rise was read.
  const { start, end, peak, rise = 0 } = change;
  const isKnown = start !== null && end !== null;
  const consumed = isKnown ? end - start : null;
  const peaked =
    isKnown && peak !== null ? Math.max(peak - Math.max(start, end), 0) : null;
  return {
    kind,
    label,
    consumed,
    peaked,
    needed:
      consumed !== null && peaked !== null
        ? Math.max(Math.max(consumed, 0) + peaked, rise)
        : null,
    exact: change.exact,
    total: held.end,
    peak: held.peak,
    peakIsExact: held.exact,
    changeReason: change.reason,
    totalReason: held.reason,
    limit,
    scope: gpu?.driver.scope ?? 'process',
    curve: curve ?? [],
    gpu
  };
}

/** `count` is how many cards are shown together. */
export function gpuLabel(index: number | null, count: number): string {
  return count === 1 && !index ? 'GPU' : `GPU${index ?? '?'}`;
}

/** The `ulimit` under which the run was refused memory, if any. Its size is the CPU's limit. */
export function stoppingUlimit({ cpu }: Pick<IRecord, 'cpu'>): string | null {
  const flag = /^ulimit(-[vd])$/.exec(cpu.limit_source ?? '')?.[1];
  return flag ? `ulimit ${flag}` : null;
}
