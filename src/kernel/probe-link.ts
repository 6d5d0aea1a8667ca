import type { Kernel, KernelMessage } from '@jupyterlab/services';
import type { IDisposable } from '@lumino/disposable';
import { type ISignal, Signal } from '@lumino/signaling';

import { type JsonObject, stringOrNull } from '../core/json';
import { ABORTED, type IProbeSources, sendToProbe } from './delivery';
import { partOf } from './messages';

const ABORT_PAUSE_MS = 50;
const APART_TIMEOUT_MS = 10_000;
const INTERRUPTED_TRIES = 3;
// An interrupt that hits one of these was meant for a cell, and asking twice does no harm.
const REPEATABLE = new Set<unknown>([
  'configure',
  'dismiss',
  'hello',
  'history',
  'leave',
  'reset'
]);

/** Whether a status says that the kernel's process is gone. */
export function hasEnded(status: Kernel.Status): boolean {
  return ['restarting', 'autorestarting', 'dead'].includes(status);
}

/** Requests to the probe of one kernel, across its restarts. */
export class ProbeLink implements IDisposable {
  constructor(options: ProbeLink.IOptions) {
    this._kernel = options.kernel;
    this._sources = options.sources;
    this._kernel.connectionStatusChanged.connect(this._onConnection, this);
    this._kernel.statusChanged.connect(this._onStatus, this);
    this._kernel.iopubMessage.connect(this._onIOPubMessage, this);
  }

  /**
   * Emitted when the probe may be missing or out of step. A request made in the
   * slot goes ahead of any cell that has not yet been sent.
   */
  get greetingDue(): ISignal<this, void> {
    return this._greetingDue;
  }

  /** Emitted when the kernel's process has ended, and its probe with it. */
  get lost(): ISignal<this, void> {
    return this._lost;
  }

  /** The `kernel` of the present probe's records. Null until it has been heard. */
  get kernelId(): string | null {
    return this._kernelId;
  }

  /** Its messages name it long before a request gets through a queue of cells. */
  set kernelId(id: string | null) {
    this._kernelId = id;
  }

  get isDisposed(): boolean {
    return this._isDisposed;
  }

  dispose(): void {
    this._isDisposed = true;
    Signal.clearData(this);
  }

  /** Ask for a greeting now. If the connection is not up yet, it waits first in line. */
  greet(): void {
    if (!this._isDisposed) {
      this._hasProbe = false;
      this._isGreetingQueued = this._kernel.connectionStatus !== 'connected';
      this._greetingDue.emit();
    }
  }

  /**
   * Send a request at once, delivering the probe with it if need be. It waits
   * behind queued cells, and is built anew each time that the kernel aborts it.
   *
   * Resolves to the reply, or to null if none will come. Never rejects.
   */
  async call(request: () => JsonObject): Promise<JsonObject | null> {
    const life = this._life;
    let interrupts = 0;
    for (let tries = 0; !this._isDisposed && life === this._life; tries++) {
      const bundle = this._hasProbe ? '' : this._sources.bundle;
      const sources = { bootstrap: this._sources.bootstrap, bundle };
      const sent = request();
      const reply = await sendToProbe(this._kernel, sources, sent);
      if (this._isDisposed || life !== this._life || reply === null) {
        break;
      }
      if (reply !== ABORTED) {
        // A request that failed on its way names no probe, which does not make it another.
        const id = stringOrNull(reply.kernel);
        this._kernelId = id ?? this._kernelId;
        this._hasProbe = id !== null;
        const isRepeated =
          stringOrNull(reply.error)?.startsWith('KeyboardInterrupt') &&
          REPEATABLE.has(sent.op) &&
          ++interrupts < INTERRUPTED_TRIES;
        if (!isRepeated) {
          return reply;
        }
      }
      if (tries > 0) {
        await new Promise(resolve => setTimeout(resolve, ABORT_PAUSE_MS));
      }
    }
    return null;
  }

  /**
   * Send a last request on a connection of its own. While a kernel has other
   * clients, the server drops what a connection sends just before it closes.
   */
  async callApart(request: JsonObject): Promise<void> {
    const kernel = this._kernel.clone({ handleComms: false });
    const timer = setTimeout(() => kernel.dispose(), APART_TIMEOUT_MS);
    await sendToProbe(
      kernel,
      { bootstrap: this._sources.bootstrap, bundle: '' },
      request
    );
    clearTimeout(timer);
    kernel.dispose();
  }

  private _onConnection(_: unknown, status: Kernel.ConnectionStatus): void {
    if (status !== 'connected') {
      return;
    }
    if (this._isGreetingQueued) {
      this._isGreetingQueued = false;
    } else {
      this.greet();
    }
  }

  /** Nothing announces a restart by another client, but a new process signs differently. */
  private _onIOPubMessage(_: unknown, msg: KernelMessage.IIOPubMessage): void {
    const state = partOf(msg, 'content').execution_state;
    const { session } = msg.header;
    if (
      (state === 'busy' || state === 'starting') &&
      !this._seen.has(session)
    ) {
      this._seen.add(session);
      const isReplacement = this._process !== null;
      this._process = session;
      if (isReplacement) {
        this._kernelId = null;
        this.greet();
      }
    }
  }

  private _onStatus(_: unknown, status: Kernel.Status): void {
    if (!hasEnded(status)) {
      return;
    }
    const life = ++this._life;
    this._process = this._kernelId = null;
    this._hasProbe = false;
    this._lost.emit();
    // The connection empties its queue right after this signal. A cell run during
    // the restart joins that queue, so the greeting cannot wait for `connected`.
    queueMicrotask(() => {
      if (life === this._life && status !== 'dead') {
        this.greet();
        this._isGreetingQueued = true;
      }
    });
  }

  private _greetingDue = new Signal<this, void>(this);
  private _hasProbe = false;
  private _isDisposed = false;
  private _isGreetingQueued = false;
  private _kernel: Kernel.IKernelConnection;
  private _kernelId: string | null = null;
  private _life = 0;
  private _lost = new Signal<this, void>(this);
  private _process: string | null = null;
  private _seen = new Set<string>();
  private _sources: IProbeSources;
}

export namespace ProbeLink {
  export interface IOptions {
    kernel: Kernel.IKernelConnection;
    sources: IProbeSources;
  }
}
