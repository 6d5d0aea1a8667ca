// The advice at the end of a report.
import { adviceFor } from '../../core/advice/advice';
import { adviceText, type IAdviceText, piecesOf } from '../../core/advice/text';
import { isSkipped } from '../notebook/code-cell';
import type { IMeasuredNotebook } from '../notebook/measured-notebook';

export const ADVICE_TITLE = 'What can go';

export function adviceIn({ cells, run }: IMeasuredNotebook): IAdviceText[] {
  // Its records note variables that it then deleted.
  if (run?.free_unused) {
    return [];
  }
  return adviceFor(
    cells.map(cell => ({
      source: cell.source,
      record: cell.gap === 'rerun' ? null : cell.record,
      isSkipped: isSkipped(cell)
    }))
  ).map(advice => adviceText(advice));
}

/** A sentence of the advice, with its words and its code each escaped for a format. */
export function marked(
  sentence: string,
  words: (text: string) => string,
  code: (text: string) => string
): string {
  return piecesOf(sentence)
    .map((piece, at) => (at % 2 ? code : words)(piece))
    .join('');
}
