import type { IBudgets } from './budgets';
import { checkBudgets, isPass } from './findings';
import { isFailure } from '../notebook/faults';
import { CliError } from '../errors';
import { readMeasured } from '../notebook/measured-file';
import { printResult } from '../output/messages';
import { type Colour, coloursFor, plainText } from '../output/terminal';
import { counted, faultText, printedNotes } from '../output/wording';
import { cellBudgetsOf } from './cell-budgets';
import { findingText } from './finding-text';

const COLOURS = {
  ok: 'green',
  note: 'dim',
  OVER: 'red',
  FAILED: 'red',
  UNKNOWN: 'yellow'
} satisfies Record<string, Colour>;

type Line = [mark: keyof typeof COLOURS, text: string];

/** Gives the exit status. */
export function check(path: string, budgets: IBudgets): number {
  const { content, notebook, faults } = readMeasured(path);
  const findings = checkBudgets(notebook, budgets, cellBudgetsOf(content));
  if (!findings.length) {
    throw new CliError(
      `No budget to check: give --max-peak, --max-gpu-peak, --max-workers-peak or --max-time, or put one into a cell's metadata.`
    );
  }
  const lines = [
    ...findings.map((finding): Line => [
      isPass(finding) ? 'ok' : finding.outcome === 'over' ? 'OVER' : 'UNKNOWN',
      findingText(finding)
    ]),
    ...faults.map((fault): Line => [
      isFailure(fault) ? 'FAILED' : 'UNKNOWN',
      faultText(fault)
    ]),
    ...printedNotes(notebook).map((note): Line => ['note', note])
  ];
  const [status, verdict] = verdictOf(lines);
  const colours = coloursFor(process.stdout);
  printResult([
    ...lines.map(
      ([mark, text]) =>
        `${colours[COLOURS[mark]](mark.padEnd(7))}  ${plainText(text)}`
    ),
    '',
    colours.bold(verdict)
  ]);
  return status;
}

function verdictOf(lines: Line[]): [status: number, text: string] {
  const count = (wanted: Line[0]) =>
    lines.filter(([mark]) => mark === wanted).length;
  if (count('OVER')) {
    return [1, `Failed: ${counted(count('OVER'), 'figure')} over budget.`];
  }
  if (count('FAILED')) {
    return [1, 'Failed: the notebook did not run cleanly to its end.'];
  }
  return count('UNKNOWN')
    ? [2, 'Not passed: the records cannot show that the budgets are kept.']
    : [0, 'Passed.'];
}
