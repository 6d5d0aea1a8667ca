import cliTruncate from 'cli-truncate';

import { childKilledText } from '../../core/sentences/causes';
import { rowsOf } from '../../core/figures';
import { duration, megabytes } from '../../core/format';
import type { IRecord } from '../../core/record';
import type { IProgress } from '../../kernel/run-log';
import { warningText } from '../output/messages';
import { isFancy, plainText } from '../output/terminal';
import { compactFigures } from '../output/wording';
import type { ITask } from './notebook-edits';
import { quoted } from './wording';

const ERASE_LINE = '\r\x1b[K';
const SOURCE_WIDTH = 40;
/** A log gets a running cell's figures after this long, then ever more rarely. */
const FIRST_LOG_SECONDS = 2;
const RAREST_LOG_SECONDS = 60;

/** On standard error: a line for each cell, and the live figures of the one that runs. */
export class Progress {
  constructor(private _codeCells: number) {}

  note(text: string): void {
    this._print(plainText(text));
  }

  /** Each warning is given once. */
  warn(text: string): void {
    if (!this._warned.has(text)) {
      this._warned.add(text);
      this._print(warningText(text));
    }
  }

  begin(task: ITask): void {
    this._task = task;
    this._nextLog = FIRST_LOG_SECONDS;
  }

  showLive({ sample, seconds }: IProgress): void {
    if (!this._task || (!this._isFancy && seconds < this._nextLog)) {
      return;
    }
    const figures = (sample ? rowsOf(sample) : []).map(
      row =>
        `${row.label}: ${megabytes(row.total)} MB, peak ${megabytes(row.peak)}`
    );
    // A `multiprocessing.Pool` waits for a dead worker forever.
    const killed = sample && childKilledText(sample);
    if (killed) {
      this.warn(`Cell ${this._task.position}: ${killed}`);
    }
    const line = this._line(this._task, [
      ...figures,
      `running ${duration(seconds)}`
    ]);
    if (this._isFancy) {
      // A line that wraps could not be erased.
      const width = (process.stderr.columns || 80) - 1;
      process.stderr.write(ERASE_LINE + cliTruncate(line, width));
    } else {
      this._nextLog = seconds + Math.min(seconds * 2, RAREST_LOG_SECONDS);
      this._print(line);
    }
  }

  end(task: ITask, record: IRecord | null): void {
    this._task = null;
    this._print(
      this._line(task, record ? figuresOf(record) : ['not measured'])
    );
  }

  private _line({ position, source }: ITask, parts: string[]): string {
    const code = quoted(source, SOURCE_WIDTH);
    return `[${position}/${this._codeCells}] ${[...parts, code].join(' | ')}`;
  }

  private _print(line: string): void {
    process.stderr.write(`${this._isFancy ? ERASE_LINE : ''}${line}\n`);
  }

  private _isFancy = isFancy(process.stderr);
  private _nextLog = 0;
  private _task: ITask | null = null;
  private _warned = new Set<string>();
}

function figuresOf(record: IRecord): string[] {
  return [
    compactFigures(record),
    `Time ${duration(record.seconds)}`,
    ...(record.status === 'ok' ? [] : [record.status])
  ];
}
