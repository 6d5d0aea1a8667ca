import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import type { IHoldings } from '../../kernel/inspection';
import { requestProblem } from '../controls/reclaim';
import { renderAccounts } from './account';
import type { Inquiry } from './inquiry';
import { button, remark, section } from './parts';
import { renderVariables } from './variables';

export interface IHoldingsView {
  ask: () => void;
  /** Whether the kernel has worked since it answered. */
  isStale: boolean;
  reclaim: () => void;
  trans: TranslationBundle;
}

/** What holds memory now. The kernel looks only when asked. */
export function renderHoldings(
  { answer, error, isWaiting }: Inquiry.IState<IHoldings>,
  view: IHoldingsView
): VirtualElement {
  const { trans } = view;
  return section(
    'holdings',
    trans.__('What holds memory now'),
    button(answer ? trans.__('Refresh') : trans.__('Look'), view.ask),
    isWaiting ? remark(trans.__('Waiting for the kernel…')) : null,
    answer && view.isStale && !isWaiting
      ? h.p(
          { className: 'jp-CellMeterOverview-remark' },
          h.span(
            { className: 'jp-CellMeterStrip-tag jp-mod-warning' },
            trans.__('out of date')
          ),
          ` ${trans.__('The kernel has worked since this list was made.')}`
        )
      : null,
    error ? remark(requestProblem(error, trans)) : null,
    answer
      ? renderAnswer(answer, view)
      : isWaiting || error
        ? null
        : remark(
            trans.__(
              'Accounts for the kernel’s memory and lists the largest variables, without running any of your code.'
            )
          )
  );
}

function renderAnswer(
  holdings: IHoldings,
  { reclaim, trans }: IHoldingsView
): h.Child {
  return [
    ...renderAccounts(holdings, trans),
    ...renderVariables(holdings, trans),
    button(
      trans.__('Reclaim memory'),
      reclaim,
      trans.__(
        'Free the last traceback, the Out cache, garbage and caches. Your variables stay.'
      )
    )
  ];
}
