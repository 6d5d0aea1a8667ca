// Two runs of a notebook, figure by figure.
import { isSkipped } from '../notebook/code-cell';
import {
  memoryChange,
  NOISE,
  onEqualTerms,
  timeRatio
} from '../../core/tables/compare';
import { currentCells } from '../notebook/faults';
import { outsideOf, splitOf } from '../../core/gpu-split';
import type {
  IMeasuredNotebook,
  INotebookCell
} from '../notebook/measured-notebook';
import { pairCells } from './pairing';
import { gpuTrouble, type IPeak, peaksOf } from '../notebook/peaks';
import { totalSeconds } from '../../core/tables/ranking';
import type { IRecord } from '../../core/record';
import { summaryOf } from '../../core/tables/table';
import { type IWorkersPair, workersOfCell, workersOfWhole } from './workers';

export type OwnFigure = 'cpu' | 'gpu' | 'time';
export type Figure = OwnFigure | 'workers';

/** Bytes or seconds. Null is unknown. */
export interface IAmount {
  value: number | null;
  isBound: boolean;
}

export type Amounts = Record<OwnFigure, IAmount>;

export interface IDifference {
  figure: Figure;
  before: IAmount;
  after: IAmount;
  /** In percent, and infinite from nothing. Null is noise, or unknown. */
  growth: number | null;
  /** Whether the verdict rests on it. */
  isJudged: boolean;
  isOver: boolean;
}

export interface ICellDiff {
  before: INotebookCell;
  after: INotebookCell;
  /** Memory is what the cell needed. */
  differences: IDifference[];
}

export interface INotebookDiff {
  /** Memory is the peak, and that of the fullest card. */
  whole: IDifference[];
  /** The cells that have a current record in both runs. */
  compared: ICellDiff[];
  added: INotebookCell[];
  removed: INotebookCell[];
}

export interface ILimit {
  /** The growth in percent beyond which a figure is over. */
  failOver?: number;
  onlyMemory?: boolean;
  onlyWhole?: boolean;
}

export function diffNotebooks(
  before: IMeasuredNotebook,
  after: IMeasuredNotebook,
  { failOver, onlyMemory, onlyWhole }: ILimit = {}
): INotebookDiff {
  const usesGpu = [before, after].some(({ measured }) =>
    measured.some(({ record }) => record.gpus.length || gpuTrouble(record))
  );
  const compare = (
    [old, now]: Amounts[],
    workers: IWorkersPair | null,
    most?: number
  ) => [
    differenceOf('cpu', old.cpu, now.cpu, most),
    ...(usesGpu ? [differenceOf('gpu', old.gpu, now.gpu, most)] : []),
    ...(workers ? [workersDifference(workers, most)] : []),
    differenceOf('time', old.time, now.time, onlyMemory ? undefined : most)
  ];
  const { pairs, added, removed } = pairCells(
    before.cells.filter(cell => !isSkipped(cell)),
    after.cells.filter(cell => !isSkipped(cell))
  );
  const current = pairs.flatMap(([old, now]) =>
    old.record && now.record && !old.gap && !now.gap
      ? { old, now, records: [old.record, now.record] as [IRecord, IRecord] }
      : []
  );
  return {
    whole: compare(
      [before, after].map(wholeAmounts),
      workersOfWhole(
        [before, after].map(currentCells),
        current.map(pair => pair.records)
      ),
      failOver
    ),
    compared: current.map(({ old, now, records }) => ({
      before: old,
      after: now,
      differences: compare(
        amountsOfPair(onEqualTerms(...records)),
        workersOfCell(records),
        onlyWhole ? undefined : failOver
      )
    })),
    added,
    removed
  };
}

export function isUnknown({ before, after }: IDifference): boolean {
  return before.value === null || after.value === null;
}

/** What a run needed outside its frameworks. Null if its record does not tell. */
function outsideNeeded({ gpus }: IRecord): number | null {
  const sizes = gpus.map(gpu =>
    gpu.allocator ? (splitOf(gpu)?.otherNeeded ?? null) : 0
  );
  return sizes.every(size => size !== null)
    ? sizes.reduce((sum, size) => sum + size, 0)
    : null;
}

/** Memory outside the framework counts in both runs or in neither, or its threshold would pass for growth. */
function amountsOfPair(pair: IRecord[]): Amounts[] {
  const countsOutside =
    pair.some(({ gpus }) => gpus.some(outsideOf)) &&
    pair.every(record => outsideNeeded(record) !== null);
  return pair.map(record => amountsOf(record, countsOutside));
}

export function amountsOf(
  record: IRecord,
  countsOutside = record.gpus.some(outsideOf)
): Amounts {
  const summary = summaryOf(record);
  const outside = countsOutside ? (outsideNeeded(record) ?? 0) : 0;
  const withoutRows = gpuTrouble(record) ? null : 0;
  const needed = record.gpus.length ? summary.gpu_needed : withoutRows;
  return {
    cpu: { value: summary.cpu_needed, isBound: !summary.cpu_exact },
    gpu: {
      value: needed === null ? null : needed + outside,
      isBound: summary.gpu_exact === false || outside > 0
    },
    time: { value: record.seconds, isBound: false }
  };
}

function wholeAmounts(notebook: IMeasuredNotebook): Amounts {
  const cells = currentCells(notebook);
  const { cpu, gpus } = peaksOf(cells);
  const highest = (peaks: IPeak[]) => ({
    value: peaks.some(peak => peak.bytes === null || peak.unknown.length)
      ? null
      : Math.max(0, ...peaks.map(peak => peak.bytes ?? 0)),
    isBound: peaks.some(peak => peak.isBound)
  });
  return {
    cpu: highest([cpu]),
    gpu: highest(gpus),
    time: { value: cells.length ? totalSeconds(cells) : null, isBound: false }
  };
}

function workersDifference(
  { amounts: [old, now], noise, isSound }: IWorkersPair,
  failOver?: number
): IDifference {
  const difference = differenceOf(
    'workers',
    old,
    now,
    isSound ? failOver : undefined
  );
  return Math.abs((now.value ?? 0) - (old.value ?? 0)) < noise
    ? { ...difference, growth: null, isOver: false }
    : difference;
}

function differenceOf(
  figure: Figure,
  before: IAmount,
  after: IAmount,
  failOver = Infinity
): IDifference {
  const [old, now] = [before.value, after.value];
  let growth = null;
  if (old !== null && now !== null) {
    // A growth that was asked to fail must not be waved through as a small share.
    const share = (usual: number) => Math.min(usual, failOver / 100);
    const change =
      figure === 'time'
        ? timeRatio(old, now, share(NOISE.timeShare))
        : memoryChange(old, now, share(NOISE.memoryShare));
    growth = change === null ? null : ((now - old) * 100) / old;
  }
  const isOver = growth !== null && growth > failOver;
  return {
    figure,
    before,
    after,
    growth,
    isJudged: failOver < Infinity,
    isOver
  };
}
