// The probe, the watcher and the connection each speak in their own time.
import { expect, it } from 'vitest';

import type { IRecord } from '../../../src/core/record';
import { type RunChange, RunLog } from '../../../src/kernel/run-log';
import { record } from '../support/examples';

const envelope = {
  type: 'record',
  request: 'a',
  notebook: 'mine',
  dismissed: false
} as const;
const withCpu = (cpu: Partial<IRecord['cpu']>, fields: Partial<IRecord> = {}) =>
  record({ cpu: { ...record().cpu, start: 1, end: 2, ...cpu }, ...fields });
const watched = (record: IRecord, isRunning = false) => [
  { ...envelope, record, isRunning, isByProbe: true }
];

function follow() {
  const log = new RunLog('mine');
  const changes: RunChange[] = [];
  log.changed.connect((_, change) => void changes.push(change));
  const shown = () =>
    changes.flatMap(change => ('runs' in change ? change.runs : [])).at(-1)!;
  return { log, changes, shown };
}

it.each([
  ['sampled', false, 9],
  ['exact', true, 5]
])(
  'joins the watcher to a %s peak, whichever comes first',
  (_, exact, peak) => {
    const probes = [{ ...envelope, record: withCpu({ peak: 5, exact }) }];
    const watchers = watched(withCpu({ peak: 9, curve: [1, 9] }));
    const [one, other] = [follow(), follow()];
    one.log.record(probes);
    one.log.watch(watchers);
    other.log.watch(watchers);
    other.log.record(probes);
    for (const { shown } of [one, other]) {
      expect(shown().record.cpu).toMatchObject({ peak, exact, curve: [1, 9] });
    }
  }
);

it('does not reopen a run for a sample that comes after its end', () => {
  const { log } = follow();
  log.queue('a', 'cell');
  log.close(['a']);
  log.watch(watched(record(), true));
  expect(log.open.size).toBe(0);
});

it("replaces the page's guess at a death by the watcher's account", () => {
  const { log, shown } = follow();
  const death = { signal: 'SIGKILL', exit_code: null, out_of_memory: true };
  log.queue('a', 'cell');
  log.record([{ ...envelope, record: record({ status: 'died' }) }]);
  log.watch(watched(record({ status: 'died', death })));
  expect(shown()).toMatchObject({ sentFor: 'cell', record: { death } });
});

it("ignores the watcher's runs of another notebook", () => {
  const { log, changes } = follow();
  log.watch([{ ...watched(record(), true)[0], notebook: 'other' }]);
  expect(changes).toEqual([]);
});

it("keeps the watcher's curve when the probe's history repeats a run", () => {
  const { log, shown } = follow();
  const probes = [{ ...envelope, record: withCpu({ peak: 5 }) }];
  log.record(probes);
  log.watch(watched(withCpu({ peak: 5, curve: [1, 5] })));
  log.record(probes);
  expect(shown().record.cpu.curve).toEqual([1, 5]);
});

it('knows an announced run as its own, though the watcher speaks first', () => {
  const { log, shown } = follow();
  log.announce('announced', 'cell');
  log.watch(watched(record(), true));
  log.record([{ ...envelope, announcement: 'announced', record: record() }]);
  expect(shown().sentFor).toBe('cell');
  expect(log.open.size).toBe(0);
});
