import { Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';

import type { NotebookMeter } from '../model/notebook-meter';

export function removeSavedFigures(
  meter: NotebookMeter,
  trans: TranslationBundle
): void {
  const message = !meter.removeSavedFigures()
    ? trans.__('This notebook has no saved figures to remove.')
    : meter.options.current.saveToNotebook
      ? trans.__(
          'The saved figures are removed. Saving is on, so those of later runs will be saved.'
        )
      : trans.__(
          'The saved figures are removed. Save the notebook to take them out of its file.'
        );
  Notification.info(message, { autoClose: 8000 });
}
