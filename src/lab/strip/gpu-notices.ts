import type { TranslationBundle } from '@jupyterlab/translation';

import type { IRow } from '../../core/figures';
import { MB, megabytes } from '../../core/format';
import { outsideOf, splitOf } from '../../core/gpu-split';
import type { IGpu } from '../../core/record';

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

export function outOfMemoryText(
  label: string,
  gpu: IGpu,
  trans: TranslationBundle
): string {
  const parts = partsOf(gpu, trans).join(', ');
  return [
    trans.__('%1 ran out of memory.', label),
    parts &&
      (gpu.capacity === null
        ? trans.__('In use afterwards, in MB: %1.', parts)
        : trans.__(
            'In use afterwards, of %1 MB: %2.',
            megabytes(gpu.capacity),
            parts
          )),
    holdersText(gpu, trans)
  ]
    .filter(Boolean)
    .join(' ');
}

function partsOf(gpu: IGpu, trans: TranslationBundle): string[] {
  const { card_used: used, driver } = gpu;
  const split = splitOf(gpu);
  const own = driver.scope === 'card' ? null : driver.end;
  const rest = used === null ? null : used - (own ?? 0);
  const restTerm =
    own === null
      ? trans.__('all processes')
      : driver.scope === 'process'
        ? trans.__('other processes')
        : trans.__('context, other libraries and other processes');
  const parts: [string, number | null | undefined][] = [
    [trans.__('this kernel'), split ? null : own],
    [trans.__('tensors'), split?.tensors],
    [
      trans.__('cache, context and other libraries'),
      split?.cache === null ? own && own - (split.tensors ?? 0) : null
    ],
    [trans.__('cache'), split?.cache],
    [trans.__('context and other libraries'), split?.other],
    // With nobody else on it, the rest is the driver's own.
    [restTerm, gpu.holders?.length === 0 ? null : rest]
  ];
  return parts.flatMap(([term, size]) =>
    size && size >= MB / 2 ? `${term} ${megabytes(size)}` : []
  );
}

function holdersText({ holders }: IGpu, trans: TranslationBundle): string {
  if (!holders) {
    return '';
  }
  if (!holders.length) {
    return trans.__('No other process was on the card.');
  }
  const listed = holders.map(({ pid, used, name, user }) => {
    const who = [name, user].filter(Boolean).join(', ');
    const process = who
      ? trans.__('process %1 (%2)', pid, who)
      : trans.__('process %1', pid);
    return used === null
      ? process
      : trans.__('%1 with %2 MB', process, megabytes(used));
  });
  return trans.__('Also on the card: %1.', listed.join('; '));
}
