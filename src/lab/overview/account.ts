// The kernel's total on the CPU and on each card, in parts that add up.
import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { gpuLabel } from '../../core/figures';
import { MB } from '../../core/format';
import type { IAccount, IHoldings, INamed } from '../../kernel/inspection';
import { sizeText } from '../amounts';
import { bar, line, subline } from './parts';

export function renderAccounts(
  { cpu, gpus, named }: IHoldings,
  trans: TranslationBundle
): (VirtualElement | null)[] {
  return [
    cpu && renderAccount('CPU', cpu, named, trans),
    ...gpus.map(gpu =>
      renderAccount(gpuLabel(gpu.index, gpus.length), gpu, [], trans)
    )
  ];
}

function renderAccount(
  label: string,
  { parts, total }: IAccount,
  named: INamed[],
  trans: TranslationBundle
): VirtualElement {
  const items = parts.flatMap(([part, size]) => {
    const [name, hint] = partText(part, trans);
    const within = named
      .filter(entry => entry.part === part)
      .map(entry =>
        subline(namedText(entry, trans), sizeText(entry.size, trans))
      );
    return size < MB / 2
      ? []
      : h.li(
          line(name, sizeText(size, trans), hint),
          bar(size / (total || size)),
          within
        );
  });
  return h.div(
    { className: 'jp-CellMeterAccount', dataset: { row: label } },
    h.h4(line(label, sizeText(total, trans))),
    h.ul(items)
  );
}

/** A part's name and what it is. A newer probe may have others. */
function partText(part: string, trans: TranslationBundle): [string, string] {
  const reclaimable = trans.__('Reclaiming gives this back.');
  const texts: Record<string, [string, string]> = {
    variables: [
      trans.__('Variables'),
      trans.__('What they share counts once.')
    ],
    outputs: [trans.__('Displayed results'), reclaimable],
    traceback: [trans.__('Last traceback'), reclaimable],
    children: [trans.__('Child processes'), ''],
    mapped: [
      trans.__('Mapped files'),
      trans.__('The system can take these back.')
    ],
    free: [
      trans.__('Free pages'),
      trans.__('Allocators keep these for reuse. Reclaiming gives most back.')
    ],
    rest: [
      trans.__('The rest'),
      trans.__('Python, modules, and what libraries hold out of sight.')
    ],
    other_tensors: [
      trans.__('Other tensors'),
      trans.__('No variable explains these. Autograd graphs hold such tensors.')
    ],
    cache: [trans.__('Cache'), reclaimable],
    context: [trans.__('Context, other libraries'), '']
  };
  return Object.hasOwn(texts, part) ? texts[part] : [part, ''];
}

function namedText(
  { count, kind, name }: INamed,
  trans: TranslationBundle
): string {
  const kinds = new Map([
    ['joblib', trans._n('%1 joblib worker', '%1 joblib workers', count)],
    ['figures', trans._n('%1 open figure', '%1 open figures', count)],
    ['duckdb', 'DuckDB'],
    ['cache', trans.__('cache')],
    ['file', ''],
    ['libraries', trans.__('libraries’ code')],
    ['shared-memory', trans.__('shared memory')]
  ]);
  return [kinds.get(kind) ?? kind, name].filter(Boolean).join(': ');
}
