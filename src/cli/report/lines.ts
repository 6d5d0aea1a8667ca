// A notebook's lines with their figures, each found in the cell in which it is written.
import { sourceHash } from '../../core/hash';
import {
  cellOf,
  type ILeadingLine,
  type INotableLine,
  isHostTime,
  isOwn,
  isWrittenIn,
  leadingLine,
  lineAmount,
  type LineFigure,
  notableLines
} from '../../core/lines';
import type { ILine, IRecord } from '../../core/record';
import type {
  IMeasuredNotebook,
  INotebookCell,
  IRecordedCell
} from '../notebook/measured-notebook';
import { gridOf, type IGrid } from '../output/grid';
import { ranked } from '../output/ranking-grid';
import { placeText, sourceText } from '../output/wording';

interface IFound {
  /** Whose run took it. */
  ran: IRecordedCell;
  written: INotebookCell;
}

export type Lead = IFound & ILeadingLine;
export type Mark = IFound & INotableLine & { isLeading: boolean };

export interface INotebookLines {
  /** At most one for each cell, in the ranking's order. */
  leads: Lead[];
  marks: Mark[];
}

/** Lines whose text has changed since are left out. */
export function linesIn(notebook: IMeasuredNotebook): INotebookLines {
  const find = finderIn(notebook.cells);
  const found: INotebookLines = { leads: [], marks: [] };
  const runs = notebook.measured.filter(
    ({ record, gap }) => record.lines && gap !== 'edited'
  );
  for (const ran of ranked(runs)) {
    const lead = leadingLine(ran.record, ran.source);
    for (const { line, figures } of notableLines(ran.record, ran.source)) {
      const written = isOwn(line, ran.record) ? ran : find(line);
      if (written && isWrittenIn(line, written.source)) {
        const isLeading = line === lead?.line;
        found.marks.push({ ran, written, line, figures, isLeading });
        if (isLeading) {
          found.leads.push({ ran, written, ...lead });
        }
      }
    }
  }
  return found;
}

function finderIn(cells: INotebookCell[]) {
  let byHash: Map<string, INotebookCell[]> | undefined;
  return (line: ILine) => {
    byHash ??= grouped(cells, cell => sourceHash(cell.source));
    return cellOf(line, byHash.get(line.source_hash) ?? []);
  };
}

export function grouped<T, Key>(items: T[], keyOf: (item: T) => Key) {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}

export function amountText(
  line: ILine,
  figure: LineFigure,
  record: IRecord
): string {
  const where = {
    cpu: '',
    gpu: ' on the GPU',
    time: isHostTime(record) ? ' on the host' : ''
  };
  return lineAmount(line, figure) + where[figure];
}

export function leadsGrid(leads: Lead[]): IGrid {
  return gridOf(
    leads,
    [
      { title: 'Cell', kind: 'number', text: ({ ran }) => `${ran.position}` },
      { title: 'Leading line', kind: 'word', text: placeText },
      {
        title: 'Took',
        kind: 'number',
        text: ({ line, figure, ran }) => amountText(line, figure, ran.record)
      },
      {
        title: 'Source',
        kind: 'code',
        text: sourceText
      }
    ],
    () => undefined
  );
}
