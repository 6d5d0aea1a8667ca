import { Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';

import type { IMeterOptions } from '../../core/options';
import type { NotebookMeter } from '../model/notebook-meter';

export type SettingChange = [
  name: 'exactGpuPeaks' | 'guardAllocations' | 'guardPercent',
  value: boolean | number
];

export function toggle(meter: NotebookMeter, trans: TranslationBundle): void {
  if (mayChoose(meter, 'enabled', trans)) {
    meter.options.choose({ enabled: !meter.options.current.enabled });
  }
}

/** A choice that code overrides would seem to do nothing, so say why instead. */
export function mayChoose(
  meter: NotebookMeter,
  name: keyof IMeterOptions,
  trans: TranslationBundle
): boolean {
  if (meter.options.levelOf(name) !== 'code') {
    return true;
  }
  Notification.info(
    trans.__(
      'Code in the kernel has set this. Run “%1” to choose here again.',
      '%cellmeter reset'
    ),
    { autoClose: 8000 }
  );
  return false;
}

/** Change some of the user's settings, say what that does, and offer to undo it. */
export async function changeSettings(
  meter: NotebookMeter,
  changes: SettingChange[],
  effect: string,
  trans: TranslationBundle
): Promise<void> {
  const { preferences } = meter;
  const before = changes.map(([name]): SettingChange => [
    name,
    preferences.options[name]
  ]);
  const save = async (values: SettingChange[]) => {
    try {
      for (const [name, value] of values) {
        await preferences.set(name, value);
      }
      return true;
    } catch (error) {
      Notification.error(`cellmeter: ${(error as Error).message}`, {
        autoClose: 8000
      });
      return false;
    }
  };
  if (
    changes.every(([name]) => mayChoose(meter, name, trans)) &&
    (await save(changes))
  ) {
    Notification.info(effect, {
      autoClose: 15000,
      actions: [{ label: trans.__('Undo'), callback: () => void save(before) }]
    });
  }
}

export function makePeaksExact(
  meter: NotebookMeter,
  trans: TranslationBundle
): Promise<void> {
  const effect = trans.__(
    'GPU peaks are exact from the next run. Your own max_memory_allocated() now covers only the current cell.'
  );
  return changeSettings(meter, [['exactGpuPeaks', true]], effect, trans);
}
