// Saved records, for the figures that no cell on a test machine would produce.
import { randomUUID } from 'node:crypto';
import zlib from 'node:zlib';

const MB = 2 ** 20;

/** Readings in MB. */
export const memory = (start: number, end: number, peak: number) => ({
  start: start * MB,
  end: end * MB,
  peak: peak * MB,
  exact: true,
  reason: null
});

export const cpu = (fields: object = {}) => ({
  ...memory(4868, 5124, 5124),
  metric: 'rss',
  limit: 24576 * MB,
  limit_source: 'machine',
  ...fields
});

export const gpu = (fields: object = {}) => ({
  index: 0,
  uuid: 'GPU-0',
  name: 'Test card',
  capacity: 8119 * MB,
  card_used: 2000 * MB,
  utilization: 40,
  allocator: { ...memory(0, 256, 512), framework: 'torch', reserved: 512 * MB },
  driver: { ...memory(795, 1307, 1307), scope: 'process' },
  ...fields
});

const SOURCE = 'train()';

export const hashOf = (source: string) =>
  zlib.crc32(source.trim()).toString(16).padStart(8, '0');

let runs = 0;

export const record = (fields: object = {}) => ({
  version: 1,
  kernel: 'an-earlier-kernel',
  run: ++runs,
  cell_id: null,
  source_hash: hashOf(SOURCE),
  started: 1_700_000_000,
  seed: null,
  seed_mode: null,
  printed: false,
  execution_count: 1,
  status: 'ok',
  error: null,
  seconds: 0.029,
  cpu_seconds: 0.058,
  cpu: cpu(),
  gpus: [],
  notes: [],
  ...fields
});

/** A cell that has run, with this under the key `cellmeter` of its metadata. */
export const cellWithMetadata = (cellmeter: unknown) => ({
  source: SOURCE,
  execution_count: 1,
  metadata: { cellmeter }
});

export function savedCell(fields: object = {}) {
  const id = randomUUID();
  const saved = record({ cell_id: id, ...fields });
  return { id, ...cellWithMetadata({ version: 1, record: saved }) };
}

/** A cell that has run, and in which a record may name lines. */
export function writtenCell(source: string, count: number) {
  const cell = { id: randomUUID(), source, execution_count: count };
  const place = {
    cell_id: cell.id,
    source_hash: hashOf(source),
    execution_count: count
  };
  return {
    cell,
    /** An entry for one of its lines, which needed this many MB. */
    line: (first: number, needed: number, fields: object = {}) => ({
      ...place,
      first,
      last: first,
      needed: needed * MB,
      consumed: 0,
      gpu_needed: null,
      gpu_consumed: null,
      seconds: 0.02,
      exact: true,
      ...fields
    }),
    /** The cell, with a record of its own. */
    saved: (fields: object) => ({
      ...cell,
      metadata: {
        cellmeter: { version: 1, record: record({ ...place, ...fields }) }
      }
    })
  };
}
