// Holds a notebook's records against budgets.
import type { IBudgets } from './budgets';
import { currentCells } from '../notebook/faults';
import type {
  IMeasuredNotebook,
  IRecordedCell
} from '../notebook/measured-notebook';
import { cellThatCrossed, type IPeak, peaksOf } from '../notebook/peaks';
import { totalSeconds } from '../../core/tables/ranking';
import type { IMachineGpu } from '../notebook/run-info';

export interface IBudgetFinding {
  /** The cell whose own budget it is, or null for the notebook's. */
  position: number | null;
  name: keyof IBudgets;
  budget: number;
  /** `unused` is a pass: a GPU was there to be seen, and nothing was on it. */
  outcome:
    | 'within'
    | 'over'
    | 'unused'
    | 'unknown'
    | 'no-gpu'
    | 'no-workers'
    | 'no-record';
  /** Bytes or seconds. */
  value: number | null;
  peak: IPeak | null;
  /** The cell in which memory went over the budget, which may be before the cell with the budget or the peak. */
  crossedIn: number | null;
}

/** The notebook's budgets, then those of single cells, which are given by position. */
export function checkBudgets(
  notebook: IMeasuredNotebook,
  whole: IBudgets,
  ofCells: Map<number, IBudgets>
): IBudgetFinding[] {
  const cells = currentCells(notebook);
  const byPosition = new Map(cells.map(cell => [cell.position, cell]));
  // Without either sign, code may have fallen back on the CPU, or used a card that is not read.
  const hadGpu =
    cells.some(({ record }) => record.gpus.length) ||
    !!notebook.run?.machine?.gpus.some(hasNvidiaDriver);
  // A reason is printed only for the first cell that has it.
  const isGpuUnread = peaksOf(cells.filter(cell => cell.isPrinted)).gpus.some(
    peak => peak.bytes === null
  );
  return [
    ...findings(cells, cells, whole, null, hadGpu),
    ...[...ofCells].flatMap(([position, budgets]) => {
      const cell = byPosition.get(position);
      const own = cell ? [cell] : [];
      return findings(cells, own, budgets, position, hadGpu && !isGpuUnread);
    })
  ];
}

/** Only NVIDIA's driver, with a version such as 550.54, shows that nothing was put on a card. */
function hasNvidiaDriver({ driver }: IMachineGpu): boolean {
  return /^\d{3,}\.\d/.test(driver ?? '');
}

export function isPass({ outcome }: IBudgetFinding): boolean {
  return outcome === 'within' || outcome === 'unused';
}

function findings(
  all: IRecordedCell[],
  cells: IRecordedCell[],
  { maxPeak, maxGpuPeak, maxWorkersPeak, maxTime }: IBudgets,
  position: number | null,
  hadGpu: boolean
): IBudgetFinding[] {
  const found: IBudgetFinding[] = [];
  const add = (
    name: keyof IBudgets,
    budget: number,
    value: number | null,
    peak: IPeak | null,
    otherwise: IBudgetFinding['outcome']
  ) => {
    const isOver = value !== null && value > budget;
    const outcome = !cells.length ? 'no-record' : isOver ? 'over' : otherwise;
    const crossedIn =
      isOver && peak ? cellThatCrossed(budget, peak, all) : null;
    found.push({ position, name, budget, outcome, value, peak, crossedIn });
  };
  const addPeak = (name: keyof IBudgets, budget: number, peak: IPeak) =>
    add(
      name,
      budget,
      peak.bytes,
      peak,
      peak.unknown.length ? 'unknown' : 'within'
    );

  const { cpu, gpus, workers } = peaksOf(cells);
  if (maxPeak !== undefined) {
    addPeak('maxPeak', maxPeak, cpu);
  }
  if (maxGpuPeak !== undefined) {
    gpus.forEach(card => addPeak('maxGpuPeak', maxGpuPeak, card));
    if (!gpus.length) {
      add('maxGpuPeak', maxGpuPeak, null, null, hadGpu ? 'unused' : 'no-gpu');
    }
  }
  if (maxWorkersPeak !== undefined) {
    if (workers) {
      addPeak('maxWorkersPeak', maxWorkersPeak, workers);
    } else {
      add('maxWorkersPeak', maxWorkersPeak, null, null, 'no-workers');
    }
  }
  if (maxTime !== undefined) {
    add('maxTime', maxTime, totalSeconds(cells), null, 'within');
  }
  return found;
}
