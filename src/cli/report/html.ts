// One page that needs nothing else: no script, and no request.
import type { IRecordedCell } from '../notebook/measured-notebook';
import { type IPicture, Pictures } from '../../core/picture';
import { firstLine } from '../../core/table';
import {
  neededInAll,
  ranked,
  rankedByText,
  rankingGrid
} from '../output/ranking-grid';
import { sizeText } from '../output/wording';
import type { IReport } from './content';
import { withEntities } from './entities';
import { STYLE } from './html-style';

const KEYS = {
  total: 'Used Total',
  peak: 'peak',
  restart: 'restart',
  death: 'the kernel died'
};

function escaped(text: string): string {
  return withEntities(text, /[&<>"']/g);
}

export function htmlReport(report: IReport): string {
  const { title, cells, facts, notes, conclusion } = report;
  const items = notes.map(note => `<li>${escaped(note)}</li>`).join('');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(title)}: what its cells cost</title>
<style>${STYLE}</style>
</head>
<body>
<header>
<h1>${escaped(title)}</h1>
${facts.map(fact => `<p>${escaped(fact)}</p>`).join('\n')}
</header>
<main>
${cells.length ? `${pictures(cells)}\n${ranking(cells)}` : ''}
${items && `<ul class="notes">${items}</ul>`}
<p class="conclusion">${escaped(conclusion)}</p>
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
    return `<rect x="${at}" width="1" height="100%"><title>${escaped(text)}</title></rect>`;
  });
  const outlines = Object.entries(paths)
    .filter(([, outline]) => outline)
    .map(([kind, outline]) => `<path class="${kind}" d="${outline}"/>`);
  return `<figure>
<figcaption><span>${escaped(highest)}</span><span>${limit === null ? '' : `limit ${sizeText(limit)}${offScale}`}</span></figcaption>
<svg viewBox="${picture.viewBox}" preserveAspectRatio="none" role="img" aria-label="${escaped(highest)}">${outlines.join('')}${tooltips.join('')}</svg>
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
  const { columns, rows } = rankingGrid(order);
  const most = Math.max(neededInAll(order[0]), 1);
  // Beside the cell's number, the source stays in view in a narrow window.
  const sourceSecond = (tags: string[]) =>
    [tags[0], tags.at(-1), ...tags.slice(1, -1)].join('');
  const body = rows.map(({ fields, colour }, row) => {
    const share = Math.round(
      (Math.max(neededInAll(order[row]), 0) / most) * 100
    );
    const data = fields.map(
      (text, at) => `<td class="${columns[at].kind}">${escaped(text)}</td>`
    );
    return `<tr${colour ? ` class="${colour}"` : ''} style="--share:${share}%">${sourceSecond(data)}</tr>`;
  });
  const head = columns.map(
    ({ title, kind }) => `<th class="${kind}" scope="col">${title}</th>`
  );
  return `<h2>Cells by the memory they needed</h2>
<div class="scroll"><table>
<thead><tr>${sourceSecond(head)}</tr></thead>
<tbody>
${body.join('\n')}
</tbody>
</table></div>
<p class="legend">${rankedByText(cells)} Sizes are MB. Consumed is what a cell kept, Peaked what it took on top for a while, and Needed both together. A peak is all that the kernel held at the cell's worst moment. ≥ is a lower bound, and – unknown.</p>`;
}
