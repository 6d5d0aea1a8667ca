import {
  diffNotebooks,
  type ILimit,
  type INotebookDiff,
  isUnknown
} from './differences';
import { type IFault, isFailure } from '../notebook/faults';
import { readMeasured } from '../notebook/measured-file';
import { printResult, printWarning } from '../output/messages';
import { coloursFor } from '../output/terminal';
import { terminalTable } from '../output/terminal-table';
import { counted, faultText, printedNotes } from '../output/wording';
import { conditionWarnings } from './conditions';
import { diffGrid, isNews } from './diff-grid';

/** Gives the exit status, which is 0 unless `failOver` asks for a verdict. */
export function diff(oldPath: string, newPath: string, limit: ILimit): number {
  const [before, after] = [oldPath, newPath].map(readMeasured);
  const result = diffNotebooks(before.notebook, after.notebook, limit);
  conditionWarnings(before, after).forEach(printWarning);
  for (const { path, notebook, faults } of [before, after]) {
    for (const text of [...faults.map(faultText), ...printedNotes(notebook)]) {
      printWarning(`${path}: ${text}`);
    }
  }
  printResult([terminalTable(diffGrid(result)), '', tally(result)]);
  if (limit.failOver === undefined) {
    return 0;
  }
  const [status, verdict] = verdictOf(
    result,
    before.faults,
    after.faults,
    limit
  );
  printResult([coloursFor(process.stdout).bold(verdict)]);
  return status;
}

function tally({ compared, added, removed }: INotebookDiff): string {
  const changed = compared.filter(cell => cell.differences.some(isNews)).length;
  return (
    `${counted(compared.length, 'cell')} compared, ${compared.length - changed} the same within noise. ` +
    `${added.length} added, ${removed.length} removed.`
  );
}

function verdictOf(
  { whole, compared }: INotebookDiff,
  oldFaults: IFault[],
  newFaults: IFault[],
  { failOver, onlyMemory, onlyWhole }: ILimit
): [status: number, text: string] {
  const all = [...whole, ...compared.flatMap(cell => cell.differences)].filter(
    difference => difference.isJudged
  );
  const over = all.filter(difference => difference.isOver).length;
  if (over) {
    return [
      1,
      `Failed: ${counted(over, 'figure')} grew by more than ${failOver}%.`
    ];
  }
  if (newFaults.some(isFailure)) {
    return [1, 'Failed: the new run did not go cleanly to its end.'];
  }
  const judged = `no ${onlyMemory ? 'memory ' : ''}figure${onlyWhole ? ' of the whole' : ''}`;
  return oldFaults.length || newFaults.length || all.some(isUnknown)
    ? [2, 'Not passed: some figures are missing, and cannot be compared.']
    : [
        0,
        `Passed: ${onlyMemory || onlyWhole ? judged : 'nothing'} grew by more than ${failOver}%.`
      ];
}
