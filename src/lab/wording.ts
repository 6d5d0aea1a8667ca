// The sentences that several views share.
import type { TranslationBundle } from '@jupyterlab/translation';

import { type IRow, WORKERS } from '../core/figures';
import { megabytes } from '../core/format';
import { REMARKABLE, splitOf } from '../core/gpu-split';
import { reasonText } from '../core/sentences/reasons';
import type { IRecord } from '../core/record';
import { pressureShare } from '../core/watched';

/** A term and what it says. Left out if that is null. */
export type Fact = [string, string | null];

/** CPU and GPU are the same in every language. */
export function labelText(label: string, trans: TranslationBundle): string {
  return label === WORKERS ? trans.__('Workers') : label;
}

export function workersMethod(trans: TranslationBundle): string {
  return trans.__(
    'Each worker’s own peak, added up. The peaks need not coincide, so the cluster may never have held this much at once.'
  );
}

/** "peak 5,124 of 24,576 MB" */
export function barePeakText(row: IRow, trans: TranslationBundle): string {
  const peak = megabytes(row.peak, { bound: !row.peakIsExact });
  return row.limit === null
    ? trans.__('peak %1 MB', peak)
    : trans.__('peak %1 of %2 MB', peak, megabytes(row.limit));
}

/** The tensors' own peak, where a cache makes the card look fuller than it is. */
export function tensorsText(
  row: IRow,
  trans: TranslationBundle,
  highest = row
): string | null {
  const split = row.gpu && splitOf(row.gpu);
  // TensorFlow does not tell the size of its pool, which is most of the card.
  const spare =
    split &&
    (split.cacheAtPeak ?? (row.peak ?? 0) - (split.tensorsPeak ?? Infinity));
  return split && (spare ?? 0) >= REMARKABLE
    ? trans.__(
        'tensors %1',
        megabytes(highest.gpu?.allocator?.peak ?? null, {
          bound: !highest.exact
        })
      )
    : null;
}

export function peakText(row: IRow, trans: TranslationBundle): string {
  const parts = [barePeakText(row, trans), tensorsText(row, trans)];
  return (
    parts.filter(Boolean).join(', ') +
    wholeCardMark(row.scope === 'card', trans)
  );
}

export function wholeCardMark(
  isWholeCard: boolean,
  trans: TranslationBundle
): string {
  return isWholeCard ? ` ${trans.__('(whole card)')}` : '';
}

/** Null for a run that went well. */
export function statusText(
  { status }: IRecord,
  trans: TranslationBundle
): string | null {
  return {
    ok: null,
    error: trans.__('error'),
    interrupted: trans.__('interrupted'),
    died: trans.__('Kernel died')
  }[status];
}

/** "reached 92% of limit" */
export function pressureText(
  record: IRecord,
  when: 'fullest' | 'last',
  trans: TranslationBundle
): string {
  const share = `${Math.floor(pressureShare(record, when) * 100)}%`;
  return when === 'last'
    ? trans.__('limit %1 full', share)
    : trans.__('reached %1 of limit', share);
}

export function pressureHint(
  { pressure }: IRecord,
  trans: TranslationBundle
): string | null {
  return pressure
    ? trans.__(
        'Up to %1 of %2 MB during the run, with all processes under the limit. Memory that the system can take back is left out.',
        megabytes(pressure.used),
        megabytes(pressure.limit)
      )
    : null;
}

/** What each of a row's figures means, and why it is missing or a bound. */
export function rowHints(row: IRow, trans: TranslationBundle) {
  const lines = (...parts: (string | false | null)[]) =>
    parts.filter(Boolean).join('\n');
  const changeReason = row.changeReason && reasonText(row.changeReason, trans);
  const totalReason = row.totalReason && reasonText(row.totalReason, trans);
  const sampled = trans.__(
    '≥ At least: a short spike can fall between samples.'
  );
  const isWorkers = row.kind === 'workers';
  const summed = isWorkers && workersMethod(trans);
  const scope = {
    process: null,
    reserved: trans.__('≥ At least: only what the framework has reserved.'),
    card: trans.__('This is the whole card, other processes included.')
  }[row.scope];
  const split = row.gpu && splitOf(row.gpu);
  const whose = split
    ? trans.__('Only the tensors of %1 count.', row.gpu?.allocator?.framework)
    : row.scope === 'card' && scope;
  return {
    consumed: lines(
      trans.__('Consumed: what the cell kept. Negative if it freed memory.'),
      whose,
      row.consumed === null && changeReason
    ),
    peaked: lines(
      trans.__(
        'Peaked: what the cell needed on top of that, for a while. The peak itself was %1 MB.',
        split
          ? megabytes(split.tensorsPeak, { bound: !row.exact })
          : megabytes(row.peak, { bound: !row.peakIsExact })
      ),
      whose,
      summed,
      row.peaked === null ? changeReason : !row.exact && sampled
    ),
    total: lines(
      isWorkers
        ? trans.__('Used Total: what Dask’s workers held when the cell ended.')
        : row.scope === 'card'
          ? trans.__('Used Total: what was in use at the last reading.')
          : trans.__('Used Total: what the kernel held when the cell ended.'),
      split &&
        trans.__(
          'Tensors %1, cache %2, context and other libraries %3 MB.',
          megabytes(split.tensors),
          megabytes(split.cache),
          megabytes(split.other)
        ),
      scope,
      totalReason
    ),
    peak: lines(
      summed ||
        (row.scope === 'card'
          ? trans.__('The most that was in use, against the card’s capacity.')
          : trans.__('The most that the kernel held, against its limit.')),
      split &&
        trans.__(
          'The bar shows the context and other libraries in grey, then the tensors and their peak. The striped part is cache, which the framework uses for new tensors.'
        ),
      scope ?? (row.peak !== null && !row.peakIsExact && sampled),
      row.label === 'CPU' &&
        trans.__(
          'It includes mapped files, such as libraries, which the warning leaves out. So it can pass the limit.'
        ),
      totalReason
    )
  };
}
