// The page's listing: each cell's whole source, with its figures beside the lines.
import { rowsOf } from '../../core/figures';
import { duration } from '../../core/format';
import { lineNumbers, linesOf } from '../../core/lines';
import type { INotebookCell } from '../notebook/measured-notebook';
import { sizeText } from '../output/wording';
import type { IReport } from './content';
import { htmlText } from './entities';
import { amountText, grouped, type Lead, type Mark } from './lines';
import { placeText } from '../output/wording';

const LEGEND =
  'Beside a line is the memory that it needed, and its time where that matters. ' +
  'A bar joins lines that were measured together, and each cell’s leading line is in bold. ' +
  '≈ means that other threads or processes were at work meanwhile.';

/** Leads to a cell in the listing, or to one of its lines that has a figure. */
export function link(html: string, position: number, line?: number): string {
  return `<a href="#${anchor(position, line)}">${html}</a>`;
}

function anchor(position: number, line?: number): string {
  return `cell-${position}${line ? `-line-${line}` : ''}`;
}

export function listing({ codeCells, leads, marks }: IReport): string {
  const marksIn = grouped(
    marks.toSorted((a, b) => a.ran.position - b.ran.position),
    mark => mark.written
  );
  const leadOf = new Map(leads.map(lead => [lead.ran.position, lead]));
  const sections = codeCells
    .filter(({ source }) => /\S/.test(source))
    .map(
      cell =>
        `<section id="${anchor(cell.position)}">${heading(cell, leadOf.get(cell.position))}${source(cell, marksIn.get(cell) ?? [])}</section>`
    );
  return `<h2>The cells</h2>
${marks.length ? `<p class="legend">${LEGEND}</p>` : ''}
${sections.join('\n')}`;
}

function heading(
  { position, record, gap }: INotebookCell,
  lead?: Lead
): string {
  const rows = (record ? rowsOf(record) : []).map(row => {
    const label = row.label + (row.scope === 'card' ? ' (whole card)' : '');
    const needed = sizeText(row.needed, !row.exact);
    const peak = sizeText(row.peak, !row.peakIsExact);
    return `${label} needed <b>${needed}</b>, consumed ${sizeText(row.consumed)}, peak ${peak}`;
  });
  const facts = record ? [...rows, duration(record.seconds)] : ['not measured'];
  if (lead && lead.written !== lead.ran) {
    const { written, line, figure, ran } = lead;
    const place = link(placeText(lead), written.position, line.first);
    facts.push(`${place}: <b>${amountText(line, figure, ran.record)}</b>`);
  }
  const flags = [
    record && record.status !== 'ok' && `<b class="red">${record.status}</b>`,
    record && gap && '<b class="yellow">out of date</b>'
  ].filter(Boolean);
  const spans = [...flags, ...facts].map(fact => `<span>${fact}</span>`);
  return `<header><h3>Cell ${position}</h3>${spans.join(' ')}</header>`;
}

function source(cell: INotebookCell, marks: Mark[]): string {
  const rows = linesOf(cell.source.trimEnd()).map((text, index) => {
    const number = index + 1;
    // An empty line has to be there when the code is copied.
    const code = `<code>${text.split('\t').map(htmlText).join('\t') || '\n'}</code>`;
    const around = marks.filter(
      ({ line }) => line.first <= number && number <= line.last
    );
    if (!around.length) {
      return `<div>${code}</div>`;
    }
    const figures = around
      .filter(({ line }) => line.first === number)
      .map(mark => `<p>${markText(mark, around.length > 1)}</p>`);
    const ends = around.every(({ line }) => line.last === number);
    return `<div id="${anchor(cell.position, number)}" class="marked${ends ? ' last' : ''}">${code}<aside>${figures.join('')}</aside></div>`;
  });
  return `<div class="source">${rows.join('')}</div>`;
}

function markText(
  { ran, written, line, figures, isLeading }: Mark,
  isAmongOthers: boolean
): string {
  const amounts = figures
    .map(figure => amountText(line, figure, ran.record))
    .join(', ');
  const notes = [
    isAmongOthers && line.last > line.first && `lines ${lineNumbers(line)}`,
    ran !== written && `for ${link(`cell ${ran.position}`, ran.position)}`
  ].filter(Boolean);
  const small = notes.length ? ` <small>${notes.join(', ')}</small>` : '';
  return (isLeading ? `<b>${amounts}</b>` : amounts) + small;
}
