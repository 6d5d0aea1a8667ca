// The figures at the ends of lines, in a cell's editor.
import { StateEffect, StateField } from '@codemirror/state';
import { Decoration, EditorView, WidgetType } from '@codemirror/view';
import type { Cell } from '@jupyterlab/cells';
import type { TranslationBundle } from '@jupyterlab/translation';

import { isOwn } from '../../core/lines';
import { countText } from '../amounts';
import type { IMarkedLine } from './content';
import { figureHint, figureText, placeText } from './wording';

class Mark extends WidgetType {
  constructor(
    readonly lineNumber: number,
    readonly text: string,
    readonly hint: string
  ) {
    super();
  }

  eq(other: Mark): boolean {
    return this.text === other.text && this.hint === other.hint;
  }

  toDOM(): HTMLElement {
    const node = document.createElement('span');
    node.className = 'jp-CellMeterMark';
    // The style sheet draws it, so there is no text to select, copy or find.
    node.dataset.text = this.text;
    node.title = this.hint;
    // The details say the same, outside the code.
    node.setAttribute('aria-hidden', 'true');
    return node;
  }

  /** A click on it puts the cursor at the end of the line. */
  ignoreEvent(): boolean {
    return false;
  }
}

const setMarks = StateEffect.define<Mark[]>();

const marksField = StateField.define({
  create: () => Decoration.none,
  update(decorations, { docChanged, effects, newDoc }) {
    const marks = effects.find(effect => effect.is(setMarks))?.value;
    if (!marks) {
      return docChanged ? Decoration.none : decorations;
    }
    const ranges = marks
      .filter(({ lineNumber }) => lineNumber <= newDoc.lines)
      .map(widget =>
        Decoration.widget({ widget, side: 1 }).range(
          newDoc.line(widget.lineNumber).to
        )
      );
    return Decoration.set(ranges, true);
  },
  provide: field => EditorView.decorations.from(field)
});

/** An editor gets the extension with its first mark, so the others pay nothing. */
export function showMarks(
  cell: Cell,
  lines: IMarkedLine[],
  trans: TranslationBundle
): void {
  // An edit is announced from inside the editor's update, which cannot be nested.
  queueMicrotask(() => {
    const host = cell.isDisposed ? null : cell.editor?.host;
    const view = host && EditorView.findFromDOM(host);
    if (!view) {
      return;
    }
    if (!view.state.field(marksField, false)) {
      cell.editor?.injectExtension(marksField);
    }
    const marks = lines.map(line => markOf(line, trans));
    view.dispatch({ effects: setMarks.of(marks) });
  });
}

function markOf(
  { line, figures, record }: IMarkedLine,
  trans: TranslationBundle
): Mark {
  let text = figures
    .map(figure => figureText(line, figure, record, trans))
    .join(', ');
  const hints = figures.map(figure => figureHint(line, figure, record, trans));
  if (line.first < line.last) {
    text = trans.__('%1: %2', placeText(line, trans), text);
  }
  // The strip under this cell is of another run, and each caller has its own figures.
  if (!isOwn(line, record)) {
    text = trans.__('%1 in %2', text, countText(record));
    hints.push(trans.__('When called from cell %1.', countText(record)));
  }
  return new Mark(line.first, text, hints.join('\n'));
}
