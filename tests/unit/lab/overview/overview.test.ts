import { describe, expect, it } from 'vitest';

import { compareRuns } from '../../../../src/core/tables/compare';
import { toCsv } from '../../../../src/core/tables/csv';
import { MB } from '../../../../src/core/format';
import { Pictures } from '../../../../src/core/tables/picture';
import { Standings } from '../../../../src/core/tables/ranking';
import type { IRecord } from '../../../../src/core/record';
import { tableRow } from '../../../../src/core/tables/table';
import { RunHistory } from '../../../../src/lab/model/run-history';
import { record } from '../../support/examples';

function run(needed: number | null, seconds = 1, exact = true) {
  const peak = needed === null ? null : needed * MB;
  return record({
    seconds,
    gpus: [],
    cpu: { ...record().cpu, start: 0, end: 0, peak, exact }
  });
}
const picturesOf = (records: IRecord[]) =>
  new Pictures().draw(records.map((record, at) => ({ record, at })));
const cell = (source: string, of = record(), position = 1) => ({
  position,
  id: 'a',
  source,
  record: of
});

describe('a comparison', () => {
  it.each([
    ['a few MB', run(2), run(15), null],
    ['a small share of much', run(5000), run(5400), null],
    ['an unknown figure', run(null), run(500), null],
    [
      'a spike that sampling may have missed',
      run(500),
      run(20, 1, false),
      null
    ],
    ['a lower bound that is higher', run(20), run(500, 1, false), 480 * MB],
    ['a real drop', run(1500), run(290), -1210 * MB]
  ])('judges %s', (_, before, after, change) => {
    expect(compareRuns(before, after).cpu).toBe(change);
  });

  it.each([
    [0.001, 0.05, null],
    [10, 12, null],
    [3, 1, 1 / 3],
    [0, 1, 1000]
  ])('judges %d s against %d s', (before, after, ratio) => {
    expect(compareRuns(run(0, before), run(0, after)).timeRatio).toBe(ratio);
  });
});

it.each([false, true])(
  'ranks unknown figures last (reversed: %s)',
  reversed => {
    const cells = [null, 1, 3].map((size, at) => cell('', run(size), at + 1));
    const values = new Standings(cells)
      .rank('needed', 3, reversed)
      .map(({ value }) => value && value / MB);
    expect(values).toEqual(reversed ? [1, 3, null] : [3, 1, null]);
  }
);

it.each(['=1+1', '+1', '-x', '@cache', '  =1'])(
  'keeps %j text in a spreadsheet',
  source => {
    expect(toCsv([tableRow(cell(source))])).toContain(`,'${source.trim()},`);
  }
);

it('leaves negative numbers numbers, and unknown ones empty', () => {
  const freed = record({
    gpus: [],
    cpu: { ...record().cpu, start: 9, end: 2, peak: 9 }
  });
  expect(toCsv([tableRow(cell('x', freed))])).toContain(',-7,0,0,2,9,,,,,,');
});

it('keeps one spike among 10,000 runs in the picture', () => {
  const records = Array(10_000).fill(run(1));
  records[7777] = run(900);
  const [{ columns, highest }] = picturesOf(records);
  expect(columns.length).toBeLessThanOrEqual(240);
  expect(highest).toBe(900 * MB);
  expect(columns.filter(({ peak }) => peak === highest)).toMatchObject([
    { run: { at: 7777 } }
  ]);
});

it('tells apart two cards that had the same number, and knows no peak from none', () => {
  const on = (uuid: string) => ({
    ...run(null),
    gpus: [{ ...record().gpus[0], index: 0, uuid }]
  });
  const pictures = picturesOf([on('GPU-aaaaaaaa-1'), on('GPU-bbbbbbbb-2')]);
  expect(pictures.map(({ label }) => label)).toEqual([
    'CPU',
    'GPU0 aaaaaaaa',
    'GPU0 bbbbbbbb'
  ]);
  expect(pictures[0].highest).toBeNull();
});

it('keeps each run once, in order, and only the last 10,000', () => {
  const history = new RunHistory();
  const base = record();
  const add = (run: number) =>
    history.add('a', { ...base, run, started: run }, `r${run}`);
  for (let run = 2; run <= 20_000; run += 2) {
    add(run);
  }
  add(20_000);
  add(19_999);
  const numbers = history.runs.map(({ record }) => record.run);
  expect([numbers.length, numbers[0], ...numbers.slice(-3)]).toEqual([
    10_000, 4, 19_998, 19_999, 20_000
  ]);
  expect(history.ofCell('a')).toHaveLength(5);
});

it('ranks and totals after any changes as it would from nothing', () => {
  const cells = new Map<number, ReturnType<typeof cell>>();
  const standings = new Standings([]);
  const view = (of: Standings) => ({
    count: of.count,
    seconds: of.seconds,
    highest: of.highest('cpu'),
    scale: of.scale('needed'),
    ranks: [false, true].map(reversed => of.rank('needed', 5, reversed))
  });
  for (let step = 0; step < 200; step++) {
    const position = ((step * 7) % 13) + 1;
    const size = step % 5 ? (step * 11) % 4 : null;
    const next = step % 9 ? cell('', run(size, step), position) : null;
    standings.set(position, next);
    void (next ? cells.set(position, next) : cells.delete(position));
    expect(view(standings)).toEqual(view(new Standings([...cells.values()])));
  }
});

it('draws a history that grows, is amended and trimmed as it would from nothing', () => {
  const history = new RunHistory();
  const pictures = new Pictures();
  history.changed.connect((_, position) => pictures.invalidate(position));
  const base = run(1);
  const add = (at: number, peak: number) =>
    history.add('a', {
      ...base,
      kernel: `k${Math.floor(at / 3000)}`,
      run: at,
      started: at,
      cpu: { ...base.cpu, peak, end: peak / 2 }
    });
  const drawn = (by: typeof pictures) =>
    by.draw(history.runs, history.dropped)[0].paths;
  for (let at = 1; at < 11_000; at++) {
    add(at, ((at * 7919) % 1000) * MB);
    if (at % 97 === 0) {
      add(at - (at % 4) * 24, at * MB);
      expect(drawn(pictures)).toEqual(drawn(new Pictures()));
    }
  }
});
