// The lines that a strip names, and all of the lines in its details.
import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { UNKNOWN } from '../../core/format';
import { isHostTime, lineAmount, type LineFigure } from '../../core/lines';
import type { ILine, IRecord } from '../../core/record';
import { sizeText } from '../amounts';
import type { IFoundLine, IListedLine } from '../lines/content';
import { figureHint, figureText, placeText } from '../lines/wording';
import type { IStripActions } from './notices';

type Entry = [text: string, hint?: string];

interface ILinesOfRun {
  record: IRecord;
  lines: IListedLine[];
}

/** "line 5: 593 MB", for as long as that is still the line. */
export function renderLeadingLine(
  { record, lines }: ILinesOfRun,
  actions: IStripActions,
  trans: TranslationBundle
): VirtualElement | null {
  const leading = lines.find(({ leadsIn }) => leadsIn);
  if (!leading?.leadsIn || !leading.written) {
    return null;
  }
  const { line, leadsIn, written } = leading;
  return h.button(
    {
      className: 'jp-CellMeterStrip-link jp-CellMeterStrip-leadingLine',
      title: `${written.text}\n${figureHint(line, leadsIn, record, trans)}`,
      onclick: () => actions.goToLines(written.cell, line)
    },
    trans.__(
      '%1: %2',
      whereText(leading, trans),
      figureText(line, leadsIn, record, trans)
    )
  );
}

/** A link to the lines, for as long as their cell is as it was. */
export function renderPlace(
  found: IFoundLine,
  actions: IStripActions,
  trans: TranslationBundle
): VirtualElement {
  const { line, written } = found;
  const where = whereText(found, trans);
  return written
    ? h.button(
        {
          className: 'jp-CellMeterStrip-link',
          title: written.text,
          onclick: () => actions.goToLines(written.cell, line)
        },
        where
      )
    : h.span(where);
}

/** Where the kernel was when it died. */
export function renderLastLine(
  found: IFoundLine,
  actions: IStripActions,
  trans: TranslationBundle
): VirtualElement {
  const { line, written } = found;
  return h.div(
    { className: 'jp-CellMeterStrip-lastLine' },
    h.span(trans.__('It was running'), ' ', renderPlace(found, actions, trans)),
    ' ',
    written
      ? h.code(written.text, line.last > line.first ? ' …' : '')
      : h.span(trans.__('Its cell may have changed since this run.'))
  );
}

export function renderLineTable(
  { record, lines }: ILinesOfRun,
  actions: IStripActions,
  trans: TranslationBundle
): VirtualElement {
  const cell = (label: string, [text, title = '']: Entry) =>
    h.td(
      {
        dataset: { label },
        title:
          text === UNKNOWN ? trans.__('Not measured for this line.') : title
      },
      text
    );
  const figure =
    (name: LineFigure) =>
    (line: ILine): Entry => [
      lineAmount(line, name),
      figureHint(line, name, record, trans)
    ];
  const kept =
    (name: 'consumed' | 'gpu_consumed') =>
    (line: ILine): Entry => [sizeText(line[name], trans)];
  const columns: [string, (line: ILine) => Entry][] = [
    [trans.__('Needed'), figure('cpu')],
    [trans.__('Consumed'), kept('consumed')]
  ];
  if (lines.some(({ line }) => line.gpu_needed !== null)) {
    columns.push(
      [trans.__('GPU needed'), figure('gpu')],
      [trans.__('GPU consumed'), kept('gpu_consumed')]
    );
  }
  columns.push([
    isHostTime(record) ? trans.__('Host time') : trans.__('Time'),
    figure('time')
  ]);
  const heading = (scope: 'col' | 'row', child: h.Child) =>
    h.th({ scope } as object, child);
  const renderRow = (listed: IListedLine) => {
    const { line, written } = listed;
    return h.tr(
      heading('row', renderPlace(listed, actions, trans)),
      columns.map(([label, entryOf]) => cell(label, entryOf(line))),
      h.td(
        {
          className: 'jp-CellMeterDetails-code',
          title:
            written?.text ??
            trans.__('Its cell may have changed since this run.')
        },
        written
          ? h.code(written.text, line.last > line.first ? ' …' : '')
          : UNKNOWN
      )
    );
  };
  const titles = [
    trans.__('Where'),
    ...columns.map(([title]) => title),
    trans.__('Code')
  ];
  return h.table(
    { className: 'jp-CellMeterDetails-lines' },
    h.thead(h.tr(titles.map(title => heading('col', title)))),
    h.tbody(lines.map(renderRow))
  );
}

/** "line 5", or "line 5 of [2]" in another cell. */
function whereText(
  { line, otherPrompt }: IFoundLine,
  trans: TranslationBundle
): string {
  const place = placeText(line, trans);
  return otherPrompt ? trans.__('%1 of %2', place, otherPrompt) : place;
}
