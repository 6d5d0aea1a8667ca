import cliTruncate from 'cli-truncate';
import stringWidth from 'string-width';

import type { IGrid } from './grid';
import { coloursFor, plainText } from './terminal';

const GAP = '  ';
const CODE_WIDTH = { least: 16, most: 72 };

/** One column for each character. Measuring any other text is far slower. */
const NARROW = /^[\x20-\x7e≥–→×]*$/;

const widthOf = (text: string) =>
  NARROW.test(text) ? text.length : stringWidth(text);

function cut(text: string, width: number): string {
  if (!NARROW.test(text)) {
    // Wide characters take two columns.
    return text.length * 2 <= width ? text : cliTruncate(text, width);
  }
  return text.length > width ? `${text.slice(0, width - 1)}…` : text;
}

/** For standard output, with no line end after the last row. */
export function terminalTable({ columns, rows }: IGrid): string {
  const colours = coloursFor(process.stdout);
  const widths = columns.map(({ title, kind }, at) =>
    kind === 'code'
      ? 0
      : rows.reduce(
          (most, row) => Math.max(most, widthOf(row.fields[at])),
          title.length
        )
  );
  const taken = widths.reduce((sum, width) => sum + width + GAP.length, 0);
  // A terminal that does not know its width says 0.
  const room = (process.stdout.columns || Infinity) - taken + GAP.length;
  const codeWidth = Math.min(Math.max(room, CODE_WIDTH.least), CODE_WIDTH.most);
  const line = (fields: string[]) =>
    fields
      .map((field, at) => {
        const { kind } = columns[at];
        if (kind === 'code') {
          return cut(plainText(field), codeWidth);
        }
        const padding = ' '.repeat(widths[at] - widthOf(field));
        return kind === 'number' ? padding + field : field + padding;
      })
      .join(GAP)
      .trimEnd();
  return [
    colours.bold(line(columns.map(({ title }) => title))),
    ...rows.map(({ fields, colour }) =>
      colour ? colours[colour](line(fields)) : line(fields)
    )
  ].join('\n');
}
