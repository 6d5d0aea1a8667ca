// `cellmeter run`
import fs from 'node:fs';
import path from 'node:path';

import type { INotebookContent } from '@jupyterlab/nbformat';

import { measureNotebook } from '../notebook/measured-notebook';
import { reasonText } from '../../core/sentences/reasons';
import type { IMachine } from '../notebook/run-info';
import {
  METADATA_KEY,
  type SeedOptions,
  storedSeedOptions
} from '../../core/stored';
import { cellBudgetsOf } from '../check/cell-budgets';
import { CliError, reportError } from '../errors';
import { exitSoon, silenceKernelClient } from '../jupyter/client-noise';
import { MeteredKernel } from '../jupyter/metered-kernel';
import { chooseKernelspec, listKernelspecs } from '../jupyter/kernelspecs';
import { startPrivateServer } from '../jupyter/private-server';
import { reachServer } from '../jupyter/remote-server';
import type { IServer } from '../jupyter/server';
import { describeMachine, measureLoad } from '../machine';
import { readNotebookToRewrite } from '../notebook/notebook-file';
import { printResult } from '../output/messages';
import { rankingTable } from '../output/ranking-table';
import { catchStopSignals } from '../signals';
import { unlessAborted } from '../waiting';
import { Freer } from './freer';
import { type ITask, prepare, storeRun } from './notebook-edits';
import { checkOutput, writeNotebook } from './output-file';
import { Progress } from './progress';
import { runCells } from './run-cells';
import { seedText } from './wording';

const RANKED_CELLS = 10;

export interface IRunOptions {
  output: string;
  kernel?: string;
  seed?: number | 'off';
  /** In seconds, for each cell. */
  timeout?: number;
  allowErrors?: boolean;
  freeUnused?: boolean;
  compact?: boolean;
  url?: string;
  cwd?: string;
}

export async function run(input: string, options: IRunOptions): Promise<void> {
  const { plain, exact: notebook } = readNotebookToRewrite(input);
  // Throws now for a budget that the run would drop, or that `check` would refuse after it.
  cellBudgetsOf(plain);
  checkOutput(options.output, input);
  silenceKernelClient();
  const seed = storedSeedOptions(plain.metadata[METADATA_KEY]);
  const job = new Job(input, notebook, seed, options);
  let failure: CliError | null;
  let unsaved: CliError | null;
  try {
    failure = await job.execute();
    // Before the clean-up, which a kernel can hold up.
    unsaved = job.save(failure === null);
  } finally {
    await job.close();
    exitSoon();
  }
  const ranking = rankingTable(measureNotebook(notebook).measured, {
    compact: options.compact,
    limit: unsaved ? undefined : RANKED_CELLS
  });
  printResult([ranking || 'No cell was measured.']);
  for (const error of [failure, unsaved]) {
    if (error) {
      process.exitCode = reportError(error);
    }
  }
}

/** One run of one notebook, with the server and the kernel that it needs. */
class Job {
  constructor(
    private _input: string,
    private _notebook: INotebookContent,
    private _storedSeed: SeedOptions,
    private _options: IRunOptions
  ) {
    const { cells } = _notebook;
    this._tasks = prepare(_notebook);
    this._progress = new Progress(
      cells.filter(cell => cell.cell_type === 'code').length
    );
  }

  /** Resolves to why the run did not finish, or null. Rejects if it could not begin. */
  async execute(): Promise<CliError | null> {
    const signals = this._signals;
    let kernel: MeteredKernel;
    try {
      kernel = await this._start();
    } catch (error) {
      if (signals.stop.aborted) {
        return signals.stop.reason as CliError;
      }
      throw error;
    }
    const { allowErrors, freeUnused, timeout } = this._options;
    if (freeUnused && kernel.meter.hasProbe) {
      const progress = this._progress;
      this._freer = new Freer(this._tasks, { kernel, progress, signals });
    } else if (freeUnused) {
      this._progress.warn('Nothing is freed: that needs an IPython kernel.');
    }
    const { failure, isStuck } = await runCells(this._tasks, {
      kernel,
      progress: this._progress,
      signals,
      allowErrors,
      freer: this._freer,
      timeout
    });
    this._isStuck = isStuck;
    return failure;
  }

  /** Gives why the output could not be written, or null. */
  save(finished: boolean): CliError | null {
    const [first] = measureNotebook(this._notebook).measured;
    const kernel = first?.record.kernel ?? null;
    const info = {
      finished,
      started: this._started,
      kernel,
      machine: this._machine,
      free_unused: this._freer && true
    };
    if (!storeRun(this._notebook, info)) {
      this._progress.warn(
        'The notebook has data of a newer cellmeter, which stays in place of the machine and of whether this run finished.'
      );
    }
    const error = writeNotebook(this._options.output, this._notebook);
    if (!error) {
      this._progress.note(`Wrote ${this._options.output}.`);
    }
    return error;
  }

  async close(): Promise<void> {
    const isFutile =
      this._server?.isPrivate && (this._isStuck || this._kernel?.gone.aborted);
    await this._kernel?.close(
      isFutile ? AbortSignal.abort() : this._signals.hurry
    );
    await this._server?.close();
  }

  private async _start(): Promise<MeteredKernel> {
    const { url, kernel: name, compact } = this._options;
    const { metadata } = this._notebook;
    const { stop } = this._signals;
    let [cwd, machine] = ['', Promise.resolve<IMachine | null>(null)];
    if (url === undefined) {
      const folder = this._localFolder();
      machine = describeMachine(await measureLoad());
      this._server = await startPrivateServer(folder, stop);
    } else {
      // Even a loopback address may be a tunnel, so the machine stays unknown.
      cwd = path.posix
        .join('/', this._options.cwd ?? '')
        .replace(/^\/|\/$/g, '');
      this._server = await unlessAborted(reachServer(url, cwd), stop);
    }
    const server = this._server;
    const specs =
      server && (await unlessAborted(listKernelspecs(server), stop));
    if (!server || !specs) {
      throw stop.reason;
    }

    const spec = chooseKernelspec(specs, name, metadata);
    const seed = this._seedOptions();
    const layout = compact ? 'compact' : 'full';
    const meterOptions = { ...seed, layout } as const;
    // A user's server must first say which kernel is ours to shut down.
    const kernel = await unlessAborted(
      MeteredKernel.start({ server, spec, cwd, meterOptions }),
      server.isPrivate ? stop : this._signals.hurry
    );
    if (!kernel) {
      throw stop.reason;
    }
    this._kernel = kernel;
    const info = await kernel.ready(stop);
    metadata.language_info = info.language_info;
    const stored = metadata.kernelspec;
    metadata.kernelspec = {
      ...spec,
      ...(stored?.name === spec.name && stored)
    };
    this._machine = (await unlessAborted(machine, stop)) ?? null;
    this._announce(kernel, seed);
    return kernel;
  }

  private _localFolder(): string {
    const folder = this._options.cwd ?? path.dirname(this._input);
    if (!fs.existsSync(folder) || !fs.statSync(folder).isDirectory()) {
      throw new CliError(`There is no folder ${folder}.`);
    }
    return path.resolve(folder);
  }

  private _seedOptions(): SeedOptions {
    const stored = this._storedSeed;
    const { seed } = this._options;
    return seed === undefined
      ? stored
      : { ...stored, seed: seed === 'off' ? null : seed };
  }

  private _announce(
    { connection, meter }: MeteredKernel,
    seed: SeedOptions
  ): void {
    const progress = this._progress;
    progress.note(
      `Running ${this._input} on ${connection.name}. Figures are Consumed/Peaked/Used Total.`
    );
    if (meter.probe?.failure) {
      progress.warn(
        `The kernel cannot be measured from inside. ${meter.probe.failure}`
      );
    }
    if (meter.watcherReason) {
      progress.note(
        meter.watcherReason.code === 'no-watcher'
          ? "There are no live memory figures: the server does not run cellmeter's watcher."
          : reasonText(meter.watcherReason)
      );
    }
    if (typeof seed.seed !== 'number') {
      return;
    }
    if (meter.hasProbe) {
      const origin =
        this._options.seed === undefined ? 'the notebook' : '--seed';
      progress.note(seedText(seed, origin));
    } else {
      progress.warn(
        `Seed ${seed.seed} is not set: that needs an IPython kernel.`
      );
    }
  }

  private _freer: Freer | undefined;
  private _isStuck = false;
  private _kernel: MeteredKernel | undefined;
  private _machine: IMachine | null = null;
  private _progress: Progress;
  private _server: IServer | undefined;
  private _signals = catchStopSignals();
  private _started = Date.now() / 1000;
  private _tasks: ITask[];
}
