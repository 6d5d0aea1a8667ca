// One page that needs nothing else: no script, and no request.
import type { IRecordedCell } from '../notebook/measured-notebook';
import { type IPicture, Pictures } from '../../core/tables/picture';
import { firstLine } from '../../core/tables/table';
import type { IGrid } from '../output/grid';
import {
  neededInAll,
  ranked,
  rankedByText,
  rankingGrid
} from '../output/ranking-grid';
import { sizeText } from '../output/wording';
import { ADVICE_TITLE, marked } from './advice';
import type { IReport } from './content';
import { htmlText } from './entities';
import { link, listing } from './html-source';
import { STYLE } from './html-style';
import { leadsGrid } from './lines';

const KEYS = {
  total: 'Used Total',
  peak: 'peak',
  restart: 'restart',
  death: 'the kernel died'
};

export function htmlReport(report: IReport): string {
  const { title, cells, facts, notes, conclusion } = report;
  const items = notes.map(note => `<li>${htmlText(note)}</li>`).join('');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${htmlText(title)}: what its cells cost</title>
<style>${STYLE}</style>
</head>
<body>
<header>
<h1>${htmlText(title)}</h1>
${facts.map(fact => `<p>${htmlText(fact)}</p>`).join('\n')}
</header>
<main>
<p class="conclusion">${htmlText(conclusion)}${report.advice.length ? ' <a href="#advice">See what can go.</a>' : ''}</p>
${items && `<ul class="notes">${items}</ul>`}
${cells.length ? [pictures(cells), ranking(cells), leadingLines(report), listing(report), advice(report)].join('\n') : ''}
</main>
</body>
</html>
`;
}

function pictures(cells: IRecordedCell[]): string {
  const runs = cells.every(({ record }) => record.started)
    ? cells.toSorted((a, b) => a.record.started - b.record.started)
    : cells;
  const drawn = new Pictures<IRecordedCell>().draw(runs);
  const keys = Object.entries(KEYS)
    .filter(([kind]) => drawn[0].paths[kind as keyof typeof KEYS])
    .map(([kind, label]) => `<span class="key ${kind}">${label}</span>`);
  return `<h2>Memory over the run</h2>
${drawn.map(picture => figure(picture, runs)).join('\n')}
<p class="legend">${keys.join('')}</p>`;
}

function figure(
  picture: IPicture<IRecordedCell>,
  runs: IRecordedCell[]
): string {
  const { label, columns, limit, paths } = picture;
  const highest = `${label}, highest ${sizeText(picture.highest)}`;
  const offScale = picture.isLimitOffScale ? ', off scale' : '';
  const tooltips = columns.map(({ run, peak }, at) => {
    const { position, source } = run;
    const text = `Cell ${position}, peak ${sizeText(peak)}: ${firstLine(source)}`;
    return `<rect x="${at}" width="1" height="100%"><title>${htmlText(text)}</title></rect>`;
  });
  const outlines = Object.entries(paths)
    .filter(([, outline]) => outline)
    .map(([kind, outline]) => `<path class="${kind}" d="${outline}"/>`);
  return `<figure>
<figcaption><span>${htmlText(highest)}</span><span>${limit === null ? '' : `limit ${sizeText(limit)}${offScale}`}</span></figcaption>
<svg viewBox="${picture.viewBox}" preserveAspectRatio="none" role="img" aria-label="${htmlText(highest)}">${outlines.join('')}${tooltips.join('')}</svg>
<div class="axis">${axis(runs)}</div>
</figure>`;
}

/** Every cell's number while there is room, and otherwise the first and the last. */
function axis(runs: IRecordedCell[]): string {
  return runs.length <= 24
    ? runs
        .map(({ position }) => `<span class="tick">${position}</span>`)
        .join('')
    : [runs[0], runs[runs.length - 1]]
        .map(({ position }) => `<span>cell ${position}</span>`)
        .join('');
}

function ranking(cells: IRecordedCell[]): string {
  const order = ranked(cells);
  const most = Math.max(neededInAll(order[0]), 1);
  const rows = order.map(cell => ({
    share: Math.round((Math.max(neededInAll(cell), 0) / most) * 100),
    linked: (html: string) => link(html, cell.position)
  }));
  return `<h2>Cells by the memory they needed</h2>
${table(rankingGrid(order), rows)}
<p class="legend">${rankedByText(cells)} Sizes are MB. Needed is the most that a cell took at one time, Consumed what it kept, and Peaked what it took on top for a while. A peak is all that the kernel held at the cell's worst moment. ≥ is a lower bound, and – unknown.</p>`;
}

function leadingLines({ leads }: IReport): string {
  const rows = leads.map(({ written, line }) => ({
    share: 0,
    linked: (html: string) => link(html, written.position, line.first)
  }));
  return leads.length
    ? `<h2>The line that took most in each cell</h2>\n${table(leadsGrid(leads), rows)}`
    : '';
}

function advice(report: IReport): string {
  const sentence = (text: string) =>
    marked(text, htmlText, code => `<code>${htmlText(code)}</code>`);
  const parts = report.advice.map(({ summary, steps, remarks }) => {
    const items = steps.map(step => `<li>${sentence(step)}</li>`).join('');
    return `<div class="advice"><p>${sentence(summary)}</p>${items && `<ul>${items}</ul>`}<p>${remarks.map(sentence).join(' ')}</p></div>`;
  });
  return parts.length
    ? `<h2 id="advice">${ADVICE_TITLE}</h2>\n${parts.join('\n')}`
    : '';
}

/** Each row's source gets a bar of `share` percent, and a link into the listing. */
function table(
  { columns, rows }: IGrid,
  extras: { share: number; linked: (html: string) => string }[]
): string {
  // Beside the cell's number, the source stays in view in a narrow window.
  const sourceSecond = (tags: string[]) =>
    [tags[0], tags.at(-1), ...tags.slice(1, -1)].join('');
  const body = rows.map(({ fields, colour }, row) => {
    const { share, linked } = extras[row];
    const data = fields.map(htmlText).map((html, at) => {
      const { kind } = columns[at];
      return `<td class="${kind}">${kind === 'code' ? linked(html) : html}</td>`;
    });
    return `<tr${colour ? ` class="${colour}"` : ''} style="--share:${share}%">${sourceSecond(data)}</tr>`;
  });
  const head = columns.map(
    ({ title, kind }) => `<th class="${kind}" scope="col">${title}</th>`
  );
  return `<div class="scroll"><table>
<thead><tr>${sourceSecond(head)}</tr></thead>
<tbody>
${body.join('\n')}
</tbody>
</table></div>`;
}
