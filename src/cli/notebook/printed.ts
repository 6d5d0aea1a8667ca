// Reads back the text that `%load_ext cellmeter` and the ipyexperiments classes print.
import { errorOf, type IFileCell, joined } from './code-cell';
import { WORKERS } from '../../core/figures';
import { MB } from '../../core/format';
import type {
  IGpu,
  IMemory,
  IReason,
  IRecord,
  IWorkers
} from '../../core/record';
import { parseDuration } from '../units';

// A stream that cannot encode the symbols gets `*`, `>` and `-` for `･`, `≥` and `–`.
const SIZE = String.raw`[≥>]?-?\d[\d,]{0,12}|[–-]`;
const TIME = String.raw`\d{1,6}:[0-5]\d:[0-5]\d(?:\.\d+)?`;
const ROW = String.raw`(CPU|Workers|GPU\d{0,3}\??): *(${SIZE})[ /]+(${SIZE})[ /]+(${SIZE}) MB(?: \|)?( \(whole card\))?`;

const ROWS = new RegExp(ROW, 'g');
// Neither is tied to the start of a line, since the cell may have left one open.
const FULL = String.raw`RAM:[ △]+Consumed[ △]+Peaked +Used Total \| Exec time ${TIME}(?:\r?\n[･*] ${ROW}){1,129}`;
const COMPACT = String.raw`(?:${ROW} (?:\| )?){1,129}Time ${TIME} \| \(Consumed/Peaked/Used Total\)`;
const BLOCKS = new RegExp(`${FULL}|${COMPACT}`, 'g');
const CLOCK = new RegExp(TIME);
const GPU_TROUBLE =
  /^cellmeter: (.*(?:nvidia|driver|this card|memory counters).*)$/im;
const DEAD_WORKERS = /^cellmeter: (\d{1,9}) Dask workers? died/m;

/** The code of a note whose detail is the sentence that was printed. */
export const PRINTED_GPU_NOTE = 'printed-gpu-note';

const INTERRUPTIONS = ['KeyboardInterrupt', 'CancelledError'];

interface IPrintedRow {
  label: string;
  consumed: number | null;
  peaked: number | null;
  total: number | null;
  exact: boolean;
  scope: IGpu['driver']['scope'];
}

/** The record that a cell's printed figures amount to, in whole MB. */
export function printedRecord(cell: IFileCell): IRecord | null {
  const text = cell.outputs
    .filter(
      ({ output_type: type, name }) => type === 'stream' && name === 'stdout'
    )
    .map(output => joined(output.text))
    .join('');
  // The cell's own figures come after whatever it printed itself.
  const block = text.includes('Used Total')
    ? [...text.matchAll(BLOCKS)].at(-1)
    : undefined;
  if (!block) {
    return null;
  }
  const [cpu, ...others] = [...block[0].matchAll(ROWS)].map(rowOf);
  const gpus = others.filter(row => row.label !== WORKERS);
  const workers = others.find(row => row.label === WORKERS);
  if (cpu.label !== 'CPU') {
    return null;
  }
  const error = errorOf(cell);
  return {
    version: 1,
    kernel: '',
    run: cell.position,
    cell_id: cell.id,
    source_hash: '',
    started: cell.began ?? 0,
    seed: null,
    seed_mode: null,
    printed: true,
    execution_count: cell.executionCount,
    status: statusOf(error),
    error,
    seconds: parseDuration(CLOCK.exec(block[0])?.[0] ?? '') ?? 0,
    cpu_seconds: null,
    cpu: Object.assign(readings(cpu, cpu.total), {
      metric: '',
      limit: null,
      limit_source: null
    }),
    gpus: gpus.map(gpuOf),
    ...(workers && { workers: workersOf(workers, text.slice(block.index)) }),
    notes: gpus.length ? [] : gpuNotes(text.slice(block.index))
  };
}

function statusOf(error: string | null): IRecord['status'] {
  if (error === null) {
    return 'ok';
  }
  return INTERRUPTIONS.includes(error) ? 'interrupted' : 'error';
}

function rowOf(match: RegExpMatchArray): IPrintedRow {
  const [, label, consumed, peaked, total, wholeCard] = match;
  const bytes = (text: string) =>
    /\d/.test(text) ? Number(text.replace(/[≥>,]/g, '')) * MB : null;
  const isBound = (text: string) => /^[≥>]/.test(text);
  return {
    label,
    consumed: bytes(consumed),
    peaked: bytes(peaked),
    total: bytes(total),
    exact: bytes(peaked) !== null && !isBound(peaked),
    scope: wholeCard ? 'card' : isBound(total) ? 'reserved' : 'process'
  };
}

/** Readings that end at `end` and give the row's Consumed and Peaked. */
function readings(row: IPrintedRow, end: number | null): IMemory {
  const { consumed, peaked, exact } = row;
  if (end === null || consumed === null) {
    return { start: null, end, peak: null, exact: false, reason: null };
  }
  const start = end - consumed;
  const peak = peaked === null ? null : Math.max(start, end) + peaked;
  return { start, end, peak, exact, reason: null };
}

function gpuOf(row: IPrintedRow): IGpu {
  const change = readings(row, Math.max(row.consumed ?? 0, 0));
  const number = row.label.slice('GPU'.length);
  return {
    index: number.includes('?') ? null : Number(number),
    uuid: null,
    name: null,
    capacity: null,
    card_used: null,
    utilization: null,
    allocator: Object.assign(change, { framework: '', reserved: null }),
    // The change may be the allocator's, and cannot be added to the driver's total.
    // The card held at least either.
    driver: {
      start: null,
      end: row.total,
      peak: row.total === null ? null : Math.max(row.total, change.peak ?? 0),
      exact: false,
      reason: null,
      scope: row.scope
    }
  };
}

function workersOf(row: IPrintedRow, text: string): IWorkers {
  const died = Number(DEAD_WORKERS.exec(text)?.[1] ?? 0);
  return {
    ...readings(row, row.total),
    limit: null,
    spilled: null,
    on_disk: null,
    counts: died ? { present: 0, unknown: 0, joined: 0, left: 0, died } : null,
    listed: []
  };
}

function gpuNotes(text: string): IReason[] {
  const detail = GPU_TROUBLE.exec(text)?.[1];
  return detail ? [{ code: PRINTED_GPU_NOTE, detail }] : [];
}
