import {
  amountsOf,
  type Figure,
  type IAmount,
  type IDifference,
  type INotebookDiff,
  isUnknown,
  type OwnFigure
} from './differences';
import { duration, MB, UNKNOWN } from '../../core/format';
import type { INotebookCell } from '../notebook/measured-notebook';
import { firstLine } from '../../core/tables/table';
import { gridOf, type IColumnOf, type IGrid } from '../output/grid';
import type { Colour } from '../output/terminal';
import { sizeText } from '../output/wording';
import { workersNeeded } from './workers';

const WHOLE = {
  cpu: 'CPU peak',
  gpu: 'GPU peak',
  workers: 'workers peak',
  time: 'time'
};
const OF_CELL = {
  cpu: 'needed',
  gpu: 'GPU needed',
  workers: 'workers needed',
  time: 'time'
};

interface ILine {
  cell: string;
  figure: string;
  before?: string;
  after?: string;
  change?: string;
  remark?: string;
  source?: string;
  colour?: Colour;
}

const column = (
  title: string,
  kind: IColumnOf<ILine>['kind'],
  field: keyof ILine
): IColumnOf<ILine> => ({ title, kind, text: line => line[field] ?? '' });

const COLUMNS = [
  column('Cell', 'word', 'cell'),
  column('Figure', 'word', 'figure'),
  column('Old', 'number', 'before'),
  column('New', 'number', 'after'),
  column('Change', 'number', 'change'),
  column('', 'word', 'remark'),
  column('Source', 'code', 'source')
];

export function isNews(difference: IDifference): boolean {
  return difference.growth !== null || isUnknown(difference);
}

/** The notebook as a whole, then what changed in its cells, then those added and removed. */
export function diffGrid(diff: INotebookDiff): IGrid {
  const lines: ILine[] = [
    ...diff.whole.map(difference => ({
      cell: 'all',
      figure: WHOLE[difference.figure],
      ...differenceFields(difference)
    })),
    ...diff.compared.flatMap(({ before, after, differences }) =>
      differences.filter(isNews).map(difference => ({
        cell:
          before.position === after.position
            ? `${after.position}`
            : `${before.position}→${after.position}`,
        figure: OF_CELL[difference.figure],
        source: firstLine(after.source),
        ...differenceFields(difference)
      }))
    ),
    ...diff.added.flatMap(cell => loneLines(cell, 'after', 'added')),
    ...diff.removed.flatMap(cell => loneLines(cell, 'before', 'removed'))
  ];
  return gridOf(lines, COLUMNS, line => line.colour);
}

function amountText(figure: Figure, { value, isBound }: IAmount): string {
  return figure === 'time' && value !== null
    ? duration(value)
    : sizeText(value, isBound);
}

function differenceFields(difference: IDifference): Partial<ILine> {
  const { figure, before, after, growth, isOver } = difference;
  const fields = {
    before: amountText(figure, before),
    after: amountText(figure, after),
    remark: isOver ? 'OVER' : ''
  };
  if (growth === null) {
    return { ...fields, change: isUnknown(difference) ? UNKNOWN : 'same' };
  }
  const colour = isOver ? 'red' : growth > 0 ? 'yellow' : 'green';
  return { ...fields, change: growthText(difference, growth), colour };
}

/** A share of next to nothing would be a huge number that says little. */
function growthText(difference: IDifference, growth: number): string {
  const { figure, before, after } = difference;
  const [old, now] = [before.value ?? 0, after.value ?? 0];
  if (old < (figure === 'time' ? 0.01 : MB)) {
    return `+${amountText(figure, { value: now - old, isBound: false })}`;
  }
  return `${growth > 0 ? '+' : ''}${Math.round(growth).toLocaleString('en')}%`;
}

function loneLines(
  cell: INotebookCell,
  side: 'before' | 'after',
  change: string
): ILine[] {
  const line = {
    cell: `${cell.position}`,
    change,
    source: firstLine(cell.source)
  };
  if (!cell.record || cell.gap) {
    return [{ ...line, figure: '', [side]: UNKNOWN }];
  }
  const amounts = amountsOf(cell.record);
  const figures: OwnFigure[] = cell.record.gpus.length
    ? ['cpu', 'gpu', 'time']
    : ['cpu', 'time'];
  const shown = figures.map((figure): [Figure, IAmount] => [
    figure,
    amounts[figure]
  ]);
  if (cell.record.workers) {
    shown.splice(-1, 0, ['workers', workersNeeded(cell.record)]);
  }
  return shown.map(([figure, amount]) => ({
    ...line,
    figure: OF_CELL[figure],
    [side]: amountText(figure, amount)
  }));
}
