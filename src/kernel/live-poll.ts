import type { IDisposable } from '@lumino/disposable';
import { Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import type { RunChange, RunLog } from './run-log';

const INTERVAL_MS = 333;
/** While the figures stand still, the watcher is asked once in this many ticks. */
const TICKS_WHEN_STILL = 3;
/** The watcher has no curve of a run that is quicker than this. */
const WORTH_A_CURVE_SECONDS = 0.25;

/** Decides when the watcher is asked: while a cell runs, and once more as it ends. */
export class LivePoll implements IDisposable {
  constructor(private _options: LivePoll.IOptions) {
    _options.log.changed.connect(this._onRunChanged, this);
  }

  get isDisposed(): boolean {
    return this._poll.isDisposed;
  }

  dispose(): void {
    this._poll.dispose();
    Signal.clearData(this);
  }

  /** The clock ticks on, however slowly the server answers. */
  private _tick(): Promise<void> {
    this._options.log.tick();
    this._options.onTick();
    if (--this._ticksLeft <= 0 || !this._options.isStill()) {
      this._ticksLeft = TICKS_WHEN_STILL;
      this._asking ??= this._options.ask().finally(() => (this._asking = null));
    }
    return Promise.resolve();
  }

  private _onRunChanged(log: RunLog, change: RunChange): void {
    const isPolling =
      change.type === 'closed'
        ? log.isAnyRunning
        : change.type === 'running' || this._isPolling;
    if (isPolling !== this._isPolling) {
      this._isPolling = isPolling;
      this._ticksLeft = 0;
      this._options.onStartOrStop();
      void (isPolling
        ? this._poll.schedule({ interval: INTERVAL_MS, phase: 'started' })
        : this._poll.stop());
    }
    const last = change.type === 'recorded' ? change.runs.at(-1) : undefined;
    if (
      last &&
      log.open.has(last.request ?? '') &&
      (last.record.seconds >= WORTH_A_CURVE_SECONDS ||
        last.record.status === 'interrupted')
    ) {
      void this._options.ask(); // for its whole curve, and whether the guard stopped it
    }
  }

  private _asking: Promise<unknown> | null = null;
  private _isPolling = false;
  private _poll = new Poll({
    auto: false,
    factory: () => this._tick(),
    frequency: { interval: INTERVAL_MS, backoff: false },
    name: 'cellmeter:live'
  });
  private _ticksLeft = 0;
}

export namespace LivePoll {
  export interface IOptions {
    log: RunLog;
    /** Never rejects. */
    ask: () => Promise<unknown>;
    isStill: () => boolean;
    onStartOrStop: () => void;
    onTick: () => void;
  }
}
