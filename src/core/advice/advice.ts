// What can go from a notebook, and where, by its records and its text. It needs no kernel.
import {
  deviceName,
  heldByTraceback,
  type IAdviceCell,
  type IDevice,
  type ILoad,
  Runs,
  type Staleness
} from './runs';
import { NOISE } from '../tables/compare';
import { MB } from '../format';
import type { IHoldings, IRecord, IShare, IVariable } from '../record';
import { type IDoubt, Usage } from './unused';

export type { IAdviceCell };

/** Sizes are bytes. Cells are given by their position among the code cells, from 1. */
export interface IAdvice extends Pick<IDevice, 'label' | 'counts'> {
  peak: Pick<ILoad, 'position' | 'before' | 'peak' | 'isBound' | 'ranOut'>;
  hasDied: boolean;
  /** How much of `peak.before` the traceback of an earlier out-of-memory error held. */
  traceback: number;
  /** In the notebook's order. Each saving supposes that the steps above it were taken. */
  steps: IStep[];
  /** The peak with all of the steps taken, unless that is unknown. */
  expected: { peak: number; position: number; isSure: boolean } | null;
  /** Tables that are still needed at the peak, and could have smaller types. */
  narrowings: { name: string; saving: number; isSure: boolean }[];
  /** If a cell deletes any of those, one before which they all exist. */
  narrowBefore: number | null;
  /** Large variables that no later cell names, with why they stay. A null doubt means not plain data. */
  kept: { name: string; size: number; doubt: IDoubt | null }[];
  /** Large variables that no cell names any more, and that a restart would be rid of. */
  strays: { name: string; size: number }[];
  staleness: Staleness | null;
}

/** A cell to insert. */
export interface IStep {
  after: number;
  /** To delete. With none, the step only reclaims. */
  names: string[];
  reclaims: boolean;
  code: string;
  saving: number;
  isSure: boolean;
  /** The `after` of earlier steps whose variables hold part of this saving too. */
  needs: number[];
}

/** A step has to be worth a cell: this much, or this share of the peak if that is more. */
const LEAST = { bytes: 16 * MB, share: 0.02 };
/** Allocators give a block of this size straight back to the system. */
const OWN_MAPPING = 32 * MB;
/** A saving is sure while no more than this share of it is in doubt. */
const TOLERANCE = 0.1;
const RECLAIMS = /%cellmeter\s+reclaim|\breclaim\(/;
/** A record may come from anyone's file, and its names go into code. */
const IDENTIFIER = /^[\p{XID_Start}_]\p{XID_Continue}*$/u;

/**
 * For the CPU and each card on which variables were noted. `cells` are all the code cells, in
 * order. `history` may also have the runs that a cell's last one replaced.
 */
export function adviceFor(
  cells: readonly IAdviceCell[],
  history = cells.flatMap(({ record }) => record ?? [])
): IAdvice[] {
  if (!cells.some(({ record }) => record?.holdings)) {
    return [];
  }
  const runs = new Runs(cells);
  const sources = cells.map(({ source }) => source);
  const usage = new Usage(sources);
  return runs
    .devices()
    .flatMap(device =>
      new Adviser(device, runs, sources, usage).advice(history)
    );
}

const sum = (sizes: number[]) => sizes.reduce((a, b) => a + b, 0);
const sizeOf = (shares: IShare[]) => sum(shares.map(({ size }) => size));

class Adviser {
  constructor(
    private _device: IDevice,
    private _runs: Runs,
    private _sources: string[],
    private _usage: Usage
  ) {
    this._loadAt = new Map(_device.loads.map(load => [load.position, load]));
    this._least = Math.max(LEAST.bytes, _device.top.peak * LEAST.share);
    this._staleness =
      _runs.stalenessAt(_device.top) ??
      (_runs.heldBefore(_device.top)?.missesRun ? 'replaced' : null);
  }

  advice(history: IRecord[]): IAdvice[] {
    const { label, counts, top, loads } = this._device;
    const isNoted = loads.some(({ record }) =>
      record.holdings?.shares.some(share => this._isLargeHere(share))
    );
    const traceback = heldByTraceback(this._device, history);
    if (!isNoted && !traceback) {
      return [];
    }
    const steps = this._steps();
    const { highest, next } = this._peakWith(steps);
    const { position, before, peak, isBound, ranOut } = top;
    const isCutShort = loads.some(({ record }) => record.status !== 'ok');
    const staleness = this._staleness;
    const unsure = steps.filter(step => !step.isSure);
    const narrowAt = isCutShort ? top : next;
    const narrowings = this._narrowings(narrowAt);
    const isDeleted = ({ name }: { name: string }) =>
      this._sources.some(source => deletedIn(source).includes(name));
    return [
      {
        label,
        counts,
        peak: { position, before, peak, isBound, ranOut },
        hasDied: top.record.status === 'died',
        traceback,
        steps,
        expected:
          steps.length && !isCutShort && highest > 0
            ? {
                peak: highest,
                position: next.position,
                isSure:
                  !staleness &&
                  sum(unsure.map(step => step.saving)) <= highest * TOLERANCE
              }
            : null,
        narrowings,
        narrowBefore: narrowings.some(isDeleted) ? narrowAt.position : null,
        ...this._staying(top),
        staleness
      }
    ];
  }

  /** Displayed results are worth a step of their own only above a cell that would be the peak. */
  private _steps(): IStep[] {
    const { top } = this._device;
    const first = Math.max(1, ...this._sources.flatMap(numberedCells));
    const peaks = new Set([top.position]);
    for (;;) {
      const steps: IStep[] = [];
      // A step above the peak lowers every later cell by as much, so none is needed below it.
      for (let after = first; after < top.position; after++) {
        const step =
          this._deletion(after, steps, peaks.has(after + 1)) ??
          this._reclaiming(after, steps);
        if (step) {
          steps.push(step);
        }
      }
      const { position } = this._peakWith(steps).next;
      if (peaks.has(position)) {
        return steps;
      }
      peaks.add(position);
    }
  }

  private _peakWith(steps: IStep[]): { highest: number; next: ILoad } {
    const { top, loads } = this._device;
    const left = loads.map(load => load.peak - this._savedAt(load, steps));
    const highest = Math.max(...left);
    const at = left.findIndex(peak => peak > highest - NOISE.bytes);
    return { highest, next: loads[at] ?? top };
  }

  /** Names that free too little alone wait for a later step, which may complete their share. */
  private _deletion(
    after: number,
    earlier: IStep[],
    isAbovePeak: boolean
  ): IStep | null {
    const at = this._device.top;
    const held = this._runs.heldBefore(at);
    if (!held) {
      return null;
    }
    const { holdings, isRecent } = held;
    const free = holdings.variables.filter(
      variable => (this._placeOf(variable, at) ?? Infinity) <= after
    );
    const gone = new Set(earlier.flatMap(step => step.names));
    const going = new Set([...gone, ...free.map(({ name }) => name)]);
    const mayReclaim = this._usage.outputsUnusedAfter(after - 1);
    const had = new Set(this._freedBy(earlier, holdings));
    const shares = this._freed(holdings, going, mayReclaim).filter(
      share => !had.has(share) && share.names.length
    );
    const results = mayReclaim ? this._newResults(after, earlier) : 0;
    if (sizeOf(shares) + (isAbovePeak ? results : 0) < this._least) {
      return null;
    }
    const holders = new Set(shares.flatMap(share => share.names));
    const deleted = free.filter(
      ({ name }) => holders.has(name) && !gone.has(name)
    );
    const needsReclaim =
      (isAbovePeak && results > 0) ||
      shares.some(share => share.outputs) ||
      (this._device.name === 'cpu' && !deleted.every(goesStraightBack));
    const dropped = needsReclaim ? results : 0;
    const saving = sizeOf(shares) + dropped;
    const inDoubt =
      sizeOf(shares.filter(share => share.unsure)) +
      Math.min(
        dropped,
        sizeOf(this._resultsAfter(after).filter(share => share.unsure))
      );
    return {
      ...stepOf(
        after,
        deleted.map(({ name }) => name),
        needsReclaim && mayReclaim
      ),
      saving,
      isSure:
        holdings.complete &&
        isRecent &&
        !this._staleness &&
        (mayReclaim || !needsReclaim) &&
        inDoubt <= saving * TOLERANCE,
      needs: earlier
        .filter(step => step.names.some(name => holders.has(name)))
        .map(step => step.after)
    };
  }

  /** Later cells may use those pages again, so the peak need not fall by as much. */
  private _reclaiming(after: number, earlier: IStep[]): IStep | null {
    const pages = this._unreturnedBy(after);
    return pages >= this._least &&
      !RECLAIMS.test(this._sources[after]) &&
      this._usage.outputsUnusedAfter(after - 1)
      ? {
          ...stepOf(after, [], true),
          saving: pages + this._newResults(after, earlier),
          isSure: false,
          needs: []
        }
      : null;
  }

  private _unreturnedBy(position: number): number {
    const record = this._loadAt.get(position)?.record;
    return (this._device.name === 'cpu' && record?.cpu.unreturned) || 0;
  }

  /** The displayed results that no variable holds, as the cell below `position` found them. */
  private _resultsAfter(position: number): IShare[] {
    const next = this._loadAt.get(position + 1);
    const holdings = next && this._runs.heldBefore(next)?.holdings;
    // An inserted step that has not run yet will drop them.
    const areDropped =
      !this._loadAt.has(position) &&
      RECLAIMS.test(this._sources[position - 1] ?? '');
    return holdings && !areDropped
      ? this._freed(holdings, new Set(), true)
      : [];
  }

  /** How much of those the steps above have dropped. */
  private _dropped(after: number, above: IStep[]): number {
    const sizes = above.map(step =>
      step.reclaims ? sizeOf(this._resultsAfter(step.after)) : 0
    );
    return Math.min(Math.max(0, ...sizes), sizeOf(this._resultsAfter(after)));
  }

  private _newResults(after: number, earlier: IStep[]): number {
    return sizeOf(this._resultsAfter(after)) - this._dropped(after, earlier);
  }

  /** The cell after which a variable can be deleted, or null if it cannot. */
  private _placeOf({ name, plain }: IVariable, at: ILoad): number | null {
    const need = this._usage.of(name);
    if (!plain || !('lastCell' in need) || !this._isNamed(name)) {
      return null;
    }
    const place = need.lastCell + 1;
    // The advice has been followed since, and a second `del` would raise an error.
    const isDeleted =
      deletedIn(this._sources[need.lastCell] ?? '').includes(name) &&
      !this._runs.ranBefore(place, at);
    const wasMore = this._device.loads.some(
      ({ position, record }) =>
        position >= place &&
        position < at.position &&
        record.holdings?.variables.some(
          each => each.name === name && !each.plain
        )
    );
    return place && !isDeleted && !wasMore ? place : null;
  }

  private _isNamed(name: string): boolean {
    if (!this._named.has(name)) {
      this._named.set(
        name,
        IDENTIFIER.test(name) && this._sources.some(matcherOf(name))
      );
    }
    return this._named.get(name)!;
  }

  private _freed(
    { shares }: IHoldings,
    names: ReadonlySet<string>,
    withOutputs: boolean
  ): IShare[] {
    return shares.filter(
      share =>
        deviceName(share.device) === this._device.name &&
        (share.outputs ? withOutputs : share.names.length > 0) &&
        share.names.every(name => names.has(name))
    );
  }

  private _freedBy(steps: IStep[], holdings: IHoldings): IShare[] {
    return this._freed(
      holdings,
      new Set(steps.flatMap(step => step.names)),
      steps.some(step => step.reclaims)
    ).filter(share => share.names.length);
  }

  private _savedAt(load: ILoad, steps: IStep[]): number {
    const holdings = this._runs.heldBefore(load)?.holdings;
    const above = steps.filter(step => step.after < load.position);
    const after = load.position - 1;
    const last = above.find(step => step.after === after);
    return (
      (holdings ? sizeOf(this._freedBy(above, holdings)) : 0) +
      this._dropped(after, above) +
      (last && !last.names.length ? this._unreturnedBy(after) : 0)
    );
  }

  private _narrowings(at: ILoad): IAdvice['narrowings'] {
    const held = this._runs.heldBefore(at);
    const isCurrent = !!held?.isRecent && !this._staleness;
    return this._largeAt(at).flatMap(variable => {
      const { name, narrowing: saving = 0, plain } = variable;
      const goes = plain && this._usage.isUnusedAfter(name, at.position - 2);
      // Whatever shares the wide columns would keep them.
      const isShared = held?.holdings.shares.some(
        share =>
          share.names.includes(name) &&
          (share.outputs || share.names.length > 1) &&
          share.size > saving * TOLERANCE
      );
      return saving >= this._least && !goes && this._isNamed(name)
        ? [{ name, saving, isSure: isCurrent && !isShared }]
        : [];
    });
  }

  private _staying(at: ILoad): Pick<IAdvice, 'kept' | 'strays'> {
    const [kept, strays]: [IAdvice['kept'], IAdvice['strays']] = [[], []];
    const before = at.position - 2;
    for (const { name, size, plain } of this._largeAt(at)) {
      const doubt = this._usage.doubtAfter(name, before);
      if (!this._isNamed(name)) {
        strays.push({ name, size });
      } else if (doubt) {
        kept.push({ name, size, doubt: { ...doubt, cell: doubt.cell + 1 } });
      } else if (!plain && this._usage.isUnusedAfter(name, before)) {
        kept.push({ name, size, doubt: null });
      }
    }
    return { kept, strays };
  }

  private _largeAt(load: ILoad): IVariable[] {
    const variables = this._runs.heldBefore(load)?.holdings.variables ?? [];
    return variables.filter(
      variable => this._isLargeHere(variable) && IDENTIFIER.test(variable.name)
    );
  }

  private _isLargeHere({ device, size }: IShare | IVariable): boolean {
    return deviceName(device) === this._device.name && size >= this._least;
  }

  private _loadAt: Map<number, ILoad>;
  private _least: number;
  private _staleness: Staleness | null;
  private _named = new Map<string, boolean>();
}

function stepOf(after: number, names: string[], reclaims: boolean) {
  const lines = [
    names.length && `del ${names.join(', ')}`,
    reclaims && '%cellmeter reclaim'
  ];
  return { after, names, reclaims, code: lines.filter(Boolean).join('\n') };
}

/** A table or a list is many small blocks, whose pages the allocator keeps. */
function goesStraightBack({ type, size }: IVariable): boolean {
  return (
    /\b(?:ndarray|Tensor|bytes|bytearray)$/.test(type) && size >= OWN_MAPPING
  );
}

function matcherOf(name: string): (source: string) => boolean {
  const word = new RegExp(
    `(?<!\\p{XID_Continue})${name}(?!\\p{XID_Continue})`,
    'u'
  );
  return source => word.test(source);
}

/** The cells above that one reads by number, as in `Out[7]`. An inserted cell would renumber them. */
function numberedCells(source: string, index: number): number[] {
  return [
    ...source.matchAll(/(?<![\w.}'"])(?:_i?|(?:Out|In|_[io]h)\[)(\d+)\b/g)
  ]
    .map(([, count]) => Number(count))
    .filter(count => count <= index);
}

function deletedIn(source: string): string[] {
  return [...source.matchAll(/\bdel\b\s*(\([^)]*|[^\n;#]*)/g)].flatMap(
    ([, targets]) => targets.split(',').map(name => name.replace(/[(\s]/g, ''))
  );
}
