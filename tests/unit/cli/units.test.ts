import { describe, expect, it } from 'vitest';

import { parseDuration, parsePercent, parseSize } from '../../../src/cli/units';
import sizes from '../../fixtures/sizes.json';

const GB = 2 ** 30;

describe('parseSize', () => {
  it.each(sizes)('reads $text as the Python parser does', ({ text, bytes }) =>
    expect(parseSize(text) ?? null).toBe(bytes)
  );

  it.each([
    ['2g', 2 * GB],
    ['2 GiB', 2 * GB],
    [' 2Gi ', 2 * GB],
    ['1.5GB', 1.5 * GB],
    ['.5t', 512 * GB],
    ['1,024 MB', GB],
    ['2m', 2 * 2 ** 20],
    ['3kB', 3072],
    ['500', 500],
    ['0', 0]
  ])('reads %j', (text, bytes) => expect(parseSize(text)).toBe(bytes));

  it.each(['', 'GB', '-1GB', '1,5GB', '2 GBs', '2GB 1MB', '9'.repeat(400)])(
    'refuses %j',
    text => expect(parseSize(text)).toBeUndefined()
  );
});

describe('parseDuration', () => {
  it.each([
    ['90s', 90],
    ['90', 90],
    ['2m', 120],
    ['2 Minutes', 120],
    ['1.5h', 5400],
    ['1h 30m', 5400],
    ['1m30s', 90],
    ['250ms', 0.25],
    ['1d', 86_400],
    ['1:02:03.5', 3723.5]
  ])('reads %j', (text, seconds) => expect(parseDuration(text)).toBe(seconds));

  it.each(['', ' ', 's', '-1s', '1:30', '1m30', '1,5s', '2GB'])(
    'refuses %j',
    text => expect(parseDuration(text)).toBeUndefined()
  );
});

describe('parsePercent', () => {
  it('reads a share with or without its sign', () => {
    expect(['20%', '20', '2.5 %', '-1%', '%'].map(parsePercent)).toEqual([
      20,
      20,
      2.5,
      undefined,
      undefined
    ]);
  });
});
