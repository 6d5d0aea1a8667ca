// The highest that memory went over many runs, on the CPU, on each card and on Dask's workers.
import { NOISE } from '../../core/tables/compare';
import { rowsOf, WORKERS } from '../../core/figures';
import { leastRoom, mayHideCache, splitOf } from '../../core/gpu-split';
import { PRINTED_GPU_NOTE } from './printed';
import type { IReason, IRecord } from '../../core/record';
import type { IMeasuredCell } from '../../core/tables/table';

/** What was held in one cell, in bytes. */
interface IStep {
  position: number;
  started: number;
  peak: number;
  end: number | null;
}

export interface IPeak {
  /** `CPU`, `GPU0` and so on. */
  label: string;
  /** Stays the same when a card's label does not. */
  device: string | number | null;
  /** The highest that is known, and the position of the cell that raised memory to it. */
  bytes: number | null;
  position: number | null;
  /** Whether the true peak may be higher: some were sampled, or are unknown. */
  isBound: boolean;
  /** Whether `bytes` counts other programs on the card too. */
  isWholeCard: boolean;
  /** How much of `bytes` was a framework's cache, if that is known. */
  cache: number | null;
  /** On a card: the least room that the cells can run in, and the first cell that takes it. */
  room: { bytes: number; position: number; mayHideCache: boolean } | null;
  /** The first cell for which the card was too small. `room` is then unknown. */
  ranOut: { position: number; capacity: number | null } | null;
  /** The cells whose peak is known, in the order in which they ran. */
  steps: IStep[];
  /** The cells whose peak is unknown. */
  unknown: { position: number; reason: IReason | null }[];
}

/** The notes that leave open whether a card without a row was used. */
const GPU_NOTES = [
  'no-nvml',
  'driver-mismatch',
  'driver-failed',
  'card-lost',
  'no-permission',
  'allocator-failed',
  PRINTED_GPU_NOTE
];

const WORKER_DIED = { code: 'worker-died', detail: '' };

export function gpuTrouble({ notes }: IRecord): IReason | null {
  return notes.find(({ code }) => GPU_NOTES.includes(code)) ?? null;
}

/** A dead worker takes its peak with it, and one that was silent at the start was not watched. */
function missesWorker({ workers }: IRecord): boolean {
  return (
    !!workers?.counts?.died ||
    (workers?.start === null && workers.reason?.code !== 'workers-late')
  );
}

const noPeak = (label: string, device: IPeak['device'] = label): IPeak => ({
  label,
  device,
  bytes: null,
  position: null,
  isBound: false,
  isWholeCard: false,
  cache: null,
  room: null,
  ranOut: null,
  steps: [],
  unknown: []
});

/** The cell since which memory has stayed above `level`, up to the one at `position`. */
function aboveSince(
  level: number,
  steps: IStep[],
  position?: number
): number | null {
  let at = steps.findIndex(step => step.position === position);
  while (at > 0 && (steps[at - 1].end ?? 0) > level) {
    at--;
  }
  return steps[at]?.position ?? null;
}

const highestOf = ({ steps, bytes }: IPeak) =>
  steps.find(step => step.peak === bytes)?.position;

/** A cell that began with nearly all of the peak only inherited it. */
function raiserOf(peak: IPeak): number | null {
  const bytes = peak.bytes ?? 0;
  const noise = Math.min(NOISE.bytes, bytes * NOISE.memoryShare);
  return aboveSince(bytes - noise, peak.steps, highestOf(peak));
}

/** The cell that went above `level` on the way to `peak`, which may be of only some of `cells`. */
export function cellThatCrossed(
  level: number,
  peak: IPeak,
  cells: IMeasuredCell[]
): number | null {
  const { cpu, gpus, workers } = peaksOf(cells);
  const ofAll = [cpu, ...gpus, workers].find(
    other => other?.device === peak.device
  );
  return aboveSince(level, (ofAll ?? peak).steps, highestOf(peak));
}

/** `gpus` has the cards that were used, and one more entry if some could not be looked at. */
export function peaksOf(cells: IMeasuredCell[]): {
  cpu: IPeak;
  gpus: IPeak[];
  workers: IPeak | null;
} {
  const cpu = noPeak('CPU');
  const cards = new Map<string | number | null, IPeak>();
  let workers: IPeak | null = null;
  const unseen = noPeak('GPU');
  for (const { position, record } of cells) {
    for (const row of rowsOf(record)) {
      let peak = cpu;
      if (row.gpu) {
        const key = row.gpu.uuid ?? row.gpu.index;
        peak = cards.get(key) ?? noPeak(row.label, key);
        cards.set(key, peak);
        // A card is plain `GPU` until a second one is used.
        peak.label = row.label === 'GPU' ? peak.label : row.label;
      } else if (row.kind === 'workers') {
        peak = workers ??= noPeak(WORKERS);
      }
      // A peak without a last reading is only what was seen before the readings failed.
      const isLost = row.total === null && record.status !== 'died';
      if (
        row.peak === null ||
        isLost ||
        (peak === workers && missesWorker(record))
      ) {
        peak.unknown.push({
          position,
          reason:
            row.totalReason ??
            (peak === workers && record.workers?.counts?.died
              ? WORKER_DIED
              : null)
        });
      }
      peak.isBound ||= !row.peakIsExact || peak.unknown.length > 0;
      if (row.peak !== null) {
        const { started } = record;
        peak.steps.push({ position, started, peak: row.peak, end: row.total });
      }
      if (row.peak !== null && row.peak > (peak.bytes ?? -1)) {
        peak.bytes = row.peak;
        peak.isWholeCard = row.scope === 'card';
        peak.cache = row.gpu && (splitOf(row.gpu)?.cacheAtPeak ?? null);
      }
      if (row.gpu?.out_of_memory) {
        peak.ranOut ??= { position, capacity: row.limit };
        peak.room = null;
      }
      // The watcher, which reports a death, cannot tell the cache from the rest.
      const room =
        row.gpu && !peak.ranOut && record.status !== 'died'
          ? leastRoom(row.gpu)
          : null;
      if (row.gpu && room !== null && room > (peak.room?.bytes ?? -1)) {
        peak.room = {
          bytes: room,
          position,
          mayHideCache: mayHideCache(row.gpu)
        };
      }
    }
    const reason = gpuTrouble(record);
    if (reason) {
      unseen.unknown.push({ position, reason });
    }
  }
  for (const peak of [cpu, ...cards.values(), ...(workers ? [workers] : [])]) {
    peak.steps.sort((a, b) => a.started - b.started);
    peak.position = raiserOf(peak);
  }
  const gpus = [...cards.values()].sort((a, b) =>
    a.label.localeCompare(b.label, 'en', { numeric: true })
  );
  return {
    cpu,
    gpus: unseen.unknown.length ? [...gpus, unseen] : gpus,
    workers
  };
}
