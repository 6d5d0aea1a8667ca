// benchmarks/kernel.py asks the watcher at the same moments.
import { afterEach, beforeEach, expect, it, vi } from 'vitest';

import { LivePoll } from '../../../src/kernel/live-poll';
import { RunLog } from '../../../src/kernel/run-log';
import { record } from '../support/examples';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function follow() {
  const log = new RunLog('mine');
  const seen = { isStill: true, ticks: 0, askedAt: [] as number[] };
  new LivePoll({
    log,
    ask: () => Promise.resolve(seen.askedAt.push(seen.ticks)),
    isStill: () => seen.isStill,
    onStartOrStop: () => undefined,
    onTick: () => seen.ticks++
  });
  const envelope = (request: string) => ({ request, notebook: 'mine' });
  return {
    seen,
    start: (request: string) => log.start(envelope(request), record()),
    end: (request: string) =>
      log.record([
        {
          ...envelope(request),
          type: 'record',
          dismissed: false,
          record: record({ seconds: 3 })
        }
      ]),
    wait: (ticks: number) => vi.advanceTimersByTimeAsync(ticks * 333 + 5)
  };
}

it('asks at every third tick while the figures stand still, and else at each', async () => {
  const { seen, start, wait } = follow();
  start('a');
  await wait(7);
  seen.isStill = false;
  await wait(2);
  expect(seen.askedAt).toEqual([1, 4, 7, 8, 9]);
});

it('asks as a still run ends, and at the first tick of the next', async () => {
  const { seen, start, end, wait } = follow();
  start('a');
  await wait(2);
  end('a');
  start('b');
  await wait(1);
  expect(seen.askedAt).toEqual([1, 2, 3]);
});
