import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

import schema from '../../../schema/plugin.json';
import { DEFAULT_OPTIONS, parseSeed } from '../../../src/core/options';

it('offers every option in the settings editor, with the same default', () => {
  const { text, ...options } = DEFAULT_OPTIONS;
  const defaults = Object.entries(schema.properties).map(([name, setting]) => [
    name,
    setting.default
  ]);
  expect(Object.fromEntries(defaults)).toMatchObject(options);
});

it('documents every setting', () => {
  const page = readFileSync('docs/settings.md', 'utf8');
  for (const name of Object.keys(schema.properties)) {
    expect(page).toContain(`\`${name}\``);
  }
});

it.each([
  ['0', 0],
  [' 42 ', 42],
  ['4294967295', 4294967295],
  ['4294967296', undefined],
  ['-1', undefined],
  ['1e3', undefined],
  ['1.5', undefined],
  ['', undefined]
])('reads the seed %j as %s', (text, seed) => {
  expect(parseSeed(text)).toBe(seed);
});
