import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { compareRuns } from '../../core/tables/compare';
import { megabytes } from '../../core/format';
import type { IRecord } from '../../core/record';
import type { IPastRun } from '../model/run-history';

/** How a run differs from the cell's last good one before it, if that is beyond noise. */
export function renderChange(
  record: IRecord,
  runs: readonly IPastRun[],
  trans: TranslationBundle
): VirtualElement | null {
  const previous = runs
    .filter(
      run => run.record.status === 'ok' && run.record.started < record.started
    )
    .at(-1);
  if (!previous || record.status !== 'ok') {
    return null;
  }
  const { cpu, gpu, timeRatio } = compareRuns(previous.record, record);
  const signed = (bytes: number) =>
    `${bytes < 0 ? '−' : '+'}${megabytes(Math.abs(bytes))}`;
  const times = (ratio: number) => ratio.toFixed(ratio < 10 ? 1 : 0);
  const parts = [
    cpu !== null && trans.__('%1 MB needed', signed(cpu)),
    gpu !== null && trans.__('%1 MB needed on GPU', signed(gpu)),
    timeRatio !== null &&
      (timeRatio < 1
        ? trans.__('%1× faster', times(1 / timeRatio))
        : trans.__('%1× slower', times(timeRatio)))
  ].filter(Boolean);
  const title = trans.__(
    'Against this cell’s previous run. Needed is the most that memory rose during the cell, so what other cells hold does not move it.'
  );
  return parts.length
    ? h.span({ className: 'jp-CellMeterStrip-change', title }, parts.join(', '))
    : null;
}
