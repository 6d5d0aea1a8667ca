import type { TranslationBundle } from '@jupyterlab/translation';

import type { IRow } from '../../core/figures';
import { megabytes } from '../../core/format';
import { outsideOf } from '../../core/gpu-split';

/** What Consumed and Peaked leave out, since they are the tensors'. */
export function outsideText(
  { label, gpu }: IRow,
  trans: TranslationBundle
): string | null {
  const outside = outsideOf(gpu);
  if (!outside) {
    return null;
  }
  const { consumed, needed, isFirstUse } = outside;
  const figures = [
    label,
    gpu?.allocator?.framework,
    megabytes(consumed),
    megabytes(needed - Math.max(consumed, 0), { bound: true })
  ];
  return isFirstUse
    ? trans.__(
        '%1 outside %2: consumed %3, peaked %4 MB, by the new context and by other libraries or child processes.',
        ...figures
      )
    : trans.__(
        '%1 outside %2: consumed %3, peaked %4 MB, by other libraries or child processes.',
        ...figures
      );
}
