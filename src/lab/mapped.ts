// Mapped files count as the kernel's memory, though the system can take them back.
import type { TranslationBundle } from '@jupyterlab/translation';

import { MB, megabytes } from '../core/format';
import type { ICpu } from '../core/record';

/** More than the libraries of PyTorch, which are mapped files too. */
const LARGE = 384 * MB;

function isLargePart(mapped: number, whole: number | null): boolean {
  return whole !== null && mapped >= LARGE && mapped >= whole / 4;
}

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
