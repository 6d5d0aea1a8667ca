import { PathExt } from '@jupyterlab/coreutils';
import type { INotebookTracker } from '@jupyterlab/notebook';
import type { TranslationBundle } from '@jupyterlab/translation';
import { Throttler } from '@lumino/polling';
import { Signal } from '@lumino/signaling';
import { h, VirtualDOM } from '@lumino/virtualdom';
import { Widget } from '@lumino/widgets';

import { Standings } from '../../core/tables/ranking';
import { firstLine } from '../../core/tables/table';
import { readCards, readHoldings } from '../../kernel/inspection';
import type { NotebookMeter } from '../model/notebook-meter';
import type { Notebooks } from '../notebooks';
import { reclaim } from '../controls/reclaim';
import type { IPastRun } from '../model/run-history';
import { countText } from '../amounts';
import { revealCell } from '../reveal';
import { Advice, type IInsertion } from './advice';
import { renderCards } from './cards';
import { Chart } from './chart';
import { download } from './export';
import { renderHoldings } from './holdings';
import { Inquiry } from './inquiry';
import { button, memo, remark } from './parts';
import { Ranking, renderTotals } from './ranking';

/** Run All ends many cells in this time, and they share one redraw. */
const REDRAW_MS = 300;

/** The overview of the current notebook. While hidden, it listens to nothing. */
export class CellMeterOverview extends Widget {
  constructor(options: CellMeterOverview.IOptions) {
    super();
    this._options = options;
    this.addClass('jp-CellMeterOverview');
    const { trans } = options;
    const onChange = () => this.update();
    const onChoose = (cellId: string | null) => this._goTo(cellId);
    const exporter = (format: 'csv' | 'json') =>
      button(
        format.toUpperCase(),
        () =>
          download(
            this._meter?.measuredCells() ?? [],
            this._meter?.context.path ?? '',
            format
          ),
        trans.__('Export each cell’s last run as %1', format.toUpperCase())
      );
    const controls = [exporter('csv'), exporter('json')];
    this._advice = new Advice(cells => this._insert(cells), trans);
    this._cards = new Inquiry('cards', readCards, onChange);
    this._chart = new Chart({
      nameOf: run => this._nameOf(run),
      onChange,
      onChoose,
      trans
    });
    this._holdings = new Inquiry('variables', readHoldings, onChange);
    this._ranking = new Ranking({ controls, onChange, onChoose, trans });
  }

  dispose(): void {
    this._redraw.dispose();
    super.dispose();
  }

  protected onAfterAttach(): void {
    this.onAfterShow();
  }

  protected onAfterShow(): void {
    this._options.tracker.currentChanged.connect(this._follow, this);
    this._follow();
  }

  protected onAfterHide(): void {
    Signal.disconnectReceiver(this);
    this._meter = this._standings = null;
    this._advice.reset();
    this._chart.reset();
  }

  protected onUpdateRequest(): void {
    this._isUpdateDue = false;
    if (this.isVisible) {
      this._askForCards(this._hasNewRuns);
      this._hasNewRuns = false;
      const focused = this.node.querySelector<HTMLElement>(':focus');
      VirtualDOM.render(h.div(this._render()), this.node);
      focused?.focus({ preventScroll: true }); // a row that moves loses it
    }
  }

  private _follow(): void {
    const meter = this._options.notebooks.current;
    if (meter !== this._meter) {
      this.onAfterHide();
      this._options.tracker.currentChanged.connect(this._follow, this);
      this._meter = meter;
      this._ranking.reset();
      meter?.changed.connect(this._onChanged, this);
      meter?.history.changed.connect(this._onRunsChanged, this);
      meter?.runs.changed.connect(this._onCellChanged, this);
      meter?.cells.added.connect(this._onCellsChanged, this);
      meter?.context.model.contentChanged.connect(this._onChanged, this);
      this._hasNewRuns = true;
    }
    this.update();
  }

  private _onRunsChanged(_: unknown, position: number): void {
    this._chart.invalidate(position);
    this._hasNewRuns = true;
    this._onChanged();
  }

  private _onCellChanged(_: unknown, id: string): void {
    const position = this._meter?.cells.positionOf(id);
    const cell = this._meter?.measuredCell(id) ?? null;
    if (position && this._standings?.set(position, cell)) {
      this._onChanged();
    }
  }

  private _onCellsChanged(): void {
    this._standings = null;
    this._onChanged();
  }

  private _onChanged(): void {
    if (this._isUpdateDue) {
      return;
    }
    if (performance.now() - this._refreshedAt > REDRAW_MS) {
      this._refresh(); // in the frame that draws the strip
    } else {
      this._redraw.invoke().catch(() => undefined);
    }
  }

  private _refresh(): void {
    this._refreshedAt = performance.now();
    this._isUpdateDue = true;
    this.update();
  }

  /** Reading a card wakes it, so only a kernel that uses one is asked unbidden, and not again if it lists none. */
  private _askForCards(mayHaveChanged: boolean): void {
    const probe = this._meter?.session.probe ?? null;
    const { answer, kernelId } = this._cards.stateFor(probe);
    const last = this._meter?.history.runs.at(-1)?.record;
    if (
      probe?.kernelId &&
      last?.kernel === probe.kernelId &&
      last.gpus.length &&
      (kernelId === null || (mayHaveChanged && answer?.cards.length))
    ) {
      void this._cards.ask(probe);
    }
  }

  private _render(): h.Child {
    const { trans } = this._options;
    const meter = this._meter;
    if (!meter) {
      return remark(
        trans.__('Open a notebook to see which of its cells cost the most.')
      );
    }
    const { probe } = meter.session;
    const standings = (this._standings ??= new Standings(
      meter.measuredCells()
    ));
    const cards = this._cards.stateFor(probe).answer;
    const holdings = this._holdings.stateFor(probe);
    const isStale = holdings.activity !== probe?.activity;
    const hint = () =>
      meter.options.current.enabled
        ? trans.__(
            'Run some cells, and they are ranked here by memory and time.'
          )
        : trans.__(
            'cellmeter is off for this notebook. Turn it on with the gauge in the toolbar, and run some cells.'
          );
    return [
      h.h2(PathExt.basename(meter.context.path)),
      standings.count ? renderTotals(standings, trans) : remark(hint()),
      this._advice.render(meter),
      this._chart.render(meter.history),
      standings.count ? this._ranking.render(standings) : null,
      probe?.failure === null
        ? this._holdingsView([probe, holdings, isStale], () =>
            renderHoldings(holdings, {
              ask: () => void this._holdings.ask(probe),
              isStale,
              reclaim: () =>
                void reclaim(meter, trans).then(() =>
                  this._holdings.ask(probe)
                ),
              trans
            })
          )
        : null,
      probe?.failure === null
        ? renderCards(cards, () => void this._cards.ask(probe), trans)
        : null
    ];
  }

  private _nameOf({ cellId, record }: IPastRun): string {
    const cell = this._meter?.cells.byId.get(cellId ?? '');
    const name = cell
      ? firstLine(cell.sharedModel.getSource())
      : this._options.trans.__('not in this notebook');
    return `${countText(record)} ${name}`;
  }

  private _goTo(cellId: string | null): void {
    const { shell, tracker } = this._options;
    const panel = tracker.currentWidget;
    const model = this._meter?.cells.byId.get(cellId ?? '');
    if (!panel || !model) {
      return;
    }
    if (!panel.isVisible) {
      shell.activateById(panel.id);
    }
    void revealCell(panel.content, model);
  }

  /** In one transaction, which is one step of the notebook's undo. */
  private _insert(insertions: IInsertion[]): void {
    const { shell, tracker } = this._options;
    const panel = tracker.currentWidget;
    if (!panel?.model || panel.context !== this._meter?.context) {
      return;
    }
    const { cells, sharedModel } = panel.model;
    const places = insertions
      .map(({ after, source }) => ({
        at: [...cells].indexOf(after) + 1,
        source
      }))
      .filter(({ at }) => at > 0)
      .sort((one, other) => other.at - one.at);
    if (!places.length) {
      return;
    }
    sharedModel.transact(() => {
      for (const { at, source } of places) {
        const metadata = { trusted: true };
        sharedModel.insertCell(at, { cell_type: 'code', metadata, source });
      }
    });
    panel.content.mode = 'command';
    void revealCell(panel.content, cells.get(places.at(-1)!.at));
    shell.activateById(panel.id);
    this.update();
  }

  private _advice: Advice;
  private _cards: Inquiry<ReturnType<typeof readCards>>;
  private _chart: Chart;
  private _hasNewRuns = false;
  private _holdings: Inquiry<ReturnType<typeof readHoldings>>;
  private _holdingsView = memo();
  private _isUpdateDue = false;
  private _meter: NotebookMeter | null = null;
  private _options: CellMeterOverview.IOptions;
  private _ranking: Ranking;
  private _refreshedAt = 0;
  private _redraw = new Throttler(() => this._refresh(), {
    limit: REDRAW_MS,
    edge: 'trailing'
  });
  private _standings: Standings | null = null;
}

export namespace CellMeterOverview {
  export interface IOptions {
    notebooks: Notebooks;
    shell: { activateById(id: string): void };
    tracker: INotebookTracker;
    trans: TranslationBundle;
  }
}
