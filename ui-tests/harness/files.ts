// Notebook files in the server's root.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { runningServer, type KernelName } from './server';

type Json = Record<string, unknown>;

export interface INotebookFile {
  cells: (Json & { metadata: Json })[];
  metadata: Json;
}

export interface IFileOptions {
  kernelName?: KernelName;
  metadata?: Json;
  /** The minor version of nbformat 4. Before 5, cells have no ids. */
  minor?: number;
}

/** A code cell's source, or those of its fields that matter. */
export type CellSpec = string | Json;

const onDisk = (name: string) => path.join(runningServer().root, name);

const shortId = () => randomUUID().slice(0, 8);

export function notebookOf(
  cells: CellSpec[],
  { kernelName = 'python3', metadata, minor = 5 }: IFileOptions = {}
) {
  return {
    nbformat: 4,
    nbformat_minor: minor,
    metadata: {
      kernelspec: { name: kernelName, display_name: kernelName },
      ...metadata
    },
    cells: cells.map(cell => ({
      ...(minor >= 5 && { id: shortId() }),
      cell_type: 'code',
      execution_count: null,
      metadata: {},
      outputs: [],
      ...(typeof cell === 'string' ? { source: cell } : cell)
    }))
  };
}

/** Returns the file's name, by default one that no other test has used. */
export function writeNotebook(
  content: INotebookFile,
  name = `${shortId()}.ipynb`
): string {
  fs.writeFileSync(onDisk(name), JSON.stringify(content));
  return name;
}

export const readNotebook = (name: string): INotebookFile =>
  JSON.parse(fs.readFileSync(onDisk(name), 'utf8'));
