import type { ICodeCellModel } from '@jupyterlab/cells';

import { ownersAmong } from '../../core/ownership';
import type { IRecord } from '../../core/record';
import {
  forStoring,
  isFromNewerVersion,
  METADATA_KEY,
  storedRecord,
  withFields
} from '../../core/stored';
import type { CellRuns } from './cell-runs';
import type { CodeCells } from './code-cells';

export function savedRecord(cell: ICodeCellModel): IRecord | null {
  return storedRecord(cell.getMetadata(METADATA_KEY));
}

export function saveRecord(cell: ICodeCellModel, record: IRecord): void {
  if (!isFromNewerVersion(cell.getMetadata(METADATA_KEY))) {
    write(cell, forStoring(record));
  }
}

/** Removes only a record that this version can read. */
export function removeSavedRecord(cell: ICodeCellModel): void {
  if (!cell.isDisposed && savedRecord(cell)) {
    write(cell, undefined);
  }
}

function write(cell: ICodeCellModel, record: IRecord | undefined): void {
  const stored = withFields(cell.getMetadata(METADATA_KEY), { record });
  if (stored) {
    cell.setMetadata(METADATA_KEY, stored);
  } else {
    cell.deleteMetadata(METADATA_KEY);
  }
}

/**
 * Show the saved records of cells that have just come into the notebook.
 *
 * Duplicating, splitting and merging all copy a cell's metadata. Returns the
 * cells that hold such a copy of another cell's record.
 */
export function restoreRecords(
  added: ICodeCellModel[],
  cells: CodeCells,
  runs: CellRuns
): ICodeCellModel[] {
  const strangers = [];
  for (const cell of added) {
    const record = savedRecord(cell);
    const last = runs.last(cell.id);
    if (record && (!last || last.source === 'file')) {
      if (record.cell_id === cell.id) {
        runs.restore(cell.id, record);
      } else if (!last) {
        strangers.push({ cell, record, executionCount: cell.executionCount });
      }
    }
  }
  if (!strangers.length) {
    return [];
  }
  const shown = [...cells.byId.keys()].flatMap(
    id => runs.last(id)?.record ?? []
  );
  const owners = ownersAmong(strangers, cells.byId, shown);
  for (const { cell, record } of owners) {
    runs.restore(cell.id, record);
  }
  return strangers
    .filter(stranger => !owners.has(stranger))
    .map(({ cell }) => cell);
}
