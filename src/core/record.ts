// record.schema.json is the source of the record's types and of its validators.
import type { IRecord, IStart } from '../generated/record';
import { validateRecord, validateStart } from '../generated/validators';

export type * from '../generated/record';

export function isRecord(value: unknown): value is IRecord {
  return validateRecord(value);
}

export function isStart(value: unknown): value is IStart {
  return validateStart(value);
}

/** Names a run among those of all kernels. */
export function runKey({
  kernel,
  run
}: Pick<IStart, 'kernel' | 'run'>): string {
  return `${kernel}/${run}`;
}

export function isSameRun(one: IStart, other: IStart): boolean {
  return one.kernel === other.kernel && one.run === other.run;
}
