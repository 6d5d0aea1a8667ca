import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin
} from '@jupyterlab/application';
import {
  ICommandPalette,
  IToolbarWidgetRegistry,
  IWindowResolver
} from '@jupyterlab/apputils';
import {
  INotebookCellExecutor,
  INotebookTracker,
  type NotebookPanel
} from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStateDB } from '@jupyterlab/statedb';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';
import { IFormRendererRegistry } from '@jupyterlab/ui-components';

import { loadProbeSources } from './kernel/delivery';
import { ChoiceStore } from './lab/model/choice-store';
import { addCommands } from './lab/controls/commands';
import { Notebooks } from './lab/notebooks';
import { OverviewSidebar } from './lab/overview/sidebar';
import { Preferences } from './lab/model/preferences';
import { announceServerRuns, serverRunsCells } from './lab/server-execution';
import {
  addNumberFields,
  openSettingsIfAsked,
  settingsOpener
} from './lab/controls/settings-editor';
import { CellMeterStatus } from './lab/controls/status';
import { CellMeterToolbar } from './lab/controls/toolbar';
import { ICellMeter } from './tokens';

const PLUGIN_ID = 'cellmeter:plugin';

const plugin: JupyterFrontEndPlugin<ICellMeter> = {
  id: PLUGIN_ID,
  description: 'Shows under every cell what it cost in memory and time.',
  autoStart: true,
  provides: ICellMeter,
  requires: [INotebookTracker],
  optional: [
    ICommandPalette,
    IFormRendererRegistry,
    ILayoutRestorer,
    ISettingRegistry,
    IStateDB,
    IStatusBar,
    IToolbarWidgetRegistry,
    ITranslator,
    IWindowResolver,
    // JupyterLab has it from 4.2 on.
    ...(INotebookCellExecutor ? [INotebookCellExecutor] : [])
  ],
  activate: async (
    app: JupyterFrontEnd,
    tracker: INotebookTracker,
    palette: ICommandPalette | null,
    renderers: IFormRendererRegistry | null,
    restorer: ILayoutRestorer | null,
    registry: ISettingRegistry | null,
    state: IStateDB | null,
    statusBar: IStatusBar | null,
    toolbars: IToolbarWidgetRegistry | null,
    translator: ITranslator | null,
    workspace: IWindowResolver | null,
    executor?: INotebookCellExecutor | null
  ) => {
    const { commands, serviceManager } = app;
    void openSettingsIfAsked(app);
    const trans = (translator ?? nullTranslator).load('cellmeter');
    // Notebooks open once every plugin is active, so no kernel connects before this.
    const [sources, settings] = await Promise.all([
      loadProbeSources(),
      registry?.load(PLUGIN_ID).catch((error: unknown) => {
        console.error('cellmeter cannot read its settings.', error);
      })
    ]);
    if (renderers && settings) {
      addNumberFields(renderers, settings, trans);
    }
    const { contents, serverSettings } = serviceManager;
    const notebooks = new Notebooks({
      choices: new ChoiceStore({ contents, workspace: workspace && state }),
      commands,
      preferences: new Preferences(settings ?? null, serverSettings.baseUrl),
      sources,
      tracker,
      trans
    });
    if (executor && serverRunsCells(app)) {
      announceServerRuns(executor, tracker, notebooks);
    }
    const overview = new OverviewSidebar({
      notebooks,
      shell: app.shell,
      tracker,
      trans
    });
    app.shell.add(overview, 'right', { rank: 300 });
    restorer?.add(overview, overview.id);
    const showOverview = () => {
      // In Notebook 7, activating a side panel that is open closes it.
      if (!overview.isVisible) {
        app.shell.activateById(overview.id);
      }
    };
    addCommands({ commands, notebooks, palette, showOverview, tracker, trans });
    statusBar?.registerStatusItem(PLUGIN_ID, {
      item: new CellMeterStatus({ notebooks, tracker, trans }),
      align: 'left',
      rank: 2,
      isActive: () =>
        tracker.currentWidget !== null &&
        tracker.currentWidget === app.shell.currentWidget
    });
    toolbars?.addFactory<NotebookPanel>(
      'Notebook',
      'cellmeter',
      panel =>
        new CellMeterToolbar({
          meter: notebooks.meterOf(panel),
          trans,
          showOverview,
          openSettings: settingsOpener(app)
        })
    );
    return {
      runsOf: panel => notebooks.runsOf(panel),
      runsChanged: notebooks.runsChanged
    };
  }
};

export type { IRecord } from './core/record';
export { ICellMeter };

export default plugin;
