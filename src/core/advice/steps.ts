// The cells to insert so that one device's peak falls, and how far it then falls.
import { MB } from '../format';
import type { IHoldings, IShare, IVariable } from '../record';
import { NOISE } from '../tables/compare';
import type { NotebookText } from './notebook-text';
import {
  deviceName,
  type IDevice,
  type ILoad,
  type Runs,
  type Staleness
} from './runs';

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
export const TOLERANCE = 0.1;

const sizeOf = (shares: IShare[]) =>
  shares.reduce((sum, { size }) => sum + size, 0);

export class Planner {
  constructor(
    private _device: IDevice,
    private _runs: Runs,
    private _text: NotebookText
  ) {
    this._loadAt = new Map(_device.loads.map(load => [load.position, load]));
    this.least = Math.max(LEAST.bytes, _device.top.peak * LEAST.share);
    this.staleness =
      _runs.stalenessAt(_device.top) ??
      (_runs.heldBefore(_device.top)?.missesRun ? 'replaced' : null);
  }

  /** The least that is worth saving. */
  readonly least: number;
  readonly staleness: Staleness | null;

  /** Displayed results are worth a step of their own only above a cell that would be the peak. */
  steps(): IStep[] {
    const { top } = this._device;
    const first = Math.max(1, this._text.lastReadByNumber());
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
      const { position } = this.peakWith(steps).next;
      if (peaks.has(position)) {
        return steps;
      }
      peaks.add(position);
    }
  }

  peakWith(steps: IStep[]): { highest: number; next: ILoad } {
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
    const mayReclaim = this._text.usage.outputsUnusedAfter(after - 1);
    const had = new Set(this._freedBy(earlier, holdings));
    const shares = this._freed(holdings, going, mayReclaim).filter(
      share => !had.has(share) && share.names.length
    );
    const results = mayReclaim ? this._newResults(after, earlier) : 0;
    if (sizeOf(shares) + (isAbovePeak ? results : 0) < this.least) {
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
        !this.staleness &&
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
    return pages >= this.least &&
      !this._text.reclaims(after + 1) &&
      this._text.usage.outputsUnusedAfter(after - 1)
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
      !this._loadAt.has(position) && this._text.reclaims(position);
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
    const need = this._text.usage.of(name);
    if (!plain || !('lastCell' in need) || !this._text.names(name)) {
      return null;
    }
    const place = need.lastCell + 1;
    // The advice has been followed since, and a second `del` would raise an error.
    const isDeleted =
      this._text.deletes(place, name) && !this._runs.ranBefore(place, at);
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

  private _loadAt: Map<number, ILoad>;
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
