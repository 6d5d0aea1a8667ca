import type { ICodeCellModel } from '@jupyterlab/cells';
import type { DocumentRegistry } from '@jupyterlab/docregistry';

import { type IRecord, isSameRun } from '../../core/record';
import { isEdited } from '../../core/tables/table';
import type { CellRuns } from './cell-runs';
import type { CodeCells } from './code-cells';
import type { RunHistory } from './run-history';
import { savedRecord } from './saved-records';
import type { SessionMeter } from './session-meter';

/**
 * After the notebook was read from disk again, gives each cell the run whose outputs it has
 * now: the saved one, or the last one with its count that ended before the file was written.
 */
export function revertRuns(
  meter: {
    cells: CodeCells;
    context: Pick<DocumentRegistry.Context, 'contentsModel'>;
    history: RunHistory;
    runs: CellRuns;
    session: SessionMeter;
  },
  lastSeenVersion: string | undefined
): void {
  const { cells, context, history, runs, session } = meter;
  const version = context.contentsModel?.last_modified;
  const writtenAt = Date.parse(version ?? '') / 1000;
  const isOlder = (record: IRecord) =>
    record.started + record.seconds <= writtenAt;
  const byCount = new Map(
    history.runs
      .filter(({ record }) => isOlder(record))
      .map(({ cellId, record }) => [
        `${cellId}/${record.execution_count}`,
        record
      ])
  );
  for (const cell of cells.byId.values()) {
    const { id, executionCount } = cell;
    const last = runs.last(id);
    // Without a count, the cell was cleared, or its kernel died.
    const known =
      executionCount === null
        ? last && isOlder(last.record)
          ? last.record
          : undefined
        : byCount.get(`${id}/${executionCount}`);
    // Another program, such as git, may have put old cells in a new file.
    const isOfFile =
      version === lastSeenVersion || (known && fits(known, cell));
    const saved = savedRecord(cell);
    const record = runOfOutputs(
      saved?.cell_id === id ? saved : undefined,
      isOfFile ? known : undefined,
      executionCount
    );
    if (last && last.source !== 'file') {
      if (record && isSameRun(last.record, record)) {
        continue;
      }
      runs.drop(id);
    }
    if (record) {
      history.add(id, record);
      runs.restore(
        id,
        record,
        session.meter?.isCurrent(record) ? 'kernel' : 'file'
      );
    } else if (last && !(saved && isSameRun(last.record, saved))) {
      runs.forget(id);
    }
  }
}

function fits(record: IRecord, cell: ICodeCellModel): boolean {
  return (
    (cell.executionCount !== null || record.status === 'died') &&
    !isEdited({ record, source: cell.sharedModel.getSource() })
  );
}

function runOfOutputs(
  saved: IRecord | undefined,
  known: IRecord | undefined,
  executionCount: number | null
): IRecord | undefined {
  if (!saved || !known || isSameRun(saved, known)) {
    return known ?? saved;
  }
  return saved.execution_count === executionCount ||
    saved.started > known.started
    ? saved
    : known;
}
