import { expect, it } from 'vitest';

import { MB } from '../../../../src/core/format';
import type { IRecord } from '../../../../src/core/record';
import { isBelow } from '../../../../src/lab/model/threshold';
import { record } from '../../support/examples';

function run(
  seconds: number,
  change: number | null,
  more: Partial<IRecord> = {}
) {
  const start = 1000 * MB;
  const end = change === null ? null : start + change * MB;
  const cpu = { ...record().cpu, start, end, peak: Math.max(start, end ?? 0) };
  return record({ seconds, cpu, gpus: [], ...more });
}

it.each([
  ['a quick, small run', 1, 10, run(0.5, 5), true],
  ['a slow run', 1, 10, run(2, 5), false],
  ['a large run', 1, 10, run(0.5, 50), false],
  ['a run that freed much', 1, 10, run(0.5, -50), false],
  ['a run of unknown size', 1, 10, run(0.5, null), false],
  [
    'a run that was large on a GPU',
    1,
    10,
    run(0.5, 5, { gpus: record().gpus }),
    false
  ],
  [
    'a run near the limit',
    1,
    10,
    run(0.5, 5, { pressure: { used: 9, limit: 10, source: 'cgroup' } }),
    false
  ],
  ['a failed run', 1, 10, run(0.5, 5, { status: 'error' }), false],
  ['a seeded run', 1, 10, run(0.5, 5, { seed: 0 }), true],
  [
    'a run whose seed failed',
    1,
    10,
    run(0.5, 5, { notes: [{ code: 'seed-failed' }] }),
    false
  ],
  ['a large run, by time alone', 1, 0, run(0.5, 50), true],
  ['a slow run, by memory alone', 0, 10, run(2, 5), true],
  ['any run, with no threshold', 0, 0, run(0, 0), false]
])(
  'decides on %s',
  (_, hideBelowSeconds, hideBelowMegabytes, given, isHidden) => {
    expect(
      isBelow({ hideBelowSeconds, hideBelowMegabytes, warnPercent: 85 }, given)
    ).toBe(isHidden);
  }
);
