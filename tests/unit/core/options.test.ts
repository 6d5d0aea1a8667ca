import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

import schema from '../../../schema/plugin.json';
import {
  DEFAULT_OPTIONS,
  parseSeed,
  pickOptions
} from '../../../src/core/options';
import { fromPython } from '../support/python';

const OPTIONS = 'cellmeter.probe.options';

it('has the same options and defaults as the probe', () => {
  expect(DEFAULT_OPTIONS).toEqual(
    fromPython(OPTIONS, '{name: DEFAULTS[name] for name in PUBLIC}')
  );
});

it('takes the same values as the probe', () => {
  const choices = Object.values(schema.properties).flatMap(setting =>
    'oneOf' in setting ? setting.oneOf.map(choice => choice.const) : []
  );
  const values = [
    ...[null, true, false, -1, 0, 0.5, 100, 101, 2 ** 32 - 1, 2 ** 32, '', '1'],
    ...choices,
    ...fromPython<string[]>(OPTIONS, 'sum(CHOICES.values(), ())')
  ];
  const cases = Object.keys(DEFAULT_OPTIONS).flatMap(name =>
    values.map(value => ({ [name]: value }))
  );
  expect(cases.map(each => pickOptions(each))).toEqual(
    fromPython(OPTIONS, '[usable(each) for each in given]', cases)
  );
});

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
