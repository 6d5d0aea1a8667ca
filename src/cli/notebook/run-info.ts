// What `cellmeter run` stores about a whole run, as `run` in the notebook's key.
import { isObject, numberOrNull, stringOrNull } from '../../core/json';
import { isFromNewerVersion } from '../../core/stored';

export interface IMachineGpu {
  name: string | null;
  memory: number | null;
  driver: string | null;
}

/** Sizes are bytes, and null is unknown. */
export interface IMachine {
  cpu: string | null;
  cores: number | null;
  memory: number | null;
  gpus: IMachineGpu[];
  os: string | null;
  container: boolean | null;
  /** From 0 to 1: how busy the CPUs were before the run. */
  load: number | null;
  memory_available: number | null;
}

export interface IRunInfo {
  /** Whether the run got to the end of the notebook. */
  finished: boolean;
  /** Seconds since 1970, UTC. */
  started: number | null;
  /** The `kernel` of its records, or null if it left none. */
  kernel?: string | null;
  /** Null for a run on a remote server. */
  machine: IMachine | null;
  /** Present if unused variables were deleted between its cells. */
  free_unused?: boolean;
}

/**
 * `stored` is the notebook's `cellmeter` metadata. A malformed field is
 * unknown, and a run that does not say that it finished did not.
 */
export function storedRunInfo(stored: unknown): IRunInfo | null {
  if (!isObject(stored) || isFromNewerVersion(stored) || !('run' in stored)) {
    return null;
  }
  const run = isObject(stored.run) ? stored.run : {};
  return {
    finished: run.finished === true,
    started: amount(run.started, 1e12),
    kernel:
      run.kernel === null ? null : (stringOrNull(run.kernel) ?? undefined),
    machine: machineOf(run.machine),
    free_unused: run.free_unused === true || undefined
  };
}

function machineOf(value: unknown): IMachine | null {
  if (!isObject(value)) {
    return null;
  }
  const gpus: unknown[] = Array.isArray(value.gpus) ? value.gpus : [];
  return {
    cpu: stringOrNull(value.cpu),
    cores: amount(value.cores),
    memory: amount(value.memory),
    gpus: gpus.filter(isObject).map(gpu => ({
      name: stringOrNull(gpu.name),
      memory: amount(gpu.memory),
      driver: stringOrNull(gpu.driver)
    })),
    os: stringOrNull(value.os),
    container: typeof value.container === 'boolean' ? value.container : null,
    load: amount(value.load, 1),
    memory_available: amount(value.memory_available)
  };
}

function amount(value: unknown, most = Number.MAX_SAFE_INTEGER): number | null {
  const number = numberOrNull(value);
  return number !== null && number >= 0 && number <= most ? number : null;
}
