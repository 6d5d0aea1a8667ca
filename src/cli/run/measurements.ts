import { setTimeout as sleep } from 'node:timers/promises';

import { PromiseDelegate } from '@lumino/coreutils';

import type { IRecord } from '../../core/record';
import type { KernelMeter } from '../../kernel/kernel-meter';
import type { IProgress, RunChange } from '../../kernel/run-log';
import { unreadRecord } from '../../kernel/stopwatch';

const DEATH_POLLS = 30;
const DEATH_POLL_MS = 100;

/** What the meter has said of each of a run's requests. */
export class Measurements {
  constructor(
    private _meter: KernelMeter,
    private _onProgress: (progress: IProgress) => void
  ) {
    _meter.runChanged.connect(this._onChange, this);
  }

  recordOf(request: string): IRecord | null {
    return this._records.get(request) ?? null;
  }

  /** For the latest request: resolves when it has its record, or will get none. */
  get closed(): Promise<void> {
    return this._latest.closed.promise;
  }

  /** For the latest request, which will never end: keeps what was last seen of it. */
  abandon(status: IRecord['status']): void {
    const { request, progress } = this._latest;
    if (progress && !this._records.has(request)) {
      const { sample, start, seconds } = progress;
      const ending = { execution_count: null, seconds, status };
      const reason = { code: 'end-unread', detail: '' };
      this._records.set(request, unreadRecord(sample ?? start, ending, reason));
    }
  }

  /** The watcher alone knows the cause of a death and the last peak, a moment after it. */
  async awaitAccountOfDeath(request: string): Promise<void> {
    for (let polls = 0; polls < DEATH_POLLS; polls++) {
      await this._meter.refresh();
      if (this.recordOf(request)?.death || this._meter.watcherReason) {
        return;
      }
      await sleep(DEATH_POLL_MS, undefined, { ref: false });
    }
  }

  private _onChange(_: unknown, change: RunChange): void {
    switch (change.type) {
      case 'queued':
        this._latest = opened(change.request);
        break;
      case 'running':
        if (change.request === this._latest.request) {
          this._latest.progress = change.progress;
          this._onProgress(change.progress);
        }
        break;
      case 'closed':
        if (change.request === this._latest.request) {
          this._latest.closed.resolve();
        }
        break;
      default:
        for (const { request, record } of change.runs) {
          this._records.set(request ?? '', record);
        }
    }
  }

  private _latest = opened('');
  private _records = new Map<string, IRecord>();
}

function opened(request: string) {
  const progress = null as IProgress | null;
  return { request, progress, closed: new PromiseDelegate<void>() };
}
