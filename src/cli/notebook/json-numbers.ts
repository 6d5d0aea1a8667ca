// Numbers that Python's JSON keeps and JavaScript's does not: 1.0, -0.0, 9007199254740993, NaN.
// They travel as marked strings, since parsers written in JavaScript choke on large images.
import { randomUUID } from 'node:crypto';

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g');

/** Valid JSON, if only a bare NaN or Infinity was in the way. They become null. */
export function withoutNonFinite(text: string): string {
  return replaceNumbers(text, number => (/\d/.test(number) ? number : 'null'));
}

/** A number that would be written back differently becomes a string for `stringifyExact`. */
export function parseExact(text: string): unknown {
  return JSON.parse(
    replaceNumbers(text, number =>
      JSON.stringify(Number(number)) === number ? number : `"${MARK}${number}"`
    )
  );
}

export function stringifyExact(value: unknown, indent: number): string {
  return JSON.stringify(value, null, indent).replace(MARKED, '$1');
}

function replaceNumbers(
  text: string,
  replace: (number: string) => string
): string {
  const tokens = /"|NaN|-?(?:Infinity|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)/g;
  let [result, copied] = ['', 0];
  for (let match; (match = tokens.exec(text));) {
    const [token] = match;
    if (token === '"') {
      tokens.lastIndex = endOfString(text, match.index);
      continue;
    }
    const replacement = replace(token);
    if (replacement !== token) {
      result += text.slice(copied, match.index) + replacement;
      copied = tokens.lastIndex;
    }
  }
  return result + text.slice(copied);
}

/** A pattern for a whole string would overflow the stack on a long one. */
function endOfString(text: string, opening: number): number {
  for (let at = opening; (at = text.indexOf('"', at + 1)) >= 0;) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === '\\') {
      backslashes++;
    }
    if (backslashes % 2 === 0) {
      return at + 1;
    }
  }
  return text.length;
}
