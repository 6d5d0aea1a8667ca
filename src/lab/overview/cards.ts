import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { megabytes } from '../../core/format';
import { reasonText } from '../../core/sentences/reasons';
import type { ICard, ICards } from '../../kernel/inspection';
import { sizeText } from '../amounts';
import { bar, button, detail, line, remark, section } from './parts';

/** The GPUs that the kernel can see. `answer` is null until they have been read. */
export function renderCards(
  answer: ICards | null,
  ask: () => void,
  trans: TranslationBundle
): VirtualElement {
  const { cards = [], reason = null } = answer ?? {};
  const blank = answer
    ? trans.__('The kernel sees no GPU.')
    : trans.__('They are read once a cell has used one, or when you ask.');
  return section(
    'cards',
    trans.__('GPUs'),
    button(answer ? trans.__('Refresh') : trans.__('Show'), ask),
    h.ul(
      { className: 'jp-CellMeterCards' },
      cards.map(card => renderCard(card, trans))
    ),
    reason || !cards.length
      ? remark(reason ? reasonText(reason, trans) : blank)
      : null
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
    details.map(detail),
    bar(used !== null && total ? used / total : 0)
  );
}
