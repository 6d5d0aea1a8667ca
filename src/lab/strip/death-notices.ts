import type { TranslationBundle } from '@jupyterlab/translation';

import { megabytes } from '../../core/format';
import type { IRecord } from '../../core/record';

export function guardText(
  guard: NonNullable<IRecord['guard']>,
  { pressure, status }: IRecord,
  trans: TranslationBundle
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
  return guard.option === 'guardPercent'
    ? trans.__('The guard interrupted this cell at %1.', used)
    : trans.__(
        'The guard interrupted this cell at %1. It is set to %2 MB.',
        used,
        megabytes(guard.threshold)
      );
}

export function deathText({ death, cpu }: IRecord, trans: TranslationBundle): string {
  if (cpu.reason?.code === 'start-unheard') {
    return trans.__('The kernel ended as this cell began, or just before.');
  }
  const peak =
    cpu.peak !== null && cpu.limit !== null
      ? trans.__(
          'Its last known peak was %1 of %2 MB.',
          megabytes(cpu.peak),
          megabytes(cpu.limit)
        )
      : '';
  return `${causeText(death, trans)} ${peak}`.trim();
}

function causeText(death: IRecord['death'], trans: TranslationBundle): string {
  if (death?.out_of_memory) {
    return trans.__(
      'The kernel ran out of memory in this cell, and the system killed it.'
    );
  }
  if (death?.signal) {
    return trans.__('The kernel was ended by %1 in this cell.', death.signal);
  }
  return typeof death?.exit_code === 'number'
    ? trans.__('The kernel exited with code %1 in this cell.', death.exit_code)
    : trans.__('The kernel ended in this cell, for a cause that is not known.');
}
