import { expect, it } from 'vitest';

import {
  parseExact,
  stringifyExact
} from '../../../../src/cli/notebook/json-numbers';
import { readNotebook } from '../../../../src/cli/notebook/notebook-file';
import { scratchFolder } from '../../support/scratch';

const { write } = scratchFolder();

it('writes numbers back as they were, and leaves strings alone', () => {
  const text = String.raw`["\\",9007199254740993,"\" 1.0 NaN",1.0,-0.0,1e-07,NaN,-Infinity,2.5]`;
  expect(stringifyExact(parseExact(text), 0)).toBe(text);
  expect(parseExact('[4,2.5,"1.0"]')).toEqual([4, 2.5, '1.0']);
});

it('reads a notebook with a bare NaN, and still tells when it is truncated', () => {
  const text =
    '{"nbformat":4,"cells":[],"metadata":{"a":[NaN,-Infinity,"NaN"]}}';
  expect(readNotebook(write(text)).metadata.a).toEqual([null, null, 'NaN']);
  expect(() => readNotebook(write(text.slice(0, -6)))).toThrow('is truncated');
});
