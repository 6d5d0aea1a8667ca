import type { ICellModel } from '@jupyterlab/cells';
import type { IDisposable } from '@lumino/disposable';
import { Debouncer } from '@lumino/polling';
import { type ISignal, Signal } from '@lumino/signaling';

import { type IRecord, isSameRun } from '../../core/record';
import type { IMeasuredCell } from '../../core/tables/table';
import type { IProbeSources } from '../../kernel/delivery';
import type { RecordedRun, RunChange } from '../../kernel/run-log';
import { CellRuns, type ILastRun } from './cell-runs';
import { CodeCells, isCodeCell } from './code-cells';
import { IdleDeathNews } from './idle-death';
import { NotebookOptions } from './notebook-options';
import type { Preferences } from './preferences';
import { revertRuns } from './reverting';
import { RunHistory } from './run-history';
import {
  removeSaved,
  restoreRecords,
  savedRecord,
  saveRecord
} from './saved-records';
import { SessionMeter } from './session-meter';
import { SharedCells } from './shared-cells';
import { WrittenLines } from './written-lines';

class MeasuredCell implements IMeasuredCell {
  constructor(
    readonly position: number,
    readonly id: string,
    readonly record: IRecord,
    private _cell: ICellModel
  ) {}

  get source(): string {
    return this._cell.sharedModel.getSource();
  }
}

/** The measurements of one notebook, which all of its views draw. */
export class NotebookMeter implements IDisposable {
  constructor(options: NotebookMeter.IOptions) {
    const { context, sources } = options;
    this.context = context;
    this.preferences = options.preferences;
    this.cells = new CodeCells(context.model);
    this.lines = new WrittenLines(this.cells, this.runs);
    this.options = new NotebookOptions(options);
    this.session = new SessionMeter({
      options: this.options,
      session: context.sessionContext,
      sources
    });
    this.idleDeath = new IdleDeathNews(this.session);
    this._shared = context.model.collaborative
      ? new SharedCells(this, (cellId, run) => this._place(cellId, run, false))
      : null;
    this.cells.added.connect((_, cells) => this._onCellsAdded(cells), this);
    this.options.changed.connect(this._onOptionsChanged, this);
    this.runs.dropped.connect(this._onDropped, this);
    this.session.runChanged.connect(this._onRunChanged, this);
    context.model.sharedModel.changed.connect(this._onModelChanged, this);
    context.saveState.connect(this._onSaveState, this);
    this.session.stateChanged.connect(({ probe }) => {
      this.history.addReclaims(probe?.reclaims ?? []);
      this._changed.emit();
    }, this);
    // This comes before the connection closes, so the probe can still be told.
    context.sessionContext.disposed.connect(this.dispose, this);
    this._onCellsAdded([...context.model.cells]);
  }

  readonly cells: CodeCells;
  readonly context: NotebookMeter.IOptions['context'];
  readonly history = new RunHistory();
  readonly idleDeath: IdleDeathNews;
  readonly lines: WrittenLines;
  readonly options: NotebookOptions;
  readonly preferences: Preferences;
  readonly runs = new CellRuns();
  readonly session: SessionMeter;

  /** Emitted for a change that may concern every cell. */
  get changed(): ISignal<this, void> {
    return this._changed;
  }

  get isDisposed(): boolean {
    return this.session.isDisposed;
  }

  dispose(): void {
    if (this.isDisposed) {
      return;
    }
    Signal.clearData(this);
    this._dismiss();
    this._dismissSoon.dispose();
    this.session.dispose();
    this.options.dispose();
    Signal.clearData(this.cells);
    Signal.clearData(this.idleDeath);
    Signal.clearData(this.lines);
    // JupyterLab keeps a closed notebook in memory, and this meter with it.
    this.history.dispose();
    this.runs.dispose();
    if (this._shared) {
      Signal.clearData(this._shared);
      this._shared = null;
    }
  }

  /** Whether a run is from the file, or from a kernel that has since ended. */
  isEarlier({ record, source }: ILastRun): boolean {
    return (
      source === 'file' ||
      (record.status !== 'died' && !this.session.meter?.isCurrent(record))
    );
  }

  /** The code cells that have a last run, in the notebook's order. */
  measuredCells(): IMeasuredCell[] {
    return [...this.cells.byId.keys()].flatMap(
      id => this.measuredCell(id) ?? []
    );
  }

  measuredCell(id: string): IMeasuredCell | null {
    const cell = this.cells.byId.get(id);
    const position = this.cells.positionOf(id);
    const last = this.runs.last(id);
    return cell && position && last
      ? new MeasuredCell(position, id, last.record, cell)
      : null;
  }

  /** Forget a cell's run, as its outputs are cleared. */
  clear(cellId: string): void {
    this.runs.drop(cellId);
    this._unsave(cellId);
  }

  /** Takes all figures out of the notebook's metadata, and returns whether anything went. */
  removeSavedFigures(): boolean {
    const { model } = this.context;
    const removed = [
      removeSaved(model, 'run'),
      ...[...model.cells].map(cell => removeSaved(cell, 'record'))
    ];
    for (const id of this.cells.byId.keys()) {
      // With saving on, a strip that stayed would be saved again.
      if (this.options.current.saveToNotebook) {
        removed.push(this.runs.last(id) !== null);
        this.runs.drop(id);
      } else if (this.runs.last(id)?.source === 'file') {
        this.runs.forget(id);
      }
    }
    return removed.includes(true);
  }

  private _onRunChanged(_: unknown, change: RunChange): void {
    const findCell = this.cells.matcher();
    if (change.type === 'queued') {
      this.runs.open(change.cellId, change.request, null);
      // Its outputs are gone, whether or not this run will be measured and saved.
      this._unsave(change.cellId);
    } else if (change.type === 'running') {
      const { request, progress } = change;
      const cellId =
        this.runs.cellOf(request) ?? findCell(progress.start, change);
      if (cellId !== undefined) {
        this.runs.open(cellId, request, progress);
      }
    } else if (change.type === 'closed') {
      this.runs.close(change.request);
    } else {
      for (const run of change.runs) {
        const cellId = findCell(run.record, run);
        this._shared?.note(run, cellId);
        this._place(cellId, run, change.type === 'amended');
      }
    }
  }

  private _place(
    cellId: string | undefined,
    run: RecordedRun,
    amends: boolean
  ): void {
    const { record, request } = run;
    this.history.add(cellId ?? null, record, request);
    if (cellId === undefined || run.dismissed) {
      return;
    }
    this.runs.confirm(cellId, run);
    const source = run.sentFor === null ? 'kernel' : 'page';
    if (
      amends
        ? this.runs.amend(cellId, request, record)
        : this.runs.add(cellId, { record, request, source })
    ) {
      this._save(cellId);
    }
  }

  /** Between saves, only the page that ran a cell writes, so opening a notebook never does. */
  private _save(cellId: string): void {
    const last = this.runs.last(cellId);
    if (this.options.current.saveToNotebook && last?.source === 'page') {
      const cell = this.cells.byId.get(cellId);
      if (cell) {
        saveRecord(cell, last.record);
      }
    }
  }

  private _unsave(cellId: string): void {
    const cell = this.cells.byId.get(cellId);
    if (cell) {
      removeSaved(cell, 'record');
    }
  }

  /** A save takes along every figure on screen, whoever ran its cell. */
  private _onSaveState(_: unknown, state: string): void {
    if (state === 'started' && this.options.current.saveToNotebook) {
      for (const [id, cell] of this.cells.byId) {
        const record = this.runs.last(id)?.record;
        const saved = savedRecord(cell);
        if (
          record &&
          !this.runs.pending(id) &&
          !(saved && isSameRun(saved, record))
        ) {
          saveRecord(cell, record);
        }
      }
    }
  }

  private _onOptionsChanged(): void {
    const { saveToNotebook } = this.options.current;
    if (saveToNotebook && !this._wasSaving) {
      for (const cellId of this.cells.byId.keys()) {
        this._save(cellId);
      }
    }
    this._wasSaving = saveToNotebook;
    this._changed.emit();
  }

  private _onCellsAdded(added: ICellModel[]): void {
    const codeCells = added.filter(isCodeCell);
    const stale: ICellModel[] = [];
    codeCells.forEach(cell => this._shared?.follow(cell));
    for (const cell of added) {
      if (!isCodeCell(cell)) {
        this._converted.add(cell.id);
      } else if (this._converted.delete(cell.id) && !cell.executionCount) {
        // Back from Markdown without its outputs, unlike after an undo.
        this.runs.drop(cell.id);
        stale.push(...codeCells.splice(codeCells.indexOf(cell), 1));
      }
    }
    const copies = restoreRecords(codeCells, this.cells, this.runs);
    for (const { id } of codeCells) {
      const last = this.runs.last(id);
      if (last?.source === 'file') {
        this.history.add(id, last.record);
      }
    }
    if (this.options.current.saveToNotebook) {
      stale.push(...copies);
    }
    if (this.context.isReady) {
      // Only an edit makes the notebook dirty: a reload from disk brings no copies of ours.
      queueMicrotask(() => {
        if (!this.isDisposed && this.context.model.dirty) {
          stale.forEach(cell => removeSaved(cell, 'record'));
        }
      });
    }
  }

  /** JupyterLab does not announce a reload from disk, but nothing else sets the format. */
  private _onModelChanged(
    _: unknown,
    change: { nbformatChanged?: { key: string } }
  ): void {
    if (change.nbformatChanged?.key === 'nbformat' && this.context.isReady) {
      const version = this.context.contentsModel?.last_modified;
      // By then the cells are in, and the context knows the file's new time.
      queueMicrotask(() => this.isDisposed || revertRuns(this, version));
    }
  }

  private _onDropped(_: unknown, record: IRecord): void {
    this._cleared.push(record);
    void this._dismissSoon.invoke().catch(() => undefined);
  }

  private _dismiss(): void {
    const cleared = this._cleared.splice(0);
    this.session.meter?.dismiss(cleared);
  }

  private _changed = new Signal<this, void>(this);
  private _cleared: IRecord[] = [];
  private _converted = new Set<string>();
  private _dismissSoon = new Debouncer(() => this._dismiss(), 20);
  private _shared: SharedCells | null;
  private _wasSaving = false;
}

export namespace NotebookMeter {
  export interface IOptions extends NotebookOptions.IOptions {
    sources: IProbeSources;
  }
}
