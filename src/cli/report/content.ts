// What a report says, in whichever format. None of it is escaped yet.
import { basename } from 'node:path';

import type { IAdviceText } from '../../core/advice/text';
import { muchShared } from '../../core/sentences/causes';
import { duration, MB } from '../../core/format';
import { REMARKABLE } from '../../core/gpu-split';
import { unmappedPeak } from '../../core/mapped';
import type {
  INotebookCell,
  IRecordedCell
} from '../notebook/measured-notebook';
import { type IPeak, peaksOf } from '../notebook/peaks';
import { totalSeconds } from '../../core/tables/ranking';
import type { IMachine } from '../notebook/run-info';
import type { IMeasuredFile } from '../notebook/measured-file';
import {
  causeNotes,
  cellList,
  counted,
  faultText,
  printedNotes,
  sizeText
} from '../output/wording';
import { adviceIn } from './advice';
import { type INotebookLines, linesIn } from './lines';

export interface IReport extends INotebookLines {
  title: string;
  /** In the notebook's order. */
  cells: IRecordedCell[];
  /** Also those that were not measured. */
  codeCells: INotebookCell[];
  /** How many cells, how long, with which seed, and where. */
  facts: string[];
  /** What the figures leave out. */
  notes: string[];
  /** How much memory a machine needs. */
  conclusion: string;
  /** For the CPU and each card that has any. */
  advice: IAdviceText[];
}

const FREED_TEXT =
  'It ran with --free-unused. Without that, it may need more memory.';

export function reportOf({ path, notebook, faults }: IMeasuredFile): IReport {
  const { measured: cells, run } = notebook;
  const { cpu, gpus, workers } = peaksOf(cells);
  const unknown = [cpu, ...gpus, ...(workers ? [workers] : [])]
    .filter(peak => peak.unknown.length)
    .map(
      peak => `The ${peak.label} peak is unknown in ${cellList(peak.unknown)}.`
    );
  const survived = cells
    .filter(cell => !faults.some(fault => fault.cells.includes(cell)))
    .flatMap(({ position, record }) => causeNotes(position, record));
  return {
    title: basename(path),
    cells,
    codeCells: notebook.cells,
    ...linesIn(notebook),
    facts: [
      runText(cells),
      ...(run?.free_unused ? [FREED_TEXT] : []),
      ...(run?.machine ? [machineText(run.machine)] : [])
    ],
    notes: [
      ...faults.map(faultText),
      ...survived,
      ...unknown,
      ...printedNotes(notebook)
    ],
    conclusion:
      unfitText(cells) ??
      conclusionOf(
        cpu,
        withoutMappedFiles(cpu, cells),
        gpus,
        workers,
        faults.length + unknown.length > 0
      ) + sharedText(cells),
    advice: adviceIn(notebook)
  };
}

function runText(cells: IRecordedCell[]): string {
  const seconds = totalSeconds(cells);
  const seeds = new Set(cells.map(({ record }) => record.seed));
  const [seed] = seeds;
  const seeded = seeds.size === 1 && seed !== null ? `, with seed ${seed}` : '';
  return `${counted(cells.length, 'cell')} measured, ${duration(seconds)} in all${seeded}.`;
}

function machineText(machine: IMachine): string {
  const { cpu, cores, memory, gpus, os, container } = machine;
  const parts = [
    cpu,
    cores && counted(cores, 'core'),
    memory && sizeText(memory),
    ...gpus.map(gpu => gpu.name),
    os,
    container && 'in a container'
  ];
  return `Machine: ${parts.filter(Boolean).join(', ') || 'unknown'}.`;
}

/** Null if that is about the same as the peak with them. */
function withoutMappedFiles(cpu: IPeak, cells: IRecordedCell[]): IPeak | null {
  const without = peaksOf(
    cells.map(cell => {
      const { end, mapped } = cell.record.cpu;
      const unmapped = {
        ...cell.record.cpu,
        end: end === null ? null : end - (mapped ?? 0),
        peak: unmappedPeak(cell.record.cpu)
      };
      return { ...cell, record: { ...cell.record, cpu: unmapped } };
    })
  ).cpu;
  return (cpu.bytes ?? 0) - (without.bytes ?? 0) >= REMARKABLE ? without : null;
}

/** The last peak before a kill can be far below what did not fit, so it is no advice. */
function unfitText(cells: IRecordedCell[]): string | null {
  const killed = cells.find(
    ({ gap, record }) => !gap && record.death?.out_of_memory
  );
  if (!killed) {
    return null;
  }
  const limit = killed.record.pressure?.limit ?? killed.record.cpu.limit;
  const room = limit === null ? '' : ` in the limit of ${sizeText(limit)}`;
  return `Cell ${killed.position} did not fit${room}, so how much memory this notebook needs is unknown.`;
}

function sharedText(cells: IRecordedCell[]): string {
  const most = cells.reduce(
    (size, { record }) => Math.max(size, muchShared(record)),
    0
  );
  return most
    ? ` Shared memory and tmpfs files (such as /dev/shm) took up to ${sizeText(most)} of the limit. The peak counts only what the kernel had mapped of that.`
    : '';
}

function conclusionOf(
  cpu: IPeak,
  unmapped: IPeak | null,
  gpus: IPeak[],
  workers: IPeak | null,
  isPartial: boolean
): string {
  if (cpu.bytes === null) {
    return 'How much memory a machine needs for this notebook is unknown.';
  }
  const where = ({ label }: IPeak) => (label === 'GPU' ? 'its GPU' : label);
  const cards = gpus.map(card =>
    card.room && !card.room.mayHideCache
      ? `, and ${needText(card.room)} on ${where(card)} (cell ${card.room.position})`
      : ''
  );
  const taken = gpus.map(card =>
    card.room?.mayHideCache
      ? ` On ${where(card)} it took ${needText(card.room)} (cell ${card.room.position}). Less may do, if another library or a child process kept a cache.`
      : ''
  );
  const full = gpus.map(card => {
    const { position, capacity = null } = card.ranOut ?? {};
    const room = capacity === null ? '' : ` of ${sizeText(capacity)}`;
    return position
      ? ` Cell ${position} did not fit on ${where(card)}${room}, so how much it needs there is unknown.`
      : '';
  });
  const held = gpus.map(card => {
    const { bytes, room, position, isWholeCard } = card;
    if (bytes === null || (room && bytes - room.bytes < REMARKABLE)) {
      return '';
    }
    const counting = isWholeCard ? 'other programs' : 'cache';
    return ` With ${counting}, ${where(card)} held up to ${sizeText(bytes)} (cell ${position}).`;
  });
  const mapped = unmapped
    ? ` With mapped files, which the system can take back, it held up to ${sizeText(cpu.bytes)} (cell ${cpu.position}).`
    : '';
  return (
    `For this notebook, a machine needs at least ${needText(unmapped ?? cpu)} of free memory ` +
    `(the peak${unmapped ? ' without mapped files' : ''}, in cell ${(unmapped ?? cpu).position})${cards.join('')}.${[...full, ...taken, ...held].join('')}${mapped}` +
    (workers?.bytes
      ? ` The peaks of its Dask workers add up to ${needText(workers)} (cell ${workers.position}).`
      : '') +
    (isPartial ? ' A whole run may need more.' : '')
  );
}

function needText({ bytes }: Pick<IPeak, 'bytes'>): string {
  const gigabytes = (bytes ?? 0) / (1024 * MB);
  const rounded = (Math.ceil(gigabytes * 10) / 10).toFixed(1);
  return sizeText(bytes) + (gigabytes >= 1 ? ` ≈ ${rounded} GB` : '');
}
