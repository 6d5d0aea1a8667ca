import type { IRecord } from '../core/record';
import type { ProbeClient } from './probe-client';
import { afterReclaim } from './reclaims';
import type { RunChange, RunLog } from './run-log';

/** The last reading of a kernel's present process: from a run, or a reclaim after it. */
export class LatestReading {
  constructor(
    private _log: RunLog,
    private _probe: ProbeClient | null,
    private _isOfLastProcess: (record: IRecord) => boolean
  ) {}

  get record(): IRecord | null {
    const record = this._record;
    if (!record || record.status === 'died' || !this._isOfLastProcess(record)) {
      return null;
    }
    const reclaim = this._probe?.reclaims.at(-1);
    return reclaim?.kernel === record.kernel && reclaim.run >= record.run
      ? afterReclaim(record, reclaim)
      : record;
  }

  /** Whether a cell is running that `record` does not keep up with. */
  get isStale(): boolean {
    return this._isStale && this._log.isAnyRunning;
  }

  note(change: RunChange): void {
    if (change.type === 'running') {
      this._record = change.progress.sample ?? this._record;
      this._isStale = change.progress.isStale;
    } else if ('runs' in change) {
      change.runs.forEach(({ record }) => this._noteRecord(record));
    }
  }

  forget(): void {
    this._record = null;
  }

  private _noteRecord(record: IRecord): void {
    const latest = this._record;
    // A page that catches up may have heard of a later run already.
    const isOvertaken =
      latest?.kernel === record.kernel &&
      (latest.status === 'died' || latest.run > record.run);
    if (
      this._isOfLastProcess(record) &&
      (record.status === 'died' || !isOvertaken)
    ) {
      this._record = record;
    }
  }

  private _isStale = false;
  private _record: IRecord | null = null;
}
