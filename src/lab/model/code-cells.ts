import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import type { INotebookModel } from '@jupyterlab/notebook';
import { type ISignal, Signal } from '@lumino/signaling';

import { SourceIndex } from './match';
import type { IPlace, IStart } from '../../core/record';
import type { IOrigin } from '../../kernel/run-log';

export function isCodeCell(cell: ICellModel): cell is ICodeCellModel {
  return cell.type === 'code';
}

/**
 * The code cells that a notebook has now. After a cut, JupyterLab can paste or duplicate
 * a cell with an id that another has: that is a twin, and is left out until it runs.
 */
export class CodeCells {
  constructor(model: INotebookModel) {
    this._model = model;
    model.cells.changed.connect(
      (_, { newValues }) => this._onChanged(this._withoutTwins(newValues)),
      this
    );
  }

  /** Emitted with cells of any type that were inserted, moved or restored. */
  get added(): ISignal<this, ICellModel[]> {
    return this._added;
  }

  get byId(): ReadonlyMap<string, ICodeCellModel> {
    this._byId ??= new Map(
      [...this._model.cells]
        .filter(isCodeCell)
        .filter(cell => !this.isTwin(cell))
        .map(cell => [cell.id, cell])
    );
    return this._byId;
  }

  /** Among the code cells, from 1. */
  positionOf(id: string): number | undefined {
    this._positions ??= new Map(
      [...this._model.cells]
        .filter(isCodeCell)
        .flatMap((cell, at) => (this.isTwin(cell) ? [] : [[cell.id, at + 1]]))
    );
    return this._positions.get(id);
  }

  isTwin(cell: ICellModel): boolean {
    return this._twins.has(cell);
  }

  /** The runs under this cell's id are its own from now on. */
  claimId(cell: ICellModel): void {
    if (this._twins.delete(cell)) {
      [...this._model.cells]
        .filter(other => other.id === cell.id && other !== cell)
        .forEach(other => this._twins.add(other));
      this._onChanged([]);
    }
  }

  /** A function that finds the cell of a run or of a line, valid until the notebook changes. */
  matcher(): (run: IStart | IPlace, origin: IOrigin) => string | undefined {
    let index: SourceIndex | undefined;
    return (run, { sentFor, isOfThisNotebook }) => {
      if (sentFor !== null) {
        return sentFor;
      }
      if (run.cell_id !== null && this.byId.has(run.cell_id)) {
        return run.cell_id;
      }
      index ??= new SourceIndex(
        Array.from(this.byId, ([id, cell]) => ({
          id,
          source: cell.sharedModel.getSource(),
          executionCount: cell.executionCount
        }))
      );
      // Where the file keeps its ids, an unknown one is of a cell that is gone.
      const idsChange = this._model.nbformatMinor < 5;
      return idsChange || run.cell_id === null
        ? index.find(run, isOfThisNotebook)
        : undefined;
    };
  }

  private _withoutTwins(added: ICellModel[]): ICellModel[] {
    const newcomers = new Set(added);
    const taken = new Set(
      [...this._model.cells]
        .filter(cell => !newcomers.has(cell) && !this.isTwin(cell))
        .map(cell => cell.id)
    );
    for (const cell of added) {
      if (taken.has(cell.id)) {
        this._twins.add(cell);
      }
      taken.add(cell.id);
    }
    return added.filter(cell => !this.isTwin(cell));
  }

  private _onChanged(added: ICellModel[]): void {
    this._byId = this._positions = null;
    this._added.emit(added);
  }

  private _added = new Signal<this, ICellModel[]>(this);
  private _byId: Map<string, ICodeCellModel> | null = null;
  private _model: INotebookModel;
  private _positions: Map<string, number> | null = null;
  private _twins = new WeakSet<ICellModel>();
}
