import type { RowKind } from '../figures';
import { outsideOf } from '../gpu-split';
import type { IRecord } from '../record';
import {
  gpuTaken,
  hasWholeCard,
  type IMeasuredCell,
  type Summary,
  summaryOf
} from './table';

const COLUMN_OF = {
  needed: 'cpu_needed',
  consumed: 'cpu_consumed',
  peak: 'cpu_peak',
  gpu: 'gpu_needed',
  workers: 'workers_needed'
} as const;

export type RankKey = keyof typeof COLUMN_OF | 'time';

type SortColumn =
  Exclude<keyof Summary, `${string}_exact`> | 'seconds' | 'tensors';

export interface IRanked {
  cell: IMeasuredCell;
  /** Bytes, or seconds for `time`. Null is unknown. */
  value: number | null;
}

/** Whether the value that a cell is ranked by is only a lower bound. */
export function isBound(record: IRecord, key: RankKey): boolean {
  const summary = summaryOf(record);
  if (key === 'gpu' && record.gpus.some(gpu => outsideOf(gpu)?.needed)) {
    return true;
  }
  return key === 'gpu' || key === 'workers'
    ? summary[`${key}_exact`] === false
    : (key === 'needed' || key === 'peak') && !summary.cpu_exact;
}

export function totalSeconds(cells: IMeasuredCell[]): number {
  return cells.reduce((sum, { record }) => sum + record.seconds, 0);
}

/** A notebook's cells in order and in total. A new run moves one cell, and sorts nothing. */
export class Standings {
  constructor(cells: IMeasuredCell[]) {
    cells.forEach(cell => this.set(cell.position, cell));
  }

  get count(): number {
    return this._cells.size;
  }

  get seconds(): number {
    return Math.max(this._totals.seconds, 0);
  }

  /** Whether any cell's run has such a row. */
  has(row: RowKind): boolean {
    return this._totals[row] > 0;
  }

  /** The run with the highest CPU peak, the highest on any one card, or the workers' highest. */
  highest(row: RowKind): IRecord | null {
    return this.has(row) ? this._first(`${row}_peak`) : null;
  }

  /** The run in which tensors peaked highest. A cache can make another run's card fuller. */
  get mostTensors(): IRecord | null {
    return this._first('tensors');
  }

  /** The kind of memory of which one cell needed most. A whole card's figure may be other programs'. */
  get leadingKey(): RankKey {
    const most = (key: RankKey) => {
      const [{ cell, value }] = this.rank(key, 1);
      return key === 'gpu' && hasWholeCard(cell.record) ? 0 : (value ?? 0);
    };
    return (['gpu', 'workers'] as const)
      .filter(row => this.has(row))
      .reduce<RankKey>((a, b) => (most(b) > most(a) ? b : a), 'needed');
  }

  /** The costliest first, or last if `reversed`. Unknown values come last either way. */
  rank(key: RankKey, count: number, reversed = false): IRanked[] {
    const order = this._by(figureOf(key));
    if (!reversed) {
      return order.slice(0, count);
    }
    const known = countBefore(order, ({ value }) => value === null);
    const least = order.slice(Math.max(known - count, 0), known).reverse();
    return [...least, ...order.slice(known, known + count - least.length)];
  }

  /** The largest value, whatever its sign. */
  scale(key: RankKey): number {
    const ends = [...this.rank(key, 1), ...this.rank(key, 1, true)];
    return Math.max(0, ...ends.map(({ value }) => Math.abs(value ?? 0)));
  }

  /** Replaces the cell at a position, or with null removes it. Returns whether that is a change. */
  set(position: number, cell: IMeasuredCell | null): boolean {
    const old = this._cells.get(position);
    if (old?.record === cell?.record) {
      return false;
    }
    if (old) {
      this._cells.delete(position);
      this._count(old.record, -1);
      this._orders.forEach((order, figure) =>
        order.splice(placeOf(entryOf(old, figure), order), 1)
      );
    }
    if (cell) {
      this._cells.set(position, cell);
      this._count(cell.record, 1);
      this._orders.forEach((order, figure) => {
        const entry = entryOf(cell, figure);
        order.splice(placeOf(entry, order), 0, entry);
      });
    }
    return true;
  }

  private _count({ seconds, gpus, workers }: IRecord, sign: number): void {
    this._totals.seconds += sign * seconds;
    this._totals.cpu += sign;
    this._totals.gpu += gpus.length ? sign : 0;
    this._totals.workers += workers ? sign : 0;
  }

  private _first(figure: SortColumn): IRecord | null {
    const [first] = this._by(figure);
    return first && first.value !== null ? first.cell.record : null;
  }

  private _by(figure: SortColumn): readonly IRanked[] {
    const order =
      this._orders.get(figure) ??
      Array.from(this._cells.values(), cell => entryOf(cell, figure)).sort(
        compare
      );
    this._orders.set(figure, order);
    return order;
  }

  private _cells = new Map<number, IMeasuredCell>();
  private _orders = new Map<SortColumn, IRanked[]>();
  private _totals = { seconds: 0, cpu: 0, gpu: 0, workers: 0 };
}

function figureOf(key: RankKey): SortColumn {
  return key === 'time' ? 'seconds' : COLUMN_OF[key];
}

function entryOf(cell: IMeasuredCell, figure: SortColumn): IRanked {
  const { record } = cell;
  const value =
    figure === 'seconds'
      ? record.seconds
      : figure === 'gpu_needed'
        ? gpuTaken(record)
        : figure === 'tensors'
          ? Math.max(0, ...record.gpus.map(gpu => gpu.allocator?.peak ?? 0))
          : summaryOf(record)[figure];
  return { cell, value };
}

/** Equal values keep the notebook's order. */
function compare(a: IRanked, b: IRanked): number {
  const byValue = (b.value ?? -Infinity) - (a.value ?? -Infinity);
  return byValue || a.cell.position - b.cell.position;
}

function placeOf(entry: IRanked, order: readonly IRanked[]): number {
  return countBefore(order, other => compare(other, entry) >= 0);
}

/** A binary search for the first entry from which `isPast` holds. */
function countBefore(
  order: readonly IRanked[],
  isPast: (entry: IRanked) => boolean
): number {
  let [low, high] = [0, order.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = isPast(order[middle]) ? [low, middle] : [middle + 1, high];
  }
  return low;
}
