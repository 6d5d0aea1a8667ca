// Choosing a notebook's seed, and telling the user of one that came with the file.
import { Dialog, Notification, showDialog } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import type { TranslationBundle } from '@jupyterlab/translation';
import { Widget } from '@lumino/widgets';

import { isSeed, MAX_SEED, parseSeed } from '../../core/options';
import { isFromNewerVersion, type SeedOptions } from '../../core/stored';
import type { NotebookMeter } from '../model/notebook-meter';

export function chooseSeed(
  meter: NotebookMeter,
  choices: SeedOptions,
  trans: TranslationBundle
): void {
  if (!meter.isDisposed && !meter.options.chooseSeed(choices)) {
    Notification.error(
      trans.__(
        'A newer cellmeter wrote this notebook’s seed. Upgrade to change it.'
      ),
      { autoClose: 8000 }
    );
  }
}

/** Turn the seed off, and leave nothing in the file unless the settings have one. */
export function turnSeedOff(
  meter: NotebookMeter,
  trans: TranslationBundle
): void {
  const inherits = meter.preferences.options.seed === null;
  chooseSeed(meter, { seed: inherits ? undefined : null }, trans);
}

export async function askForSeed(
  meter: NotebookMeter,
  trans: TranslationBundle
): Promise<void> {
  let text = String(meter.options.current.seed ?? '');
  // A seed that is accepted despite the form's message brings the form back.
  do {
    const { button, value } = await showDialog({
      title: trans.__('Reset the Random Seed'),
      body: new SeedForm(text, trans),
      focusNodeSelector: 'input',
      buttons: [
        Dialog.cancelButton(),
        Dialog.okButton({ label: trans.__('Set') })
      ]
    });
    if (!button.accept) {
      return;
    }
    text = value ?? '';
  } while (!isAcceptable(text));
  if (text) {
    chooseSeed(meter, { seed: parseSeed(text) }, trans);
  } else {
    turnSeedOff(meter, trans);
  }
}

export async function announceSeed(
  meter: NotebookMeter,
  trans: TranslationBundle
): Promise<void> {
  await Promise.all([meter.context.ready, meter.options.ready]);
  const seed = meter.isDisposed ? null : meter.options.takeUnannouncedSeed();
  if (seed === null || isFromNewerVersion(meter.options.stored)) {
    return;
  }
  const name = PathExt.basename(meter.context.path);
  if (!isSeed(seed)) {
    Notification.warning(
      trans.__(
        'The seed in %1 is ignored: it must be a whole number from 0 to %2.',
        name,
        MAX_SEED
      ),
      { autoClose: 10000 }
    );
    return;
  }
  const id = Notification.info(
    trans.__('%1 resets the random seed to %2 before each cell.', name, seed),
    {
      autoClose: false,
      actions: [
        {
          label: trans.__('Turn off'),
          callback: () => turnSeedOff(meter, trans)
        }
      ]
    }
  );
  meter.context.disposed.connect(() => Notification.dismiss(id));
}

function isAcceptable(text: string): boolean {
  return text === '' || parseSeed(text) !== undefined;
}

class SeedForm extends Widget implements Dialog.IBodyWidget<string> {
  constructor(text: string, trans: TranslationBundle) {
    super();
    this.addClass('jp-CellMeterSeedForm');
    const label = document.createElement('label');
    const problem = document.createElement('p');
    label.append(
      trans.__(
        'The global random generators are reseeded before each cell of this notebook. The seed is saved in its file. Leave it empty for none.'
      ),
      this._input
    );
    problem.setAttribute('role', 'alert');
    this.node.append(label, problem);
    this._input.value = text;
    this._input.inputMode = 'numeric';
    const check = () => {
      problem.textContent = isAcceptable(this.getValue())
        ? ''
        : trans.__('The seed must be a whole number from 0 to %1.', MAX_SEED);
      this._input.ariaInvalid = String(problem.textContent !== '');
    };
    this._input.addEventListener('input', check);
    check();
  }

  getValue(): string {
    return this._input.value.trim();
  }

  private _input = document.createElement('input');
}
