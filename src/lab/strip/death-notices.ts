import type { TranslationBundle } from '@jupyterlab/translation';

import { fillText, fullLimitText } from '../../core/sentences/causes';
import { megabytes } from '../../core/format';
import type { IRecord } from '../../core/record';
import { pressureShare } from '../../core/watched';

/** From this share on, a limit is the likely cause of an end that nobody saw. */
const NEARLY_FULL = 0.9;

export function deathText(record: IRecord, trans: TranslationBundle): string {
  const { death, cpu } = record;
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
  const limit = death?.with_server
    ? lastFillText(record, trans)
    : fullLimitText(record, trans);
  return `${causeText(death, trans)} ${limit ?? peak}`.trim();
}

function lastFillText(
  record: IRecord,
  trans: TranslationBundle
): string | null {
  if (!record.pressure) {
    return null;
  }
  const share = pressureShare(record, 'last');
  return [
    trans.__(
      'The limit of %1 MB was %2 full at the last reading.',
      megabytes(record.pressure.limit),
      `${Math.floor(share * 100)}%`
    ),
    share >= NEARLY_FULL && trans.__('Memory probably ran out.'),
    // The parts are those of the fullest reading.
    pressureShare(record) - share < 0.01 && fillText(record, trans)
  ]
    .filter(Boolean)
    .join(' ');
}

function causeText(death: IRecord['death'], trans: TranslationBundle): string {
  if (death?.with_server) {
    return trans.__(
      'This cell was running when the server ended together with the kernel, so nobody saw how.'
    );
  }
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
