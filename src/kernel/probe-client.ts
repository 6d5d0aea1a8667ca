import type { Kernel, KernelMessage } from '@jupyterlab/services';
import type { IDisposable } from '@lumino/disposable';
import { type ISignal, Signal } from '@lumino/signaling';

import { type JsonObject, numberOrNull, stringOrNull } from '../core/json';
import { type IMeterOptions, pickOptions } from '../core/options';
import type { IRecord } from '../core/record';
import { ProbeLink } from './probe-link';
import {
  COMM_ID,
  type IRecordMessage,
  partOf,
  readHistory,
  readMessage
} from './messages';
import { type IReclaim, readReclaims } from './reclaims';
import type { RunLog } from './run-log';

export class MissingFeature extends Error {
  /** If not delivered, the probe is that of the package in the kernel. */
  constructor(readonly wasDelivered: boolean) {
    super('The probe in this kernel is too old.');
  }
}

/** Keeps a Python kernel's probe configured, and enters its runs in a log. */
export class ProbeClient implements IDisposable {
  constructor(options: ProbeClient.IOptions) {
    this._kernel = options.kernel;
    this._log = options.log;
    this._notebook = options.notebook;
    this._options = options.options;
    this._link = new ProbeLink(options);
    this._link.greetingDue.connect(() => void this._configure(true), this);
    this._link.lost.connect(this._onLost, this);
    this._kernel.iopubMessage.connect(this._onIOPubMessage, this);
    this._link.greet();
  }

  /** Emitted when any of the properties below may have changed. */
  get stateChanged(): ISignal<this, void> {
    return this._stateChanged;
  }

  /** What code in the kernel has set, which overrides the client's options. */
  get codeOptions(): Partial<IMeterOptions> {
    return this._codeOptions;
  }

  get kernelId(): string | null {
    return this._link.kernelId;
  }

  /** The run whose traceback the kernel keeps, if that probably holds much memory. */
  get tracebackRun(): number | null {
    return this._tracebackRun;
  }

  /** The last run whose leftovers have been reclaimed, or 0. */
  get reclaimedRun(): number {
    return this._reclaimedRun;
  }

  /** Those between two runs, oldest first. */
  get reclaims(): readonly IReclaim[] {
    return this._reclaims;
  }

  /** Rises whenever any client runs a cell, measured or not, or reclaims memory. */
  get activity(): number {
    return this._activity;
  }

  /** Why the probe could not be reached, in the kernel's words. */
  get failure(): string | null {
    return this._failure;
  }

  get isDisposed(): boolean {
    return this._link.isDisposed;
  }

  dispose(): void {
    if (this.isDisposed) {
      return;
    }
    // Sent apart, it could overtake queued cells and cost them their seed.
    if (this._log.open.size === 0 && this._kernel.status === 'idle') {
      void this._link.callApart({ op: 'leave', client: this._kernel.clientId });
    } else {
      this.leave();
    }
    this._link.dispose();
    Signal.clearData(this);
  }

  /** Tell the probe that, after the queued cells, this client no longer needs its hooks. */
  leave(): void {
    if (this._kernel.connectionStatus === 'connected') {
      void this.call({ op: 'leave', client: this._kernel.clientId });
    }
  }

  setOptions(options: Partial<IMeterOptions>): void {
    this._options = options;
    void this._configure(false);
  }

  /** After a flood of output, the server's rate limit drops a run's record. */
  async recover(request: string): Promise<void> {
    const reply = await this.call({ op: 'history', request });
    this._onRecords(readHistory(reply?.runs));
  }

  /** Ask for every record that may have been lost on its way. */
  async catchUp(): Promise<void> {
    this._isCatchingUp = true;
    await this._configure(true);
    this._isCatchingUp = false;
  }

  /** Any operation of the probe. Resolves to null if no reply will come. */
  call(request: JsonObject): Promise<JsonObject | null> {
    return this._link.call(() => request);
  }

  /**
   * An operation that the user asked for. Rejects with the probe's error, or with
   * a `MissingFeature` if the probe that was there first is too old for it.
   */
  async request(op: string): Promise<JsonObject | null> {
    const reply = await this.call({ op });
    if (Array.isArray(reply?.features) && !reply.features.includes(op)) {
      throw new MissingFeature(reply.delivered === true);
    }
    if (typeof reply?.error === 'string') {
      throw new Error(reply.error);
    }
    return reply;
  }

  private async _configure(catchUp: boolean): Promise<void> {
    const ahead = this._log.sent;
    const reply = await this._link.call(() => ({
      op: 'configure',
      client: this._kernel.clientId,
      notebook: this._notebook,
      options: this._options,
      catch_up: catchUp
    }));
    if (reply === null) {
      return;
    }
    this._hasAnswered = true;
    this._failure = stringOrNull(reply.error);
    if (this._failure === null) {
      this._codeOptions = pickOptions(reply.code_options);
    }
    this._stateChanged.emit();
    // Before the records, whose strips would otherwise offer it for a moment.
    this._setReclaimedRun(numberOrNull(reply.reclaimed_run));
    if (catchUp) {
      this._onRecords(readHistory(reply.runs));
      this._setReclaims(readReclaims(reply.reclaims));
      // The kernel is through with these, even if their last messages were lost.
      this._log.close(ahead);
    }
    if (this._failure === null) {
      this._setTracebackRun(numberOrNull(reply.traceback_run));
    }
  }

  private _setTracebackRun(run: number | null): void {
    if (run !== this._tracebackRun) {
      this._tracebackRun = run;
      this._stateChanged.emit();
    }
  }

  private _setReclaimedRun(run: number | null): void {
    if (run !== null && run !== this._reclaimedRun) {
      this._reclaimedRun = run;
      this._stateChanged.emit();
    }
  }

  private _setReclaims(reclaims: IReclaim[]): void {
    if (reclaims.length) {
      this._reclaims = reclaims;
      this._stateChanged.emit();
    }
  }

  private _onLost(): void {
    this._reclaimedRun = 0;
    this._tracebackRun = null;
    this._codeOptions = {};
    this._stateChanged.emit();
  }

  private _onIOPubMessage(_: unknown, msg: KernelMessage.IIOPubMessage): void {
    const content = partOf(msg, 'content');
    if (msg.header.msg_type === 'execute_input') {
      this._activity++;
    }
    if (msg.header.msg_type !== 'comm_msg' || content.comm_id !== COMM_ID) {
      return;
    }
    const message = readMessage(content.data);
    if (message?.type === 'options') {
      this._codeOptions = message.options;
      this._stateChanged.emit();
    } else if (message?.type === 'record') {
      this.noteKernel(message.record.kernel);
      this._onRecords([message]);
      this._checkForGap(message.record);
    } else if (message?.type === 'start') {
      this.noteKernel(message.start.kernel);
      this._log.start(message, message.start);
    } else if (message?.type === 'reclaimed') {
      this._activity++;
      this._setTracebackRun(null);
      this._setReclaimedRun(message.run);
      this._setReclaims(message.reclaims);
    }
  }

  /** Messages can be lost beyond the server, with this connection none the wiser. */
  private _checkForGap({ kernel, run }: IRecord): void {
    const last = this._lastHeard;
    this._lastHeard = { kernel, run };
    const hasGap =
      last?.kernel === kernel ? run > last.run + 1 : this._log.isAnyRunning;
    if (hasGap && !this._isCatchingUp) {
      void this.catchUp();
    }
  }

  /** Something other than a reply has named the probe. */
  noteKernel(id: string): void {
    if (id !== this._link.kernelId) {
      this._link.kernelId = id;
      this._reclaimedRun = 0;
      this._stateChanged.emit();
    }
  }

  /** The server's word stands in for the probe's, which may wait behind a cell. */
  presume(id: string, lastRun: number): void {
    if (!this._hasAnswered && (this.kernelId ?? id) === id) {
      this.noteKernel(id);
      this._setReclaimedRun(lastRun); // no strip offers what may be gone already
    }
  }

  private _onRecords(messages: IRecordMessage[]): void {
    // Any notebook's failure replaces the kernel's one traceback.
    const failed = messages
      .filter(({ record }) => record.traceback_holds !== undefined)
      .at(-1)?.record;
    if (failed) {
      this._setTracebackRun(failed.traceback_holds ? failed.run : null);
    }
    this._log.record(messages);
  }

  private _activity = 0;
  private _codeOptions: Partial<IMeterOptions> = {};
  private _failure: string | null = null;
  private _hasAnswered = false;
  private _isCatchingUp = false;
  private _lastHeard: Pick<IRecord, 'kernel' | 'run'> | null = null;
  private _kernel: Kernel.IKernelConnection;
  private _link: ProbeLink;
  private _log: RunLog;
  private _notebook: string;
  private _options: Partial<IMeterOptions>;
  private _reclaimedRun = 0;
  private _reclaims: IReclaim[] = [];
  private _stateChanged = new Signal<this, void>(this);
  private _tracebackRun: number | null = null;
}

export namespace ProbeClient {
  export interface IOptions extends ProbeLink.IOptions {
    log: RunLog;
    notebook: string;
    options: Partial<IMeterOptions>;
  }
}
