import { describe, expect, it } from 'vitest';

import {
  forStoring,
  isFromNewerVersion,
  storedRecord,
  storedSeedOptions,
  withFields
} from '../../../src/core/stored';
import { record } from '../support/examples';

describe('a stored record', () => {
  it('is read with the fields that a later release added', () => {
    const later = { ...record(), colour: 'blue' };
    expect(storedRecord({ version: 1, record: later })).toBe(later);
  });

  it.each([
    null,
    'text',
    [],
    { version: 1 },
    { record: record() },
    { version: 2, record: record() },
    { version: 1, record: { ...record(), version: 2 } },
    { version: 1, record: record({ seconds: -1 }) },
    { version: 1, record: record({ started: 1e300 }) },
    { version: 1, record: { ...record(), gpus: [null] } },
    { version: 1, record: { ...record(), cpu: { ...record().cpu, end: '1' } } }
  ])('is not read from what is malformed or newer (%#)', stored => {
    expect(storedRecord(stored)).toBeNull();
  });
});

describe('a newer version', () => {
  it('is seen in the key or in its record', () => {
    expect(isFromNewerVersion({ version: 2 })).toBe(true);
    expect(isFromNewerVersion({ version: 1, record: { version: 2 } })).toBe(
      true
    );
    expect(isFromNewerVersion({ version: 1, record: record() })).toBe(false);
  });

  it('is not seen in a version that is no number', () => {
    expect(isFromNewerVersion({ version: { toString: 1, valueOf: 1 } })).toBe(
      false
    );
  });
});

describe("a file's options", () => {
  it('are only the seed and its mode', () => {
    const stored = { version: 1, seed: 0, seedMode: 'perCell', enabled: false };
    expect(storedSeedOptions(stored)).toEqual({ seed: 0, seedMode: 'perCell' });
  });

  it.each([-1, 2 ** 32, 1.5, '7', true, [1]])('leave out the seed %j', seed => {
    expect(storedSeedOptions({ version: 1, seed })).toEqual({});
  });
});

describe('writing', () => {
  it('keeps the fields that it does not know', () => {
    expect(
      withFields({ version: 1, mine: 1, seed: 3 }, { seed: undefined })
    ).toEqual({
      version: 1,
      mine: 1
    });
  });

  it('leaves no key that holds only a version', () => {
    expect(
      withFields({ version: 1, seed: 3 }, { seed: undefined })
    ).toBeUndefined();
  });
});

it("keeps other people's processes out of the file", () => {
  const holders = [{ pid: 7, used: 1, name: 'train', user: 'someone' }];
  const gpus = [{ ...record().gpus[0], out_of_memory: true, holders }];
  const stored = forStoring(record({ gpus }));
  expect(stored.gpus[0].out_of_memory).toBe(true);
  expect(JSON.stringify(stored)).not.toContain('someone');
});
