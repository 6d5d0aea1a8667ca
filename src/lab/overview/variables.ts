// The largest variables: what each holds, what deleting it frees, and a table's columns.
import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { MB, megabytes } from '../../core/format';
import type { IHeld, IHoldings, IVariable } from '../../kernel/inspection';
import { sizeText } from '../amounts';
import { bar, detail, line, remark, subline } from './parts';

export function renderVariables(
  holdings: IHoldings,
  trans: TranslationBundle
): (VirtualElement | null)[] {
  const { cpu, isComplete, outputs, traceback } = holdings;
  // A graph may hold more than anything that can be sized.
  const variables = holdings.variables
    .filter(({ hasGraphs, size }) => hasGraphs || size >= MB / 2)
    .sort(
      (a, b) =>
        +b.hasGraphs - +a.hasGraphs ||
        Math.round(b.size / MB) - Math.round(a.size / MB)
    );
  const smaller = holdings.more + holdings.variables.length - variables.length;
  // An older probe gives no account, in which these two would stand.
  const others: [string, IHeld][] = cpu
    ? []
    : [
        [trans.__('Last traceback'), traceback],
        [trans.__('Displayed results'), outputs]
      ];
  const scale = Math.max(
    1,
    ...variables.map(({ size }) => size),
    ...others.map(([, { size }]) => size)
  );
  const heading = (name: h.Child, { isEstimate, size }: IHeld) => [
    line(
      name,
      `${isEstimate ? '≈' : ''}${sizeText(size, trans)}`,
      isEstimate
        ? trans.__(
            '≈ An estimate: it was sampled, or has parts that cannot be seen into.'
          )
        : ''
    ),
    bar(size / scale)
  ];
  return [
    cpu && variables.length ? h.h4(trans.__('Largest variables')) : null,
    h.ul(
      { className: 'jp-CellMeterHoldings' },
      variables.map(variable => {
        const { device, names, shape, type } = variable;
        return h.li(
          { key: names.join() },
          heading(h.code(names.join(', ')), variable),
          detail([type, shape, device].filter(Boolean).join(', ')),
          cpu ? notesOn(variable, trans).map(text => h.div(text)) : null,
          renderColumns(variable, trans)
        );
      }),
      others.map(([name, held]) => h.li(heading(name, held)))
    ),
    !isComplete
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
        : null
  ];
}

/** Nothing for a variable whose `del` frees all of it. */
function notesOn(
  { frees, hasGraphs, sharedWith, size }: IVariable,
  trans: TranslationBundle
): string[] {
  const others = sharedWith.map(name =>
    name === 'Out'
      ? trans.__('a displayed result')
      : name === 'sys.last_traceback'
        ? trans.__('the last traceback')
        : name
  );
  return [
    hasGraphs
      ? trans.__('Holds autograd graphs, which are not in its size.')
      : frees === null
        ? trans.__('Something else may hold it too.')
        : size - frees >= MB &&
          trans.__('Deleting it frees %1 MB.', megabytes(frees)),
    others.length > 0 && trans.__('Shares with %1.', others.join(', '))
  ].filter(note => note !== false);
}

function renderColumns(
  { columns, narrowing }: IVariable,
  trans: TranslationBundle
): VirtualElement | null {
  const large = columns.filter(({ size }) => size >= MB / 2);
  if (!large.length) {
    return null;
  }
  return h(
    'details',
    h.summary(
      narrowing >= MB
        ? trans.__('Smaller types save %1 MB', megabytes(narrowing))
        : trans.__('Largest columns')
    ),
    large.map(({ name, narrower, saving, size, type }) =>
      h.div(
        subline(name, sizeText(size, trans)),
        detail(
          narrower && saving >= MB / 2
            ? trans.__('%1; %2 saves %3 MB', type, narrower, megabytes(saving))
            : type
        )
      )
    )
  );
}
