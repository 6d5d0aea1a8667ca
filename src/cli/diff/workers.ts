// Dask's workers in a comparison. Their row is often unknown in a sound run, as in the cell
// that closes the client, so only what both runs have read is compared.
import { NOISE } from '../../core/tables/compare';
import type { IRecord } from '../../core/record';
import { type IMeasuredCell, summaryOf } from '../../core/tables/table';
import { peaksOf } from '../notebook/peaks';

type Pair<T> = [before: T, after: T];

export interface IWorkersPair {
  amounts: { value: number | null; isBound: boolean }[];
  /** In bytes. Each worker is a process with a noise of its own. */
  noise: number;
  /** Whether a growth can be blamed on the code. */
  isSound: boolean;
}

/** Whether it had a client, but has no figure of all the workers. */
export function lacksWorkers({ workers }: IRecord): boolean {
  return (
    !!workers &&
    (workers.start === null || workers.end === null || !!workers.counts?.died)
  );
}

export function hasLaggingWorkers({ workers }: IRecord): boolean {
  return workers?.reason?.code === 'workers-lagging';
}

export function workersNeeded(record: IRecord) {
  const summary = summaryOf(record);
  return { value: summary.workers_needed, isBound: !summary.workers_exact };
}

function pairOf(
  amounts: IWorkersPair['amounts'],
  records: IRecord[]
): IWorkersPair {
  const [old, now] = amounts;
  const most = records.reduce(
    (count, { workers }) => Math.max(count, workers?.counts?.present ?? 0),
    1
  );
  return {
    amounts,
    noise: NOISE.bytes * most,
    isSound:
      amounts.every(({ value }) => value !== null) &&
      !records.some(hasLaggingWorkers) &&
      // A sampled peak below an exact one may just have missed the same spike.
      !(old.isBound && !now.isBound)
  };
}

/** What a cell needed. Null unless both runs tell. */
export function workersOfCell(records: Pair<IRecord>): IWorkersPair | null {
  if (records.some(record => !record.workers || lacksWorkers(record))) {
    return null;
  }
  return pairOf(records.map(workersNeeded), records);
}

/** The peak, without the cells that either run has not read. Null if neither had a client. */
export function workersOfWhole(
  sides: IMeasuredCell[][],
  pairs: Pair<IRecord>[]
): IWorkersPair | null {
  if (!sides.flat().some(({ record }) => record.workers)) {
    return null;
  }
  const leftOut = new Set(pairs.filter(pair => pair.some(lacksWorkers)).flat());
  const kept = sides.map(cells =>
    cells.filter(({ record }) => !leftOut.has(record) && !lacksWorkers(record))
  );
  const amounts = kept.map(cells => {
    const peak = peaksOf(cells).workers;
    return { value: peak?.bytes ?? null, isBound: !!peak?.isBound };
  });
  return pairOf(
    amounts,
    kept.flat().map(cell => cell.record)
  );
}
