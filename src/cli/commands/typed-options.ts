// Parsers for the values of options.
import { InvalidArgumentError } from 'commander';

import { parseDuration, parsePercent, parseSize } from '../units';

const parser =
  (parse: (text: string) => number | undefined, advice: string) =>
  (text: string): number => {
    const value = parse(text);
    if (value === undefined) {
      throw new InvalidArgumentError(advice);
    }
    return value;
  };

export const size = parser(parseSize, 'Give a size such as 2GB or 512MB.');
export const time = parser(parseDuration, 'Give a time such as 90s or 2m.');
export const percent = parser(parsePercent, 'Give a share such as 20%.');
