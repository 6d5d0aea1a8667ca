// What a run says of its seed, and of a cell that went wrong.
import cliTruncate from 'cli-truncate';

import { rowsOf } from '../../core/figures';
import { megabytes } from '../../core/format';
import { outOfMemoryTexts } from '../../core/sentences/full-card';
import { stringOrNull } from '../../core/json';
import type { IRecord } from '../../core/record';
import type { SeedOptions } from '../../core/stored';
import { firstLine } from '../../core/tables/table';
import { lastLineOf } from '../notebook/last-line';
import { plainText } from '../output/terminal';
import { causesOf, QUOTE_WIDTH, ulimitText } from '../output/wording';
import type { IOutcome } from './execution';
import type { ITask } from './notebook-edits';

/** The start of a cell's source, safe for a terminal. */
export function quoted(source: string, width: number): string {
  return cliTruncate(plainText(firstLine(source)), width);
}

export function seedText(
  { seed, seedMode }: SeedOptions,
  origin: string
): string {
  const mode =
    seedMode === 'perCell' ? 'varied for each cell' : 'the same for each cell';
  return `Seed ${seed}, from ${origin}, ${mode}.`;
}

export function lossText({ task, execution }: IOutcome): string {
  return execution.loss === 'rate-limit'
    ? `The server dropped output of cell ${task.position}. Start it with --ZMQChannelsWebsocketConnection.limit_rate=False to keep all.`
    : `Output of cell ${task.position} may be missing: the connection to the kernel was disturbed.`;
}

/** One line that names the cell, the cause and the last peak. */
export function failureText(
  outcome: IOutcome,
  record: IRecord | null,
  tasks: ITask[]
): string {
  const { position, source } = outcome.task;
  return [
    `Cell ${position} (${quoted(source, QUOTE_WIDTH)}) ${causeText(outcome, record)}${ulimitText(record)}.`,
    ...causesOf(record, lastLineOf(outcome.task, record, tasks)).map(plainText),
    ...(record ? outOfMemoryTexts(record) : []).map(plainText),
    peakText(record)
  ].join(' ');
}

function causeText(
  { ending, execution }: IOutcome,
  record: IRecord | null
): string {
  switch (ending) {
    case 'timeout':
      return 'ran longer than --timeout';
    case 'stopped':
      return 'was interrupted';
    case 'lost':
      return 'was not seen to end: the connection to the server was lost';
    case 'died':
      return `did not finish: the kernel died${deathText(record?.death)}`;
    default: {
      if (record?.guard && record.status === 'interrupted') {
        return `was stopped by ${plainText(record.guard.option)}`;
      }
      const error = [execution.reply?.ename, execution.reply?.evalue]
        .map(part => plainText(openingOf(stringOrNull(part) ?? '')))
        .filter(Boolean);
      return error.length
        ? `raised ${error.join(': ').replace(/\.$/, '')}`
        : 'failed';
    }
  }
}

/** The first line of a message. A long one ends with a sentence, or else with a word. */
function openingOf(message: string): string {
  const line = firstLine(message);
  const isCut = /^[ \t]*\S/.test(message.trimStart().slice(line.length));
  return isCut
    ? (/^.{80,}\.(?= )/.exec(line)?.[0] ?? `${line.replace(/ \S*$/, '')} […]`)
    : line;
}

function deathText(death: IRecord['death']): string {
  if (death?.out_of_memory) {
    return ', killed for lack of memory';
  }
  if (death?.signal) {
    return ` of ${death.signal}`;
  }
  return typeof death?.exit_code === 'number'
    ? ` with exit code ${death.exit_code}`
    : '';
}

function peakText(record: IRecord | null): string {
  const peaks = (record ? rowsOf(record) : [])
    .filter(row => row.peak !== null)
    .map(row => {
      const peak = megabytes(row.peak, { bound: !row.peakIsExact });
      const limit = row.limit === null ? '' : ` of ${megabytes(row.limit)}`;
      return `${row.label} ${peak}${limit} MB`;
    });
  return peaks.length
    ? `Last peak: ${peaks.join(', ')}.`
    : 'Its peak is not known.';
}
