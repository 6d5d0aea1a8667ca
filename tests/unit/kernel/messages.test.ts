import { expect, it } from 'vitest';

import { readHistory, readMessage } from '../../../src/kernel/messages';
import { record } from '../support/examples';

it.each([
  null,
  7,
  [],
  {},
  { type: 'record', record: {} },
  { type: 'from the future' }
])('ignores the message %j', data => {
  expect(readMessage(data)).toBeNull();
});

it('keeps only valid options of those that code has set', () => {
  const options = { layout: '<b>', seed: 3, newer: true };
  expect(readMessage({ type: 'options', options })).toEqual({
    type: 'options',
    options: { seed: 3 }
  });
});

it('reads the good records of a history that has bad ones', () => {
  const good = record();
  const runs = [
    { type: 'record', record: null },
    { type: 'record', record: good }
  ];
  expect(readHistory(runs).map(message => message.record)).toEqual([good]);
});
