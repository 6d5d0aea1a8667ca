import { Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';

import { mayChoose } from './commands';
import type { NotebookMeter } from '../model/notebook-meter';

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
