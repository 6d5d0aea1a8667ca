import { MB } from '../format';
import type { IMemory, IRecord } from '../record';
import { hasWholeCard, summaryOf } from './table';

/** A change is noise unless it passes both the amount and the share. */
export const NOISE = {
  bytes: 16 * MB,
  memoryShare: 0.1,
  seconds: 0.1,
  timeShare: 0.25
} as const;

/** What changed beyond noise between two runs of a cell. Null is no such change. */
export interface IChange {
  /** In the memory needed, in bytes. */
  cpu: number | null;
  gpu: number | null;
  /** The new time over the old. */
  timeRatio: number | null;
}

export function memoryChange(
  before: number | null,
  after: number | null,
  share: number = NOISE.memoryShare
): number | null {
  if (before === null || after === null) {
    return null;
  }
  const least = Math.max(NOISE.bytes, Math.min(before, after) * share);
  return Math.abs(after - before) >= least ? after - before : null;
}

export function timeRatio(
  before: number,
  after: number,
  share: number = NOISE.timeShare
): number | null {
  const least = Math.max(NOISE.seconds, Math.min(before, after) * share);
  // Times are shown to the millisecond, so none counts as shorter than that.
  return Math.abs(after - before) >= least
    ? Math.max(after, 0.001) / Math.max(before, 0.001)
    : null;
}

/** The two runs with Needed by one formula: a rise counts only where both have read it. */
export function onEqualTerms(...runs: [IRecord, IRecord]): IRecord[] {
  const onEqual = (all: IMemory[]) => {
    const isShared = all.every(({ rise }) => rise !== undefined);
    return <T extends IMemory>(memory: T): T =>
      isShared ? memory : { ...memory, rise: undefined };
  };
  const cpu = onEqual(runs.map(run => run.cpu));
  const card = onEqual(
    runs.flatMap(run => run.gpus.map(gpu => gpu.allocator ?? gpu.driver))
  );
  return runs.map(run => ({
    ...run,
    cpu: cpu(run.cpu),
    gpus: run.gpus.map(gpu => ({
      ...gpu,
      allocator: gpu.allocator && card(gpu.allocator),
      driver: card(gpu.driver)
    }))
  }));
}

export function compareRuns(before: IRecord, after: IRecord): IChange {
  const [old, now] = onEqualTerms(before, after).map(summaryOf);
  const needed = (device: 'cpu' | 'gpu') => {
    const change = memoryChange(
      old[`${device}_needed`],
      now[`${device}_needed`]
    );
    const [lower, higher] =
      change !== null && change < 0 ? [now, old] : [old, now];
    // A sampled peak below an exact one may just have missed the same spike.
    return !lower[`${device}_exact`] && higher[`${device}_exact`]
      ? null
      : change;
  };
  return {
    cpu: needed('cpu'),
    // Other programs move a whole card's figure.
    gpu: [before, after].some(hasWholeCard) ? null : needed('gpu'),
    timeRatio: timeRatio(before.seconds, after.seconds)
  };
}
