import { URLExt } from '@jupyterlab/coreutils';
import { type Kernel, ServerConnection } from '@jupyterlab/services';

import {
  isObject,
  type JsonObject,
  numberOrNull,
  stringOrNull
} from '../core/json';
import type { IReason } from '../core/record';
import { type IRecordMessage, readMessage, readReason } from './messages';
import { type IPast, readPast } from './past';

export interface IWatchedRun extends IRecordMessage {
  isRunning: boolean;
  /** If so, the probe's own record is the one that counts, unless the kernel died. */
  isByProbe: boolean;
}

/** The server's watcher, as far as it concerns one kernel. It may not be there. */
export class WatcherClient {
  constructor(kernel: Kernel.IKernelConnection) {
    this._settings = kernel.serverSettings;
    this._url = URLExt.join(
      this._settings.baseUrl,
      'cellmeter/kernels',
      encodeURIComponent(kernel.id)
    );
  }

  /** Why there are no samples of this kernel. Null if there are, or until that is known. */
  get reason(): IReason | null {
    return this._reason;
  }

  /** The `kernel` of the records that the watcher makes for the present process. */
  get kernelId(): string | null {
    return this._kernelId;
  }

  /** Whether the running cell's figures stood still at the last answer. */
  get isStill(): boolean {
    return this._isStill;
  }

  /** The server may have been restarted, with or without a watcher. */
  forget(): void {
    this._cursor = this._kernelId = this._reason = null;
  }

  /** The running runs, and those that have ended since the last call. Never rejects. */
  async fetch(): Promise<IWatchedRun[] | null> {
    const query = this._cursor === null ? '' : `?after=${this._cursor}`;
    const reply = await this._request(`runs${query}`, {});
    if (!isObject(reply) || !Array.isArray(reply.runs)) {
      return null;
    }
    const reason = readReason(reply.reason);
    if (reason?.code !== this._reason?.code) {
      this._reason = reason;
    }
    this._cursor = numberOrNull(reply.cursor);
    this._isStill = reply.still === true;
    this._kernelId = stringOrNull(reply.kernel);
    return reply.runs.filter(isObject).flatMap(run => {
      const message = readMessage(run);
      const isRunning = run.running === true;
      return message?.type === 'record'
        ? [{ ...message, isRunning, isByProbe: run.by_probe === true }]
        : [];
    });
  }

  /** It also has the server add a dead server's last words to the runs. Never rejects. */
  async fetchPast(notebook: string): Promise<IPast | null> {
    const query = URLExt.objectToQueryString({ notebook });
    const reply = await this._request(`past${query}`, {});
    return isObject(reply) ? readPast(reply) : null;
  }

  /** Never rejects. */
  async post(route: 'clients' | 'dismissed', body: JsonObject): Promise<void> {
    await this._request(route, { method: 'POST', body: JSON.stringify(body) });
  }

  private async _request(route: string, init: RequestInit): Promise<unknown> {
    if (this._reason?.code === 'no-watcher') {
      return null;
    }
    try {
      const url = `${this._url}/${route}`;
      const response = await ServerConnection.makeRequest(
        url,
        init,
        this._settings
      );
      // A server of an earlier version lacks other routes, and is a watcher all the same.
      const isForRuns = route.startsWith('runs');
      if (isForRuns && response.status === 404) {
        this._reason = { code: 'no-watcher', detail: '' };
      } else if (isForRuns && response.status === 403 && !this._reason) {
        this._reason = { code: 'watcher-refused', detail: '' }; // until the user logs in again
      }
      return response.status === 200 ? await response.json() : null;
    } catch {
      return null; // the kernel's connection reports a server that is gone
    }
  }

  private _cursor: number | null = null;
  private _isStill = false;
  private _kernelId: string | null = null;
  private _reason: IReason | null = null;
  private _settings: ServerConnection.ISettings;
  private _url: string;
}
