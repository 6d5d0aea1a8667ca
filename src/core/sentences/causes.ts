// What memory did to a run, in sentences for the page and for the command.
import { megabytes } from '../format';
import { ENGLISH, type ITranslate } from './reasons';
import type { IRecord } from '../record';

/** From this share of a limit on, the kernel's own peak no longer explains a full one. */
const CROWDED = 0.1;
const WORTH_NAMING = 0.01;

/** Null unless the guard interrupted the run. */
export function guardText(record: IRecord, trans = ENGLISH): string | null {
  const { guard, refusal, status } = record;
  // If both guards acted, it was the refusal that ended the cell.
  if (!guard || refusal) {
    return null;
  }
  const text = interruptText(guard, record, trans);
  // A death has its own sentence on that.
  const fill =
    guard.option === 'guardPercent' &&
    status !== 'died' &&
    fillText(record, trans);
  return fill ? `${text} ${fill}` : text;
}

function interruptText(
  guard: NonNullable<IRecord['guard']>,
  { pressure, status }: IRecord,
  trans: ITranslate
): string {
  const used =
    guard.option === 'guardPercent' && pressure
      ? trans.__(
          '%1 of the limit',
          `${Math.floor((guard.used * 100) / pressure.limit)}%`
        )
      : trans.__('%1 MB', megabytes(guard.used));
  if (status === 'died') {
    return trans.__(
      'The guard sent an interrupt at %1, but the cell did not stop in time. Set it lower.',
      used
    );
  }
  if (status === 'ok') {
    return trans.__(
      'The guard sent an interrupt at %1, but the cell went on to its end.',
      used
    );
  }
  return guard.option === 'guardPercent'
    ? trans.__('The guard interrupted this cell at %1.', used)
    : trans.__(
        'The guard interrupted this cell at %1. It is set to %2 MB.',
        used,
        megabytes(guard.threshold)
      );
}

export function childKilledText(
  record: IRecord,
  trans = ENGLISH
): string | null {
  return record.child_killed
    ? trans.__('A child process was killed for lack of memory.')
    : null;
}

/** What filled the limit, if much of that was not the kernel's own. */
export function fillText(
  { pressure }: IRecord,
  trans = ENGLISH
): string | null {
  if (pressure?.own === undefined) {
    return null;
  }
  const { used, limit, own, shared = 0 } = pressure;
  if (used - own < limit * CROWDED) {
    return null;
  }
  const others = used - own - shared;
  const parts: [number, string][] = [
    [own, trans.__('this kernel %1 MB', megabytes(own))],
    [
      shared,
      trans.__(
        'shared memory and tmpfs files (such as /dev/shm) %1 MB',
        megabytes(shared)
      )
    ],
    [others, trans.__('other processes %1 MB', megabytes(others))]
  ];
  const named = parts
    .filter(([size]) => size >= limit * WORTH_NAMING)
    .sort(([a], [b]) => b - a);
  return trans.__(
    'Last seen in the limit: %1.',
    named.map(([, text]) => text).join(', ')
  );
}

/** What shared memory and tmpfs files took of a cgroup's limit, if that is much. A machine's are everyone's. */
export function muchShared({ pressure }: IRecord): number {
  const shared = pressure?.shared ?? 0;
  return pressure?.source === 'cgroup' && shared >= pressure.limit * CROWDED
    ? shared
    : 0;
}

/** For a kernel that was killed for lack of memory, under a limit that it did not fill alone. */
export function fullLimitText(record: IRecord, trans = ENGLISH): string | null {
  const { death, pressure } = record;
  const fill = fillText(record, trans);
  return death?.out_of_memory && pressure && fill
    ? `${trans.__('The limit of %1 MB was full.', megabytes(pressure.limit))} ${fill}`
    : null;
}
