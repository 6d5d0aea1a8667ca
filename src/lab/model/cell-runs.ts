import { type ISignal, Signal } from '@lumino/signaling';

import { type IRecord, isSameRun } from '../../core/record';
import type { IProgress } from '../../kernel/run-log';

/** A request that the kernel has not finished. */
export interface IPendingRun {
  /** Null while it is queued. */
  progress: IProgress | null;
}

/** A cell's last finished run. */
export interface ILastRun {
  record: IRecord;
  request: string | null;
  /** `page` if this page ran it, `kernel` if another client did. */
  source: 'page' | 'kernel' | 'file';
}

interface IEntry {
  last: ILastRun | null;
  /** The newest record that the cell has had, even if it has been cleared. */
  newest: IRecord | null;
  pending: Map<string, IPendingRun & { replaces: ILastRun | null }>;
}

/**
 * The runs of a notebook's cells, by cell id. Moving a cell destroys its model
 * and its widget, and an undo brings a deleted one back, so entries outlive both.
 */
export class CellRuns {
  /** Emitted with the id of a cell whose runs have changed. */
  get changed(): ISignal<this, string> {
    return this._changed;
  }

  /** Emitted with a record that its cell has lost without getting a newer one. */
  get dropped(): ISignal<this, IRecord> {
    return this._dropped;
  }

  dispose(): void {
    Signal.clearData(this);
    this._entries.clear();
  }

  cellOf(request: string): string | undefined {
    return this._cellOfRequest.get(request);
  }

  last(cellId: string): ILastRun | null {
    return this._entries.get(cellId)?.last ?? null;
  }

  /** The oldest of the cell's unfinished requests. */
  pending(cellId: string): IPendingRun | null {
    const [first] = this._entries.get(cellId)?.pending.values() ?? [];
    return first ?? null;
  }

  /** Note a request as queued, or as running once it has progress. */
  open(cellId: string, request: string, progress: IProgress | null): void {
    const entry = this._entry(cellId);
    entry.pending.set(request, { progress, replaces: entry.last });
    this._cellOfRequest.set(request, cellId);
    this._changed.emit(cellId);
  }

  /** A run that left no record has still replaced the outputs of the one before. */
  close(request: string): void {
    const cellId = this._cellOfRequest.get(request);
    if (cellId === undefined) {
      return;
    }
    const entry = this._entry(cellId);
    if (entry.pending.get(request)?.replaces === entry.last) {
      this.drop(cellId);
    }
    entry.pending.delete(request);
    this._cellOfRequest.delete(request);
    this._changed.emit(cellId);
  }

  /** Returns false for a record that the cell has had, or that is older. */
  add(cellId: string, last: ILastRun): boolean {
    const entry = this._entry(cellId);
    const { record } = last;
    const { newest } = entry;
    const isOlder =
      newest?.kernel === record.kernel
        ? newest.run >= record.run
        : // The clocks of two kernels may differ, but what this page just ran is the newest.
          last.source !== 'page' && (newest?.started ?? 0) > record.started;
    if (isOlder) {
      return false;
    }
    entry.newest = record;
    entry.last = last;
    this._changed.emit(cellId);
    return true;
  }

  /** Replace a record by a fuller one. Returns false if the cell no longer shows it. */
  amend(cellId: string, request: string | null, record: IRecord): boolean {
    const entry = this._entry(cellId);
    if (request === null || entry.last?.request !== request) {
      return false;
    }
    entry.newest = entry.last.record = record;
    this._changed.emit(cellId);
    return true;
  }

  /** Show the run whose outputs came from the file, though the cell may have had later ones. */
  restore(
    cellId: string,
    record: IRecord,
    source: ILastRun['source'] = 'file'
  ): void {
    const entry = this._entry(cellId);
    const { last, newest } = entry;
    if (last?.source !== source || !isSameRun(last.record, record)) {
      entry.newest =
        newest && newest.started > record.started ? newest : record;
      entry.last = { record, request: null, source };
      this._changed.emit(cellId);
    }
  }

  /** The kernel has vouched for a run, so a saved record of it is no earlier one. */
  confirm(cellId: string, { record, request }: Omit<ILastRun, 'source'>): void {
    const entry = this._entry(cellId);
    if (entry.last?.request === null && isSameRun(entry.last.record, record)) {
      entry.last = { record: entry.last.record, request, source: 'kernel' };
      this._changed.emit(cellId);
    }
  }

  /** Like `drop`, but with nothing to follow from it. */
  forget(cellId: string): void {
    this._entry(cellId).last = null;
    this._changed.emit(cellId);
  }

  drop(cellId: string): void {
    const entry = this._entries.get(cellId);
    const last = entry?.last;
    if (entry && last) {
      entry.last = null;
      this._dropped.emit(last.record);
      this._changed.emit(cellId);
    }
  }

  private _entry(cellId: string): IEntry {
    let entry = this._entries.get(cellId);
    if (!entry) {
      entry = { last: null, newest: null, pending: new Map() };
      this._entries.set(cellId, entry);
    }
    return entry;
  }

  private _cellOfRequest = new Map<string, string>();
  private _changed = new Signal<this, string>(this);
  private _dropped = new Signal<this, IRecord>(this);
  private _entries = new Map<string, IEntry>();
}
