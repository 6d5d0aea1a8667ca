// What the watcher has kept for a page that connects. It is data, so all of it is checked.
import {
  isObject,
  type JsonObject,
  numberOrNull,
  stringOrNull
} from '../core/json';
import { type IRecordMessage, readHistory } from './messages';

/** The end of a kernel while no cell was running. */
export interface IIdleDeath {
  id: string;
  /** When the server noticed it, in seconds since 1970. */
  at: number;
  /** What the kernel held at the end of its last run. */
  size: number | null;
  signal: string | null;
  exitCode: number | null;
  isOutOfMemory: boolean;
  /** The largest other kernel that was running a cell at the time. */
  busy: { notebook: string; size: number | null } | null;
}

export interface IPast {
  records: IRecordMessage[];
  /** The last run of the present process's probe. */
  probe: { kernel: string; run: number } | null;
  idleDeath: IIdleDeath | null;
}

export function readPast({ records, probe, idle_death }: JsonObject): IPast {
  return {
    records: readHistory(Array.isArray(records) && records.map(unpack)),
    probe:
      isObject(probe) &&
      typeof probe.kernel === 'string' &&
      typeof probe.run === 'number'
        ? { kernel: probe.kernel, run: probe.run }
        : null,
    idleDeath: isObject(idle_death) ? readIdleDeath(idle_death) : null
  };
}

/** The server passes on the text of the probe's `comm_msg`. */
function unpack(kept: unknown): JsonObject | null {
  try {
    const { content, dismissed } = kept as JsonObject;
    const { data } = JSON.parse(content as string) as JsonObject;
    return isObject(data) ? { ...data, dismissed } : null;
  } catch {
    return null;
  }
}

function readIdleDeath(death: JsonObject): IIdleDeath | null {
  const { id, at, busy } = death;
  if (typeof id !== 'string' || typeof at !== 'number') {
    return null;
  }
  return {
    id,
    at,
    size: numberOrNull(death.size),
    signal: stringOrNull(death.signal),
    exitCode: numberOrNull(death.exit_code),
    isOutOfMemory: death.out_of_memory === true,
    busy:
      isObject(busy) && typeof busy.notebook === 'string'
        ? { notebook: busy.notebook, size: numberOrNull(busy.size) }
        : null
  };
}
