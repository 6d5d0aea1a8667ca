// What can go from a notebook, and where, by its records and its text. It needs no kernel.
import type { IRecord, IShare, IVariable } from '../record';
import { IDENTIFIER, NotebookText } from './notebook-text';
import {
  deviceName,
  heldByTraceback,
  type IAdviceCell,
  type IDevice,
  type ILoad,
  Runs,
  type Staleness
} from './runs';
import { type IStep, Planner, TOLERANCE } from './steps';
import type { IDoubt } from './unused';

export type { IAdviceCell, IStep };

/** Sizes are bytes. Cells are given by their position among the code cells, from 1. */
export interface IAdvice extends Pick<IDevice, 'label' | 'counts'> {
  peak: Pick<ILoad, 'position' | 'before' | 'peak' | 'isBound' | 'ranOut'>;
  hasDied: boolean;
  /** How much of `peak.before` the traceback of an earlier out-of-memory error held. */
  traceback: number;
  /** In the notebook's order. Each saving supposes that the steps above it were taken. */
  steps: IStep[];
  /** The peak with all of the steps taken, unless that is unknown. */
  expected: { peak: number; position: number; isSure: boolean } | null;
  /** Tables that are still needed at the peak, and could have smaller types. */
  narrowings: { name: string; saving: number; isSure: boolean }[];
  /** If a cell deletes any of those, one before which they all exist. */
  narrowBefore: number | null;
  /** Large variables that no later cell names, with why they stay. A null doubt means not plain data. */
  kept: { name: string; size: number; doubt: IDoubt | null }[];
  /** What displayed results hold, if it is much and a later cell may read them. */
  keptResults: number;
  /** Large variables that no cell names any more, and that a restart would be rid of. */
  strays: { name: string; size: number }[];
  staleness: Staleness | null;
}

/**
 * For the CPU and each card on which variables were noted. `cells` are all the code cells, in
 * order. `history` may also have the runs that a cell's last one replaced.
 */
export function adviceFor(
  cells: readonly IAdviceCell[],
  history = cells.flatMap(({ record }) => record ?? [])
): IAdvice[] {
  if (!cells.some(({ record }) => record?.holdings)) {
    return [];
  }
  const runs = new Runs(cells);
  const text = new NotebookText(cells.map(({ source }) => source));
  return runs
    .devices()
    .flatMap(device => new Adviser(device, runs, text).advice(history));
}

class Adviser {
  constructor(
    private _device: IDevice,
    private _runs: Runs,
    private _text: NotebookText
  ) {
    this._planner = new Planner(_device, _runs, _text);
  }

  advice(history: IRecord[]): IAdvice[] {
    const { label, counts, top, loads } = this._device;
    const isNoted = loads.some(({ record }) =>
      record.holdings?.shares.some(share => this._isLargeHere(share))
    );
    const traceback = heldByTraceback(this._device, history);
    if (!isNoted && !traceback) {
      return [];
    }
    const steps = this._planner.steps();
    const { highest, next } = this._planner.peakWith(steps);
    const { position, before, peak, isBound, ranOut } = top;
    const isCutShort = loads.some(({ record }) => record.status !== 'ok');
    const { staleness } = this._planner;
    const unsure = steps.filter(step => !step.isSure);
    const narrowAt = isCutShort ? top : next;
    const narrowings = this._narrowings(narrowAt);
    const isDeleted = narrowings.some(({ name }) =>
      this._text.deletesAnywhere(name)
    );
    return [
      {
        label,
        counts,
        peak: { position, before, peak, isBound, ranOut },
        hasDied: top.record.status === 'died',
        traceback,
        steps,
        expected:
          steps.length && !isCutShort && highest > 0
            ? {
                peak: highest,
                position: next.position,
                isSure:
                  !staleness &&
                  unsure.reduce((sum, step) => sum + step.saving, 0) <=
                    highest * TOLERANCE
              }
            : null,
        narrowings,
        narrowBefore: isDeleted ? narrowAt.position : null,
        ...this._staying(top),
        keptResults: this._keptResults(top),
        staleness
      }
    ];
  }

  private _narrowings(at: ILoad): IAdvice['narrowings'] {
    const held = this._runs.heldBefore(at);
    const isCurrent = !!held?.isRecent && !this._planner.staleness;
    return this._largeAt(at).flatMap(variable => {
      const { name, narrowing: saving = 0, plain } = variable;
      const goes =
        plain && this._text.usage.isUnusedAfter(name, at.position - 2);
      // Whatever shares the wide columns would keep them.
      const isShared = held?.holdings.shares.some(
        share =>
          share.names.includes(name) &&
          (share.outputs || share.names.length > 1) &&
          share.size > saving * TOLERANCE
      );
      return saving >= this._planner.least && !goes && this._text.names(name)
        ? [{ name, saving, isSure: isCurrent && !isShared }]
        : [];
    });
  }

  private _staying(at: ILoad): Pick<IAdvice, 'kept' | 'strays'> {
    const [kept, strays]: [IAdvice['kept'], IAdvice['strays']] = [[], []];
    const before = at.position - 2;
    for (const { name, size, plain } of this._largeAt(at)) {
      const doubt = this._text.usage.doubtAfter(name, before);
      if (!this._text.names(name)) {
        strays.push({ name, size });
      } else if (doubt) {
        kept.push({ name, size, doubt: { ...doubt, cell: doubt.cell + 1 } });
      } else if (!plain && this._text.usage.isUnusedAfter(name, before)) {
        kept.push({ name, size, doubt: null });
      }
    }
    return { kept, strays };
  }

  private _keptResults(at: ILoad): number {
    const shares = this._runs.heldBefore(at)?.holdings.shares ?? [];
    return this._text.usage.outputsUnusedAfter(at.position - 2)
      ? 0
      : shares
          .filter(share => share.outputs && this._isLargeHere(share))
          .reduce((sum, { size }) => sum + size, 0);
  }

  private _largeAt(load: ILoad): IVariable[] {
    const variables = this._runs.heldBefore(load)?.holdings.variables ?? [];
    return variables.filter(
      variable => this._isLargeHere(variable) && IDENTIFIER.test(variable.name)
    );
  }

  private _isLargeHere({ device, size }: IShare | IVariable): boolean {
    return (
      deviceName(device) === this._device.name && size >= this._planner.least
    );
  }

  private _planner: Planner;
}
