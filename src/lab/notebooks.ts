import { Notification } from '@jupyterlab/apputils';
import {
  type INotebookTracker,
  type Notebook,
  NotebookActions,
  type NotebookPanel
} from '@jupyterlab/notebook';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import { type ISignal, Signal } from '@lumino/signaling';

import type { ICellMeter } from '../tokens';
import { kernelProblem } from './controls/menu';
import { showIdleDeaths } from './idle-death-banner';
import { NotebookMeter } from './model/notebook-meter';
import { followSaveAs } from './model/saved-as';
import { announceSeed } from './controls/seed';
import { StripTracker } from './strip/tracker';

/** Gives each open notebook its meter, and each view of it its strips. */
export class Notebooks implements ICellMeter {
  constructor(options: Notebooks.IOptions) {
    this._options = options;
    const { commands, tracker } = options;
    tracker.forEach(panel => this.stripsOf(panel));
    tracker.widgetAdded.connect((_, panel) => this.stripsOf(panel));

    const meterOf = (notebook: Notebook) => {
      const panel = tracker.find(panel => panel.content === notebook);
      return panel && this.meterOf(panel);
    };
    NotebookActions.executionScheduled.connect((_, { notebook, cell }) =>
      meterOf(notebook)?.cells.claimId(cell.model)
    );
    const { outputCleared } = NotebookActions as Partial<
      typeof NotebookActions
    >;
    if (outputCleared) {
      outputCleared.connect((_, { notebook, cell }) => {
        const meter = meterOf(notebook);
        if (meter && !meter.cells.isTwin(cell.model)) {
          meter.clear(cell.model.id);
        }
      });
    } else {
      commands.commandExecuted.connect(this._onCommandExecuted, this);
    }
  }

  /** The meter of the notebook that last had the focus. */
  get current(): NotebookMeter | null {
    const panel = this._options.tracker.currentWidget;
    return panel && !panel.isDisposed ? this.meterOf(panel) : null;
  }

  get runsChanged(): ISignal<this, NotebookPanel['context']> {
    return this._runsChanged;
  }

  runsOf({ context }: NotebookPanel): ICellMeter.IRun[] {
    return (
      this._meters.get(context)?.history.runs.map(run => ({ ...run })) ?? []
    );
  }

  meterOf({ context }: NotebookPanel): NotebookMeter {
    let meter = this._meters.get(context);
    if (!meter) {
      meter = new NotebookMeter({ ...this._options, context });
      this._meters.set(context, meter);
      // JupyterLab keeps closed notebooks in memory, so a weak key is not enough.
      context.disposed.connect(() => this._meters.delete(context));
      this._reportFailures(meter);
      this._announceRuns(meter);
      followSaveAs(meter, this._options.choices);
      void announceSeed(meter, this._options.trans);
    }
    return meter;
  }

  stripsOf(panel: NotebookPanel): StripTracker {
    let strips = this._strips.get(panel);
    if (!strips) {
      const meter = this.meterOf(panel);
      strips = new StripTracker({ meter, panel, trans: this._options.trans });
      this._strips.set(panel, strips);
      showIdleDeaths(panel, meter, this._options.trans);
      panel.disposed.connect(() => this._strips.delete(panel));
    }
    return strips;
  }

  /** Once for a batch, such as the thousands of runs that a reloaded page catches up on. */
  private _announceRuns({ context, history }: NotebookMeter): void {
    let isDue = false;
    history.changed.connect(() => {
      if (!isDue) {
        isDue = true;
        queueMicrotask(() => {
          isDue = false;
          this._runsChanged.emit(context);
        });
      }
    });
  }

  private _reportFailures(meter: NotebookMeter): void {
    meter.changed.connect(() => {
      const problem =
        meter.options.current.enabled &&
        kernelProblem(meter, this._options.trans);
      if (problem && !this._reported.has(problem)) {
        this._reported.add(problem);
        Notification.warning(`cellmeter: ${problem}`, { autoClose: 10000 });
      }
    });
  }

  /** JupyterLab 4.0 has no signal for cleared outputs. */
  private _onCommandExecuted(
    _: unknown,
    { id, result }: CommandRegistry.ICommandExecutedArgs
  ): void {
    const panel = this._options.tracker.currentWidget;
    if (!panel || !/^(notebook|editmenu|kernelmenu):.*clear/.test(id)) {
      return;
    }
    const clearEmptied = () => {
      const meter = panel.isDisposed ? null : this.meterOf(panel);
      for (const [cellId, cell] of meter?.cells.byId ?? []) {
        if (cell.executionCount === null && cell.outputs.length === 0) {
          meter?.clear(cellId);
        }
      }
    };
    result.then(clearEmptied, () => undefined);
  }

  private _meters = new WeakMap<NotebookPanel['context'], NotebookMeter>();
  private _options: Notebooks.IOptions;
  private _reported = new Set<string>();
  private _runsChanged = new Signal<this, NotebookPanel['context']>(this);
  private _strips = new WeakMap<NotebookPanel, StripTracker>();
}

export namespace Notebooks {
  export interface IOptions extends Omit<NotebookMeter.IOptions, 'context'> {
    commands: CommandRegistry;
    tracker: INotebookTracker;
    trans: TranslationBundle;
  }
}
