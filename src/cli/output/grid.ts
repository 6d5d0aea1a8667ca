// A table before it is drawn in a terminal, in Markdown or in HTML.
import type { Colour } from './terminal';

interface IColumn {
  title: string;
  /** `code` is a cell's own text, and comes last. */
  kind: 'number' | 'word' | 'code';
}

interface IGridRow {
  /** Not yet escaped. */
  fields: string[];
  colour?: Colour;
}

export interface IGrid {
  columns: IColumn[];
  rows: IGridRow[];
}

/** A column, with how to fill it. */
export interface IColumnOf<T> extends IColumn {
  text: (item: T) => string;
}

/** Columns that are empty in every row are left out. */
export function gridOf<T>(
  items: T[],
  columns: IColumnOf<T>[],
  colourOf: (item: T) => Colour | undefined
): IGrid {
  const used = columns.filter(({ text }) => items.some(item => text(item)));
  return {
    columns: used,
    rows: items.map(item => ({
      fields: used.map(({ text }) => text(item)),
      colour: colourOf(item)
    }))
  };
}
