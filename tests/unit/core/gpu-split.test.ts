import { expect, it } from 'vitest';

import { diffNotebooks } from '../../../src/cli/diff/differences';
import { compareRuns } from '../../../src/core/tables/compare';
import { MB } from '../../../src/core/format';
import {
  leastRoom,
  mayHideCache,
  outsideOf
} from '../../../src/core/gpu-split';
import { Pictures } from '../../../src/core/tables/picture';
import { Standings } from '../../../src/core/tables/ranking';
import type { IGpu } from '../../../src/core/record';
import { summaryOf } from '../../../src/core/tables/table';
import { isBelow } from '../../../src/lab/model/threshold';
import { record } from '../support/examples';
import { cpu, measured, measuredCell } from '../support/notebooks';

/** Start, end and peak, in MB. */
type Readings = [number, number, number];

const memory = ([start, end, peak]: Readings) => ({
  start: start * MB,
  end: end * MB,
  peak: peak * MB,
  exact: true,
  reason: null
});

function gpu(tensors: Readings, reserved: Readings, driver: Readings): IGpu {
  const { start, end, peak } = memory(reserved);
  return {
    ...record().gpus[0],
    allocator: {
      ...memory(tensors),
      framework: 'PyTorch',
      reserved: end,
      reserved_start: start,
      reserved_peak: peak
    },
    driver: { ...memory(driver), scope: 'process' }
  };
}

const STILL: Readings = [100, 100, 100];
const beside = (driver: Readings) => gpu(STILL, STILL, driver);
const run = (...gpus: IGpu[]) => record({ cpu: cpu(0), gpus });

it.each<[string, IGpu, number, number | null]>([
  [
    'a cache',
    gpu([0, 0, 2000], [0, 6000, 6000], [300, 6300, 6300]),
    2300,
    null
  ],
  [
    'an emptied cache',
    gpu([0, 0, 900], [0, 0, 2000], [300, 300, 2300]),
    1200,
    null
  ],
  [
    'a new context',
    gpu([0, 256, 512], [0, 512, 512], [0, 812, 812]),
    812,
    null
  ],
  [
    'a library in the first cell',
    gpu([0, 0, 512], [0, 512, 512], [0, 4812, 4812]),
    4300,
    4300
  ],
  [
    'a library, maybe after the peak',
    gpu([0, 0, 900], [0, 0, 900], [300, 800, 1200]),
    1200,
    500
  ],
  ['a child that came and went', beside([400, 400, 2400]), 2400, 2000],
  ['code that CUDA loaded', beside([400, 430, 430]), 430, null]
])('tells the room and the outside use for %s', (_, card, room, outside) => {
  expect(leastRoom(card)).toBe(room * MB);
  expect(outsideOf(card)?.needed ?? null).toBe(outside && outside * MB);
  expect(mayHideCache(card)).toBe(outside !== null);
});

it('blames no other library where the start is unknown, or a peak was sampled', () => {
  const old = beside([400, 900, 900]);
  delete old.allocator!.reserved_start;
  const sampled = beside([400, 400, 2400]);
  sampled.allocator!.exact = false;
  expect([old, sampled].map(outsideOf)).toEqual([null, null]);
});

it('counts another library for the ranking and the threshold', () => {
  const tensors = run(gpu([0, 200, 200], [0, 200, 200], [300, 500, 500]));
  const library = run(beside([400, 1400, 1400]));
  const cells = [tensors, library].map((record, at) => ({
    position: at + 1,
    id: null,
    source: '',
    record
  }));
  const ranked = new Standings(cells).rank('gpu', 2);
  expect(ranked.map(({ value }) => value)).toEqual([1000 * MB, 200 * MB]);
  const limits = {
    hideBelowSeconds: 0,
    hideBelowMegabytes: 500,
    warnPercent: 0
  };
  expect([tensors, library].map(each => isBelow(limits, each))).toEqual([
    true,
    false
  ]);
});

it('counts another library in a diff, on equal terms', () => {
  const growth = (...cards: IGpu[]) => {
    const [before, after] = cards.map(card =>
      measured([measuredCell(1, { record: { gpus: [card] } })])
    );
    const [{ differences }] = diffNotebooks(before, after).compared;
    return differences.find(({ figure }) => figure === 'gpu')?.growth;
  };
  const taking = (size: number) => beside([400, 400 + size, 400 + size]);
  const old = taking(1000);
  delete old.allocator!.reserved_start;
  expect(growth(taking(1000), taking(3000))).toBe(200);
  expect(growth(taking(62), taking(66))).toBeNull();
  expect(growth(old, taking(1000))).toBeNull();
});

it('keeps a whole card apart from the kernel’s own', () => {
  const own = beside([400, 400, 400]);
  const driver = { ...memory([5000, 7000, 7000]), scope: 'card' as const };
  const whole = { ...own, allocator: null, driver };
  expect(summaryOf(run(own, { ...whole, index: 1 })).gpu_total).toBeNull();
  expect(compareRuns(run(own), run(whole)).gpu).toBeNull();
  expect(leastRoom(whole)).toBeNull();
  const pictures = new Pictures().draw([
    { record: run(own) },
    { record: run(whole) }
  ]);
  expect(
    pictures.slice(1).map(({ label, highest }) => [label, highest])
  ).toEqual([
    ['GPU', 400 * MB],
    ['GPU (whole card)', 7000 * MB]
  ]);
});
