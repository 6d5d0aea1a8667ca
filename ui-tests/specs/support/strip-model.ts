// Which strips a notebook may and must show, worked out without the extension.
import { expect } from '@playwright/test';
import type { Notebook } from '../../harness';

/** Runs differ by this many MB, so that a strip's figure names its run. */
const SPACING = 6;

export interface ICell {
  id: string;
  isCode: boolean;
  source: string;
  hasCount: boolean;
  strips: { consumed: string; state?: string; text: string }[];
}

interface IRun {
  cellId: string;
  megabytes: number;
  source: string;
  isOfEndedKernel: boolean;
  /** Whether its cell must show it, must not, or may. */
  strip: 'due' | 'gone' | 'either';
}

export function readCells(notebook: Notebook): Promise<ICell[]> {
  return notebook.panel.evaluate(({ content }) =>
    content.widgets.map(({ model, node }) => ({
      id: model.id,
      isCode: model.type === 'code',
      source: model.sharedModel.getSource().trim(),
      hasCount: !!model.toJSON().execution_count,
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

  constructor(private _isSaving: boolean) {}

  /** Returns what the run is to consume. Each cell's earlier runs keep their figures to themselves. */
  run({ id, source }: ICell): number {
    this.clear(id);
    const own = this._of(id);
    if (own.length > 3) {
      this._runs = this._runs.filter(run => run !== own[0]);
    }
    let megabytes = SPACING;
    while (this._runs.some(run => run.megabytes === megabytes)) {
      megabytes += SPACING;
    }
    this._runs.push({
      cellId: id,
      megabytes,
      source,
      isOfEndedKernel: false,
      strip: 'due'
    });
    return megabytes;
  }

  clear(id: string): void {
    this._of(id).forEach(run => (run.strip = 'gone'));
  }

  /** An undo can bring back a cell as it was before, with the record that it then held. */
  undo(): void {
    for (const run of this._runs) {
      if (this._isSaving && run.strip === 'gone') {
        run.strip = 'either';
      }
    }
  }

  restart(): void {
    this._runs.forEach(run => (run.isOfEndedKernel = true));
  }

  /** What the page alone knew is lost. */
  reload(): void {
    for (const run of this._runs) {
      if (run.strip === 'due' && this._markdown.has(run.cellId)) {
        run.strip = 'either';
      }
    }
    this._markdown.clear();
  }

  /** Call this after each step. A cell that is back from Markdown has lost its outputs. */
  follow(cells: ICell[]): void {
    for (const { id, isCode, hasCount } of cells) {
      if (!isCode) {
        this._markdown.add(id);
      } else if (this._markdown.delete(id) && !hasCount) {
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
        const mayBeFromFile = this._isSaving && run!.strip === 'either';
        if (run!.isOfEndedKernel || !mayBeFromFile) {
          expect(text.includes('earlier run'), about).toBe(
            run!.isOfEndedKernel
          );
        }
      }
    });
  }

  private _of(id: string): IRun[] {
    return this._runs.filter(run => run.cellId === id);
  }
}
