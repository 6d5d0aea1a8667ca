import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

import {
  type Kernel,
  KernelConnection,
  type KernelMessage
} from '@jupyterlab/services';

import { isObject } from '../../core/json';
import type { IMeterOptions } from '../../core/options';
import { isPython, loadProbeSources } from '../../kernel/delivery';
import { KernelMeter } from '../../kernel/kernel-meter';
import { CliError, messageOf } from '../errors';
import { unlessAborted } from '../waiting';
import type { IKernelspec } from './kernelspecs';
import { besideBundle } from './python';
import { headersFor, type IServer, request, ServerError } from './server';

const START_TIMEOUT_MS = 120_000;
/** The server's log comes through a pipe, which its reply can overtake. */
const LOG_DELAY_MS = 200;
const CHECK_INTERVAL_MS = 1000;
const CHECK_TIMEOUT_MS = 10_000;
const FAILED_CHECKS_TO_GIVE_UP = 10;

/** A kernel that the command has started, with its meter. */
export class MeteredKernel {
  /** The caller must `close` it, even if it never becomes `ready`. */
  static async start(options: MeteredKernel.IOptions): Promise<MeteredKernel> {
    const { server, spec, cwd } = options;
    const sources = await loadProbeSources();
    const body = { name: spec.name, path: cwd };
    const model = await request(server.settings, 'POST', 'api/kernels', {
      body
    }).catch(async (error: unknown) => {
      await sleep(LOG_DELAY_MS);
      throw didNotStart(spec.name, server.lastWords() || messageOf(error));
    });
    if (!isObject(model) || typeof model.id !== 'string') {
      throw didNotStart(spec.name, 'The server gave it no id.');
    }
    const connection = new KernelConnection({
      model: { id: model.id, name: spec.name },
      serverSettings: server.settings,
      // Or it would close every comm that it does not know, such as a widget's.
      handleComms: false
    });
    const meter = new KernelMeter({
      kernel: connection,
      notebook: connection.clientId,
      options: options.meterOptions,
      sources: isPython(spec.language) ? sources : null
    });
    return new MeteredKernel(server, connection, meter);
  }

  private constructor(
    server: IServer,
    readonly connection: Kernel.IKernelConnection,
    readonly meter: KernelMeter
  ) {
    this._server = server;
    this._route = `api/kernels/${encodeURIComponent(connection.id)}`;
    this._janitor = server.isPrivate ? null : this._startJanitor();
    this._checks = setInterval(() => void this._check(), CHECK_INTERVAL_MS);
    connection.statusChanged.connect((_, status) => {
      if (['restarting', 'autorestarting', 'dead'].includes(status)) {
        this._gone.abort('died');
      }
    });
    connection.connectionStatusChanged.connect((_, status) => {
      if (status === 'disconnected') {
        this._gone.abort('lost');
      }
    });
  }

  /** Aborted once no more cells can run. The reason is `died`, or `lost` for a server out of reach. */
  get gone(): AbortSignal {
    return this._gone.signal;
  }

  /** Resolves once the kernel answers and has the probe, if it can have it. */
  async ready(signal: AbortSignal): Promise<KernelMessage.IInfoReply> {
    const { connection, meter } = this;
    const late = AbortSignal.timeout(START_TIMEOUT_MS);
    const answers = Promise.all([
      connection.info,
      meter.probe?.call({ op: 'hello' })
    ]);
    const [info] =
      (await unlessAborted(answers, signal, late, this.gone)) ?? [];
    signal.throwIfAborted();
    if (!info) {
      const cause = late.aborted ? 'It did not answer.' : 'It ended at once.';
      throw didNotStart(connection.name, this._server.lastWords() || cause);
    }
    return info;
  }

  interrupt(): void {
    const route = `${this._route}/interrupt`;
    // Whoever interrupts does not count on it, since a cell may ignore it too.
    request(this._server.settings, 'POST', route).catch(() => undefined);
  }

  /** Lets the kernel run its exit handlers, unless `hurry` is aborted first. */
  async close(hurry: AbortSignal): Promise<void> {
    const isPointless = hurry.aborted || this.gone.reason === 'lost';
    clearInterval(this._checks);
    // In this order, the meter does not connect again to take its leave.
    this.connection.dispose();
    this.meter.dispose();
    const isShutDown =
      !isPointless &&
      (await unlessAborted(
        request(this._server.settings, 'DELETE', this._route).then(
          () => true,
          (error: ServerError) => error.status === 404
        ),
        hurry
      ));
    if (isShutDown) {
      this._janitor?.kill('SIGKILL');
    }
    this._janitor?.stdin?.end();
    this._janitor?.unref();
  }

  /** The websocket says nothing of a kernel that was removed, or never came up. */
  private async _check(): Promise<void> {
    try {
      await request(this._server.settings, 'GET', this._route, {
        timeoutMs: CHECK_TIMEOUT_MS
      });
      this._failedChecks = 0;
    } catch (error) {
      if (error instanceof ServerError && error.status === 404) {
        this._gone.abort('died');
      } else if (
        // A server that is only slow keeps the websocket open.
        this.connection.connectionStatus !== 'connected' &&
        ++this._failedChecks >= FAILED_CHECKS_TO_GIVE_UP
      ) {
        this._gone.abort('lost');
      }
    }
  }

  private _startJanitor(): ChildProcess {
    const { baseUrl, token } = this._server.settings;
    const janitor = spawn(process.execPath, [besideBundle('janitor.mjs')], {
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      windowsHide: true
    });
    janitor.on('error', () => undefined).stdin.on('error', () => undefined);
    janitor.stdin.write(
      JSON.stringify({ url: baseUrl + this._route, headers: headersFor(token) })
    );
    return janitor;
  }

  private _checks: NodeJS.Timeout;
  private _failedChecks = 0;
  private _gone = new AbortController();
  private _janitor: ChildProcess | null;
  private _route: string;
  private _server: IServer;
}

export namespace MeteredKernel {
  export interface IOptions {
    server: IServer;
    spec: IKernelspec;
    /** From the server's root. */
    cwd: string;
    meterOptions: Partial<IMeterOptions>;
  }
}

function didNotStart(name: string, cause: string): CliError {
  return new CliError(`The kernel "${name}" did not start. ${cause}`);
}
