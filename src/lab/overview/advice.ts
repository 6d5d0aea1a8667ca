import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { adviceFor, type IAdvice, type IStep } from '../../core/advice/advice';
import { adviceText, piecesOf } from '../../core/advice/text';
import { isCodeCell } from '../model/code-cells';
import type { NotebookMeter } from '../model/notebook-meter';
import { button, memo, section } from './parts';

export interface IInsertion {
  after: ICellModel;
  source: string;
}

/** What can go from the notebook, and where. It asks the kernel nothing. */
export class Advice {
  constructor(
    private _insert: (cells: IInsertion[]) => void,
    private _trans: TranslationBundle
  ) {}

  /** Lets go of the notebook's cells. */
  reset(): void {
    this._view = memo();
  }

  render(meter: NotebookMeter): VirtualElement {
    const models = [...meter.context.model.cells].filter(isCodeCell);
    const cells = models.map(model => ({
      model,
      source: model.sharedModel.getSource(),
      record: meter.cells.isTwin(model)
        ? null
        : (meter.runs.last(model.id)?.record ?? null)
    }));
    const name = (position: number) => {
      const { model, record } = cells[position - 1];
      const count = model.executionCount ?? record?.execution_count;
      return count ? `cell [${count}]` : `code cell ${position}`;
    };
    return this._view(cells.flatMap(Object.values), () =>
      h.div(
        { className: 'jp-CellMeterAdvice', key: 'advice' },
        adviceFor(
          cells,
          meter.history.runs.map(({ record }) => record)
        ).map(advice => this._renderOne(advice, models, name))
      )
    );
  }

  private _renderOne(
    advice: IAdvice,
    models: ICodeCellModel[],
    name: (position: number) => string
  ): VirtualElement {
    const trans = this._trans;
    const { label, steps } = advice;
    const text = adviceText(advice, name);
    const inserter = (title: string, chosen: IStep[]) =>
      button(
        title,
        // The next step takes this one's place, and would get half of a double click.
        ({ detail }) =>
          detail < 2 &&
          this._insert(
            chosen.map(({ after, code }) => ({
              after: models[after - 1],
              source: code
            }))
          ),
        trans._n(
          'Add this as a cell, without running it. Undo Cell Operation takes it back.',
          'Add these as cells, without running them. Undo Cell Operation takes them back.',
          chosen.length
        )
      );
    return section(
      label,
      label === 'CPU'
        ? trans.__('What can go')
        : trans.__('What can go from %1', label),
      steps.length > 1 ? inserter(trans.__('Insert all'), steps) : null,
      h.p(sentence(text.summary)),
      h.ol(
        steps.map((step, at) =>
          h.li(
            h.span(sentence(text.steps[at])),
            inserter(trans.__('Insert'), [step])
          )
        )
      ),
      text.remarks.map(remark => h.p(sentence(remark)))
    );
  }

  private _view = memo();
}

function sentence(text: string): (string | VirtualElement)[] {
  return piecesOf(text).map((piece, at) => (at % 2 ? h.code(piece) : piece));
}
