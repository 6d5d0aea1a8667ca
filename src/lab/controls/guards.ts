// The offer to turn on both guards after a death.
import type { TranslationBundle } from '@jupyterlab/translation';

import type { IRecord } from '../../core/record';
import { pressureShare } from '../../core/watched';
import type { NotebookMeter } from '../model/notebook-meter';
import { changeSettings, type SettingChange } from './choices';

/** Above the warning's default, and with a margin for a loop that grows fast. */
const GUARD_PERCENT = 90;
const BOTH: SettingChange[] = [
  ['guardAllocations', true],
  ['guardPercent', GUARD_PERCENT]
];

/** Also where nobody saw the kill, but the limit was all but full. */
export function diedOfMemory(record: IRecord): boolean {
  const { death } = record;
  const wasKilled = death?.with_server || death?.signal === 'SIGKILL';
  const wasFull = pressureShare(record, 'last') * 100 >= GUARD_PERCENT;
  return Boolean(death?.out_of_memory || (wasKilled && wasFull));
}

/** A threshold that the user has chosen stays. */
export function guardsToTurnOn(meter: NotebookMeter): SettingChange[] {
  return BOTH.filter(([name]) => !meter.options.current[name]);
}

export function turnOnGuards(
  meter: NotebookMeter,
  trans: TranslationBundle
): Promise<void> {
  const effect = trans.__(
    'The guards are on. They interrupt a cell at %1 of the limit, and on Linux refuse an allocation that cannot fit.',
    `${meter.options.current.guardPercent || GUARD_PERCENT}%`
  );
  return changeSettings(meter, guardsToTurnOn(meter), effect, trans);
}
