import { type ISignal, Signal } from '@lumino/signaling';

import { type IRecord, runKey } from '../../core/record';
import { afterReclaim, type IReclaim } from '../../kernel/reclaims';

const MAX_RUNS = 10_000;
const RUNS_PER_CELL = 5;

export interface IPastRun {
  cellId: string | null;
  record: IRecord;
  /** With the totals that a reclaim left before the next run. */
  reclaimed?: IRecord;
}

/** Every run of a notebook that this page knows of, whether or not a strip still shows it. */
export class RunHistory {
  /** Emitted with the position of a run that is new or fuller, counting the dropped ones. */
  get changed(): ISignal<this, number> {
    return this._changed;
  }

  /** How many of the oldest runs have made way. */
  get dropped(): number {
    return this._dropped;
  }

  /** Oldest first. */
  get runs(): readonly IPastRun[] {
    return this._runs;
  }

  dispose(): void {
    Signal.clearData(this);
    this._byCell.clear();
    this._byKey.clear();
    this._runs = [];
  }

  /** A cell's last few runs, oldest first. The array is replaced when they change. */
  ofCell(cellId: string): readonly IPastRun[] {
    return this._byCell.get(cellId) ?? NO_RUNS;
  }

  /** A run that is already known gets the new record, which may be a fuller one. */
  add(
    cellId: string | null,
    record: IRecord,
    request: string | null = null
  ): void {
    const key = runKey(record);
    let run = this._byKey.get(key) ?? this._byKey.get(request ?? key);
    if (run) {
      run.record = record;
      run.cellId ??= cellId;
    } else {
      run = { cellId, record };
      insertByTime(this._runs, run);
    }
    this._byKey.set(key, run).set(request ?? key, run);
    if (run.cellId !== null) {
      const ofCell = this.ofCell(run.cellId).filter(other => other !== run);
      insertByTime(ofCell, run);
      this._byCell.set(run.cellId, ofCell.slice(-RUNS_PER_CELL));
    }
    const position = this._dropped + this._runs.lastIndexOf(run);
    this._trim();
    this._changed.emit(position);
  }

  addReclaims(reclaims: readonly IReclaim[]): void {
    for (const reclaim of reclaims) {
      const run = this._byKey.get(runKey(reclaim));
      if (run && !this._reclaims.has(reclaim)) {
        this._reclaims.add(reclaim);
        run.reclaimed = afterReclaim(run.record, reclaim);
        this._changed.emit(this._dropped + this._runs.lastIndexOf(run));
      }
    }
  }

  private _trim(): void {
    if (this._runs.length > MAX_RUNS) {
      this._runs.shift();
      this._dropped++;
    }
    // Each run has two keys at most. They go in bulk, which keeps adding cheap.
    if (this._byKey.size > MAX_RUNS * 3) {
      const kept = new Set(this._runs);
      this._byKey = new Map(
        [...this._byKey].filter(([, run]) => kept.has(run))
      );
    }
  }

  private _byCell = new Map<string, IPastRun[]>();
  private _byKey = new Map<string, IPastRun>();
  private _changed = new Signal<this, number>(this);
  private _dropped = 0;
  private _reclaims = new WeakSet<IReclaim>();
  private _runs: IPastRun[] = [];
}

const NO_RUNS: readonly IPastRun[] = [];

function insertByTime(runs: IPastRun[], run: IPastRun): void {
  let at = runs.length;
  while (at > 0 && runs[at - 1].record.started > run.record.started) {
    at--;
  }
  runs.splice(at, 0, run);
}
