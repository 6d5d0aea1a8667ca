import type { ICellModel } from '@jupyterlab/cells';

import type { IMeterOptions } from '../../core/options';
import type { IReason, IRecord } from '../../core/record';
import { isEdited } from '../../core/tables/table';
import { diedOfMemory, guardsToTurnOn } from '../controls/guards';
import {
  findLine,
  type IFoundLine,
  type IListedLine,
  listedLines,
  presentLine
} from '../lines/content';
import { hasThreshold, isBelow, isNearLimit } from '../model/threshold';
import type { IProgress } from '../../kernel/run-log';
import type { NotebookMeter } from '../model/notebook-meter';
import type { IPastRun } from '../model/run-history';
import { leftToOutputs } from './leftovers';

/** Everything that a strip draws. */
export type StripContent = { layout: IMeterOptions['layout'] } & (
  | { state: 'queued'; previous: IRecord | null }
  | {
      state: 'running';
      progress: IProgress;
      place: IFoundLine | null;
      previous: IRecord | null;
      isNearLimit: boolean;
    }
  | {
      state: 'done';
      record: IRecord;
      /** The cell's last few runs, this one among them. */
      runs: readonly IPastRun[];
      lines: IListedLine[];
      /** Those of the record's notes that get a mark. */
      notes: IReason[];
      /** The record's own `place`. */
      place: IFoundLine | null;
      isEarlier: boolean;
      isNearLimit: boolean;
      watcherReason: IReason | null;
      isOutOfDate: boolean;
      holdsTraceback: boolean;
      /** What the run let go of and can still be reclaimed, by what keeps it. */
      leftToOutputs: number;
      unreturned: number;
      /** Whether to offer `exactGpuPeaks` on a sampled peak. */
      offersExactPeaks: boolean;
      /** Whether the kernel died of memory, and a guard is still off. */
      offersGuards: boolean;
    }
);

const NOTES_OF_ONE_RUN = [
  'seed-failed',
  'determinism-failed',
  'gpu-work-failed'
];

/** What holds for the whole kernel is said once, and again where a run fails. */
function isNews(
  { code }: IReason,
  { kernel, run, status }: IRecord,
  { history }: NotebookMeter
): boolean {
  return (
    status !== 'ok' ||
    NOTES_OF_ONE_RUN.includes(code) ||
    !history.runs.some(
      ({ record }) =>
        record.kernel === kernel &&
        record.run < run &&
        record.notes.some(note => note.code === code)
    )
  );
}

/** What a cell's strip shows, or null if the cell has none. */
export function stripContent(
  meter: NotebookMeter,
  cell: ICellModel
): StripContent | null {
  const { enabled, exactGpuPeaks, layout, text } = meter.options.current;
  const last = meter.runs.last(cell.id);
  const pending = meter.runs.pending(cell.id);
  if (!enabled || cell.type !== 'code' || !(last || pending)) {
    return null;
  }
  const { thresholds } = meter.preferences;
  const mayHide = hasThreshold(thresholds);
  const isLastShown =
    last !== null &&
    // A run that died has printed nothing.
    !(last.record.printed && last.record.status !== 'died') &&
    !(mayHide && isBelow(thresholds, last.record));
  if (pending) {
    const { progress } = pending;
    const sample = progress?.sample;
    const hasOutgrown = sample
      ? !isBelow(thresholds, sample)
      : (progress?.seconds ?? 0) >= (thresholds.hideBelowSeconds || Infinity);
    // A strip that is likely to be hidden again would only make the page jump.
    const isHidden = mayHide && !isLastShown && !hasOutgrown;
    if (isHidden || text === 'on' || progress?.start.printed) {
      return null;
    }
    return progress
      ? {
          layout,
          state: 'running',
          progress,
          place: presentLine(meter, cell, progress),
          previous: last?.record ?? null,
          isNearLimit: !!sample && isNearLimit(thresholds, sample)
        }
      : { layout, state: 'queued', previous: last?.record ?? null };
  }
  const kernel = meter.session.probe;
  const source = cell.sharedModel.getSource();
  if (!isLastShown || !source.trim()) {
    return null;
  }
  const { record } = last;
  const isReclaimable =
    record.kernel === kernel?.kernelId &&
    record.run > kernel.reclaimedRun &&
    !meter.isEarlier(last);
  return {
    layout,
    state: 'done',
    record,
    runs: meter.history.ofCell(cell.id),
    lines: listedLines(meter, cell, record),
    notes: record.notes.filter(note => isNews(note, record, meter)),
    place: record.place ? findLine(meter, cell, record, record.place) : null,
    isEarlier: meter.isEarlier(last),
    isNearLimit: isNearLimit(thresholds, record),
    watcherReason: meter.session.meter?.watcherReason ?? null,
    holdsTraceback:
      record.kernel === kernel?.kernelId && record.run === kernel.tracebackRun,
    leftToOutputs: isReclaimable
      ? leftToOutputs(record, meter.history.runs, kernel.reclaimedRun)
      : 0,
    unreturned: (isReclaimable && record.cpu.unreturned) || 0,
    offersExactPeaks: !exactGpuPeaks,
    offersGuards: diedOfMemory(record) && guardsToTurnOn(meter).length > 0,
    isOutOfDate: isEdited({ source, record })
  };
}
