import { type ISignal, Signal } from '@lumino/signaling';

import { type IRecord, isSameRun, type IStart } from '../core/record';
import { withWatched } from '../core/watched';
import type { IRecordMessage, IRunMessage } from './messages';
import type { IWatchedRun } from './watcher-client';

const MAX_REMEMBERED = 10_000;
/** Several turns of the live poll. */
const STALE_MS = 2000;

export interface IOrigin {
  /** The cell's id, if this very connection sent the request, or announced it. */
  sentFor: string | null;
  /** False for a run from a client that names no notebook. */
  isOfThisNotebook: boolean;
}

export interface IProgress {
  start: IStart;
  seconds: number;
  /** The run so far, once the watcher has sampled it. */
  sample: IRecord | null;
  /** Whether it has gone on for a while since the last word of it. */
  isStale: boolean;
}

export type RecordedRun = IRecordMessage & IOrigin;

/** Each request that is `queued` or `running` is also `closed`, once. */
export type RunChange =
  | { type: 'queued'; request: string; cellId: string }
  | ({ type: 'running'; request: string; progress: IProgress } & IOrigin)
  | { type: 'recorded'; runs: RecordedRun[] }
  | { type: 'amended'; runs: RecordedRun[] }
  | { type: 'closed'; request: string };

/** A request that the kernel has not finished. */
export interface IOpenRun extends IOrigin {
  executionCount: number | null;
  hasBegun: boolean;
  hasFailed: boolean;
  /** Known only if this connection sent it. */
  source: string;
  /** With its start on the clock of `performance.now()`. */
  running: (Pick<IProgress, 'start' | 'sample'> & IClock) | null;
}

interface IClock {
  since: number;
  heardAt: number;
  /** Set once the kernel is through with the run, whose record may be yet to come. */
  until?: number;
}

export function secondsOf({ since, until }: IClock): number {
  return ((until ?? performance.now()) - since) / 1000;
}

/**
 * Joins what the connection, the probe and the watcher say of one notebook's
 * runs, in whatever order it arrives, into one series of changes.
 */
export class RunLog {
  constructor(notebook: string) {
    this._notebook = notebook;
  }

  get changed(): ISignal<this, RunChange> {
    return this._changed;
  }

  get open(): ReadonlyMap<string, IOpenRun> {
    return this._open;
  }

  get isAnyRunning(): boolean {
    // The running one is among the first, however long the queue.
    for (const run of this._open.values()) {
      if (run.running) {
        return true;
      }
    }
    return false;
  }

  queue(request: string, cellId: string, source = ''): void {
    const origin = { sentFor: cellId, isOfThisNotebook: true };
    this._ensureOpen(request, origin).source = source;
    this._changed.emit({ type: 'queued', request, cellId });
  }

  /** Stands in the queue for a request that the server will send. */
  announce(id: string, cellId: string): void {
    remember(this._announced, id, cellId);
    this.queue(id, cellId);
  }

  /** The open requests that the kernel has been sent. */
  get sent(): string[] {
    return [...this._open.keys()].filter(id => !this._announced.has(id));
  }

  start(message: IRunMessage, start: IStart): void {
    this._progress(message, start, null);
    this.close([message.announcement ?? '']);
  }

  /** Report the time of the runs that are running. */
  tick(): void {
    for (const [request, run] of this._open) {
      this._report(request, run);
    }
  }

  /** A record that is `provisional` gives way to a later one of the same request. */
  record(messages: IRecordMessage[], provisional = false): void {
    const runs = messages
      .filter(
        message =>
          this._mayBeOurs(message) && !this._replaceProvisional(message)
      )
      .map(message => this._finish(message));
    if (provisional) {
      runs.forEach(run => remember(this._provisional, run.request ?? '', true));
    }
    if (runs.length) {
      this._changed.emit({ type: 'recorded', runs });
      this.close(
        runs.flatMap(run => [run.request ?? '', run.announcement ?? ''])
      );
    }
  }

  /** Enter those of the server's copies that nobody has told of yet. */
  recall(messages: IRecordMessage[]): void {
    this.record(
      messages.filter(({ request }) => !this._finished.has(request ?? ''))
    );
  }

  watch(runs: IWatchedRun[]): void {
    const whole: IRecordMessage[] = [];
    const amended: RecordedRun[] = [];
    for (const run of runs.filter(run => this._mayBeOurs(run))) {
      const request = run.request ?? '';
      if (!run.isRunning) {
        remember(this._accounted, request, true);
        this._watched.delete(request); // a sample, whose curve stops short
      } else if (this._accounted.has(request)) {
        continue; // an answer that a later one has overtaken
      }
      const known = this._finished.get(request);
      const isWhole =
        !run.isRunning && (!run.isByProbe || run.record.status === 'died');
      if (known && (isWhole || run.isByProbe)) {
        known.record = isWhole
          ? run.record
          : withWatched(known.record, run.record);
        amended.push({ ...known });
      } else if (isWhole) {
        whole.push(run);
      } else if (!known) {
        remember(this._watched, request, run.record);
        if (run.isRunning) {
          this._progress(run, run.record, run.record);
        }
      }
    }
    this.record(whole);
    if (amended.length) {
      this._changed.emit({ type: 'amended', runs: amended });
    }
  }

  close(requests: Iterable<string>): void {
    for (const request of [...requests]) {
      if (this._open.delete(request)) {
        remember(this._closed, request, true);
        this._changed.emit({ type: 'closed', request });
      }
    }
  }

  private _progress(
    message: IRunMessage,
    start: IStart,
    sample: IRecord | null
  ): void {
    const { request } = message;
    // A sample can arrive after the end of its run.
    if (
      request !== null &&
      this._mayBeOurs(message) &&
      !this._closed.has(request)
    ) {
      const run = this._ensureOpen(request, this._originOf(message));
      const heardAt = performance.now();
      const since = heardAt - (sample?.seconds ?? 0) * 1000;
      run.hasBegun = true;
      run.running ??= { start, since, heardAt, sample };
      run.running.heardAt = heardAt;
      run.running.sample = sample ?? run.running.sample;
      this._report(request, run);
    }
  }

  private _report(
    request: string,
    { running, sentFor, isOfThisNotebook }: IOpenRun
  ): void {
    if (running) {
      const { start, sample, heardAt, until = performance.now() } = running;
      const isStale = until - heardAt > STALE_MS;
      const progress = { start, sample, seconds: secondsOf(running), isStale };
      this._changed.emit({
        type: 'running',
        request,
        progress,
        sentFor,
        isOfThisNotebook
      });
    }
  }

  private _replaceProvisional({ request, record }: IRecordMessage): boolean {
    const known = this._finished.get(request ?? '');
    if (!known || !this._provisional.delete(request ?? '')) {
      return false;
    }
    known.record = withWatched(record, known.record);
    this._changed.emit({ type: 'amended', runs: [{ ...known }] });
    return true;
  }

  private _finish(message: IRecordMessage): RecordedRun {
    const request = message.request ?? '';
    const run = { ...message, ...this._originOf(message) };
    const watched = this._watched.get(request);
    if (watched) {
      run.record = withWatched(run.record, watched);
      this._watched.delete(request);
    }
    const known = this._finished.get(request);
    if (!known) {
      remember(this._finished, request, { ...run });
    } else if (isSameRun(known.record, run.record)) {
      run.record = known.record; // the probe's history lacks what the watcher added
      run.dismissed ||= known.dismissed; // the server hears of that first
    }
    return run;
  }

  private _ensureOpen(request: string, origin: IOrigin): IOpenRun {
    const run = this._open.get(request) ?? {
      ...origin,
      executionCount: null,
      hasBegun: false,
      hasFailed: false,
      source: '',
      running: null
    };
    this._open.set(request, run);
    return run;
  }

  /** Copies of a notebook have the same cell ids, and may share a kernel. */
  private _mayBeOurs({ notebook }: IRunMessage): boolean {
    return notebook === null || notebook === this._notebook;
  }

  private _originOf({ announcement, notebook, request }: IRunMessage): IOrigin {
    const open = this._open.get(request ?? '');
    return {
      sentFor: open?.sentFor ?? this._announced.get(announcement ?? '') ?? null,
      isOfThisNotebook: open?.isOfThisNotebook ?? notebook === this._notebook
    };
  }

  private _accounted = new Map<string, true>();
  private _announced = new Map<string, string>();
  private _changed = new Signal<this, RunChange>(this);
  private _closed = new Map<string, true>();
  private _finished = new Map<string, RecordedRun>();
  private _notebook: string;
  private _open = new Map<string, IOpenRun>();
  private _provisional = new Map<string, true>();
  private _watched = new Map<string, IRecord>();
}

function remember<T>(map: Map<string, T>, key: string, value: T): void {
  map.set(key, value);
  if (map.size > MAX_REMEMBERED) {
    const [oldest] = map.keys();
    map.delete(oldest);
  }
}
