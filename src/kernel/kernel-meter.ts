import type { Kernel, KernelMessage } from '@jupyterlab/services';
import type { IDisposable } from '@lumino/disposable';
import { type ISignal, Signal } from '@lumino/signaling';

import { numberOrNull, stringOrNull } from '../core/json';
import type { IMeterOptions } from '../core/options';
import type { IReason, IRecord } from '../core/record';
import { Announcer } from './announcer';
import type { IProbeSources } from './delivery';
import { IdleCheck } from './idle-check';
import { hasEnded } from './probe-link';
import { LatestReading } from './latest-reading';
import { LivePoll } from './live-poll';
import { partOf } from './messages';
import type { IIdleDeath } from './past';
import { ProbeClient } from './probe-client';
import { type IOpenRun, type RunChange, RunLog, secondsOf } from './run-log';
import { Stopwatch, unreadRecord } from './stopwatch';
import { WatcherClient } from './watcher-client';

/** How long a strip waits for a lost record, which queues behind other cells. */
const RECOVERY_MS = 2000;
const DELAYED: IReason = { code: 'record-delayed', detail: '' };
const UNREAD: IReason = { code: 'end-unread', detail: '' };
const UNHEARD: IReason = { code: 'start-unheard', detail: '' };

/**
 * Follows the runs of one notebook on one kernel connection: through the probe
 * in a Python kernel, through the server's watcher, and failing both, by the clock.
 */
export class KernelMeter implements IDisposable {
  constructor(options: KernelMeter.IOptions) {
    const { kernel, notebook, sources } = options;
    this._kernel = kernel;
    this._notebook = notebook;
    this._options = options.options;
    this._log = new RunLog(notebook);
    const idleCheck = new IdleCheck(kernel, () => void this.probe?.catchUp());
    this._poll = new LivePoll({
      log: this._log,
      ask: () => this._askWatcher(),
      isStill: () => this._watcher.isStill,
      onStartOrStop: () => idleCheck.reset(),
      onTick: () => {
        if (this.hasProbe && this._watcher.reason) {
          void idleCheck.tick();
        }
      }
    });
    this._log.changed.connect(this._onRunChanged, this);
    this._watcher = new WatcherClient(kernel);
    this.probe =
      sources && new ProbeClient({ ...options, sources, log: this._log });
    this.latest = new LatestReading(this._log, this.probe, record =>
      this._isOfLastProcess(record)
    );
    this.announcer =
      this.probe && new Announcer(kernel.clientId, this.probe, this._log);
    this.probe?.stateChanged.connect(this._onProbeState, this);
    kernel.anyMessage.connect(this._onAnyMessage, this);
    kernel.iopubMessage.connect(this._onIOPubMessage, this);
    kernel.statusChanged.connect(this._onStatus, this);
    kernel.connectionStatusChanged.connect(this._onConnection, this);
    this._onConnection();
  }

  /** Null for a kernel that does not run Python. */
  readonly probe: ProbeClient | null;

  /** For cells that the server runs. Null where `probe` is. */
  readonly announcer: Announcer | null;

  readonly latest: LatestReading;

  get runChanged(): ISignal<this, RunChange> {
    return this._runChanged;
  }

  /** Emitted when what is known of the kernel, its probe or its watcher has changed. */
  get stateChanged(): ISignal<this, void> {
    return this._stateChanged;
  }

  /** Whether there is a probe, as far as is known, and so a seed can be set. */
  get hasProbe(): boolean {
    return this.probe?.failure === null;
  }

  /** Why there are no live figures, if there are none. */
  get watcherReason(): IReason | null {
    return this._watcher.reason;
  }

  /** A death between cells, as the server last told of it. */
  get idleDeath(): IIdleDeath | null {
    return this._idleDeath;
  }

  get isDisposed(): boolean {
    return this._poll.isDisposed;
  }

  dispose(): void {
    if (!this.isDisposed) {
      this.probe?.dispose();
      this._log.close(this._log.open.keys());
      this._poll.dispose();
      Signal.clearData(this);
    }
  }

  /** Whether a record is of the kernel's present process. */
  isCurrent(record: IRecord): boolean {
    return record.status !== 'died' && this._isOfLastProcess(record);
  }

  setOptions(options: Partial<IMeterOptions>): void {
    if (JSON.stringify(options) !== JSON.stringify(this._options)) {
      this._options = options;
      this.probe?.setOptions(options);
      this._register();
    }
  }

  /** Ask the watcher now, for a client that will not be there for its later amendments. */
  async refresh(): Promise<void> {
    await this._askWatcher();
  }

  /** Keep cleared strips from coming back when a reloaded page catches up. */
  dismiss(records: IRecord[]): void {
    const probes = records.filter(
      ({ kernel }) => kernel === this.probe?.kernelId
    );
    if (probes.length) {
      void this.probe?.call({
        op: 'dismiss',
        runs: probes.map(({ run }) => run)
      });
    }
    if (records.length) {
      const runs = records.map(({ kernel, run }) => ({ kernel, run }));
      void this._watcher.post('dismissed', { runs });
    }
  }

  dismissIdleDeath({ id }: IIdleDeath): void {
    void this._watcher.post('dismissed', { runs: [], idle_death: id });
  }

  /** It may have died without the connection knowing yet. */
  private _isOfLastProcess({ kernel }: IRecord): boolean {
    return [this.probe, this._watcher, this._stopwatch].some(
      source => source?.kernelId === kernel
    );
  }

  private get _isEnabled(): boolean {
    return { ...this._options, ...this.probe?.codeOptions }.enabled !== false;
  }

  /** Without a probe to pass them on, the watcher needs the options from here. */
  private _register(): void {
    if (!this.hasProbe) {
      const client = this._kernel.clientId;
      const body = { client, notebook: this._notebook, options: this._options };
      void this._watcher.post('clients', body);
    }
  }

  private _onProbeState(): void {
    this._register();
    this._stateChanged.emit();
  }

  private _onConnection(): void {
    if (this._kernel.connectionStatus === 'connected') {
      this._watcher.forget();
      this._register();
      void this._askWatcher();
      void this._recall();
    } else if (this._kernel.connectionStatus === 'disconnected') {
      // It has given up. A later connection catches up on these.
      this._log.close(this._log.open.keys());
    }
  }

  /** The probe has a history too, but not while it is busy, nor after a death. */
  private async _recall(): Promise<void> {
    const past = await this._watcher.fetchPast(this._notebook);
    if (!past || this.isDisposed) {
      return;
    }
    if (past.probe) {
      this.probe?.presume(past.probe.kernel, past.probe.run);
    }
    this._log.recall(past.records);
    if (past.idleDeath && this._diedUnheard) {
      this.dismissIdleDeath(past.idleDeath); // a cell's strip tells of it
    } else if (past.idleDeath) {
      this._idleDeath = past.idleDeath;
      this._stateChanged.emit();
    }
    this._diedUnheard = false;
    await this._askWatcher();
  }

  /** Resolves to whether it answered. */
  private async _askWatcher(): Promise<boolean> {
    const { reason, kernelId } = this._watcher;
    const runs = await this._watcher.fetch();
    if (this.isDisposed) {
      return false;
    }
    if (
      reason !== this._watcher.reason ||
      kernelId !== this._watcher.kernelId
    ) {
      this._stateChanged.emit();
    }
    if (runs === null) {
      return false;
    }
    const running = runs.filter(run => run.isRunning);
    for (const { notebook, request } of running) {
      if (request && notebook !== null && notebook !== this._notebook) {
        this._busyWith.add(request); // it may have begun before this connection
      }
    }
    const sampled = running.find(run => run.isByProbe);
    if (sampled && this.probe?.kernelId === null) {
      this.probe.noteKernel(sampled.record.kernel); // its own word waits behind that cell
    }
    this._log.watch(runs);
    if (kernelId !== null && this._watcher.kernelId !== kernelId) {
      // Another client has restarted the kernel, which nothing else may announce.
      this._log.close(
        this._openAtLastAnswer.filter(
          id => !running.some(run => run.request === id)
        )
      );
    }
    this._openAtLastAnswer = [...this._log.open.keys()];
    return true;
  }

  private _onRunChanged(_: unknown, change: RunChange): void {
    this.latest.note(change);
    this._runChanged.emit(change);
  }

  private _onStatus(_: unknown, status: Kernel.Status): void {
    if (status === 'autorestarting') {
      // The watcher's account of the death follows, once the connection is back.
      this._diedUnheard = this._startUnheard();
      const reason = this._diedUnheard ? UNHEARD : undefined;
      this._log.open.forEach((run, request) =>
        this._recordUnread(request, run, reason)
      );
    }
    if (hasEnded(status)) {
      const ended = [...this._log.open.keys()];
      this._stopwatch = new Stopwatch();
      this._watcher.forget();
      this._stateChanged.emit();
      // A death shows as `restarting` first, and as `autorestarting` a moment later.
      queueMicrotask(() => {
        this._busyWith.clear();
        this._log.close(ended);
      });
    }
  }

  /**
   * A kernel that crashes in a cell's first milliseconds takes along what ZeroMQ
   * had yet to send. Starts the run that was due, and says whether there was one.
   */
  private _startUnheard(): boolean {
    const [request] = this._log.sent;
    const source = this._log.open.get(request)?.source.trim();
    const isDue = [...this._busyWith].every(other => other === request);
    if (!source || !isDue || !this._isEnabled || this._log.isAnyRunning) {
      return false;
    }
    const start = this._stopwatch.start(source, UNHEARD);
    this._log.start({ request, notebook: this._notebook }, start);
    return true;
  }

  private _onAnyMessage(
    _: unknown,
    { msg, direction }: Kernel.IAnyMessageArgs
  ): void {
    const cellId = stringOrNull(partOf(msg, 'metadata').cellId);
    if (
      direction === 'send' &&
      msg.header.msg_type === 'execute_request' &&
      cellId !== null
    ) {
      const { code } = partOf(msg, 'content');
      this._log.queue(msg.header.msg_id, cellId, stringOrNull(code) ?? '');
    }
  }

  private _onIOPubMessage(_: unknown, msg: KernelMessage.IIOPubMessage): void {
    const content = partOf(msg, 'content');
    const type = msg.header.msg_type;
    const request = stringOrNull(partOf(msg, 'parent_header').msg_id) ?? '';
    const run = this._log.open.get(request);
    if (type === 'status' && content.execution_state === 'busy') {
      this._busyWith.add(request);
    } else if (type === 'status') {
      this._busyWith.delete(request);
    } else if (type === 'execute_input' && !this._isEnabled) {
      this.latest.forget(); // nothing tells what this run does to memory
    }
    if (!run) {
      // Without a probe, only the watcher can tell of another client's run.
      if (type === 'execute_input' && !this.hasProbe && this._isEnabled) {
        void this._askWatcher();
      }
    } else if (type === 'execute_input' && this._isEnabled) {
      run.hasBegun = true;
      const count = numberOrNull(content.execution_count);
      run.executionCount = Number.isInteger(count) ? count : null;
      if (!this.hasProbe) {
        const start = this._stopwatch.start(
          stringOrNull(content.code) ?? '',
          UNREAD
        );
        this._log.start({ request, notebook: this._notebook }, start);
      }
    } else if (type === 'error') {
      run.hasFailed = true;
    } else if (type === 'status' && content.execution_state === 'idle') {
      void this._onIdle(request, run);
    }
  }

  private async _onIdle(request: string, run: IOpenRun): Promise<void> {
    if (run.running) {
      run.running.until = performance.now();
    }
    if (run.hasBegun && this.hasProbe) {
      const timer = setTimeout(
        () => this._recordUnread(request, run, DELAYED),
        RECOVERY_MS
      );
      await this.probe?.recover(request);
      clearTimeout(timer);
    } else if (run.running) {
      // The watcher hears of the end on a socket of its own, perhaps a little later.
      for (let tries = 0; tries < 3 && this._log.open.has(request); tries++) {
        if (!(await this._askWatcher())) {
          break;
        }
      }
      this._recordUnread(request, run);
    }
    this._log.close([request]);
  }

  /** A run that the kernel never said it was through with has died. */
  private _recordUnread(
    request: string,
    { running, executionCount, hasFailed }: IOpenRun,
    reason = this._watcher.reason ?? UNREAD
  ): void {
    if (!running || !this._log.open.has(request)) {
      return;
    }
    const status =
      running.until === undefined ? 'died' : hasFailed ? 'error' : 'ok';
    const ending = {
      execution_count: executionCount,
      seconds: secondsOf(running),
      status
    } as const;
    const record = unreadRecord(
      running.sample ?? running.start,
      ending,
      reason
    );
    const notebook = this._notebook;
    this._log.record(
      [{ type: 'record', request, notebook, record, dismissed: false }],
      reason === DELAYED
    );
  }

  /** The requests that the kernel is working on, of any kind and any client. */
  private _busyWith = new Set<string>();
  private _diedUnheard = false;
  private _idleDeath: IIdleDeath | null = null;
  private _kernel: Kernel.IKernelConnection;
  private _log: RunLog;
  private _notebook: string;
  private _openAtLastAnswer: string[] = [];
  private _options: Partial<IMeterOptions>;
  private _poll: LivePoll;
  private _runChanged = new Signal<this, RunChange>(this);
  private _stateChanged = new Signal<this, void>(this);
  private _stopwatch = new Stopwatch();
  private _watcher: WatcherClient;
}

export namespace KernelMeter {
  export interface IOptions {
    kernel: Kernel.IKernelConnection;
    /** Names the notebook to the probe and the watcher, and outlives a reload of the page. */
    notebook: string;
    options: Partial<IMeterOptions>;
    /** Null for a kernel that does not run Python, and must be sent none. */
    sources: IProbeSources | null;
  }
}
