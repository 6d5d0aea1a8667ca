import type { ICommandPalette } from '@jupyterlab/apputils';
import type { INotebookTracker } from '@jupyterlab/notebook';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';

import type { NotebookMeter } from '../model/notebook-meter';
import type { Notebooks } from '../notebooks';
import { mayChoose, toggle } from './choices';
import { reclaim } from './reclaim';
import { removeSavedFigures } from './saved-figures';
import { askForSeed } from './seed';

export function addCommands(options: {
  commands: CommandRegistry;
  notebooks: Notebooks;
  palette: ICommandPalette | null;
  showOverview: () => void;
  tracker: INotebookTracker;
  trans: TranslationBundle;
}): void {
  const { commands, notebooks, palette, tracker, trans } = options;
  const add = (
    command: string,
    label: string,
    execute: (meter: NotebookMeter) => unknown,
    state: Partial<CommandRegistry.ICommandOptions> = {}
  ) => {
    commands.addCommand(command, {
      label,
      describedBy: { args: { type: 'object', properties: {} } },
      isEnabled: () => notebooks.current !== null,
      execute: () => notebooks.current && execute(notebooks.current),
      ...state
    });
    palette?.addItem({ command, category: 'cellmeter' });
  };
  const activeStrip = () => {
    const panel = tracker.currentWidget;
    return panel && notebooks.stripsOf(panel).stripOf(panel.content.activeCell);
  };

  add(
    'cellmeter:show-overview',
    trans.__('Show the Overview of Cell Costs'),
    () => undefined,
    {
      execute: options.showOverview,
      isEnabled: () => true
    }
  );
  add(
    'cellmeter:toggle',
    trans.__('Measure Cell Memory and Time'),
    meter => toggle(meter, trans),
    { isToggled: () => notebooks.current?.options.current.enabled ?? false }
  );
  add(
    'cellmeter:toggle-layout',
    trans.__('Show Cell Figures in One Line'),
    meter => {
      if (mayChoose(meter, 'layout', trans)) {
        const isFull = meter.options.current.layout === 'full';
        meter.options.choose({ layout: isFull ? 'compact' : 'full' });
      }
    },
    { isToggled: () => notebooks.current?.options.current.layout === 'compact' }
  );
  add(
    'cellmeter:toggle-details',
    trans.__('Show or Hide the Details of This Cell’s Cost'),
    () => activeStrip()?.toggleDetails(),
    { isEnabled: () => activeStrip()?.hasDetails ?? false }
  );
  add(
    'cellmeter:reclaim',
    trans.__('Reclaim Memory'),
    meter => reclaim(meter, trans),
    { isEnabled: () => Boolean(notebooks.current?.session.probe) }
  );
  add(
    'cellmeter:remove-saved-figures',
    trans.__('Remove Saved Figures from This Notebook'),
    meter => removeSavedFigures(meter, trans)
  );
  add(
    'cellmeter:set-seed',
    trans.__('Reset the Random Seed Before Each Cell…'),
    async meter => {
      if (mayChoose(meter, 'seed', trans)) {
        await askForSeed(meter, trans);
      }
    }
  );
}
