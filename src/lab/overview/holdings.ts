import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { MB } from '../../core/format';
import type { IHeld, IHoldings } from '../../kernel/inspection';
import { requestProblem } from '../controls/reclaim';
import { sizeText } from '../amounts';
import type { Inquiry } from './inquiry';
import { bar, button, line, remark, section } from './parts';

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
              'Lists the largest variables, without running any of your code.'
            )
          )
  );
}

function renderAnswer(
  holdings: IHoldings,
  { reclaim, trans }: IHoldingsView
): h.Child {
  const { traceback, outputs } = holdings;
  const variables = holdings.variables.filter(({ size }) => size >= MB / 2);
  const smaller = holdings.more + holdings.variables.length - variables.length;
  const scale = Math.max(
    1,
    ...[...variables, traceback, outputs].map(({ size }) => size)
  );
  const item = (name: h.Child, held: IHeld, detail: string | null) =>
    h.li(
      line(
        name,
        `${held.isEstimate ? '≈' : ''}${sizeText(held.size, trans)}`,
        held.isEstimate
          ? trans.__(
              '≈ An estimate: it was sampled, or has parts that cannot be seen into.'
            )
          : ''
      ),
      detail
        ? h.span({ className: 'jp-CellMeterOverview-detail' }, detail)
        : null,
      bar(held.size / scale)
    );
  return [
    h.ul(
      { className: 'jp-CellMeterHoldings' },
      variables.map(variable =>
        item(
          h.code(variable.names.join(', ')),
          variable,
          [variable.type, variable.shape, variable.device]
            .filter(Boolean)
            .join(', ')
        )
      ),
      item(trans.__('Last traceback'), traceback, null),
      item(trans.__('Out cache'), outputs, null)
    ),
    !holdings.isComplete
      ? remark(
          trans.__(
            'There are too many variables to size them all, so a large one may be missing.'
          )
        )
      : smaller
        ? remark(
            trans._n(
              '%1 more variable is small, or shares its memory with these.',
              '%1 more variables are small, or share their memory with these.',
              smaller
            )
          )
        : null,
    button(
      trans.__('Reclaim memory'),
      reclaim,
      trans.__(
        'Free the last traceback, the Out cache, garbage and caches. Your variables stay.'
      )
    )
  ];
}
