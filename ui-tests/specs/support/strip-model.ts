// Which strips a notebook may and must show, worked out without the extension.
import { expect } from '@playwright/test';
import type { Notebook } from '../../harness';
import type { INotebookFile } from '../../harness/files';

/** Runs differ by this many MB, so that a strip's figure names its run. */
const SPACING = 6;

export interface ICell {
  id: string;
  isCode: boolean;
  source: string;
  count: number | null;
  strips: { consumed: string; state?: string; text: string }[];
}

interface IRun {
  cellId: string;
  count: number;
  megabytes: number;
  source: string;
  isOfEndedKernel: boolean;
  /** Whether its cell must show it, must not, or may. */
  strip: 'due' | 'gone' | 'either';
  /** What `strip` becomes when the notebook is read from disk. */
  onDisk: IRun['strip'];
  /** The kernel and the server were told to forget it, and only this page brought it back. */
  isRevived: boolean;
}

export function readCells(notebook: Notebook): Promise<ICell[]> {
  return notebook.panel.evaluate(({ content }) =>
    content.widgets.map(({ model, node }) => ({
      id: model.id,
      isCode: model.type === 'code',
      source: model.sharedModel.getSource().trim(),
      count: (model.toJSON().execution_count ?? null) as number | null,
      strips: Array.from(
        node.querySelectorAll<HTMLElement>('.jp-CellMeterStrip'),
        strip => ({
          consumed:
            strip.querySelector('.jp-CellMeterStrip-consumed')?.textContent ??
            '',
          state: strip.dataset.state,
          text: strip.textContent
        })
      )
    }))
  );
}

export class StripModel {
  private _runs: IRun[] = [];
  private _markdown = new Set<string>();

  private _count = 0;
  private _isSaving = false;
  private _hasSaved = false;

  get isSaving(): boolean {
    return this._isSaving;
  }

  set isSaving(value: boolean) {
    this._isSaving = value;
    this._hasSaved ||= value;
  }

  /** Returns what the run is to consume. Each cell's earlier runs keep their figures to themselves. */
  run({ id, source }: ICell): number {
    this.clear(id);
    const own = this._of(id);
    if (own.length > 3) {
      const oldest = own.find(run => run.onDisk === 'gone');
      this._runs = this._runs.filter(run => run !== oldest);
    }
    let megabytes = SPACING;
    while (this._runs.some(run => run.megabytes === megabytes)) {
      megabytes += SPACING;
    }
    this._runs.push({
      cellId: id,
      count: ++this._count,
      megabytes,
      source,
      isOfEndedKernel: false,
      strip: 'due',
      onDisk: 'gone',
      isRevived: false
    });
    return megabytes;
  }

  clear(id: string): void {
    this._of(id).forEach(run => (run.strip = 'gone'));
  }

  /** An undo can bring back a cell as it was before, with the record that it then held. */
  undo(): void {
    for (const run of this._runs) {
      if (this._hasSaved && run.strip === 'gone') {
        run.strip = 'either';
      }
    }
  }

  /** An undo, or a move in mid-run, can leave a cell with other outputs than its last run's. */
  save(cells: ICell[], file: INotebookFile): void {
    cells.forEach(({ id, isCode, count, source }, at) => {
      const runs = this._of(id);
      const due = runs.find(run => run.strip === 'due');
      for (const run of runs) {
        const isPlain = due ? due.count === count : count === null;
        run.onDisk = isPlain && isCode ? run.strip : 'either';
      }
      if (this._isSaving && due && isCode && source) {
        expect(file.cells[at].metadata, `saved cell ${at}`).toMatchObject({
          cellmeter: { record: { execution_count: due.count } }
        });
      }
    });
  }

  /** Call this with the cells that have come from the disk. */
  revert(cells: ICell[]): void {
    for (const { id, isCode } of cells) {
      for (const run of isCode ? this._of(id) : []) {
        run.isRevived ||= run.strip !== 'due';
        run.strip = run.onDisk;
      }
      if (isCode) {
        this._markdown.delete(id);
      }
    }
  }

  restart(): void {
    this._count = 0;
    this._runs.forEach(run => (run.isOfEndedKernel = true));
  }

  /** What the page alone knew is lost. */
  reload(): void {
    for (const run of this._runs) {
      if (
        run.strip === 'due' &&
        (run.isRevived || this._markdown.has(run.cellId))
      ) {
        run.strip = 'either';
      }
    }
    this._markdown.clear();
  }

  /** Call this after each step. A cell that is back from Markdown has lost its outputs. */
  follow(cells: ICell[]): void {
    for (const { id, isCode, count, source } of cells) {
      if (this._hasSaved && !this._of(id).length) {
        this._inherit(id, source, cells);
      }
      if (!isCode) {
        this._markdown.add(id);
      } else if (this._markdown.delete(id) && count === null) {
        this.clear(id);
      }
    }
  }

  check(cells: ICell[]): void {
    const ids = cells.map(cell => cell.id);
    expect(new Set(ids).size, 'different ids').toBe(ids.length);
    cells.forEach(({ id, isCode, source, strips }, at) => {
      const runs = isCode && source ? this._of(id) : [];
      const allowed = runs.filter(run => run.strip !== 'gone');
      const isDue = runs.some(run => run.strip === 'due');
      const about = `cell ${at}, with the runs ${JSON.stringify(runs)}`;
      expect(isDue ? [1] : [0, 1], `strips of ${about}`).toContain(
        strips.length
      );
      for (const { consumed, state, text } of strips) {
        const shown = Math.round(Number(consumed) / SPACING) * SPACING;
        const run = allowed.find(run => run.megabytes === shown);
        expect(state, about).toBe('done');
        expect(run, `"${consumed}" under ${about}`).toBeDefined();
        expect(text.includes('out of date'), about).toBe(
          run!.source !== source
        );
        // A record that came back from the file counts as earlier, whatever its kernel.
        const mayBeFromFile = this._hasSaved && run!.strip === 'either';
        if (run!.isOfEndedKernel || !mayBeFromFile) {
          expect(text.includes('earlier run'), about).toBe(
            run!.isOfEndedKernel
          );
        }
      }
    });
  }

  /** A saved record goes to a cell with its source once its own is gone, as in a merge with a blank cell. */
  private _inherit(cellId: string, source: string, cells: ICell[]): void {
    const orphans = this._runs.filter(
      run => run.source === source && cells.every(({ id }) => id !== run.cellId)
    );
    for (const run of orphans) {
      this._runs.push({ ...run, cellId, strip: 'either', onDisk: 'either' });
    }
  }

  private _of(id: string): IRun[] {
    return this._runs.filter(run => run.cellId === id);
  }
}
