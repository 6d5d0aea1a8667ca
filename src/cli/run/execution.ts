import type { Kernel, KernelMessage } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';

import { type JsonObject, numberOrNull, stringOrNull } from '../../core/json';
import { exactContentOf } from '../jupyter/serializer';
import type { ITask } from './notebook-edits';
import type { OutputRecorder } from './outputs';

const RATE_LIMIT_NOTICE = /^IOPub (data|message) rate exceeded/;
/** A cell that has ended, and is silent for this long, has lost its last messages. */
const SILENCE_MS = 10_000;

/** One cell's request, from sending it to its last message. */
export class Execution {
  constructor(
    private _kernel: Kernel.IKernelConnection,
    private _task: ITask,
    private _outputs: OutputRecorder
  ) {
    const { cell, id, position, source } = _task;
    cell.outputs = _outputs.beginCell();
    const future = _kernel.requestExecute(
      // No other cell is queued, so stopping on an error would only abort the meter's requests.
      { code: source, allow_stdin: false, stop_on_error: false },
      true,
      { cellId: id ?? `cell-${position}` }
    );
    this.request = future.msg.header.msg_id;
    // Unlike the future, this signal has each message once, as the kernel sent it.
    _kernel.anyMessage.connect(this._onMessage, this);
    _kernel.connectionStatusChanged.connect(this._onConnection, this);
  }

  readonly request: string;

  /** The content of the kernel's reply, once that has come. */
  reply: JsonObject | null = null;

  /** Why some of the cell's output never arrived, if so. */
  loss: 'rate-limit' | 'connection' | null = null;

  /** Never resolves if the kernel dies. */
  get done(): Promise<void> {
    return this._done.promise;
  }

  dispose(): void {
    this._isDisposed = true;
    clearTimeout(this._silence);
    this._kernel.anyMessage.disconnect(this._onMessage, this);
    this._kernel.connectionStatusChanged.disconnect(this._onConnection, this);
  }

  private _onMessage(_: unknown, args: Kernel.IAnyMessageArgs): void {
    const { header, parent_header: parent, channel } = args.msg;
    if ((parent as KernelMessage.IHeader).msg_id !== this.request) {
      return;
    }
    const type = header.msg_type;
    const content = args.msg.content as JsonObject;
    this._silence?.refresh();
    if (type === 'execute_reply') {
      this.reply = content;
      this._awaitSilence();
    } else if (type === 'status') {
      this._kernelSession = header.session;
      this._isIdle = content.execution_state === 'idle';
    } else if (channel === 'iopub') {
      this._outputs.add(type, exactContentOf(args.msg));
    }
    if (type === 'execute_input' || type === 'execute_reply') {
      const { cell } = this._task;
      cell.execution_count =
        numberOrNull(content.execution_count) ?? cell.execution_count;
    }
    // The server signs its notice itself, so a cell cannot print one.
    if (
      type === 'stream' &&
      header.session !== this._kernelSession &&
      RATE_LIMIT_NOTICE.test(stringOrNull(content.text) ?? '')
    ) {
      this.loss = 'rate-limit';
    }
    if (this.reply && this._isIdle) {
      this._done.resolve();
    }
  }

  /** The reply may have been lost meanwhile. An empty request behind it tells when it was due. */
  private _onConnection(_: unknown, status: Kernel.ConnectionStatus): void {
    if (status === 'connected') {
      this.loss = 'connection';
      const empty = { code: '', silent: true, store_history: false };
      this._kernel.requestExecute(empty).onReply = () => this._awaitSilence();
    }
  }

  private _awaitSilence(): void {
    if (!this._isDisposed) {
      this._silence ??= setTimeout(() => {
        this.loss ??= 'connection';
        this._done.resolve();
      }, SILENCE_MS);
    }
  }

  private _done = new PromiseDelegate<void>();
  private _isDisposed = false;
  private _isIdle = false;
  private _kernelSession: string | null = null;
  private _silence: NodeJS.Timeout | undefined;
}

/** How a cell ended. `stopped` is by a signal, and `lost` with no word from the kernel. */
export type Ending = 'ok' | 'error' | 'timeout' | 'stopped' | 'died' | 'lost';

export interface IOutcome {
  task: ITask;
  ending: Ending;
  /** The kernel's reply and the server's losses, as `Execution` has them. */
  execution: Pick<Execution, 'request' | 'reply' | 'loss'>;
}
