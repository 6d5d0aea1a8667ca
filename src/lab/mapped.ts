// What the page says about mapped files.
import type { TranslationBundle } from '@jupyterlab/translation';

import { megabytes } from '../core/format';
import { isLargePart } from '../core/mapped';
import type { ICpu } from '../core/record';

/** Null unless they are a large part of the peak. */
export function unmappedPeakText(
  { peak, unmapped_peak: unmapped }: ICpu,
  trans: TranslationBundle
): string | null {
  return typeof unmapped === 'number' &&
    isLargePart((peak ?? 0) - unmapped, peak)
    ? trans.__(
        'peak %1 MB without mapped files',
        megabytes(unmapped, { bound: true })
      )
    : null;
}

/** Null unless they are a large part of Used Total. */
export function mappedTotalText(
  { end, mapped }: ICpu,
  trans: TranslationBundle
): string | null {
  return mapped && isLargePart(mapped, end)
    ? trans.__('%1 MB is mapped files', megabytes(mapped))
    : null;
}

export function mappedHint({ mapped }: ICpu, trans: TranslationBundle): string {
  return trans.__(
    'Mapped files count in the figures, and are %1 MB of Used Total. The system can take them back, so they need no room.',
    megabytes(mapped ?? null)
  );
}
