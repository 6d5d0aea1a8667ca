// What the page says about mapped files.
import type { TranslationBundle } from '@jupyterlab/translation';

import { megabytes } from '../core/format';
import { isLargePart } from '../core/mapped';
import type { ICpu } from '../core/record';

/** Null unless they are a large part of the peak or of Used Total. */
export function mappedText(
  { end, mapped, peak, unmapped_peak: unmapped }: ICpu,
  trans: TranslationBundle
): string | null {
  if (
    typeof unmapped === 'number' &&
    isLargePart((peak ?? 0) - unmapped, peak)
  ) {
    return trans.__(
      'peak %1 MB without mapped files',
      megabytes(unmapped, { bound: true })
    );
  }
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
