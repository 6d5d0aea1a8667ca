// Memory that a run let go of, and that the kernel still has.
import type { TranslationBundle } from '@jupyterlab/translation';

import { megabytes } from '../../core/format';
import { REMARKABLE } from '../../core/gpu-split';
import type { IRecord } from '../../core/record';
import type { IPastRun } from '../model/run-history';

/** What displayed results hold, and no variable does. */
function heldByOutputs(record: IRecord | undefined): number {
  return (record?.holdings?.shares ?? [])
    .filter(({ names, outputs }) => outputs && !names.length)
    .reduce((sum, { size }) => sum + size, 0);
}

/**
 * What this run left to displayed results alone, if that is much. Later records repeat it, so
 * the one before is taken off, unless memory was reclaimed in between.
 */
export function leftToOutputs(
  record: IRecord,
  history: readonly IPastRun[],
  reclaimedRun: number
): number {
  const held = heldByOutputs(record);
  if (held < REMARKABLE) {
    return 0;
  }
  const before = history
    .filter(
      ({ record: { holdings, kernel, run } }) =>
        holdings &&
        kernel === record.kernel &&
        run > reclaimedRun &&
        run < record.run
    )
    .at(-1);
  const left = held - heldByOutputs(before?.record);
  return left < REMARKABLE ? 0 : left;
}

export function outputsText(size: number, trans: TranslationBundle): string {
  return trans.__(
    'Displayed results keep %1 MB alive that no variable holds.',
    megabytes(size)
  );
}

export function unreturnedText(size: number, trans: TranslationBundle): string {
  return trans.__(
    'This cell let go of %1 MB that did not go back to the system.',
    megabytes(size)
  );
}

export function lateText(size: number, trans: TranslationBundle): string {
  return trans.__(
    'An allocator gave back %1 MB that earlier cells had let go. That lowers Consumed, and is not this cell’s doing.',
    megabytes(size)
  );
}
