// Notebooks as they are in a file, for the tests of the command.
import { MB } from '../../../src/core/format';
import { sourceHash } from '../../../src/core/hash';
import { measureNotebook } from '../../../src/cli/notebook/measured-notebook';
import type { IGpu, IRecord } from '../../../src/core/record';
import type { IMachine } from '../../../src/cli/notebook/run-info';
import { record } from './examples';

export type Json = Record<string, unknown>;

/** Every cell starts and ends at 100 MB, so it peaks at 100 MB more than it needed. */
export function cpu(needed: number | null, exact = true): IRecord['cpu'] {
  const peak = needed === null ? null : (100 + needed) * MB;
  return { ...record().cpu, start: 100 * MB, end: 100 * MB, peak, exact };
}

export function card(index: number, peak: number | null): IGpu {
  const [gpu] = record().gpus;
  const bytes = peak === null ? null : peak * MB;
  const driver = { ...gpu.driver, start: 0, end: bytes, peak: bytes };
  return { ...gpu, index, uuid: `GPU-${index}`, allocator: null, driver };
}

export function plainCell(source: string, fields: Json = {}): Json {
  return {
    cell_type: 'code',
    source,
    execution_count: null,
    metadata: {},
    outputs: [],
    ...fields
  };
}

interface ICellOptions {
  source?: string;
  record?: Partial<IRecord>;
  /** Beside the record. */
  stored?: Json;
  metadata?: Json;
  /** Replace those of the cell, after it was measured. */
  fields?: Json;
}

/** Cell number `count`, with the id `c<count>`, which took a second and needed nothing. */
export function measuredCell(count: number, options: ICellOptions = {}): Json {
  const { source = `step(${count})` } = options;
  const own = record({
    run: count,
    cell_id: `c${count}`,
    execution_count: count,
    source_hash: sourceHash(source),
    seconds: 1,
    cpu: cpu(0),
    gpus: [],
    ...options.record
  });
  return plainCell(source, {
    id: `c${count}`,
    execution_count: count,
    metadata: {
      cellmeter: { version: 1, record: own, ...options.stored },
      ...options.metadata
    },
    ...options.fields
  });
}

export const stdout = (text: string | string[]) => ({
  output_type: 'stream',
  name: 'stdout',
  text
});

export function printedCell(source: string, text: string): Json {
  return plainCell(source, { execution_count: 1, outputs: [stdout(text)] });
}

export const MACHINE: IMachine = {
  cpu: 'Test CPU',
  cores: 4,
  memory: 16_000 * MB,
  gpus: [],
  os: 'Linux',
  container: false,
  load: 0.1,
  memory_available: 8000 * MB
};

export function notebook(cells: Json[], run: Json = {}) {
  const info = { finished: true, started: 1.7e9, machine: MACHINE, ...run };
  const metadata = { cellmeter: { version: 1, run: info } };
  return { cells, metadata, nbformat: 4, nbformat_minor: 5 };
}

export const measured = (cells: Json[], run?: Json) =>
  measureNotebook(notebook(cells, run));
