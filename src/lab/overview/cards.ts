import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { megabytes } from '../../core/format';
import { reasonText } from '../../core/reasons';
import type { ICard, ICards } from '../../kernel/inspection';
import { sizeText } from '../amounts';
import { bar, button, line, remark, section } from './parts';

/** The GPUs that the kernel can see. */
export function renderCards(
  { cards, reason }: ICards,
  refresh: () => void,
  trans: TranslationBundle
): VirtualElement {
  return section(
    'cards',
    trans.__('GPUs'),
    button(trans.__('Refresh'), refresh),
    h.ul(
      { className: 'jp-CellMeterCards' },
      cards.map(card => renderCard(card, trans))
    ),
    reason ? remark(reasonText(reason, trans)) : null
  );
}

function renderCard(card: ICard, trans: TranslationBundle): VirtualElement {
  const { used, total, lockedBy, reason } = card;
  const details = [
    trans.__(
      '%1 of %2 MB used, %3 by this kernel',
      megabytes(used),
      megabytes(total),
      sizeText(card.own, trans)
    ),
    ...(card.own === null && !reason
      ? [trans.__('The driver does not tell which memory is this kernel’s.')]
      : []),
    lockedBy === null
      ? trans.__('Not locked')
      : trans.__('Locked by %1', lockedBy),
    ...(reason ? [reasonText(reason, trans)] : [])
  ];
  return h.li(
    line(
      `GPU${card.index ?? '?'} ${card.name}`,
      trans.__('%1 free', sizeText(card.free, trans)),
      card.name
    ),
    details.map(text =>
      h.span({ className: 'jp-CellMeterOverview-detail' }, text)
    ),
    bar(used !== null && total ? used / total : 0)
  );
}
