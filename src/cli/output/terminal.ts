// Text that is safe to print, and colour where it is wanted.

/** Controls, line separators, and the marks that reorder text. */
export const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** One line that a terminal shows and does not obey: ESC becomes `\x1b`. */
export function plainText(text: string): string {
  return text.replace(UNSAFE, character => {
    if (character === '\t') {
      return ' ';
    }
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2
      ? `\\u${code.padStart(4, '0')}`
      : `\\x${code.padStart(2, '0')}`;
  });
}

type Stream = { isTTY?: boolean };

/** Whether the stream may get colour and cursor movements. */
export function isFancy(stream: Stream): boolean {
  return !!stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

export type Colour = 'bold' | 'dim' | 'red' | 'green' | 'yellow';
type Colours = Record<Colour, (text: string) => string>;

/** Each leaves its text as it is where the stream is plain. */
export function coloursFor(stream: Stream): Colours {
  const isOn = isFancy(stream);
  const style = (on: number, off: number) => (text: string) =>
    isOn && text ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  return {
    bold: style(1, 22),
    dim: style(2, 22),
    red: style(31, 39),
    green: style(32, 39),
    yellow: style(33, 39)
  };
}
