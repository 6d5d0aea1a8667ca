// Advice in sentences. Code stands between backticks, and is only ever names and fixed words.
import type { IAdvice, IStep } from './advice';
import { isInherited } from './runs';
import { megabytes } from '../format';
import { doubtText } from './unused';

export interface IAdviceText {
  /** Where the peak fell, and how much was held before that cell. */
  summary: string;
  /** One for each of the advice's steps. */
  steps: string[];
  /** What the steps lead to, what makes the savings unsure, narrower types, and what stays. */
  remarks: string[];
}

const STALENESS = {
  restarted: 'These figures are from an earlier kernel',
  inserted: 'The inserted cells have not run yet',
  edited: 'Cells have been edited since these figures were taken',
  disordered: 'Not all of the cells ran in order from the top',
  replaced: 'A run that came before the peak has been replaced or deleted'
};

const size = (bytes: number, bound = false) =>
  `${megabytes(bytes, { bound })} MB`;

/** `cell` names the code cell at a position, as the reader knows it. */
export function adviceText(
  advice: IAdvice,
  cell: (position: number) => string = position => `cell ${position}`
): IAdviceText {
  const { steps, expected, narrowings, kept, strays, staleness } = advice;
  const remarks = [
    !steps.length &&
      !staleness &&
      'No large variable is known to be unused by then.',
    expected &&
      `With ${steps.length > 1 ? 'all of these' : 'that'}, the peak ${expected.isSure ? 'should' : 'may'} ${isInherited(expected.peak, advice.peak.peak) ? 'still be' : 'fall to'} about ${size(expected.peak)}, in ${cell(expected.position)}.`,
    staleness &&
      `${STALENESS[staleness]}. Restart the kernel and run all cells to ${staleness === 'inserted' ? 'see what they save' : 'be sure'}.`,
    ...narrowings.map(
      ({ name, saving, isSure }) =>
        `Narrower column types in \`${name}\` ${isSure ? 'save' : 'may save'} ${size(saving)}${isSure ? '' : ' (unsure)'}, and lose nothing.`
    ),
    narrowings.length > 0 &&
      (advice.narrowBefore
        ? `Put \`%cellmeter variables\` just above ${cell(advice.narrowBefore)} to see those columns and their types before they are deleted.`
        : '`%cellmeter variables` names those columns and their types.'),
    ...kept.map(({ name, size: bytes, doubt }) => {
      const why = doubt
        ? doubtText(doubt.doubt, cell(doubt.cell))
        : 'deleting it may do more than free memory';
      return `\`${name}\` (about ${size(bytes)}) stays, because ${why}.`;
    }),
    advice.keptResults > 0 &&
      `Displayed results (about ${size(advice.keptResults)}) stay, because a later cell may read them through \`Out\` or \`_\`.`,
    ...strays.map(
      ({ name, size: bytes }) =>
        `No cell names \`${name}\` (${size(bytes)}), so a new kernel may not have it.`
    )
  ];
  return {
    summary: summaryText(advice, cell(advice.peak.position)),
    steps: steps.map(step => stepText(step, cell)),
    remarks: remarks.filter(remark => typeof remark === 'string')
  };
}

function summaryText(advice: IAdvice, cell: string): string {
  const { label, counts, hasDied, traceback } = advice;
  const { peak, before, isBound, ranOut } = advice.peak;
  const what =
    counts === 'tensors'
      ? `Tensors on ${label === 'GPU' ? 'the GPU' : label}`
      : `${label} memory${counts ? ' without mapped files' : ''}`;
  const ending = hasDied
    ? ', where the kernel died'
    : ranOut
      ? ', where the card ran out'
      : '';
  const held =
    before === null ? '' : ` ${size(before)} was held before that cell began.`;
  const kept = traceback
    ? ` The traceback of an earlier out-of-memory error held about ${size(traceback)} of that. Run \`%cellmeter reclaim\` before you try again.`
    : '';
  if (!ending && isInherited(before, peak)) {
    return `${what} had already reached ${size(before ?? 0)} when ${cell} began.${kept}`;
  }
  return `${what} peaked at ${size(peak, isBound)} in ${cell}${ending}.${held}${kept}`;
}

function stepText(step: IStep, cell: (position: number) => string): string {
  const { code, after, saving, isSure, needs } = step;
  const lines = code.split('\n').map(line => `\`${line}\``);
  const frees = isSure
    ? `${lines.length > 1 ? 'free' : 'frees'} ${size(saving)}`
    : `may free ${size(saving)} (unsure)`;
  const others = new Intl.ListFormat('en-GB').format(needs.map(cell));
  const condition = needs.length
    ? `, with the step${needs.length > 1 ? 's' : ''} after ${others}`
    : '';
  return `${lines.join(' and ')} after ${cell(after)} ${frees}${condition}.`;
}

/** A sentence in pieces: those at odd indexes are code. */
export function piecesOf(sentence: string): string[] {
  return sentence.split('`');
}
