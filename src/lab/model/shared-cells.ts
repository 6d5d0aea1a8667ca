import type { ICodeCellModel } from '@jupyterlab/cells';

import { METADATA_KEY } from '../../core/stored';
import type { RecordedRun } from '../../kernel/run-log';
import type { CellRuns } from './cell-runs';
import type { CodeCells } from './code-cells';
import type { RunHistory } from './run-history';
import { savedRecord } from './saved-records';
import type { SessionMeter } from './session-meter';

const MAX_UNPLACED = 100;

/**
 * Follows what other browsers, and the server, do to the cells of a shared
 * notebook. Their changes and the kernel's messages arrive in either order.
 */
export class SharedCells {
  constructor(
    private _meter: {
      cells: CodeCells;
      history: RunHistory;
      isDisposed: boolean;
      runs: CellRuns;
      session: SessionMeter;
    },
    private _place: (cellId: string, run: RecordedRun) => void
  ) {}

  follow(cell: ICodeCellModel): void {
    cell.stateChanged.connect((_, { name, oldValue }) => {
      if (name === 'executionCount') {
        // By then a run from this page is pending.
        queueMicrotask(() => this._onCountChanged(cell, oldValue));
      }
    }, this);
    cell.metadataChanged.connect((_, { key }) => {
      if (key === METADATA_KEY) {
        this._showSavedRecord(cell);
      }
    }, this);
  }

  /** Hear of a finished run, before its cell, if it has one yet, shows it. */
  note(run: RecordedRun, cellId: string | undefined): void {
    const count = run.record.execution_count;
    if (cellId === undefined) {
      this._unplaced = [...this._unplaced, run].slice(-MAX_UNPLACED);
      return;
    }
    const last = this._meter.runs.last(cellId);
    if (
      run.sentFor === null &&
      last?.record.execution_count === count &&
      last.record.kernel !== run.record.kernel &&
      this._meter.cells.byId.get(cellId)?.executionCount === count
    ) {
      this._countIsOlder.add(cellId);
    }
  }

  private _onCountChanged(cell: ICodeCellModel, oldCount: unknown): void {
    const { cells, isDisposed, runs } = this._meter;
    if (isDisposed || cell.isDisposed) {
      return;
    }
    if (
      !this._countIsOlder.delete(cell.id) &&
      oldCount !== null &&
      oldCount === runs.last(cell.id)?.record.execution_count &&
      !runs.pending(cell.id)
    ) {
      // Whoever cleared or ran the cell sees to the file and the kernel's history.
      runs.forget(cell.id);
    }
    const findCell = cells.matcher();
    const run = this._unplaced.find(
      run =>
        run.record.execution_count === cell.executionCount &&
        findCell(run.record, run) === cell.id
    );
    if (run) {
      this._unplaced.splice(this._unplaced.indexOf(run), 1);
      this._place(cell.id, run);
    }
  }

  private _showSavedRecord(cell: ICodeCellModel): void {
    const { history, runs, session } = this._meter;
    const record = savedRecord(cell);
    if (record?.cell_id === cell.id) {
      const source = session.meter?.isCurrent(record) ? 'kernel' : 'file';
      if (runs.add(cell.id, { record, request: null, source })) {
        history.add(cell.id, record);
      }
    }
  }

  /** Cells whose count is of an earlier kernel, though their new record has the same. */
  private _countIsOlder = new Set<string>();
  /** Runs that name no cell, whose count may yet arrive. */
  private _unplaced: RecordedRun[] = [];
}
