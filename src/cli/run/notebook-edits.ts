// The changes that a run makes to a notebook, apart from its outputs.
import { randomUUID } from 'node:crypto';

import type { ICell, INotebookContent } from '@jupyterlab/nbformat';

import { joined } from '../notebook/code-cell';
import type { JsonObject } from '../../core/json';
import type { IRecord } from '../../core/record';
import type { IRunInfo } from '../notebook/run-info';
import {
  forStoring,
  isFromNewerVersion,
  METADATA_KEY,
  withFields
} from '../../core/stored';

const FIRST_MINOR_WITH_IDS = 5;

/** A cell that is to run. */
export interface ITask {
  cell: JsonObject & { metadata: JsonObject };
  /** Among the code cells, from 1. */
  position: number;
  /** Null before nbformat 4.5. */
  id: string | null;
  source: string;
  mayRaise: boolean;
}

/** Removes all that an earlier run left, so that none of it can pass for this one's. */
export function prepare(notebook: INotebookContent): ITask[] {
  mendIds(notebook);
  delete notebook.metadata.widgets;
  return notebook.cells
    .filter(cell => cell.cell_type === 'code')
    .flatMap((cell, index) => {
      const source = joined(cell.source);
      const isSkipped = hasTag(cell, 'skip-execution');
      cell.execution_count = null;
      // As in nbclient: people skip a cell in order to keep what it shows.
      if (!isSkipped || !Array.isArray(cell.outputs)) {
        cell.outputs = [];
      }
      delete cell.metadata.execution;
      store(cell.metadata, { record: undefined });
      const id = typeof cell.id === 'string' ? cell.id : null;
      const mayRaise = hasTag(cell, 'raises-exception');
      return isSkipped || !source.trim()
        ? []
        : [{ cell, position: index + 1, id, source, mayRaise }];
    });
}

/** False if a newer version's value is in the way. */
export function storeRecord({ cell, id }: ITask, record: IRecord): boolean {
  // Where a file keeps no ids, JupyterLab shows a record only if it has its cell's count.
  const count = record.execution_count ?? cell.execution_count;
  cell.execution_count = count;
  return store(cell.metadata, {
    record: { ...forStoring(record), cell_id: id, execution_count: count }
  });
}

/** False if a newer version's value is in the way. */
export function storeRun(notebook: INotebookContent, run: IRunInfo): boolean {
  return store(notebook.metadata, { run });
}

function store(metadata: JsonObject, fields: JsonObject): boolean {
  if (isFromNewerVersion(metadata[METADATA_KEY])) {
    return false;
  }
  // Undefined is left out of the file.
  metadata[METADATA_KEY] = withFields(metadata[METADATA_KEY], fields);
  return true;
}

function hasTag({ metadata: { tags } }: ICell, tag: string): boolean {
  return Array.isArray(tags) && tags.includes(tag);
}

/** A valid notebook has no ids before 4.5, and from then on a different one in each cell. */
function mendIds(notebook: INotebookContent): void {
  const { cells, nbformat_minor: minor } = notebook;
  notebook.nbformat_minor = Math.max(
    Number.isInteger(minor) ? minor : 0,
    cells.some(cell => 'id' in cell) ? FIRST_MINOR_WITH_IDS : 0
  );
  if (notebook.nbformat_minor < FIRST_MINOR_WITH_IDS) {
    return;
  }
  const taken = new Set<unknown>();
  for (const cell of cells) {
    const { id } = cell;
    if (typeof id !== 'string' || !/^[\w-]{1,64}$/.test(id) || taken.has(id)) {
      cell.id = randomUUID();
    }
    taken.add(cell.id);
  }
}
