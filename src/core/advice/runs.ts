// The runs that advice rests on: those of the kernel in which a notebook peaked.
import { NOISE } from '../tables/compare';
import { rowsOf } from '../figures';
import { REMARKABLE } from '../gpu-split';
import { sourceHash } from '../hash';
import { largelyMapped, unmappedPeak } from '../mapped';
import type { IHoldings, IRecord } from '../record';

/** A code cell as it is now, with its last run, which may be of other code. */
export interface IAdviceCell {
  source: string;
  record: IRecord | null;
  /** A run from the top leaves it out. */
  isSkipped?: boolean;
}

/** What one cell's run held on one device, in bytes. */
export interface ILoad {
  /** Among the code cells, from 1. */
  position: number;
  record: IRecord;
  before: number | null;
  peak: number;
  isBound: boolean;
  /** The run failed because this card was full. */
  ranOut: boolean;
}

export interface IDevice {
  /** `CPU`, `GPU`, `GPU1` and so on. */
  label: string;
  /** As holdings name it. */
  name: string;
  /** What the loads count, if not all of the kernel's memory there. */
  counts: 'tensors' | 'unmapped' | null;
  /** The highest load. */
  top: ILoad;
  /** Those of the same kernel, in the notebook's order. */
  loads: ILoad[];
}

interface IHeld {
  holdings: IHoldings;
  isRecent: boolean;
  /** A run that is no longer in the notebook came after them. */
  missesRun: boolean;
}

/** Why the records may not be what a run from the top would give. */
export type Staleness =
  'restarted' | 'inserted' | 'edited' | 'disordered' | 'replaced';

export class Runs {
  constructor(private _cells: readonly IAdviceCell[]) {
    this._ran = _cells.flatMap(({ record }, at) =>
      record ? [{ position: at + 1, record }] : []
    );
  }

  /** The CPU, then each card. The peak of code that has since been edited is left out. */
  devices(): IDevice[] {
    const devices = new Map<string, IDevice>();
    for (const { position, record } of this._ran) {
      const loads = this._isCurrent(position) ? loadsOf(record) : [];
      for (const { label, name, counts, ...figures } of loads) {
        const load = { position, record, ...figures };
        const device: IDevice = devices.get(name) ?? {
          label,
          name,
          counts,
          top: load,
          loads: []
        };
        devices.set(name, device);
        device.loads.push(load);
        if (load.peak > device.top.peak) {
          Object.assign(device, { label, counts, top: load });
        }
      }
    }
    return [...devices.values()].map(device => {
      const loads = device.loads.filter(
        ({ record }) => record.kernel === device.top.record.kernel
      );
      return { ...device, loads, top: raiserOf(device.top, loads) };
    });
  }

  /** The variables as they were last noted before a run, and whether all that happened since is known. */
  heldBefore({ record: last }: ILoad): IHeld | null {
    if (!this._held.size) {
      const runs = this._ran.map(({ record }) => record);
      runs.sort((a, b) => a.kernel.localeCompare(b.kernel) || a.run - b.run);
      let held: IHeld | null = null;
      for (const [at, record] of runs.entries()) {
        const before: IRecord | undefined = runs[at - 1];
        if (before?.kernel !== record.kernel) {
          held = null;
        } else {
          const { holdings } = before;
          held = holdings
            ? { holdings, isRecent: true, missesRun: false }
            : held;
          held &&= {
            holdings: held.holdings,
            isRecent: held.isRecent && follows(record, before),
            missesRun: held.missesRun || record.run !== before.run + 1
          };
        }
        this._held.set(record, held);
      }
    }
    return this._held.get(last) ?? null;
  }

  /** Null if the cells up to this run's, and no later ones, led to it as they now stand. */
  stalenessAt({ position, record: last }: ILoad): Staleness | null {
    let previous = -1;
    let staleness: Staleness | null = null;
    let hasNewStep = false;
    for (const [at, { source, record, isSkipped }] of this._cells.entries()) {
      const run = record?.kernel === last.kernel ? record.run : null;
      if (record && run === null && record.started > last.started) {
        return 'restarted';
      }
      if (at >= position) {
        staleness ??= run !== null && run < last.run ? 'disordered' : null;
      } else if (record && !this._isCurrent(at + 1)) {
        staleness = 'edited';
      } else if (run !== null || (!isSkipped && /^\s*[^\s#]/m.test(source))) {
        staleness ??= run === null || run < previous ? 'disordered' : null;
        previous = run ?? previous;
        hasNewStep ||= !record && /^(?:del |%cellmeter reclaim)/.test(source);
      }
    }
    return hasNewStep ? 'inserted' : staleness;
  }

  /** Whether the cell at `position`, as it now stands, ran before `load`'s in the same kernel. */
  ranBefore(position: number, { record: later }: ILoad): boolean {
    const record = this._cells[position - 1].record;
    return (
      record?.kernel === later.kernel &&
      record.run < later.run &&
      this._isCurrent(position)
    );
  }

  private _isCurrent(position: number): boolean {
    const { source, record } = this._cells[position - 1];
    return (this._current[position] ??=
      record?.source_hash === sourceHash(source));
  }

  private _current: (boolean | undefined)[] = [];
  private _held = new Map<IRecord, IHeld | null>();
  private _ran: { position: number; record: IRecord }[];
}

/** Whether a cell began with nearly all of its peak, and so did not raise it. */
export function isInherited(before: number | null, peak: number): boolean {
  return (before ?? 0) > peak - Math.min(NOISE.bytes, peak * NOISE.memoryShare);
}

/** The run that took memory to the peak, if it is still in the notebook. A death is told where it happened. */
function raiserOf(top: ILoad, loads: ILoad[]): ILoad {
  const earlier = loads
    .filter(({ record }) => record.run < top.record.run)
    .sort((a, b) => b.record.run - a.record.run);
  let raiser = top;
  for (const load of earlier) {
    if (
      raiser.record.status === 'died' ||
      !isInherited(raiser.before, top.peak) ||
      !isInherited(load.peak, top.peak)
    ) {
      break;
    }
    raiser = load;
  }
  return { ...raiser, peak: top.peak };
}

/** What the traceback of a run that had filled the card still held when the peak's run began. */
export function heldByTraceback(
  { name, top }: IDevice,
  history: readonly IRecord[]
): number {
  const { kernel, run } = top.record;
  const runs = history
    .filter(record => record.kernel === kernel && record.run <= run)
    .sort((a, b) => b.run - a.run);
  const loadOf = (record: IRecord) =>
    loadsOf(record).find(load => load.name === name);
  // Each traceback takes the place of the one before.
  const last = runs.findIndex(
    record => record.run < run && record.traceback_holds !== undefined
  );
  const gpu = runs[last]?.gpus.find(({ index }) => cardName(index) === name);
  const size = gpu?.reclaimable ?? 0;
  const end = (gpu?.allocator ?? gpu?.driver)?.end ?? Infinity;
  const isKept = (record: IRecord) =>
    (loadOf(record)?.before ?? 0) > end - size / 2;
  return size && runs.slice(0, last).every(isKept)
    ? Math.min(size, top.before ?? 0)
    : 0;
}

/** Whether nothing ran in between, and nothing was freed there, as by the Reclaim button. */
function follows(record: IRecord, before: IRecord): boolean {
  const fall = (before.cpu.end ?? 0) - (record.cpu.start ?? 0);
  return record.run === before.run + 1 && fall < REMARKABLE;
}

function loadsOf(record: IRecord) {
  return rowsOf(record).flatMap(({ kind, label, gpu }) => {
    const { cpu } = record;
    const unmapped =
      gpu || largelyMapped(cpu) === null ? null : unmappedPeak(cpu);
    // A card's total has a cache, which `del` does not lower, and which gives way when needed.
    const { start, peak, exact } = gpu ? (gpu.allocator ?? gpu.driver) : cpu;
    const isOwn = !gpu || gpu.allocator || gpu.driver.scope === 'process';
    if (kind === 'workers' || peak === null || !isOwn) {
      return [];
    }
    const counts: IDevice['counts'] = gpu?.allocator
      ? 'tensors'
      : unmapped === null
        ? null
        : 'unmapped';
    return {
      label,
      name: gpu ? cardName(gpu.index) : 'cpu',
      counts,
      // How much of the start was mapped files is not recorded.
      before: unmapped === null ? start : null,
      peak: unmapped ?? peak,
      isBound: !exact || record.status === 'died',
      ranOut: !!gpu?.out_of_memory
    };
  });
}

const cardName = (index: number | null) => `gpu:${index ?? 0}`;

/** The name of the device that holdings call `cpu`, `cuda:1` or `mps`. */
export function deviceName(held: string): string {
  return held === 'cpu' ? held : `gpu:${/\d+$/.exec(held)?.[0] ?? 0}`;
}
