import { expect, it } from 'vitest';

import { sourceHash } from '../../../../src/core/hash';
import { SourceIndex } from '../../../../src/lab/model/match';
import { record } from '../../support/examples';

const index = new SourceIndex([
  { id: 'first', source: 'step()', executionCount: 1 },
  { id: 'second', source: 'step()', executionCount: 2 },
  { id: 'unsaved', source: 'train()', executionCount: null }
]);
const run = (source: string, count: number) =>
  record({ source_hash: sourceHash(source), execution_count: count });

it('tells cells with one source apart by their count', () => {
  expect(index.find(run('step()', 2), false)).toBe('second');
});

it('does not guess between cells with one source', () => {
  expect(index.find(run('step()', 9), true)).toBeUndefined();
});

it("matches by source alone only for this notebook's own runs", () => {
  expect(index.find(run('train()', 3), true)).toBe('unsaved');
  expect(index.find(run('train()', 3), false)).toBeUndefined();
});
