import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { type IRow, ROW_KINDS, rowsOf } from '../../core/figures';
import { duration } from '../../core/format';
import {
  type IRanked,
  isBound,
  type RankKey,
  type Standings
} from '../../core/tables/ranking';
import {
  firstLine,
  hasWholeCard,
  type IMeasuredCell,
  isEdited,
  summaryOf
} from '../../core/tables/table';
import { countText, sizeText } from '../amounts';
import { unmappedPeakText } from '../mapped';
import {
  barePeakText,
  labelText,
  statusText,
  tensorsText,
  wholeCardMark
} from '../wording';
import { bar, button, line, memo, section } from './parts';

const FIRST_PAGE = 10;
const NEXT_PAGE = 50;

/** The cells, the costliest first. */
export class Ranking {
  constructor(options: Ranking.IOptions) {
    this._options = options;
  }

  reset(): void {
    this._shown = FIRST_PAGE;
    this._focused = null;
  }

  render(standings: Standings): VirtualElement {
    const { controls, trans } = this._options;
    const absent = (['gpu', 'workers'] as const).filter(
      row => !standings.has(row)
    );
    const key =
      !this._key || absent.some(row => row === this._key)
        ? standings.leadingKey
        : this._key;
    const shown = standings.rank(key, this._shown, this._isReversed);
    const scale = standings.scale(key);
    const tabStop =
      shown.find(({ cell }) => cell.id === this._focused) ?? shown[0];
    const left = standings.count - shown.length;
    const more = () => {
      this._shown += NEXT_PAGE;
      this._options.onChange();
    };
    const rows = shown.map(entry => {
      const row = this._rows.get(entry) ?? memo();
      this._rows.set(entry, row);
      return row([key, scale, entry === tabStop, entry.cell.source], () =>
        this._renderCell(entry, key, scale, entry === tabStop)
      );
    });
    return section(
      'ranking',
      trans.__('Cells'),
      controls,
      this._keys([key, this._isReversed, ...absent], () =>
        this._renderKeys(key, absent)
      ),
      h.ol({ className: 'jp-CellMeterRanking', onkeydown: moveFocus }, rows),
      left > 0
        ? this._more([left], () =>
            button(trans.__('Show more (%1 left)', left), more)
          )
        : null
    );
  }

  private _renderKeys(chosen: RankKey, absent: RankKey[]): VirtualElement {
    const { trans } = this._options;
    const keys: [RankKey, string, string][] = [
      [
        'needed',
        trans.__('Needed'),
        trans.__('What the cell took at its worst')
      ],
      ['consumed', trans.__('Consumed'), trans.__('What the cell kept')],
      [
        'peak',
        trans.__('Peak'),
        trans.__('The most that the kernel held during the cell')
      ],
      [
        'gpu',
        'GPU',
        trans.__(
          'What the cell took on the GPUs at its worst, in tensors and in other libraries'
        )
      ],
      [
        'workers',
        trans.__('Workers'),
        trans.__('What the cell took on Dask’s workers, each at its worst')
      ],
      ['time', trans.__('Time'), trans.__('How long the cell ran')]
    ];
    return h.div(
      {
        className: 'jp-CellMeterRanking-keys',
        role: 'group',
        'aria-label': trans.__('Rank by')
      },
      keys
        .filter(([name]) => !absent.includes(name))
        .map(([name, label, title]) =>
          this._renderKey(name, label, title, name === chosen)
        )
    );
  }

  private _renderKey(
    key: RankKey,
    label: string,
    title: string,
    isChosen: boolean
  ): VirtualElement {
    const onclick = () => {
      this._isReversed = isChosen && !this._isReversed;
      this._key = key;
      this._options.onChange();
    };
    const arrow = h.span(
      { 'aria-hidden': 'true' },
      this._isReversed ? ' ↑' : ' ↓'
    );
    return h.button(
      { key, title, onclick, 'aria-pressed': isChosen ? 'true' : 'false' },
      label,
      isChosen ? arrow : null
    );
  }

  private _renderCell(
    { cell, value }: IRanked,
    key: RankKey,
    scale: number,
    isTabStop: boolean
  ): VirtualElement {
    const { trans, onChoose } = this._options;
    const { id, record } = cell;
    const figure =
      key === 'time'
        ? duration(record.seconds)
        : sizeText(value, trans, isBound(record, key)) +
          wholeCardMark(key === 'gpu' && hasWholeCard(record), trans);
    return h.li(
      { key: id ?? '' },
      h.button(
        {
          tabindex: isTabStop ? '0' : '-1',
          onclick: () => onChoose(id),
          onfocus: () => (this._focused = id)
        },
        line(cellName(cell, trans), figure, firstLine(cell.source)),
        bar(Math.abs(value ?? 0) / (scale || 1))
      )
    );
  }

  private _focused: string | null = null;
  private _isReversed = false;
  /** Null until the user chooses. */
  private _key: RankKey | null = null;
  private _keys = memo();
  private _more = memo();
  private _options: Ranking.IOptions;
  private _rows = new WeakMap<IRanked, ReturnType<typeof memo>>();
  private _shown = FIRST_PAGE;
}

export namespace Ranking {
  export interface IOptions {
    /** Beside the section's title. */
    controls: h.Child;
    onChange: () => void;
    onChoose: (cellId: string | null) => void;
    trans: TranslationBundle;
  }
}

export function renderTotals(
  standings: Standings,
  trans: TranslationBundle
): VirtualElement {
  const rows = ROW_KINDS.flatMap(kind => {
    const record = standings.highest(kind);
    const peak = record && summaryOf(record)[`${kind}_peak`];
    const rows = record ? rowsOf(record) : [];
    return rows.find(row => row.kind === kind && row.peak === peak) ?? [];
  });
  const cpu = standings.highest('cpu')?.cpu;
  return h.div(
    { className: 'jp-CellMeterOverview-totals' },
    line(
      trans._n('%1 cell', '%1 cells', standings.count),
      duration(standings.seconds),
      trans.__('The time of each cell’s last run, added up')
    ),
    rows.flatMap(row => {
      const title = trans.__('The highest of the cells’ last runs');
      // The panel is too narrow for this beside the peak.
      const note =
        cpu && row.kind === 'cpu'
          ? unmappedPeakText(cpu, trans)
          : (tensorsText(row, trans, withMostTensors(row, standings)) ??
            wholeCardMark(row.scope === 'card', trans));
      return [
        line(labelText(row.label, trans), barePeakText(row, trans), title),
        ...(note ? [line('', note)] : [])
      ];
    })
  );
}

/** The same card's row in the run in which its tensors peaked. */
function withMostTensors(row: IRow, { mostTensors }: Standings): IRow {
  const peakOf = ({ gpu }: IRow) => gpu?.allocator?.peak ?? 0;
  return (
    (mostTensors ? rowsOf(mostTensors) : []).find(
      other =>
        other.gpu?.index === row.gpu?.index && peakOf(other) > peakOf(row)
    ) ?? row
  );
}

function cellName(
  { record, source }: IMeasuredCell,
  trans: TranslationBundle
): h.Child {
  const status = statusText(record, trans);
  const kind = record.status === 'interrupted' ? 'warning' : 'error';
  return [
    h.span(
      { className: 'jp-CellMeterOverview-count' },
      `${countText(record)} `
    ),
    status
      ? h.span({ className: `jp-CellMeterStrip-tag jp-mod-${kind}` }, status)
      : null,
    isEdited({ record, source })
      ? h.span(
          {
            className: 'jp-CellMeterStrip-tag jp-mod-warning',
            title: trans.__('The cell has been edited since this run.')
          },
          trans.__('out of date')
        )
      : null,
    h.code(firstLine(source))
  ];
}

function moveFocus(event: KeyboardEvent): void {
  const buttons = [
    ...(event.currentTarget as HTMLElement).querySelectorAll('button')
  ];
  const at = buttons.indexOf(event.target as HTMLButtonElement);
  const targets: Record<string, number | undefined> = {
    ArrowDown: at + 1,
    ArrowUp: at - 1,
    Home: 0,
    End: buttons.length - 1
  };
  const target = targets[event.key];
  if (target !== undefined) {
    event.preventDefault();
    buttons[target]?.focus();
  }
}
