import { Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';

import type { IMeterOptions } from '../../core/options';
import type { NotebookMeter } from '../model/notebook-meter';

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

/** Turn `exactGpuPeaks` on, and say what that changes for the user's own code. */
export async function makePeaksExact(
  meter: NotebookMeter,
  trans: TranslationBundle
): Promise<void> {
  const { preferences } = meter;
  const set = (isOn: boolean) =>
    preferences.set('exactGpuPeaks', isOn).then(
      () => true,
      (error: Error) => {
        Notification.error(`cellmeter: ${error.message}`, { autoClose: 8000 });
        return false;
      }
    );
  if (mayChoose(meter, 'exactGpuPeaks', trans) && (await set(true))) {
    Notification.info(
      trans.__(
        'GPU peaks are exact from the next run. Your own max_memory_allocated() now covers only the current cell.'
      ),
      {
        autoClose: 15000,
        actions: [{ label: trans.__('Undo'), callback: () => void set(false) }]
      }
    );
  }
}
