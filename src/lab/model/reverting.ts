import type { DocumentRegistry } from '@jupyterlab/docregistry';

import { type IRecord, isSameRun } from '../../core/record';
import type { CellRuns } from './cell-runs';
import type { CodeCells } from './code-cells';
import type { RunHistory } from './run-history';
import { savedRecord } from './saved-records';
import type { SessionMeter } from './session-meter';

/**
 * After the notebook was read from disk again, gives each cell the run whose outputs it has
 * now: the last one with its count that ended before the file was written.
 */
export function revertRuns(meter: {
  cells: CodeCells;
  context: Pick<DocumentRegistry.Context, 'contentsModel'>;
  history: RunHistory;
  runs: CellRuns;
  session: SessionMeter;
}): void {
  const { cells, context, history, runs, session } = meter;
  const writtenAt =
    Date.parse(context.contentsModel?.last_modified ?? '') / 1000;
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
        ? last && isOlder(last.record) && last.record
        : byCount.get(`${id}/${executionCount}`);
    const saved = savedRecord(cell);
    const record =
      saved?.cell_id === id && (!known || saved.started > known.started)
        ? saved
        : known;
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
