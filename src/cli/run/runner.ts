import type { IRecord } from '../../core/record';
import type { MeteredKernel } from '../jupyter/metered-kernel';
import type { IStopSignals } from '../signals';
import { unlessAborted } from '../waiting';
import { type Ending, Execution, type IOutcome } from './execution';
import { Measurements } from './measurements';
import type { ITask } from './notebook-edits';
import { OutputRecorder } from './outputs';
import type { Progress } from './progress';

/** How long an interrupted cell gets to end. */
const GRACE_MS = 5000;
/** How long the meter gets for a record that did not come with its cell's end. */
const RECORD_MS = 15_000;

/** Runs cells one at a time, each until it ends or is given up. */
export class Runner {
  constructor(private _options: Runner.IOptions) {
    const { kernel, progress } = _options;
    this._measurements = new Measurements(kernel.meter, live =>
      progress.showLive(live)
    );
  }

  /** Whether a cell is still running, although it was interrupted. */
  isStuck = false;

  /** The watcher may add to it until `settle` has resolved. */
  recordOf({ execution }: IOutcome): IRecord | null {
    return this._measurements.recordOf(execution.request);
  }

  async run(task: ITask): Promise<IOutcome> {
    const { kernel, signals } = this._options;
    const execution = new Execution(kernel.connection, task, this._outputs);
    const ending = await this._awaitEnd(execution);
    execution.dispose();
    const late = AbortSignal.timeout(RECORD_MS);
    if (kernel.gone.reason === 'died' && !execution.reply) {
      const account = this._measurements.awaitAccountOfDeath(execution.request);
      await unlessAborted(account, late, signals.hurry);
      this._measurements.abandon('died');
    } else if (execution.reply) {
      const { closed } = this._measurements;
      await unlessAborted(closed, late, signals.hurry, kernel.gone);
    } else {
      this._measurements.abandon('interrupted');
    }
    return { task, ending, execution };
  }

  /** Collects what the watcher has on the last cells. */
  async settle(): Promise<void> {
    const { kernel, signals } = this._options;
    const late = AbortSignal.timeout(RECORD_MS);
    await unlessAborted(kernel.meter.refresh(), late, signals.hurry);
  }

  private async _awaitEnd(execution: Execution): Promise<Ending> {
    const { kernel, signals, timeout } = this._options;
    const done = execution.done.then(() => true);
    const limits = [signals.stop, kernel.gone];
    if (timeout !== undefined) {
      limits.push(AbortSignal.timeout(Math.ceil(timeout * 1000)));
    }
    if (await unlessAborted(done, ...limits)) {
      const { reply } = execution;
      return reply ? (reply.status === 'ok' ? 'ok' : 'error') : 'lost';
    }
    if (kernel.gone.aborted) {
      return kernel.gone.reason as Ending;
    }
    const ending = signals.stop.aborted ? 'stopped' : 'timeout';
    this._options.progress.note('Interrupting the cell.');
    kernel.interrupt();
    const grace = AbortSignal.timeout(GRACE_MS);
    this.isStuck = !(await unlessAborted(
      done,
      grace,
      signals.hurry,
      kernel.gone
    ));
    return ending;
  }

  private _measurements: Measurements;
  private _outputs = new OutputRecorder();
}

export namespace Runner {
  export interface IOptions {
    kernel: MeteredKernel;
    progress: Progress;
    signals: IStopSignals;
    /** In seconds, for each cell. */
    timeout?: number;
  }
}
