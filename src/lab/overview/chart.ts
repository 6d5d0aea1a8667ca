import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { megabytes } from '../../core/format';
import { type IPicture, Pictures } from '../../core/tables/picture';
import type { IPastRun, RunHistory } from '../model/run-history';
import { sizeText } from '../amounts';
import { labelText } from '../wording';
import { line, memo, section } from './parts';

const SVG = 'http://www.w3.org/2000/svg';

type Picture = IPicture<IPastRun>;

/** Memory over the runs, in the order they ran. */
export class Chart {
  constructor(options: Chart.IOptions) {
    this._options = options;
  }

  /** The runs from this position on have changed. */
  invalidate(from: number): void {
    this._pictures.invalidate(from);
    this._drawn = null;
  }

  /** For another notebook. */
  reset(): void {
    this._pictures = new Pictures();
    this._drawn = this._hovered = null;
  }

  /** Null if no run has a reading. */
  render({ runs, dropped }: RunHistory): VirtualElement | null {
    const { trans } = this._options;
    const pictures = (this._drawn ??= this._pictures.draw(runs, dropped));
    const { highest, paths } = pictures[0];
    if (highest === null) {
      return null;
    }
    const [hasRestart, hasDeath] = [!!paths.restart, !!paths.death];
    const key = (kind: string, label: string) =>
      h.span({ className: `jp-CellMeterChart-key jp-mod-${kind}` }, label);
    return section(
      'chart',
      trans._n('Memory over %1 run', 'Memory over %1 runs', runs.length),
      null,
      pictures.map(picture => this._renderPicture(picture)),
      this._legend([hasRestart, hasDeath], () =>
        h.div(
          { className: 'jp-CellMeterChart-legend' },
          key('total', trans.__('Used Total')),
          key('peak', trans.__('peak')),
          hasRestart ? key('restart', trans.__('restart')) : null,
          hasDeath ? key('death', trans.__('death')) : null
        )
      )
    );
  }

  private _renderPicture(picture: Picture): VirtualElement {
    const { trans, onChange, onChoose, nameOf } = this._options;
    const { label, columns, limit } = picture;
    const columnAt = (event: MouseEvent) => {
      const { left, width } = (
        event.currentTarget as HTMLElement
      ).getBoundingClientRect();
      const at = Math.floor(((event.clientX - left) / width) * columns.length);
      return Math.min(Math.max(at, 0), columns.length - 1);
    };
    const hover = (at: number | null) => {
      if (at !== this._hovered?.at || label !== this._hovered.label) {
        this._hovered = at === null ? null : { label, at };
        onChange();
      }
    };
    const at = this._hovered?.label === label ? this._hovered.at : -1;
    const hovered = columns[at] as Picture['columns'][number] | undefined;
    const limitText = picture.isLimitOffScale
      ? trans.__('↑ limit %1 MB', megabytes(limit))
      : trans.__('limit %1 MB', megabytes(limit));
    const highest = trans.__(
      '%1, highest %2',
      labelText(label, trans),
      sizeText(picture.highest, trans)
    );
    return h.div(
      { className: 'jp-CellMeterChart', dataset: { row: label } },
      hovered
        ? line(nameOf(hovered.run), columnText(hovered, label, trans))
        : line(
            highest,
            limit === null ? '' : limitText,
            picture.isLimitOffScale
              ? trans.__('The limit is off the scale.')
              : highest
          ),
      h.div(
        {
          className: 'jp-CellMeterChart-plot',
          role: 'img',
          'aria-label': highest,
          onmousemove: event => hover(columnAt(event)),
          onmouseleave: () => hover(null),
          onclick: event => onChoose(columns[columnAt(event)].run.cellId)
        },
        h.div({ render: host => drawPaths(host, picture) }),
        hovered
          ? h.div({
              className: 'jp-CellMeterChart-cursor',
              style: {
                left: `${(at / columns.length) * 100}%`,
                width: `${100 / columns.length}%`
              }
            })
          : null
      )
    );
  }

  private _drawn: Picture[] | null = null;
  private _hovered: { label: string; at: number } | null = null;
  private _legend = memo();
  private _options: Chart.IOptions;
  private _pictures = new Pictures<IPastRun>();
}

export namespace Chart {
  export interface IOptions {
    nameOf: (run: IPastRun) => string;
    onChange: () => void;
    onChoose: (cellId: string | null) => void;
    trans: TranslationBundle;
  }
}

function columnText(
  { peak, run }: Picture['columns'][number],
  label: string,
  trans: TranslationBundle
): string {
  const text = trans.__('peak %1', sizeText(peak, trans));
  return run.reclaimed && label === 'CPU'
    ? trans.__('%1, reclaimed to %2', text, megabytes(run.reclaimed.cpu.end))
    : text;
}

/** Lumino's virtual DOM makes no SVG elements. */
function drawPaths(host: HTMLElement, { paths, viewBox }: Picture): void {
  const childOf = (parent: Element, at: number, tag: string) =>
    parent.children.item(at) ??
    parent.appendChild(document.createElementNS(SVG, tag));
  // Setting an attribute to what it is would still repaint.
  const change = (element: Element, name: string, value: string) =>
    element.getAttribute(name) === value || element.setAttribute(name, value);
  const svg = childOf(host, 0, 'svg');
  change(svg, 'viewBox', viewBox);
  change(svg, 'preserveAspectRatio', 'none');
  Object.entries(paths).forEach(([kind, outline], at) => {
    const path = childOf(svg, at, 'path');
    change(path, 'class', `jp-mod-${kind}`);
    change(path, 'd', outline);
  });
}
