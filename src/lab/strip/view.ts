import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { childKilledText } from '../../core/sentences/causes';
import { type IRow, rowsOf, WORKERS } from '../../core/figures';
import { columns, duration } from '../../core/format';
import { leastRoom, splitOf } from '../../core/gpu-split';
import type { StripContent } from './content';
import { renderCurve } from './curve';
import { renderDetails } from './details';
import { renderLastLine, renderLeadingLine, renderPlace } from './lines';
import { type IStripActions, renderNotices } from './notices';
import { renderTags } from './tags';
import { labelText, peakText, rowHints, wholeCardMark } from '../wording';

export interface IStripView {
  actions: IStripActions;
  trans: TranslationBundle;
  isOpen: boolean;
  onToggle: () => void;
}

/** A row without figures keeps the strip's height while its cell waits or runs. */
type Line = IRow | { label: string };

export function renderStrip(
  content: StripContent,
  view: IStripView
): VirtualElement {
  const { trans } = view;
  const isOpen = view.isOpen && content.state === 'done';
  const render = content.layout === 'compact' ? renderLine : renderTable;
  return h.div(
    { className: 'jp-CellMeterStrip-box' },
    h.div(
      {
        className: 'jp-CellMeterStrip-summary',
        onclick: event => {
          const isSelecting = window.getSelection()?.isCollapsed === false;
          if (!isSelecting && !(event.target as Element).closest('button')) {
            view.onToggle();
          }
        }
      },
      render(content, view),
      h.div(
        { className: 'jp-CellMeterStrip-tags' },
        content.state === 'done'
          ? renderLeadingLine(content, view.actions, trans)
          : null,
        renderTags(content, trans)
      ),
      h.button({
        className: 'jp-CellMeterStrip-toggle',
        title: trans.__('Details'),
        'aria-label': trans.__('Details'),
        'aria-expanded': isOpen ? 'true' : 'false',
        onclick: view.onToggle
      })
    ),
    renderChildKilled(content, trans),
    renderNotices(content, view.actions, trans),
    content.state === 'done' && content.record.death && content.place
      ? renderLastLine(content.place, view.actions, trans)
      : null,
    isOpen ? renderDetails(content, view.actions, trans) : null
  );
}

/** Also while the cell runs, since a `multiprocessing.Pool` waits for a dead worker forever. */
function renderChildKilled(content: StripContent, trans: TranslationBundle) {
  const record =
    content.state === 'done'
      ? content.record
      : content.state === 'running' && content.progress.sample;
  const text = record && childKilledText(record, trans);
  return text ? h.div({ className: 'jp-CellMeterStrip-notice' }, text) : null;
}

/** It comes last in its row, so that its changing width moves nothing. */
function renderPresentLine(content: StripContent, view: IStripView) {
  return content.state === 'running' && content.place
    ? h.span(
        { className: 'jp-CellMeterStrip-presentLine' },
        renderPlace(content.place, view.actions, view.trans)
      )
    : null;
}

function linesOf(content: StripContent): Line[] {
  if (content.state === 'done') {
    return rowsOf(content.record);
  }
  const blank = (rows: IRow[]) => rows.map(({ label }) => ({ label }));
  const { previous } = content;
  if (content.state === 'queued') {
    return previous ? blank(rowsOf(previous)) : [{ label: 'CPU' }];
  }
  const { sample, start } = content.progress;
  return [
    ...(sample ? rowsOf(sample) : blank(rowsOf(start))),
    // Workers are read only when a run ends.
    ...(previous?.workers ? [{ label: WORKERS }] : [])
  ];
}

/** `label` goes before the time of a finished run. */
function renderTime(
  content: StripContent,
  label: string,
  trans: TranslationBundle
): h.Child {
  if (content.state === 'queued') {
    return trans.__('Queued');
  }
  const isDone = content.state === 'done';
  const { seconds } = isDone ? content.record : content.progress;
  return [
    `${isDone ? label : trans.__('Running')} `,
    // Milliseconds would only flicker while it runs.
    h.span(
      { className: 'jp-CellMeterStrip-time' },
      duration(seconds).slice(0, isDone ? undefined : -2)
    )
  ];
}

function renderTable(content: StripContent, view: IStripView) {
  const { trans } = view;
  const heading = (text: string) => h.th({ scope: 'col' } as object, text);
  const change = (text: string) =>
    h.th(
      { scope: 'col' } as object,
      h.span({ 'aria-hidden': 'true' }, '△'),
      text
    );
  const time = renderTime(content, trans.__('Exec time'), trans);
  return h.table(
    { className: 'jp-CellMeterStrip-table' },
    h.thead(
      h.tr(
        heading(trans.__('RAM')),
        change(trans.__('Consumed')),
        change(trans.__('Peaked')),
        heading(trans.__('Used Total')),
        h.td(
          { className: 'jp-CellMeterStrip-status' },
          time,
          renderPresentLine(content, view)
        )
      )
    ),
    h.tbody(
      linesOf(content).map(line =>
        h.tr(
          { dataset: { row: line.label } },
          h.th({ scope: 'row' } as object, labelText(line.label, trans)),
          'peak' in line
            ? renderFigures(line, content, view)
            : h.td({ colspan: '4' })
        )
      )
    )
  );
}

/** The `≥` of a framework's sampled peak is the button that makes it exact. */
function renderPeaked(
  text: string,
  row: IRow,
  content: StripContent,
  { actions, trans }: IStripView
): h.Child {
  const isOffered = content.state === 'done' && content.offersExactPeaks;
  if (!isOffered || !row.gpu?.allocator?.resettable || !text.startsWith('≥')) {
    return text;
  }
  const mark = h.button(
    {
      className: 'jp-CellMeterStrip-mark',
      title: trans.__(
        'At least: this peak was sampled. Click to get exact GPU peaks, by resetting the framework’s peak counter before each cell. Your own max_memory_allocated() then covers only the current cell.'
      ),
      'aria-label': trans.__('At least. Make GPU peaks exact'),
      onclick: actions.makePeaksExact
    },
    '≥'
  );
  return [mark, text.slice(1)];
}

function renderFigures(
  row: IRow,
  content: StripContent,
  view: IStripView
): VirtualElement[] {
  const { trans } = view;
  const hints = rowHints(row, trans);
  const [consumed, peaked, total] = columns(row);
  // A narrow strip has no headings, and puts these beside the figures.
  const labels: Partial<typeof hints> = {
    consumed: trans.__('Consumed'),
    peaked: trans.__('Peaked'),
    total: trans.__('Used Total')
  };
  const cell = (name: keyof typeof hints, ...children: h.Child[]) =>
    h.td(
      {
        className: `jp-CellMeterStrip-${name}`,
        title: hints[name],
        dataset: labels[name] ? { label: labels[name] } : {}
      },
      ...children
    );
  return [
    cell('consumed', consumed),
    cell('peaked', renderPeaked(peaked, row, content, view)),
    cell('total', row.total === null ? total : trans.__('%1 MB', total)),
    cell(
      'peak',
      renderBar(row),
      h.span({ className: 'jp-CellMeterStrip-peakText' }, peakText(row, trans)),
      renderCurve(row, trans)
    )
  ];
}

/** What is held at the end in full colour, and the peak beyond it in a paler one. On a card, those are the tensors. */
function renderBar({ total, peak, limit, gpu, scope }: IRow): VirtualElement {
  const percent = (size: number) =>
    `${Math.min(size / (limit || 1), 1) * 100}%`;
  const part = (name: string, from: number, to: number | null) =>
    h.span({
      className: `jp-CellMeterStrip-${name}`,
      style: {
        left: percent(from),
        width:
          limit && to && to > from ? `max(1px, ${percent(to - from)})` : '0'
      }
    });
  const split = gpu && splitOf(gpu);
  const other = split?.other ?? 0;
  const room = gpu && split && leastRoom(gpu);
  return h.span(
    { className: 'jp-CellMeterStrip-bar', 'aria-hidden': 'true' },
    split && room !== null
      ? [
          part('barCache', room, peak),
          part('barOther', 0, other),
          part('barPeak', other, room),
          part('barTotal', other, other + (split.tensors ?? 0))
        ]
      : [
          part('barPeak', total ?? 0, peak),
          part(scope === 'card' ? 'barOther' : 'barTotal', 0, total)
        ]
  );
}

function renderLine(content: StripContent, view: IStripView) {
  const { trans } = view;
  const className = 'jp-CellMeterStrip-line';
  const rows = linesOf(content).filter(line => 'peak' in line);
  const legend = [
    trans.__('Consumed/Peaked/Used Total'),
    ...rows.map(
      row => `${labelText(row.label, trans)}: ${peakText(row, trans)}`
    )
  ].join('\n');
  const value = (...text: h.Child[]) =>
    h.span({ className: 'jp-CellMeterStrip-value' }, ...text);
  const parts = rows.flatMap(row => {
    const hints = rowHints(row, trans);
    const title = [legend, '', hints.consumed, hints.peaked, hints.total];
    const [consumed, peaked, total] = columns(row, false);
    return [
      h.span(
        { title: title.join('\n') },
        `${labelText(row.label, trans)}: `,
        value(
          `${consumed}/`,
          renderPeaked(peaked, row, content, view),
          `/${trans.__('%1 MB', total)}`
        ),
        wholeCardMark(row.scope === 'card', trans)
      ),
      ' | '
    ];
  });
  return h.div(
    { className, title: legend },
    parts,
    h.span(renderTime(content, trans.__('Time'), trans)),
    rows.length ? renderCurve(rows[0], trans) : null,
    renderPresentLine(content, view)
  );
}
