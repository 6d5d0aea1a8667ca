// A real KernelMeter that has sent one cell, on a connection and a watcher that say what a test tells them to.
import { type Kernel, ServerConnection } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { type IRecord, runKey } from '../../../src/core/record';
import { KernelMeter } from '../../../src/kernel/kernel-meter';

const OF_RUN = { request: 'request', notebook: 'notebook' };

/** Lets every promise settle. Unlike the timers, `setImmediate` must be real. */
export const settle = () => new Promise(resolve => setImmediate(resolve));

export class MeteredRun {
  /** What the meter has reported. `finished` has an entry for each run that it took for a new one. */
  readonly seen = { finished: [] as IRecord[], isRunning: false, closed: 0 };

  /** What the probe answers when it is asked for its history. It may be slow to. */
  history: Promise<IRecord[]> = Promise.resolve([]);

  constructor({ hasProbe }: { hasProbe: boolean }) {
    this._meter = new KernelMeter({
      kernel: this._kernel as unknown as Kernel.IKernelConnection,
      notebook: OF_RUN.notebook,
      options: {},
      sources: hasProbe ? { bootstrap: '', bundle: '' } : null
    });
    const { seen } = this;
    this._meter.runChanged.connect((_, change) => {
      if (change.type === 'running') {
        seen.isRunning = true;
      } else if (change.type === 'closed') {
        seen.isRunning = false;
        seen.closed++;
      } else if (change.type !== 'queued') {
        for (const { record } of change.runs) {
          const known = seen.finished.findIndex(
            old => change.type === 'amended' || runKey(old) === runKey(record)
          );
          seen.finished[known < 0 ? seen.finished.length : known] = record;
        }
      }
    });
  }

  send(code: string): void {
    const header = { msg_type: 'execute_request', msg_id: OF_RUN.request };
    const msg = { header, metadata: { cellId: 'cell' }, content: { code } };
    this._kernel.anyMessage.emit({ direction: 'send', msg });
  }

  kernelSays(type: string, content: object): void {
    this._kernel.iopubMessage.emit({
      header: { msg_type: type, session: 'process' },
      parent_header: { msg_id: OF_RUN.request },
      content
    });
  }

  probeSays(type: 'start' | 'record', body: IRecord): void {
    const data = { type, ...OF_RUN, [type]: body };
    this.kernelSays('comm_msg', { comm_id: 'cellmeter', data });
  }

  /** In one answer. Its other answers are empty. */
  watcherSays(record: IRecord, { running }: { running: boolean }): void {
    const by_probe = this._meter.hasProbe;
    this._watched.push({
      type: 'record',
      ...OF_RUN,
      record,
      running,
      by_probe
    });
    void this._meter.refresh();
  }

  die(): void {
    this._kernel.statusChanged.emit('restarting');
    this._kernel.statusChanged.emit('autorestarting');
  }

  reconnect(): void {
    this._kernel.connectionStatusChanged.emit('connected');
  }

  dispose(): void {
    this._meter.dispose();
  }

  private _askProbe(expression: string) {
    const encoded = /\['answer'\]\('(.*?)'/.exec(expression)![1];
    const { op, catch_up } = JSON.parse(atob(encoded));
    const records = op === 'history' || catch_up ? this.history : [];
    const future = { done: Promise.resolve(), onReply: (_: object) => {} };
    void Promise.resolve(records).then(records => {
      const runs = records.map(record => ({
        type: 'record',
        ...OF_RUN,
        record
      }));
      const data = {
        'application/vnd.cellmeter+json': { kernel: 'probe', runs }
      };
      future.onReply({
        content: { user_expressions: { cellmeter: { data } } }
      });
    });
    return future;
  }

  private _meter: KernelMeter;
  private _watched: object[] = [];
  private _kernel = {
    id: 'kernel',
    clientId: 'client',
    status: 'busy',
    connectionStatus: 'connected',
    serverSettings: ServerConnection.makeSettings({
      // Real ones would take most of the time of a test.
      Request: class {
        headers = new Headers();
        constructor(readonly url: string) {}
      } as unknown as typeof Request,
      fetch: async request => {
        const isForRuns = (request as Request).url.includes('/runs');
        const runs = isForRuns ? this._watched.splice(0) : [];
        const json = async () => ({ kernel: 'watcher', runs });
        return { status: 200, json } as Response;
      }
    }),
    anyMessage: new Signal<object, unknown>({}),
    iopubMessage: new Signal<object, unknown>({}),
    statusChanged: new Signal<object, unknown>({}),
    connectionStatusChanged: new Signal<object, unknown>({}),
    requestExecute: (content: { user_expressions: { cellmeter: string } }) =>
      this._askProbe(content.user_expressions.cellmeter)
  };
}
