import { rowsOf } from '../../core/figures';
import { MB } from '../../core/format';
import { outsideOf } from '../../core/gpu-split';
import type { IThresholds } from '../../core/options';
import type { IRecord } from '../../core/record';
import { pressureShare } from '../../core/watched';

export function isNearLimit(
  { warnPercent }: IThresholds,
  record: IRecord,
  when: 'fullest' | 'last' = 'fullest'
): boolean {
  return warnPercent > 0 && pressureShare(record, when) * 100 >= warnPercent;
}

export function hasThreshold(thresholds: IThresholds): boolean {
  return thresholds.hideBelowSeconds > 0 || thresholds.hideBelowMegabytes > 0;
}

/** Whether a run is too small to show. One that failed, lost a worker or a child, was guarded, could not be seeded, or was near the limit never is. */
export function isBelow(thresholds: IThresholds, record: IRecord): boolean {
  if (
    !hasThreshold(thresholds) ||
    record.status !== 'ok' ||
    record.notes.some(({ code }) => code === 'seed-failed') ||
    record.workers?.counts?.died ||
    record.child_killed ||
    record.guard ||
    isNearLimit(thresholds, record)
  ) {
    return false;
  }
  const seconds = thresholds.hideBelowSeconds || Infinity;
  const bytes = thresholds.hideBelowMegabytes * MB || Infinity;
  return (
    record.seconds < seconds &&
    rowsOf(record)
      .flatMap(row => [row, outsideOf(row.gpu) ?? row])
      .every(
        ({ needed, consumed }) =>
          needed !== null && Math.max(needed, -(consumed ?? 0)) < bytes
      )
  );
}
