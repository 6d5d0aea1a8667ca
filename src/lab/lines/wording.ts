import type { TranslationBundle } from '@jupyterlab/translation';

import {
  isHostTime,
  lineAmount,
  type LineFigure,
  lineNumbers
} from '../../core/lines';
import type { ILine, IPlace, IRecord } from '../../core/record';

/** "line 5" or "lines 5–9" */
export function placeText(place: IPlace, trans: TranslationBundle): string {
  return place.first === place.last
    ? trans.__('line %1', lineNumbers(place))
    : trans.__('lines %1', lineNumbers(place));
}

/** "593 MB", "593 MB on GPU", "2.4 s" or "2.4 s on host" */
export function figureText(
  line: ILine,
  figure: LineFigure,
  record: IRecord,
  trans: TranslationBundle
): string {
  const amount = lineAmount(line, figure);
  if (figure === 'gpu') {
    return trans.__('%1 on GPU', amount);
  }
  return figure === 'time' && isHostTime(record)
    ? trans.__('%1 on host', amount)
    : amount;
}

/** What a line's figure means, and why it is not exact. */
export function figureHint(
  line: ILine,
  figure: LineFigure,
  record: IRecord,
  trans: TranslationBundle
): string {
  const amount = lineAmount(line, figure);
  const meaning = {
    cpu: trans.__('Needed: %1 at its worst, kept or not.', amount),
    gpu: trans.__('GPU needed: %1 of tensors at its worst.', amount),
    time: trans.__('Time: %1 in all.', amount)
  }[figure];
  const caveats = [
    amount.startsWith('≥') &&
      trans.__('≥ At least: a short spike may have been missed.'),
    amount.startsWith('≈') &&
      trans.__(
        '≈ Other threads or child processes were at work meanwhile, so the memory may be theirs.'
      ),
    figure === 'time' &&
      isHostTime(record) &&
      trans.__(
        'This is the host’s time. Work on a GPU is queued, and counts for the line that waits for it.'
      )
  ];
  return [meaning, ...caveats.filter(Boolean)].join('\n');
}
