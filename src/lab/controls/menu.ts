import type { TranslationBundle } from '@jupyterlab/translation';
import { MenuSvg } from '@jupyterlab/ui-components';
import { CommandRegistry } from '@lumino/commands';
import type { Menu } from '@lumino/widgets';

import type { IMeterOptions } from '../../core/options';
import type { NotebookMeter } from '../model/notebook-meter';
import { reclaim } from './reclaim';
import { removeSavedFigures } from './saved-figures';
import { askForSeed, chooseSeed, turnSeedOff } from './seed';

/** Why a Python kernel has no probe, if it has none. */
export function kernelProblem(
  { session }: NotebookMeter,
  trans: TranslationBundle
): string | null {
  const failure = session.probe?.failure;
  return failure
    ? trans.__(
        'Measuring from outside only: the seed and reclaiming need IPython on Python 3.9 or later. (%1)',
        failure
      )
    : null;
}

export interface IMenuLinks {
  /** Null where the application has no settings editor. */
  openSettings: (() => void) | null;
  showOverview: () => void;
}

/** The toolbar's menu, as things stand. Its commands are its own, and not public. */
export function createMenu(
  meter: NotebookMeter,
  trans: TranslationBundle,
  { openSettings, showOverview }: IMenuLinks
): Menu {
  const { options } = meter;
  const { enabled, layout, seed, seedMode } = options.current;
  const commands = new CommandRegistry();
  const menu = new MenuSvg({ commands });
  menu.addClass('jp-CellMeterMenu');

  const add = (
    label: string,
    execute: (() => unknown) | null,
    isToggled = false
  ) => {
    const command = String(menu.items.length);
    commands.addCommand(command, {
      label,
      execute: () => execute?.(),
      isEnabled: () => execute !== null,
      isToggled: () => isToggled
    });
    menu.addItem({ command });
  };
  /** Adds a heading that names the deciding level, and returns how to add its choices. */
  const group = (name: keyof IMeterOptions, title: string) => {
    const level = options.levelOf(name);
    const heading = {
      settings: trans.__('%1: from the settings', title),
      notebook: trans.__('%1: chosen for this notebook', title),
      code: trans.__('%1: set by code in the kernel', title)
    }[level];
    menu.addItem({ type: 'separator' });
    add(heading, null);
    return (label: string, isChosen: boolean, choose: () => unknown) =>
      add(label, level === 'code' ? null : choose, isChosen);
  };

  add(trans.__('Show Overview'), showOverview);

  let choice = group('enabled', trans.__('Measuring'));
  choice(trans.__('Measure Cells'), enabled, () =>
    options.choose({ enabled: !enabled })
  );

  choice = group('layout', trans.__('Layout'));
  choice(trans.__('Full'), layout === 'full', () =>
    options.choose({ layout: 'full' })
  );
  choice(trans.__('Compact'), layout === 'compact', () =>
    options.choose({ layout: 'compact' })
  );

  choice = group('seed', trans.__('Seed'));
  choice(trans.__('No Seed'), seed === null, () => turnSeedOff(meter, trans));
  choice(
    seed === null ? trans.__('Set Seed…') : trans.__('Seed %1…', seed),
    seed !== null,
    () => askForSeed(meter, trans)
  );

  if (seed !== null) {
    choice = group('seedMode', trans.__('Seed mode'));
    choice(trans.__('Same for Every Cell'), seedMode === 'same', () =>
      chooseSeed(meter, { seedMode: 'same' }, trans)
    );
    choice(trans.__('Different for Each Cell'), seedMode === 'perCell', () =>
      chooseSeed(meter, { seedMode: 'perCell' }, trans)
    );
  }

  menu.addItem({ type: 'separator' });
  add(
    trans.__('Reclaim Memory'),
    meter.session.probe && (() => reclaim(meter, trans))
  );
  add(trans.__('Remove Saved Figures'), () => removeSavedFigures(meter, trans));
  if (options.hasChoicesAt('notebook')) {
    add(trans.__('Forget This Notebook’s Choices'), () => {
      options.choose({ enabled: undefined, layout: undefined });
      options.chooseSeed({ seed: undefined, seedMode: undefined });
    });
  }
  if (options.hasChoicesAt('code')) {
    add(trans.__('Forget What Code Has Set'), () =>
      meter.session.probe?.call({ op: 'reset' })
    );
  }
  if (openSettings) {
    add(trans.__('Settings for All Notebooks…'), openSettings);
  }
  return menu;
}
