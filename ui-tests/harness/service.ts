import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inRoot, program } from '../../scripts/lib/paths.mjs';
import type { JupyterHome } from './home';

const LAUNCH = inRoot('tests/support/launch.py');

export interface IServiceOptions {
  environment: string;
  /** A Python module, and its arguments. */
  args: string[];
  cwd?: string;
  env?: Record<string, string>;
}

/** A Jupyter program in the background. Its home goes with it, and its log stays. */
export class Service {
  private _child: ChildProcess;
  private _ended: Promise<unknown>;
  private _logFile: string;

  constructor(
    private _name: string,
    private _home: JupyterHome,
    { environment, args, cwd = _home.path, env }: IServiceOptions
  ) {
    this._logFile = path.join(_home.path, 'service.log');
    const log = fs.openSync(this._logFile, 'a');
    this._child = spawn(program('python', environment), [LAUNCH, ...args], {
      cwd,
      stdio: ['ignore', log, log],
      env: { ...process.env, ..._home.env, ...env }
    });
    fs.closeSync(log);
    this._ended = once(this._child, 'exit').catch(error =>
      fs.appendFileSync(this._logFile, `${error}\n`)
    );
  }

  /** Waits until an address answers. If it never does, stops and throws with the log. */
  async answers(
    address: () => string,
    headers?: Record<string, string>
  ): Promise<void> {
    const child = this._child;
    const deadline = Date.now() + 120_000;
    while (child.pid && child.exitCode === null && Date.now() < deadline) {
      try {
        if ((await fetch(address(), { headers })).ok) {
          return;
        }
      } catch {
        // Not known, or not listening, yet.
      }
      await sleep(100);
    }
    const log = fs.readFileSync(this._logFile, 'utf8');
    await this.stop();
    throw new Error(`The ${this._name} did not start. It said:\n${log}`);
  }

  async stop(): Promise<void> {
    this._child.kill();
    await this._ended;
    const results = inRoot('ui-tests/test-results');
    fs.mkdirSync(results, { recursive: true });
    fs.copyFileSync(this._logFile, path.join(results, `${this._name}.log`));
    this._home.remove();
  }
}
