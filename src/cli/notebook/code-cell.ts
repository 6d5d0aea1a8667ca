// A code cell of a notebook file, in which any field may be missing or malformed.
import {
  isObject,
  type JsonObject,
  numberOrNull,
  stringOrNull
} from '../../core/json';
import { METADATA_KEY } from '../../core/stored';

export interface INotebookJson {
  cells: readonly unknown[];
  metadata?: unknown;
}

export interface IFileCell {
  /** Among the code cells, from 1. */
  position: number;
  id: string | null;
  source: string;
  executionCount: number | null;
  tags: unknown[];
  outputs: JsonObject[];
  /** Its `cellmeter` metadata. */
  stored: unknown;
  /** Seconds since 1970: when it last began to run, if nbclient or JupyterLab noted that. */
  began: number | null;
}

/** nbformat keeps text as a string or as a list of lines. */
export function joined(text: unknown): string {
  return Array.isArray(text)
    ? text.filter(line => typeof line === 'string').join('')
    : (stringOrNull(text) ?? '');
}

export function metadataOf(holder: { metadata?: unknown }): JsonObject {
  return isObject(holder.metadata) ? holder.metadata : {};
}

export function codeCellsOf(notebook: INotebookJson): IFileCell[] {
  return notebook.cells
    .filter(isObject)
    .filter(cell => cell.cell_type === 'code')
    .map((cell, at) => {
      const { tags, execution, [METADATA_KEY]: stored } = metadataOf(cell);
      const stamp = isObject(execution) && execution['iopub.execute_input'];
      return {
        position: at + 1,
        id: stringOrNull(cell.id),
        source: joined(cell.source),
        executionCount: numberOrNull(cell.execution_count),
        tags: Array.isArray(tags) ? tags : [],
        outputs: Array.isArray(cell.outputs)
          ? cell.outputs.filter(isObject)
          : [],
        stored,
        began:
          typeof stamp === 'string'
            ? numberOrNull(Date.parse(stamp) / 1000)
            : null
      };
    });
}

/** Whether a run of the whole notebook leaves it out. */
export function isSkipped({ source, tags }: IFileCell): boolean {
  return !/\S/.test(source) || tags.includes('skip-execution');
}

/** The class name of the exception that its outputs show, if any. */
export function errorOf({ outputs }: IFileCell): string | null {
  const error = outputs.find(output => output.output_type === 'error');
  return error ? (stringOrNull(error.ename) ?? '') : null;
}
