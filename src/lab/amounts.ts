// Figures as the details and the overview both write them.
import type { TranslationBundle } from '@jupyterlab/translation';

import { megabytes, UNKNOWN } from '../core/format';
import type { IRecord } from '../core/record';

export function sizeText(
  bytes: number | null,
  trans: TranslationBundle,
  bound = false
): string {
  return bytes === null
    ? UNKNOWN
    : trans.__('%1 MB', megabytes(bytes, { bound }));
}

/** As in a cell's prompt. */
export function countText({ execution_count: count }: IRecord): string {
  return `[${count ?? ' '}]`;
}
