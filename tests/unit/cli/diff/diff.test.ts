import { describe, expect, it } from 'vitest';

import { diffNotebooks } from '../../../../src/cli/diff/differences';
import { MB } from '../../../../src/core/format';
import { machineDifferences } from '../../../../src/cli/diff/machines';
import { pairCells } from '../../../../src/cli/diff/pairing';
import type { IRecord } from '../../../../src/core/record';
import {
  card,
  cpu,
  MACHINE,
  measured,
  measuredCell
} from '../../support/notebooks';

describe('pairCells', () => {
  const cell = (name: string, id: string | null, source: string) => ({
    name,
    id,
    source
  });

  it('pairs by id before source, and equal sources in their order', () => {
    const { pairs, added, removed } = pairCells(
      [
        cell('a', 'one', 'load()'),
        cell('b', null, 'plot()'),
        cell('c', null, 'plot()'),
        cell('d', null, 'gone()')
      ],
      [
        cell('E', '9', 'load()'),
        cell('B', null, 'plot()\r\n'),
        cell('C', '8', 'plot()'),
        cell('A', 'one', 'load(more)'),
        cell('F', null, 'new()')
      ]
    );
    const names = (cells: { name: string }[]) =>
      cells.map(c => c.name).join('');
    expect([pairs.map(names), names(added), names(removed)]).toEqual([
      ['bB', 'cC', 'aA'],
      'EF',
      'd'
    ]);
  });

  it('is not misled by the ids that nbstripout numbers', () => {
    const { pairs } = pairCells(
      [
        cell('a', '0', 'load()'),
        { ...cell('b', '1', 'plot()'), record: { cell_id: 'old' } },
        cell('c', '3', 'fit()')
      ],
      [
        cell('N', '0', 'new()'),
        cell('A', '1', 'load()'),
        cell('B', 'old', 'plot(more)'),
        cell('C', '3', 'fit(more)')
      ]
    );
    expect(pairs.map(([a, b]) => a.name + b.name)).toEqual(['aA', 'bB', 'cC']);
  });
});

describe('diffNotebooks', () => {
  type Fields = Partial<IRecord>;
  const run = (...records: Fields[]) =>
    measured(records.map((record, at) => measuredCell(at + 1, { record })));
  const changes = (before: Fields, after: Fields, failOver?: number) =>
    diffNotebooks(run(before), run(after), { failOver })
      .compared[0].differences.filter(({ growth }) => growth !== null)
      .map(({ figure, growth, isOver }) => [figure, growth, isOver]);

  it('counts a rise only against a baseline that has one', () => {
    const rising = (size: number) => ({
      cpu: { ...cpu(100), rise: size * MB }
    });
    expect(changes({ cpu: cpu(100) }, rising(400), 10)).toEqual([]);
    expect(changes(rising(200), rising(400), 10)).toEqual([['cpu', 100, true]]);
  });

  it.each<[string, Fields, Fields]>([
    ['a few MB', { cpu: cpu(1) }, { cpu: cpu(15) }],
    ['a small share of memory', { cpu: cpu(1000) }, { cpu: cpu(1090) }],
    ['a few milliseconds', { seconds: 0.001 }, { seconds: 0.09 }],
    ['a small share of time', { seconds: 10 }, { seconds: 12 }]
  ])('takes %s for noise', (_, before, after) => {
    expect(changes(before, after)).toEqual([]);
  });

  it('is over only where a figure grew by more than the share', () => {
    const [before, after] = [
      { cpu: cpu(100), seconds: 4 },
      { cpu: cpu(150), seconds: 1 }
    ];
    expect(changes(before, after, 49)).toEqual([
      ['cpu', 50, true],
      ['time', -75, false]
    ]);
    expect(changes(before, after, 50)[0]).toEqual(['cpu', 50, false]);
  });

  it('lets a strict share count for less than the usual noise', () => {
    expect(changes({ seconds: 50 }, { seconds: 61 }, 20)).toEqual([
      ['time', 22, true]
    ]);
    expect(changes({ cpu: cpu(1) }, { cpu: cpu(15) }, 0)).toEqual([]);
  });

  it('counts growth from nothing, as when a cell starts to use a GPU', () => {
    expect(changes({}, { gpus: [card(0, 500)] }, 1000)).toEqual([
      ['gpu', Infinity, true]
    ]);
  });

  it('takes a GPU that could not be read as unknown, and not as unused', () => {
    const notes = [{ code: 'driver-failed', detail: '' }];
    const { whole, compared } = diffNotebooks(run({}), run({ notes }));
    for (const differences of [whole, compared[0].differences]) {
      expect(differences[1]).toMatchObject({
        figure: 'gpu',
        before: { value: 0 },
        after: { value: null }
      });
    }
  });

  it('counts an added cell in the peak and the time of the whole', () => {
    const { whole } = diffNotebooks(run({}), run({}, { cpu: cpu(300) }));
    expect(whole.map(({ after, growth }) => [after.value, growth])).toEqual([
      [400 * MB, 300],
      [2, 100]
    ]);
  });
});

describe('machineDifferences', () => {
  it('passes over what is unknown, and nearly equal memory', () => {
    const other = { ...MACHINE, cores: 8, os: null, memory: 15_900 * MB };
    expect(machineDifferences(MACHINE, other)).toEqual([['cores', '4', '8']]);
  });
});
