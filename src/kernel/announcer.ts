import { UUID } from '@lumino/coreutils';

import { sourceHash } from '../core/hash';
import type { ProbeClient } from './probe-client';
import type { RunLog } from './run-log';

/** The longest that a run is held back for a probe that is not there yet, and for one that is. */
const STARTING_PATIENCE_MS = 15_000;
const PATIENCE_MS = 500;

export interface IAnnouncement {
  /** Resolves, in the order of announcing, once the server may be asked for the run. */
  ready: Promise<void>;
  /** Call this once, when the server has answered. */
  end(succeeded: boolean): void;
}

/** Tells the probe of cells that the server is about to run for one client. */
export class Announcer {
  constructor(
    private _client: string,
    private _probe: ProbeClient,
    private _log: RunLog
  ) {}

  announce(cellId: string, source: string): IAnnouncement {
    const id = UUID.uuid4();
    this._log.announce(id, cellId);
    const run = { id, cell_id: cellId, source_hash: sourceHash(source) };
    // The cells of one Run All go in one request.
    if (this._batch.push(run) === 1) {
      const sent = Promise.resolve().then(() => this._send());
      this._ready = this._ready.then(() => sent);
    }
    return {
      ready: this._ready,
      end: succeeded => {
        this._log.close([id]);
        // Some servers report success as soon as they have queued the cell.
        if (!succeeded) {
          void this._probe.call({ op: 'announce', withdrawn: [id] });
        }
      }
    };
  }

  private _send(): Promise<void> {
    const runs = this._batch.splice(0);
    const client = this._client;
    const reply = this._probe.call({ op: 'announce', client, runs });
    return new Promise(resolve => {
      // Behind a running cell it is ahead anyway, and a cell held here would be lost with the page.
      const patience =
        this._probe.kernelId === null ? STARTING_PATIENCE_MS : PATIENCE_MS;
      const timer = setTimeout(resolve, this._log.isAnyRunning ? 0 : patience);
      void reply.then(() => {
        clearTimeout(timer);
        resolve();
      });
    });
  }

  private _batch: { id: string; cell_id: string; source_hash: string }[] = [];
  private _ready = Promise.resolve();
}
