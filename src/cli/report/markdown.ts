import type { IGrid } from '../output/grid';
import { ranked, rankedByText, rankingGrid } from '../output/ranking-grid';
import { plainText } from '../output/terminal';
import { ADVICE_TITLE, marked } from './advice';
import type { IReport } from './content';
import { withEntities } from './entities';
import { leadsGrid } from './lines';

/** Entities, because renderers disagree on what a backslash protects. */
function escaped(text: string): string {
  return withEntities(
    text,
    /[\\`*[\]<>&|~$@#]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\./gi
  );
}

/** A code span cannot hold what ends it or a table's cell, nor hide a tag from every renderer. */
function code(text: string): string {
  return /[`|<]|\\$/.test(text)
    ? `<code>${escaped(text)}</code>`
    : `\`${plainText(text)}\``;
}

function table({ columns, rows }: IGrid): string {
  const line = (fields: string[]) => `| ${fields.join(' | ')} |`;
  return [
    line(columns.map(({ title }) => title)),
    line(columns.map(({ kind }) => (kind === 'number' ? '--:' : ':--'))),
    ...rows.map(({ fields }) =>
      line(
        fields.map((text, at) =>
          columns[at].kind === 'code' && text ? code(text) : text
        )
      )
    )
  ].join('\n');
}

export function markdownReport(report: IReport): string {
  const { title, cells, leads, facts, notes, conclusion, advice } = report;
  const sentence = (text: string) => marked(text, escaped, code);
  const blocks = [
    `## ${escaped(title)}`,
    escaped(facts.join(' ')),
    ...(cells.length
      ? [table(rankingGrid(ranked(cells))), rankedByText(cells)]
      : []),
    leads.length ? table(leadsGrid(leads)) : '',
    notes.map(note => `- ${escaped(note)}`).join('\n'),
    `**${escaped(conclusion)}**`,
    advice.length ? `### ${ADVICE_TITLE}` : '',
    ...advice.flatMap(({ summary, steps, remarks }) => [
      sentence(summary),
      steps.map(step => `- ${sentence(step)}`).join('\n'),
      remarks.map(sentence).join(' ')
    ])
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
