// `--free-unused`: between cells, has the probe delete what the rest of the notebook does not use.
import { MB } from '../../core/format';
import {
  isObject,
  type JsonObject,
  numberOrNull,
  stringOrNull
} from '../../core/json';
import type { IRecord } from '../../core/record';
import { doubtText, Usage } from '../../core/advice/unused';
import { wordsOf } from '../../core/advice/unused-magics';
import { plainText } from '../output/terminal';
import { sizeText } from '../output/wording';
import { unlessAborted } from '../waiting';
import type { IOutcome } from './execution';
import type { ITask } from './notebook-edits';
import type { Runner } from './runner';

/** Pages that are given back must be faulted in again, so less than this is left alone. */
const WORTH_RECLAIMING = 32 * MB;
/** In case the reply is lost on its way. */
const REPLY_MS = 60_000;

const OBJECTIONS: Record<string, string> = {
  'not-plain': 'deleting it may do more than free memory',
  shared:
    'without it, a write to a frame that shares its data could change other values'
};

export class Freer {
  constructor(
    private _tasks: ITask[],
    private _options: Omit<Runner.IOptions, 'timeout'>
  ) {
    this._usage = new Usage(_tasks.map(task => task.source));
  }

  async after(outcome: IOutcome, record: IRecord | null): Promise<void> {
    const { kernel, progress, signals } = this._options;
    const { task, ending } = outcome;
    const suspicion = ending === 'error' && this.suspicion(outcome);
    if (suspicion && (!task.mayRaise || this._namedBy(outcome).length)) {
      progress.warn(`Cell ${task.position} failed.${suspicion}`);
    }
    const cell = this._tasks.indexOf(task);
    const request = this._requestAfter(cell, record);
    if (cell === this._tasks.length - 1 || !request) {
      return;
    }
    const reply = await unlessAborted(
      kernel.meter.probe!.call({ op: 'free', ...request }),
      AbortSignal.timeout(REPLY_MS),
      signals.stop,
      kernel.gone
    );
    if (typeof reply?.error === 'string') {
      progress.warn(`Freeing failed. ${reply.error}`);
    } else if (reply) {
      this._tell(reply, cell);
    }
  }

  /** For a cell that failed: what was freed before it, with a space ahead. */
  suspicion(outcome: IOutcome): string {
    const named = this._namedBy(outcome);
    const blame = named.length
      ? ` The error names ${named.join(', ')}. To keep a variable, name it in the cell that needs it.`
      : '';
    return this._freed.length
      ? plainText(` --free-unused had freed ${this._freed.join(', ')}.${blame}`)
      : '';
  }

  private _namedBy({ execution }: IOutcome): string[] {
    const error = new Set(wordsOf(stringOrNull(execution.reply?.evalue) ?? ''));
    return this._freed.filter(name => error.has(name));
  }

  /** Null if there is nothing to ask. */
  private _requestAfter(
    cell: number,
    record: IRecord | null
  ): JsonObject | null {
    const usage = this._usage;
    const names = usage.namesLastIn(cell);
    const doubted = names.filter(name => usage.doubtAfter(name, cell));
    for (const name of names) {
      const need = usage.of(name);
      if ('lastCell' in need) {
        (this._unusedAfter[need.lastCell] ??= []).push(name);
      }
    }
    const unused = this._unusedAfter[cell] ?? [];
    const { start, end } = record?.cpu ?? {};
    this._growth += Math.abs((end ?? 0) - (start ?? end ?? 0));
    const reclaim =
      this._growth >= WORTH_RECLAIMING ||
      /\bdel\b/.test(this._tasks[cell].source);
    if (reclaim) {
      this._growth = 0;
    }
    const outputs = usage.outputsUnusedAfter(cell);
    return reclaim || unused.length || doubted.length
      ? { unused, doubted, outputs, reclaim }
      : null;
  }

  private _tell(reply: JsonObject, cell: number): void {
    const { progress } = this._options;
    const place = (index: number) => `cell ${this._tasks[index].position}`;
    const freed = listOf(reply.freed).map(String);
    this._freed.push(...freed);
    const [cpu, gpu] = [reply.cpu, reply.gpu].map(n => numberOrNull(n) ?? 0);
    const amounts = [
      ...(cpu >= MB ? [sizeText(cpu)] : []),
      ...(gpu >= MB ? [`${sizeText(gpu)} on the GPU`] : [])
    ].join(' and ');
    if (freed.length) {
      progress.note(
        `Freed ${freed.join(', ')} after ${place(cell)}, which gave back ${amounts || 'nothing yet'}.`
      );
    } else if (cpu >= WORTH_RECLAIMING) {
      progress.note(`Reclaimed ${amounts} after ${place(cell)}.`);
    }
    for (const kept of listOf(reply.kept).filter(isObject)) {
      const name = String(kept.name);
      const doubt = this._usage.doubtAfter(name, cell);
      const why = doubt
        ? doubtText(doubt.doubt, place(doubt.cell))
        : OBJECTIONS[String(kept.why)];
      progress.note(
        `Kept ${name} (${sizeText(numberOrNull(kept.size))}) after ${place(cell)}, because ${why}.`
      );
    }
  }

  private _freed: string[] = [];
  /** How far the total has moved since pages were last given back. */
  private _growth = 0;
  private _unusedAfter: string[][] = [];
  private _usage: Usage;
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
