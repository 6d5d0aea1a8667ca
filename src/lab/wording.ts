// The sentences that several views share.
import type { TranslationBundle } from '@jupyterlab/translation';

import { type IRow, WORKERS } from '../core/figures';
import { megabytes } from '../core/format';
import { reasonText } from '../core/reasons';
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
export function peakText(row: IRow, trans: TranslationBundle): string {
  const peak = megabytes(row.peak, { bound: !row.peakIsExact });
  return row.limit === null
    ? trans.__('peak %1 MB', peak)
    : trans.__('peak %1 of %2 MB', peak, megabytes(row.limit));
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
  return {
    consumed: lines(
      trans.__('Consumed: what the cell kept. Negative if it freed memory.'),
      row.consumed === null && changeReason
    ),
    peaked: lines(
      trans.__(
        'Peaked: what the cell needed on top of that, for a while. The peak itself was %1 MB.',
        megabytes(row.peak, { bound: !row.peakIsExact })
      ),
      summed,
      row.peaked === null ? changeReason : !row.exact && sampled
    ),
    total: lines(
      isWorkers
        ? trans.__('Used Total: what Dask’s workers held when the cell ended.')
        : trans.__('Used Total: what the kernel held when the cell ended.'),
      scope,
      totalReason
    ),
    peak: lines(
      summed || trans.__('The most that the kernel held, against its limit.'),
      scope ?? (row.peak !== null && !row.peakIsExact && sampled),
      row.label === 'CPU' &&
        trans.__(
          'It includes mapped files, such as libraries, which the warning leaves out. So it can pass the limit.'
        ),
      totalReason
    )
  };
}
