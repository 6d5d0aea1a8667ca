// The `cellmeter` key in a cell's and in a notebook's metadata.
import { isObject, type JsonObject } from './json';
import { type IMeterOptions, pickOptions } from './options';
import { type IRecord, isRecord, type IWorker } from './record';

export const METADATA_KEY = 'cellmeter';
const VERSION = 1;

export type SeedOptions = Partial<Pick<IMeterOptions, 'seed' | 'seedMode'>>;

/** Whether a later release wrote this value, which must then be left alone. */
export function isFromNewerVersion(stored: unknown): boolean {
  if (!isObject(stored)) {
    return false;
  }
  return [stored, stored.record].some(
    part =>
      isObject(part) &&
      typeof part.version === 'number' &&
      part.version > VERSION
  );
}

/** Whether there is a cell's `record` or a notebook's `run`, sound or not, that may be removed. */
export function hasFigures(stored: unknown, field: 'record' | 'run'): boolean {
  return isObject(stored) && field in stored && !isFromNewerVersion(stored);
}

export function storedRecord(stored: unknown): IRecord | null {
  return isObject(stored) &&
    stored.version === VERSION &&
    isRecord(stored.record)
    ? stored.record
    : null;
}

/** A notebook gets shared, so other people's processes and a cluster's hosts stay out of it. */
export function forStoring(record: IRecord): IRecord {
  const { workers } = record;
  return {
    ...record,
    gpus: record.gpus.map(({ holders, ...gpu }) => gpu),
    ...(workers && {
      workers: { ...workers, listed: workers.listed.map(withoutHost) }
    })
  };
}

/** Any name but a plain number may hold an address. */
function withoutHost(worker: IWorker): IWorker {
  return /^\d{1,6}$/.test(worker.name ?? '')
    ? worker
    : { ...worker, name: null };
}

/** A file may choose only the seed: any other option in it is ignored. */
export function storedSeedOptions(stored: unknown): SeedOptions {
  return isObject(stored) && !isFromNewerVersion(stored)
    ? pickOptions(stored, ['seed', 'seedMode'])
    : {};
}

/**
 * The stored value with some fields set, or removed where they are undefined.
 * Other fields stay. The result is undefined if nothing is left to store.
 */
export function withFields(
  stored: unknown,
  fields: JsonObject
): JsonObject | undefined {
  const { version, ...rest } = { ...(isObject(stored) && stored), ...fields };
  const kept = Object.entries(rest).filter(([, value]) => value !== undefined);
  return kept.length
    ? { version: VERSION, ...Object.fromEntries(kept) }
    : undefined;
}
