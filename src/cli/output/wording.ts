// The wording that the subcommands share. None is escaped yet.
import cliTruncate from 'cli-truncate';

import { errorOf } from '../notebook/code-cell';
import { type IFault, isFailure } from '../notebook/faults';
import type { ILocated } from '../notebook/last-line';
import {
  childKilledText,
  fullLimitText,
  guardText
} from '../../core/sentences/causes';
import { rowsOf, stoppingUlimit } from '../../core/figures';
import { columns, megabytes } from '../../core/format';
import type { IMeasuredNotebook } from '../notebook/measured-notebook';
import { lineNumbers, linesOf } from '../../core/lines';
import type { IRecord } from '../../core/record';
import { refusalText } from '../../core/sentences/refusal';
import { firstLine } from '../../core/tables/table';

const MOST_RANGES = 8;
export const QUOTE_WIDTH = 60;

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function sizeText(bytes: number | null, bound = false): string {
  return `${megabytes(bytes, { bound })}${bytes === null ? '' : ' MB'}`;
}

/** As in the strip's compact layout. */
export function compactFigures(record: IRecord): string {
  return rowsOf(record)
    .map(row => `${row.label}: ${columns(row, false).join('/')} MB`)
    .join(' | ');
}

/** "cell 3", or "cells 1, 4–9". */
export function cellList(cells: { position: number }[]): string {
  const ranges: [first: number, last: number][] = [];
  for (const { position } of cells) {
    const range = ranges.at(-1);
    if (range?.[1] === position - 1) {
      range[1] = position;
    } else {
      ranges.push([position, position]);
    }
  }
  const list = ranges
    .slice(0, MOST_RANGES)
    .map(([first, last]) => (first === last ? first : `${first}–${last}`))
    .join(', ');
  const more = ranges.length > MOST_RANGES ? ' and others' : '';
  return `cell${cells.length === 1 ? '' : 's'} ${list}${more}`;
}

/** "line 5", or "lines 2–4 of cell 1". */
export function placeText({ ran, written, line }: ILocated): string {
  const noun = line.first === line.last ? 'line' : 'lines';
  const where = written === ran ? '' : ` of cell ${written.position}`;
  return `${noun} ${lineNumbers(line)}${where}`;
}

/** On one line, since the first of a range may be as little as `df = (`. */
export function sourceText({ line, written }: ILocated): string {
  const lines = linesOf(written.source).slice(line.first - 1, line.last);
  return firstLine(lines.flatMap(text => text.trim() || []).join(' ↵ '));
}

/** The sentences that follow one on how a cell ended. */
export function causesOf(
  record: IRecord | null,
  lastLine?: ILocated | null
): string[] {
  return [
    lastLine &&
      `It was running ${placeText(lastLine)} (${cliTruncate(sourceText(lastLine), QUOTE_WIDTH)}).`,
    record && guardText(record),
    record && refusalText(record),
    record && childKilledText(record),
    record && fullLimitText(record)
  ].filter(text => typeof text === 'string');
}

/** For a cell of which no other sentence tells. */
export function causeNotes(position: number, record: IRecord | null): string[] {
  return causesOf(record).map(text => `Cell ${position}: ${text}`);
}

/** Ends a sentence about an error, if a `ulimit` was its cause. */
export function ulimitText(record: IRecord | null): string {
  const ulimit = record && stoppingUlimit(record);
  return ulimit
    ? `, under ${ulimit}, which lets a process reserve ${megabytes(record.cpu.limit)} MB`
    : '';
}

export function faultText(fault: IFault): string {
  const { cells, lastLine } = fault;
  const causes = !isFailure(fault)
    ? []
    : cells.length === 1
      ? causesOf(cells[0].record, lastLine)
      : cells.flatMap(cell => causeNotes(cell.position, cell.record));
  return [summaryText(fault), ...causes].join(' ');
}

function summaryText({ kind, cells }: IFault): string {
  const where = cellList(cells);
  switch (kind) {
    case 'no-records':
      return 'The notebook has no records.';
    case 'unfinished':
      return 'The run did not finish.';
    case 'died':
      if (cells.every(cell => cell.record?.death?.with_server)) {
        return `The server ended together with the kernel in ${where}.`;
      }
      return cells.some(cell => cell.record?.death?.out_of_memory)
        ? `The kernel ran out of memory and died in ${where}.`
        : `The kernel died in ${where}.`;
    case 'interrupted':
      return `The run was interrupted in ${where}.`;
    case 'error': {
      const name = errorOf(cells[0]) ?? cells[0].record?.error;
      const named = name && cells.length === 1 ? ` (${name.slice(0, 80)})` : '';
      const cause = cells.length === 1 ? ulimitText(cells[0].record) : '';
      return `An error was raised in ${where}${named}${cause}.`;
    }
    case 'missing':
      return `No record for ${where}: not reached by the run, added since, or not measured.`;
    case 'partial':
      return `Not measured in ${where}: the code before the line that starts the measuring. Move that line to the top.`;
    case 'edited':
      return `Out of date in ${where}: the source was edited after it was measured.`;
    case 'rerun':
      return `Out of date in ${where}: the record is of an earlier run than the last.`;
    case 'copy':
      return `No record for ${where}, only a copy of another cell's.`;
    case 'malformed':
      return `A malformed record in ${where} is left out.`;
    case 'newer':
      return `A record of a newer version in ${where} is left out. Upgrade cellmeter.`;
  }
}

/** What a reader of figures that come from printed text has to know. */
export function printedNotes(notebook: IMeasuredNotebook): string[] {
  const { measured, beforeLoading } = notebook;
  const printed = measured.filter(cell => cell.isPrinted);
  const which =
    printed.length === measured.length ? '' : ` of ${cellList(printed)}`;
  return [
    printed.length &&
      `The figures${which} were read from printed text, so they are whole MB.`,
    beforeLoading.length && `Measuring began after ${cellList(beforeLoading)}.`
  ].filter(note => note !== 0);
}
