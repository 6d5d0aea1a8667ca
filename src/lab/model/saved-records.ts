import type { ICodeCellModel } from '@jupyterlab/cells';

import type { JsonObject } from '../../core/json';
import { ownersAmong } from '../../core/ownership';
import type { IRecord } from '../../core/record';
import {
  forStoring,
  hasFigures,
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

/** A cell's model, or the notebook's. */
type Holder = Pick<
  ICodeCellModel,
  'deleteMetadata' | 'getMetadata' | 'isDisposed' | 'setMetadata'
>;

export function saveRecord(cell: ICodeCellModel, record: IRecord): void {
  if (!isFromNewerVersion(cell.getMetadata(METADATA_KEY))) {
    write(cell, { record: forStoring(record) });
  }
}

/** Returns whether there was anything to remove. What a later release wrote stays. */
export function removeSaved(holder: Holder, field: 'record' | 'run'): boolean {
  const isThere =
    !holder.isDisposed && hasFigures(holder.getMetadata(METADATA_KEY), field);
  if (isThere) {
    write(holder, { [field]: undefined });
  }
  return isThere;
}

function write(holder: Holder, fields: JsonObject): void {
  const stored = withFields(holder.getMetadata(METADATA_KEY), fields);
  if (stored) {
    holder.setMetadata(METADATA_KEY, stored);
  } else {
    holder.deleteMetadata(METADATA_KEY);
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
        const { id, executionCount } = cell;
        const source = cell.sharedModel.getSource();
        strangers.push({ cell, id, source, record, executionCount });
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
