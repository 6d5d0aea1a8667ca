// Which saved record belongs to which cell. Duplicating, splitting and merging
// all copy a cell's metadata, so a record need not be of the cell that holds it.
import { type IRecord, runKey } from './record';
import { isEdited } from './tables/table';

/** A cell whose saved record names another id than its own. */
export interface IStranger {
  id: string | null;
  source: string;
  record: IRecord;
  executionCount: number | null;
}

/** nbstripout numbers the cells anew each time, so such an id may have been another cell's. */
export function isSerial(id: string | null): boolean {
  return /^\d{1,4}$/.test(id ?? '');
}

/**
 * The strangers that own their record all the same: where a file lost its ids,
 * the source or the count has to tell. The others hold copies.
 *
 * `ids` are those of the notebook's cells, and `owned` the records that have a cell.
 */
export function ownersAmong<T extends IStranger>(
  strangers: T[],
  ids: { has(id: string): boolean },
  owned: IRecord[]
): Set<T> {
  const taken = new Set(owned.map(runKey));
  const owners = new Set<T>();
  for (const stranger of strangers) {
    const { id, record, executionCount } = stranger;
    const isRenumbered = isSerial(id) && isSerial(record.cell_id);
    if (
      (record.execution_count === executionCount || !isEdited(stranger)) &&
      (isRenumbered || !ids.has(record.cell_id ?? '')) &&
      !taken.has(runKey(record))
    ) {
      taken.add(runKey(record));
      owners.add(stranger);
    }
  }
  return owners;
}
