import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { duration, megabytes } from '../../core/format';
import { reasonText } from '../../core/sentences/reasons';
import type { IReason, IRecord, IStart } from '../../core/record';
import type { StripContent } from './content';
import { renderChange } from './change';
import { lateText } from './leftovers';
import { mappedHint, mappedTotalText, unmappedPeakText } from '../mapped';
import { pressureHint, pressureText, statusText } from '../wording';

/** The short marks beside a strip's figures. */
export function renderTags(
  content: StripContent,
  trans: TranslationBundle
): (VirtualElement | null)[] {
  if (content.state === 'queued') {
    return [];
  }
  if (content.state === 'running') {
    const { isStale, sample, start } = content.progress;
    return [
      isStale && sample ? staleTag(sample, trans) : null,
      content.isNearLimit && sample ? limitTag(sample, trans) : null,
      seedTag(start, trans)
    ];
  }
  const { record } = content;
  return [
    renderChange(record, content.runs, trans),
    statusTag(record, trans),
    deadWorkersTag(record, trans),
    content.isNearLimit ? limitTag(record, trans) : null,
    lateTag(record, trans),
    mappedTag(record, trans),
    ...content.notes.map(note => noteTag(note, trans)),
    seedTag(record, trans),
    content.isOutOfDate
      ? tag(
          trans.__('out of date'),
          trans.__('The cell has been edited since this run.'),
          'warning'
        )
      : null,
    content.isEarlier
      ? tag(
          trans.__('earlier run'),
          trans.__(
            'These figures are from an earlier run, at %1.',
            startTime(record)
          )
        )
      : null
  ];
}

export function startTime({ started }: IStart): string {
  return new Date(started * 1000).toLocaleString();
}

export function seedText(run: IStart, trans: TranslationBundle): string {
  return run.seed_mode === 'perCell'
    ? trans.__(
        'Random generators were reset before this cell, with %1 mixed with its source.',
        run.seed
      )
    : trans.__(
        'Random generators were reset to %1 before this cell.',
        run.seed
      );
}

function staleTag({ seconds }: IRecord, trans: TranslationBundle) {
  return tag(
    trans.__('not live'),
    trans.__(
      'The server has not answered since %1 into the run. The figures are from then.',
      duration(seconds)
    ),
    'warning'
  );
}

function deadWorkersTag({ workers }: IRecord, trans: TranslationBundle) {
  const died = workers?.counts?.died;
  return died
    ? tag(
        trans._n('%1 worker died', '%1 workers died', died),
        trans.__(
          'A worker’s peak is lost with it. The details say which died.'
        ),
        'warning'
      )
    : null;
}

function lateTag({ cpu: { late } }: IRecord, trans: TranslationBundle) {
  return late
    ? tag(
        trans.__('%1 MB freed by earlier cells', megabytes(late)),
        lateText(late, trans)
      )
    : null;
}

function mappedTag({ cpu }: IRecord, trans: TranslationBundle) {
  const text = unmappedPeakText(cpu, trans) ?? mappedTotalText(cpu, trans);
  return text === null ? null : tag(text, mappedHint(cpu, trans));
}

function noteTag(note: IReason, trans: TranslationBundle) {
  const title = reasonText(note, trans);
  switch (note.code) {
    case 'seed-failed':
      return tag(trans.__('seed incomplete'), title, 'warning');
    case 'determinism-failed':
      return tag(trans.__('not deterministic'), title, 'warning');
    case 'guard-polars':
    case 'guard-failed':
      return tag(trans.__('allocations not guarded'), title);
    case 'gpu-work-failed':
      return tag(trans.__('GPU work failed'), title, 'error');
    default:
      return tag(trans.__('GPU not measured'), title);
  }
}

function limitTag(record: IRecord, trans: TranslationBundle) {
  return tag(
    pressureText(record, 'fullest', trans),
    pressureHint(record, trans) ?? '',
    'nearLimit'
  );
}

function seedTag(run: IStart, trans: TranslationBundle) {
  return run.seed === null
    ? null
    : tag(trans.__('seed %1', run.seed), seedText(run, trans));
}

function statusTag(record: IRecord, trans: TranslationBundle) {
  const text = statusText(record, trans);
  if (text === null) {
    return null;
  }
  return record.status === 'interrupted'
    ? tag(text, trans.__('The figures run up to the interrupt.'), 'warning')
    : tag(text, record.error ?? '', 'error');
}

function tag(
  text: string,
  title: string,
  kind?: 'warning' | 'error' | 'nearLimit'
) {
  const state = kind ? ` jp-mod-${kind}` : '';
  return h.span({ className: `jp-CellMeterStrip-tag${state}`, title }, text);
}
