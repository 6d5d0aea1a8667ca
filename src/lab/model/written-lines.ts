import type { ICodeCellModel } from '@jupyterlab/cells';
import { type ISignal, Signal } from '@lumino/signaling';

import { isOwn, isWrittenIn } from '../../core/lines';
import type { IPlace, IRecord } from '../../core/record';
import type { CellRuns } from './cell-runs';
import type { CodeCells } from './code-cells';

/**
 * Finds the lines that records name in the notebook as it is now. A caller is a cell whose
 * last run names lines of another cell, its host, in which a function is written.
 */
export class WrittenLines {
  constructor(
    private _cells: CodeCells,
    private _runs: CellRuns
  ) {
    _runs.changed.connect((_, id) => this._link([id]), this);
    _cells.added.connect(() => this._link([...this._hosts.keys()]), this);
  }

  /** Emitted with the id of a caller or a host, when the other has changed. */
  get changed(): ISignal<this, string> {
    return this._changed;
  }

  /** The cell that has these lines of the run of cell `ranIn`, unless it was edited since. */
  cellWith(
    place: IPlace,
    record: IRecord,
    ranIn: string
  ): ICodeCellModel | null {
    const id = isOwn(place, record)
      ? ranIn
      : (this._hosts.get(ranIn)?.get(place) ?? place.cell_id);
    const cell = this._cells.byId.get(id ?? '');
    const source = cell?.sharedModel.getSource() ?? '';
    return cell && isWrittenIn(place, source) ? cell : null;
  }

  callersOf(hostId: string): ICodeCellModel[] {
    return [...this._hosts]
      .filter(([, hosts]) => [...hosts.values()].includes(hostId))
      .flatMap(([id]) => this._cells.byId.get(id) ?? []);
  }

  noteEdit(cellId: string): void {
    this.callersOf(cellId).forEach(({ id }) => this._changed.emit(id));
  }

  private _link(callerIds: string[]): void {
    const findCell = this._cells.matcher();
    const origin = { sentFor: null, isOfThisNotebook: true };
    for (const callerId of callerIds) {
      const record = this._runs.last(callerId)?.record;
      const before = this._hosts.get(callerId)?.values() ?? [];
      const hosts = new Map(
        record &&
          [...(record.lines ?? []), ...(record.place ? [record.place] : [])]
            .filter(line => !isOwn(line, record))
            .map(line => [line, findCell(line, origin)])
      );
      if (hosts.size) {
        this._hosts.set(callerId, hosts);
        this._changed.emit(callerId);
      } else {
        this._hosts.delete(callerId);
      }
      for (const id of new Set([...before, ...hosts.values()])) {
        if (id !== undefined) {
          this._changed.emit(id);
        }
      }
    }
  }

  private _changed = new Signal<this, string>(this);
  /** For each caller, the id of each line's host, unless that is gone. */
  private _hosts = new Map<string, Map<IPlace, string | undefined>>();
}
