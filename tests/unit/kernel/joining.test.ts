// The probe's, the watcher's and the clock's messages of one run, in every order, with any of them lost.
import { Signal } from '@lumino/signaling';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';

import type { IRecord } from '../../../src/core/record';
import { record } from '../support/examples';
import { MeteredRun, settle } from '../support/metered-run';
import { ordersOf } from '../support/orders';

const CODE = 'train()';

function reading(peak: number, fields: Partial<IRecord>, curve?: number[]) {
  const cpu = { ...record().cpu, start: 1, end: 2, peak, exact: false, curve };
  return record({ kernel: 'probe', run: 1, cpu, gpus: [], ...fields });
}

// The watcher names a run as the probe does, if there is one.
const START = reading(2, { seconds: 0 });
const RECORD = reading(20, { seconds: 2 });
const SAMPLE = reading(10, { seconds: 1 }, [1, 10]);
const ACCOUNT = reading(30, { seconds: 2.1 }, [1, 10, 30]);
const death = { signal: 'SIGKILL', exit_code: null, out_of_memory: true };
const DEATH: IRecord = { ...ACCOUNT, status: 'died', death };

const MESSAGES = {
  input: run => run.kernelSays('execute_input', { code: CODE }),
  error: run => run.kernelSays('error', {}),
  idle: run => run.kernelSays('status', { execution_state: 'idle' }),
  restart: run => run.die(),
  start: run => run.probeSays('start', START),
  record: run => run.probeSays('record', RECORD),
  sample: run => run.watcherSays(SAMPLE, { running: true }),
  account: run => run.watcherSays(ACCOUNT, { running: false }),
  death: run => run.watcherSays(DEATH, { running: false }),
  // Longer than a strip waits for a lost record.
  pause: () => vi.advanceTimersByTime(2100)
} satisfies Record<string, (run: MeteredRun) => unknown>;
type Name = keyof typeof MESSAGES;

interface IOrder {
  has(...anyOf: Name[]): boolean;
  /** Whether `last` came, and one of the others before it. */
  hasBefore(last: Name, ...anyOf: Name[]): boolean;
}

const thrown: Error[] = [];
beforeAll(() => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  // Lumino would only log what a slot throws.
  Signal.setExceptionHandler(error => thrown.push(error));
});
afterAll(() => void vi.useRealTimers());

async function inEveryOrder(
  names: Name[],
  setUp: { hasProbe: boolean; history?: () => Promise<IRecord[]> },
  check: (run: MeteredRun, order: IOrder) => void | Promise<void>
) {
  for (const order of ordersOf(names)) {
    const run = new MeteredRun(setUp);
    await settle();
    run.history = setUp.history?.() ?? run.history;
    run.send(CODE);
    for (const name of order) {
      MESSAGES[name](run);
      await settle();
    }
    try {
      await check(run, {
        has: (...anyOf) => anyOf.some(name => order.includes(name)),
        hasBefore: (last, ...anyOf) =>
          order
            .slice(0, Math.max(order.indexOf(last), 0))
            .some(name => anyOf.includes(name))
      });
      run.dispose();
      expect([run.seen.closed, thrown.splice(0)]).toEqual([1, []]);
    } catch (error) {
      (error as Error).message += `, after: ${order.join(', ')}`;
      throw error;
    }
  }
}

/** The probe's record, with the curve and the greater peak of the watcher's last word. */
function joined({ has }: IOrder): IRecord {
  const watched = has('account') ? ACCOUNT : has('sample') ? SAMPLE : RECORD;
  const peak = has('account') ? 30 : 20;
  return { ...RECORD, cpu: { ...RECORD.cpu, peak, curve: watched.cpu.curve } };
}

const over = (...finished: unknown[]) => ({
  finished,
  isRunning: false,
  closed: 1
});
const open = (isRunning: boolean) => ({ finished: [], isRunning, closed: 0 });

it("the probe's record counts once, and a lost one is fetched", () =>
  inEveryOrder(
    ['input', 'start', 'record', 'idle', 'sample', 'account'],
    { hasProbe: true, history: async () => [RECORD] },
    async (run, order) => {
      const { has, hasBefore } = order;
      if (has('record') || hasBefore('idle', 'input', 'start')) {
        expect(run.seen).toEqual(over(joined(order)));
      } else if (!has('idle')) {
        expect(run.seen).toMatchObject({ finished: [], closed: 0 });
        expect(run.seen.isRunning).toBe(
          has('start') || (has('sample') && !hasBefore('sample', 'account'))
        );
      } else {
        expect(run.seen).toMatchObject({ isRunning: false, closed: 1 });
      }
      run.reconnect();
      await settle();
      expect(run.seen).toEqual(over(joined(order)));
    }
  ));

it('the clock stands in for a lost record that waits behind other cells, until it comes', () => {
  let answer: (records: IRecord[]) => void;
  return inEveryOrder(
    ['start', 'record', 'idle', 'sample', 'pause'],
    { hasProbe: true, history: () => new Promise(done => (answer = done)) },
    async (run, order) => {
      const { has, hasBefore } = order;
      const isFetching = hasBefore('idle', 'start', 'sample');
      if (has('record')) {
        expect(run.seen).toEqual(over(joined(order)));
      } else if (isFetching && hasBefore('pause', 'idle')) {
        const cpu = { end: null, reason: { code: 'record-delayed' } };
        const isTimedBySample =
          hasBefore('idle', 'sample') && !hasBefore('sample', 'start');
        const seconds = expect.closeTo(isTimedBySample ? 1 : 0);
        expect(run.seen).toMatchObject(over({ status: 'ok', seconds, cpu }));
      } else {
        expect(run.seen.finished).toEqual([]);
      }
      answer([RECORD]);
      await settle();
      if (isFetching) {
        expect(run.seen).toEqual(over(joined(order)));
      }
    }
  );
});

it("without a probe the watcher's account counts, and failing that the clock", () =>
  inEveryOrder(
    ['input', 'error', 'idle', 'sample', 'account'],
    { hasProbe: false },
    ({ seen }, { has, hasBefore }) => {
      if (has('account')) {
        expect(seen).toEqual(over(ACCOUNT));
      } else if (hasBefore('idle', 'input', 'sample')) {
        const status = hasBefore('idle', 'error') ? 'error' : 'ok';
        const peak = hasBefore('idle', 'sample') ? 10 : null;
        const cpu = { end: null, peak, reason: { code: 'end-unread' } };
        expect(seen).toMatchObject(over({ status, cpu }));
      } else {
        expect(seen).toEqual(
          has('idle') ? over() : open(has('input', 'sample'))
        );
      }
    }
  ));

it.each([true, false])(
  "a death counts once, by the watcher's account or else the clock's (a probe: %s)",
  hasProbe =>
    inEveryOrder(
      [
        'input',
        'sample',
        'restart',
        'death',
        ...(hasProbe ? ['start' as const] : [])
      ],
      { hasProbe },
      ({ seen }, { has, hasBefore }) => {
        const begins: Name[] = ['sample', hasProbe ? 'start' : 'input'];
        if (has('death')) {
          expect(seen).toEqual(over(DEATH));
        } else if (has('restart')) {
          const code = hasBefore('restart', ...begins)
            ? 'end-unread'
            : 'start-unheard';
          const cpu = { end: null, reason: { code } };
          expect(seen).toMatchObject(over({ status: 'died', cpu }));
        } else {
          expect(seen).toEqual(open(has(...begins)));
        }
      }
    )
);
