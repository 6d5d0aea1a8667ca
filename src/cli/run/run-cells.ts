// The loop over a notebook's cells, and when it stops.
import { rowsOf } from '../../core/figures';
import { reasonText } from '../../core/sentences/reasons';
import type { IRecord } from '../../core/record';
import { CliError } from '../errors';
import { causeNotes } from '../output/wording';
import { type ITask, storeRecord } from './notebook-edits';
import type { Progress } from './progress';
import type { IOutcome } from './execution';
import type { Freer } from './freer';
import { Runner } from './runner';
import { failureText, lossText } from './wording';

interface ICellsResult {
  /** Why the run did not finish, if it did not. */
  failure: CliError | null;
  /** Whether the kernel is still busy with a cell that was given up. */
  isStuck: boolean;
}

/** Leaves outputs, counts and records in the cells that it reaches. */
export async function runCells(
  tasks: ITask[],
  options: Runner.IOptions & { allowErrors?: boolean; freer?: Freer }
): Promise<ICellsResult> {
  const { kernel, progress, signals, allowErrors, freer } = options;
  const runner = new Runner(options);
  const outcomes: IOutcome[] = [];
  const mayGoOn = ({ ending, task }: IOutcome) =>
    ending === 'ok' || (ending === 'error' && (allowErrors || task.mayRaise));

  for (const task of tasks) {
    if (signals.stop.aborted || kernel.gone.aborted) {
      break;
    }
    progress.begin(task);
    const outcome = await runner.run(task);
    outcomes.push(outcome);
    progress.end(task, runner.recordOf(outcome));
    warnOf(outcome, runner.recordOf(outcome), progress);
    if (!mayGoOn(outcome)) {
      break;
    }
    await freer?.after(outcome, runner.recordOf(outcome));
  }

  await runner.settle();
  for (const outcome of outcomes) {
    const record = runner.recordOf(outcome);
    if (mayGoOn(outcome)) {
      causeNotes(outcome.task.position, record).forEach(text =>
        progress.warn(text)
      );
    }
    if (record && !storeRecord(outcome.task, record)) {
      progress.warn(
        `Cell ${outcome.task.position} has data of a newer cellmeter, which stays in place of this run's record.`
      );
    }
  }

  const { isStuck } = runner;
  const last = outcomes.at(-1);
  const stop = signals.stop.reason as CliError | undefined;
  let text: string;
  if (last && !mayGoOn(last)) {
    text = failureText(last, runner.recordOf(last), tasks);
    text += freer?.suspicion(last) ?? '';
  } else if (outcomes.length < tasks.length) {
    const next = `Cell ${tasks[outcomes.length].position} was next.`;
    text = stop ? next : `The kernel is gone. ${next}`;
  } else {
    return { failure: null, isStuck };
  }
  const failure = stop
    ? new CliError(`${stop.message} ${text}`, stop.exitCode)
    : new CliError(text, 1);
  return { failure, isStuck };
}

function warnOf(
  outcome: IOutcome,
  record: IRecord | null,
  progress: Progress
): void {
  if (outcome.execution.loss) {
    progress.warn(lossText(outcome));
  }
  // The end of a cell that was cut short is unread, which its failure explains.
  if (record && outcome.execution.reply) {
    const reasons = rowsOf(record).flatMap(row => [
      row.changeReason,
      row.totalReason
    ]);
    for (const reason of [...reasons, ...record.notes]) {
      if (reason) {
        progress.warn(reasonText(reason));
      }
    }
  }
}
