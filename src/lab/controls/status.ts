import type { INotebookTracker } from '@jupyterlab/notebook';
import type { TranslationBundle } from '@jupyterlab/translation';
import { Signal } from '@lumino/signaling';
import { Widget } from '@lumino/widgets';

import { megabytes } from '../../core/format';
import { isNearLimit } from '../model/threshold';
import type { NotebookMeter } from '../model/notebook-meter';
import type { Notebooks } from '../notebooks';
import { pressureHint, pressureText } from '../wording';

/** The status bar's item: what the current notebook's kernel held when it was last read. */
export class CellMeterStatus extends Widget {
  constructor(options: CellMeterStatus.IOptions) {
    super();
    this._options = options;
    this.addClass('jp-CellMeterStatus');
    this.addClass('jp-StatusBar-TextItem');
    options.tracker.currentChanged.connect(this._follow, this);
    this._follow();
  }

  protected onUpdateRequest(): void {
    const { trans } = this._options;
    const meter = this._meter;
    const kernel = meter?.options.current.enabled ? meter.session.meter : null;
    const latest = kernel?.latest.record;
    if (!meter || !latest || latest.cpu.end === null) {
      this.node.textContent = '';
      return;
    }
    const { end, limit } = latest.cpu;
    const isNear = isNearLimit(meter.preferences.thresholds, latest, 'last');
    const use =
      limit === null
        ? trans.__('Kernel: %1 MB', megabytes(end))
        : trans.__('Kernel: %1 of %2 MB', megabytes(end), megabytes(limit));
    this.toggleClass('jp-mod-warning', isNear);
    const text = [
      use,
      isNear && pressureText(latest, 'last', trans),
      kernel.latest.isStale && trans.__('not live')
    ]
      .filter(Boolean)
      .join(', ');
    // Most cells leave it as it was, and then the status bar needs no new layout.
    if (text !== this.node.textContent) {
      this.node.textContent = text;
    }
    this.node.title =
      pressureHint(latest, trans) ??
      trans.__('The kernel’s memory when it was last read.');
  }

  private _follow(): void {
    if (this._meter) {
      Signal.disconnectBetween(this._meter, this);
      Signal.disconnectBetween(this._meter.session, this);
    }
    this._meter = this._options.notebooks.current;
    this._meter?.changed.connect(this.update, this);
    this._meter?.session.runChanged.connect(this.update, this);
    this.update();
  }

  private _meter: NotebookMeter | null = null;
  private _options: CellMeterStatus.IOptions;
}

export namespace CellMeterStatus {
  export interface IOptions {
    notebooks: Notebooks;
    tracker: INotebookTracker;
    trans: TranslationBundle;
  }
}
