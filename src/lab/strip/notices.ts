import type { ICellModel } from '@jupyterlab/cells';
import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { guardText } from '../../core/sentences/causes';
import { rowsOf, stoppingUlimit } from '../../core/figures';
import { megabytes } from '../../core/format';
import { outOfMemoryTexts } from '../../core/sentences/full-card';
import type { IPlace } from '../../core/record';
import { refusalText } from '../../core/sentences/refusal';
import type { StripContent } from './content';
import { deathText } from './death-notices';
import { outsideText } from './gpu-notices';
import { outputsText, unreturnedText } from './leftovers';

/** What the buttons on a strip do. */
export interface IStripActions {
  goToLines: (cell: ICellModel, place: IPlace) => void;
  reclaim: () => void;
  makePeaksExact: () => void;
  turnOnGuards: () => void;
}

/** The sentences under a strip's figures, for what the user can act on. */
export function renderNotices(
  content: StripContent,
  actions: IStripActions,
  trans: TranslationBundle
): (VirtualElement | null)[] {
  if (content.state !== 'done') {
    return [];
  }
  const rows = rowsOf(content.record);
  const full = content.record.gpus.filter(gpu => gpu.out_of_memory);
  const isSized = full.some(gpu => gpu.reclaimable !== undefined);
  const isGone =
    content.isEarlier ||
    (content.record.traceback_holds && !content.holdsTraceback);
  const reclaimable = isGone
    ? 0
    : full.reduce((sum, gpu) => sum + (gpu.reclaimable ?? 0), 0);
  const blamesTraceback = content.holdsTraceback && !isSized;
  const ulimit = stoppingUlimit(content.record);
  const failure = [
    refusalText(content.record, trans),
    ulimit &&
      trans.__(
        'The cell ran out of memory under %1, which lets a process reserve %2 MB. That counts unused reservations too.',
        ulimit,
        megabytes(content.record.cpu.limit)
      ),
    ...outOfMemoryTexts(content.record, trans),
    reclaimable &&
      trans.__('Reclaiming frees about %1 MB.', megabytes(reclaimable)),
    blamesTraceback && trans.__('The traceback probably holds this memory.')
  ].filter(Boolean);
  const { leftToOutputs, unreturned } = content;
  const leftovers = [
    leftToOutputs && outputsText(leftToOutputs, trans),
    unreturned && unreturnedText(unreturned, trans)
  ].filter(Boolean);
  const sentences = failure.length ? failure : leftovers;
  const helps =
    leftovers.length ||
    (!content.isEarlier && (ulimit || reclaimable || blamesTraceback));
  const guard = guardText(content.record, trans);
  // A strip makes one suggestion, and a guard that came too late has made its own.
  const offersGuards = content.offersGuards && !guard;
  const button =
    helps && !content.offersGuards ? reclaimButton(actions, trans) : null;
  const outside = rows.flatMap(row => outsideText(row, trans) ?? []);
  const { status } = content.record;
  return [
    ...outside.map(text => notice(text, null)),
    guard ? notice(guard, null) : null,
    status === 'died'
      ? notice(
          deathText(content.record, trans),
          offersGuards ? guardsButton(actions, trans) : null
        )
      : null,
    sentences.length ? notice(sentences.join(' '), button) : null
  ];
}

function notice(text: string, button: VirtualElement | null): VirtualElement {
  return h.div({ className: 'jp-CellMeterStrip-notice' }, h.span(text), button);
}

function guardsButton(actions: IStripActions, trans: TranslationBundle) {
  return h.button(
    {
      className: 'jp-CellMeterButton',
      title: trans.__(
        'In all notebooks, refuse an allocation that cannot fit and interrupt a cell near the limit, so that the kernel and its variables survive.'
      ),
      onclick: actions.turnOnGuards
    },
    trans.__('Turn on the guards')
  );
}

function reclaimButton(actions: IStripActions, trans: TranslationBundle) {
  return h.button(
    {
      className: 'jp-CellMeterButton',
      title: trans.__(
        'Free the last traceback, the Out cache, garbage and caches. Your variables stay, and %1 will have nothing to show.',
        '%debug'
      ),
      onclick: actions.reclaim
    },
    trans.__('Reclaim memory')
  );
}
