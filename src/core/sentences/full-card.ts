// What the page and the command say of a card that ran out of memory.
import { rowsOf } from '../figures';
import { MB, megabytes } from '../format';
import { splitOf } from '../gpu-split';
import { ENGLISH, type ITranslate } from './reasons';
import type { IGpu, IRecord } from '../record';

/** One text for each card that the run found full. */
export function outOfMemoryTexts(record: IRecord, trans = ENGLISH): string[] {
  return rowsOf(record).flatMap(({ label, gpu }) =>
    gpu?.out_of_memory ? cardText(label, gpu, trans) : []
  );
}

function cardText(label: string, gpu: IGpu, trans: ITranslate): string {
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

function partsOf(gpu: IGpu, trans: ITranslate): string[] {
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

function holdersText({ holders }: IGpu, trans: ITranslate): string {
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
