// The probe's tests read the same table.
import { describe, expect, it } from 'vitest';

import { rowsOf } from '../../../src/core/figures';
import { columns, duration, megabytes } from '../../../src/core/format';
import { sourceHash } from '../../../src/core/hash';
import { type IRecord, isRecord } from '../../../src/core/record';
import { formats } from '../support/examples';

it.each(formats.megabytes)('shows $bytes bytes as $text', ({ bytes, text }) => {
  expect(megabytes(bytes)).toBe(text);
});

it.each(formats.durations)('shows $seconds s as $text', ({ seconds, text }) => {
  expect(duration(seconds)).toBe(text);
});

it.each(formats.hashes)('hashes a source to $hash', ({ source, hash }) => {
  expect(sourceHash(source)).toBe(hash);
});

describe.each(formats.records)('$name', example => {
  const rows = rowsOf(example.record as IRecord);

  it('is a valid record', () => {
    expect(isRecord(example.record)).toBe(true);
  });

  it('gives the figures of the table', () => {
    expect(rows).toMatchObject(example.rows);
  });

  it('shows what the probe prints', () => {
    const printed = example.compact
      .replaceAll(' (whole card)', '')
      .split(' | ');
    expect(
      rows.map(row => `${row.label}: ${columns(row, false).join('/')} MB`)
    ).toEqual(printed.slice(0, -2));
  });
});
