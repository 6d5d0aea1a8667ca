import type { Cell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { IDisposable } from '@lumino/disposable';
import { Signal } from '@lumino/signaling';
import type { PanelLayout } from '@lumino/widgets';

import { DrawQueue } from './draw-queue';
import { makePeaksExact } from '../controls/choices';
import { turnOnGuards } from '../controls/guards';
import type { NotebookMeter } from '../model/notebook-meter';
import { reclaim } from '../controls/reclaim';
import { markedLines } from '../lines/content';
import { showMarks } from '../lines/marks';
import { revealLines } from '../reveal';
import { CellMeterStrip } from './widget';
import { type StripContent, stripContent } from './content';
import type { IStripActions } from './notices';

interface ISlot {
  cell: Cell;
  hasMarks: boolean;
  isReady: boolean;
  strip: CellMeterStrip | null;
}

/** Tells the style sheet which cells the browser does not draw, being far off screen. */
function markSkipped(event: Event): void {
  const { skipped } = event as ContentVisibilityAutoStateChangeEvent;
  const node = event.target as Element;
  if (node.matches('.jp-Cell')) {
    node.toggleAttribute('data-cellmeter-skipped', skipped);
  }
}

/** Keeps a strip, and marks on lines, for those cells of one notebook view that have something to show. */
export class StripTracker implements IDisposable {
  constructor(options: StripTracker.IOptions) {
    this._actions = {
      goToLines: (cell, place) =>
        void revealLines(options.panel.content, cell, place),
      reclaim: () => void reclaim(options.meter, options.trans),
      makePeaksExact: () => void makePeaksExact(options.meter, options.trans),
      turnOnGuards: () => void turnOnGuards(options.meter, options.trans)
    };
    this._meter = options.meter;
    this._panel = options.panel;
    this._trans = options.trans;
    this._meter.changed.connect(this._refreshAll, this);
    this._meter.runs.changed.connect((_, id) => this._refresh(id), this);
    this._meter.lines.changed.connect((_, id) => this._refresh(id), this);
    this._meter.cells.added.connect(this._scanSoon, this);
    this._panel.disposed.connect(this.dispose, this);
    this._panel.content.node.addEventListener(
      'contentvisibilityautostatechange',
      markSkipped,
      true
    );
    this._scanSoon();
  }

  get isDisposed(): boolean {
    return this._queue.isDisposed;
  }

  dispose(): void {
    this._queue.dispose();
    this._slots.forEach(slot => slot.strip?.dispose());
    this._slots.clear();
    Signal.clearData(this);
  }

  stripOf(cell: Cell | null): CellMeterStrip | null {
    return (cell && this._slots.get(cell.model.id)?.strip) ?? null;
  }

  /** Later, because the view may not have made its cell widgets yet. */
  private _scanSoon(): void {
    if (!this._isScanDue) {
      this._isScanDue = true;
      queueMicrotask(() => this._scan());
    }
  }

  private _scan(): void {
    this._isScanDue = false;
    if (this.isDisposed) {
      return;
    }
    const cells = new Set(
      this._panel.content.widgets.filter(
        ({ model }) => !this._meter.cells.isTwin(model)
      )
    );
    for (const [id, slot] of this._slots) {
      if (!cells.delete(slot.cell)) {
        slot.strip?.dispose();
        this._slots.delete(id);
      }
    }
    for (const cell of cells) {
      if (cell.model.type === 'code') {
        this._track(cell);
      }
    }
  }

  private _track(cell: Cell): void {
    const { id, sharedModel } = cell.model;
    const slot: ISlot = { cell, hasMarks: false, isReady: false, strip: null };
    this._slots.set(id, slot);
    // A cell that is off screen may stay a placeholder for good.
    void cell.ready.then(() => {
      if (this._slots.get(id) !== slot || cell.isDisposed) {
        return;
      }
      slot.isReady = true;
      const onChanged = (_: unknown, change: { sourceChange?: unknown }) => {
        if (change.sourceChange) {
          this._meter.lines.noteEdit(id);
          this._refresh(id);
        }
      };
      // The cell is the receiver, so the connection ends with it.
      sharedModel.changed.connect(onChanged, cell);
      this._refresh(id);
    });
  }

  private _refreshAll(): void {
    for (const id of this._slots.keys()) {
      this._refresh(id);
    }
  }

  private _refresh(id: string): void {
    const slot = this._slots.get(id);
    const { lines, runs } = this._meter;
    if (
      slot?.isReady &&
      (slot.strip ||
        slot.hasMarks ||
        runs.last(id) ||
        runs.pending(id) ||
        lines.callersOf(id).length)
    ) {
      this._queue.request(slot.cell.node, () => this._draw(slot));
    }
  }

  private _draw(slot: ISlot): void {
    if (slot.cell.isDisposed || this._slots.get(slot.cell.model.id) !== slot) {
      return;
    }
    const content = stripContent(this._meter, slot.cell.model);
    this._drawMarks(slot, content);
    if (!content) {
      slot.strip?.dispose();
      slot.strip = null;
    } else if (slot.strip) {
      slot.strip.content = content;
    } else {
      slot.strip = new CellMeterStrip({
        actions: this._actions,
        content,
        trans: this._trans
      });
      const layout = slot.cell.layout as PanelLayout;
      const input = layout.widgets.findIndex(widget =>
        widget.hasClass('jp-Cell-inputWrapper')
      );
      layout.insertWidget(input + 1, slot.strip);
    }
  }

  /** A run has marks for as long as it has a strip in the full layout. */
  private _drawMarks(slot: ISlot, own: StripContent | null): void {
    const { model } = slot.cell;
    const runs = [model, ...this._meter.lines.callersOf(model.id)].flatMap(
      ranIn => {
        const content =
          ranIn === model ? own : stripContent(this._meter, ranIn);
        return content?.state === 'done' && content.layout === 'full'
          ? { ranIn, record: content.record }
          : [];
      }
    );
    const lines = markedLines(this._meter, model, runs);
    if (lines.length || slot.hasMarks) {
      showMarks(slot.cell, lines, this._trans);
    }
    slot.hasMarks = lines.length > 0;
  }

  private _actions: IStripActions;
  private _isScanDue = false;
  private _meter: NotebookMeter;
  private _panel: NotebookPanel;
  private _queue = new DrawQueue();
  private _slots = new Map<string, ISlot>();
  private _trans: TranslationBundle;
}

export namespace StripTracker {
  export interface IOptions {
    meter: NotebookMeter;
    panel: NotebookPanel;
    trans: TranslationBundle;
  }
}
