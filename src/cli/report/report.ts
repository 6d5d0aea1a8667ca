import { readMeasured } from '../notebook/measured-file';
import { printResult, printWarning, writeResult } from '../output/messages';
import { rankingTable } from '../output/ranking-table';
import { coloursFor, plainText } from '../output/terminal';
import { terminalTable } from '../output/terminal-table';
import { type IReport, reportOf } from './content';
import { csvReport, jsonReport } from './data';
import type { Format } from './formats';
import { htmlReport } from './html';
import { leadsGrid } from './lines';
import { markdownReport } from './markdown';

export function report(path: string, format: Format): void {
  const content = reportOf(readMeasured(path));
  switch (format) {
    case 'table':
      return printTable(content);
    case 'json':
      return printData(jsonReport(content.cells), content);
    case 'csv':
      return printData(csvReport(content.cells), content);
    case 'markdown':
      return writeResult(markdownReport(content));
    case 'html':
      return writeResult(htmlReport(content));
  }
}

function printTable(report: IReport): void {
  const { cells, leads, facts, notes, conclusion } = report;
  const { bold, yellow } = coloursFor(process.stdout);
  printResult([
    ...(cells.length ? [rankingTable(cells), ''] : []),
    ...(leads.length ? [terminalTable(leadsGrid(leads)), ''] : []),
    ...facts.map(plainText),
    ...notes.map(note => yellow(plainText(note))),
    bold(plainText(conclusion)),
    ...adviceLines(report)
  ]);
}

/** Standard output is for a program, so the sentences go beside it. */
function printData(data: string, report: IReport): void {
  writeResult(data);
  report.notes.forEach(printWarning);
  const lines = [plainText(report.conclusion), ...adviceLines(report)];
  process.stderr.write(`${lines.join('\n')}\n`);
}

function adviceLines({ advice }: IReport): string[] {
  return advice
    .flatMap(({ summary, steps, remarks }) => [
      '',
      summary,
      ...steps.map(step => `  ${step}`),
      ...remarks
    ])
    .map(plainText);
}
