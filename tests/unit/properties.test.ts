// Whatever a notebook, a kernel or a user sends is data.
import { type Kernel, ServerConnection } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';
import { csvParseRows } from 'd3-dsv';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';

import { findingText } from '../../src/cli/check/finding-text';
import { conditionWarnings } from '../../src/cli/diff/conditions';
import { diffGrid } from '../../src/cli/diff/diff-grid';
import { rankingTable } from '../../src/cli/output/ranking-table';
import { reportOf } from '../../src/cli/report/content';
import { csvReport, jsonReport } from '../../src/cli/report/data';
import { htmlReport } from '../../src/cli/report/html';
import { markdownReport } from '../../src/cli/report/markdown';
import { BudgetError, storedBudgets } from '../../src/cli/check/budgets';
import { checkBudgets } from '../../src/cli/check/findings';
import { compareRuns } from '../../src/core/tables/compare';
import { diffNotebooks } from '../../src/cli/diff/differences';
import { faultsOf } from '../../src/cli/notebook/faults';
import { rowsOf } from '../../src/core/figures';
import { columns, duration, MB, megabytes } from '../../src/core/format';
import { sourceHash } from '../../src/core/hash';
import { measureNotebook } from '../../src/cli/notebook/measured-notebook';
import { isSeed, parseSeed } from '../../src/core/options';
import { Pictures } from '../../src/core/tables/picture';
import { Standings } from '../../src/core/tables/ranking';
import { type IRecord, isRecord } from '../../src/core/record';
import {
  forStoring,
  storedRecord,
  storedSeedOptions,
  withFields
} from '../../src/core/stored';
import { COLUMNS } from '../../src/core/tables/table';
import { parseDuration, parsePercent, parseSize } from '../../src/cli/units';
import { readCards, readHoldings } from '../../src/kernel/inspection';
import { readMessage } from '../../src/kernel/messages';
import { KernelMeter } from '../../src/kernel/kernel-meter';
import {
  anyJson,
  cellMetadata,
  damaged,
  MARKUP,
  notebookMetadata,
  probeReply,
  runMessage,
  scaled,
  SEED,
  validRecord,
  watcherAnswer
} from '../../ui-tests/specs/support/generated';
import { record } from './support/examples';
import { card, plainCell } from './support/notebooks';

vi.setConfig({ testTimeout: scaled(120_000) });

const cases = (count: number) => ({ seed: SEED, numRuns: scaled(count) });

const IDS = ['a', 'b', 'c'];
const SOURCE = 'train()';
const NONSENSE = /NaN|undefined|\[object/;

describe('any JSON under the metadata key', () => {
  const fresh = { source_hash: sourceHash(SOURCE) };
  const anyFile = fc
    .tuple(notebookMetadata, ...IDS.map(id => cellMetadata(id, fresh)))
    .map(([cellmeter, ...ofCells]) => ({
      metadata: { cellmeter },
      cells: ofCells.map((cellmeter, at) =>
        plainCell(SOURCE, { id: IDS[at], metadata: { cellmeter } })
      )
    }));
  const measure = (content: { cells: unknown[] }) => {
    const notebook = measureNotebook(content);
    const faults = faultsOf(notebook);
    return { path: 'x.ipynb', content: content as never, notebook, faults };
  };

  it('gives reports in which it is only text', () =>
    fc.assert(
      fc.property(anyFile, file => {
        const report = reportOf(measure(file));
        const { cells } = report;
        for (const page of [htmlReport(report), markdownReport(report)]) {
          expect(page).not.toMatch(/<u\b(?!l)/);
          expect(page).not.toMatch(NONSENSE);
          expect(page).not.toContain('\x1b');
        }
        expect(rankingTable(cells)).not.toContain('\x1b[2J');
        expect(JSON.parse(jsonReport(cells))).toHaveLength(cells.length);
        expect(csvParseRows(csvReport(cells)).map(row => row.length)).toEqual(
          Array(cells.length + 1).fill(COLUMNS.length)
        );
      }),
      cases(100)
    ));

  it('gives no label to a picture', () => {
    const gpus = [MARKUP, 'CPU'].map(uuid => ({ ...card(0, 1), uuid }));
    const pictures = new Pictures().draw([{ record: record({ gpus }) }]);
    expect(pictures.map(({ label }) => label)).toEqual(['CPU', 'GPU0', 'GPU0']);
    expect(pictures[0].highest).toBe(record().cpu.peak);
  });

  it('can be compared and checked', () =>
    fc.assert(
      fc.property(anyFile, anyFile, (one, other) => {
        const [before, after] = [one, other].map(measure);
        const budgets = { maxPeak: MB, maxGpuPeak: MB, maxWorkersPeak: MB };
        const said = [
          diffGrid(diffNotebooks(before.notebook, after.notebook, 10)),
          conditionWarnings(before, after),
          checkBudgets(after.notebook, budgets, new Map([[1, budgets]])).map(
            findingText
          )
        ];
        expect(JSON.stringify(said)).not.toMatch(NONSENSE);
      }),
      cases(100)
    ));

  it('gives budgets or says why not, gives a seed or none, and takes a record', () =>
    fc.assert(
      fc.property(
        fc.oneof(cellMetadata('a'), notebookMetadata),
        validRecord,
        (stored, run) => {
          let budgets = {};
          try {
            budgets = storedBudgets(stored);
          } catch (error) {
            expect(error).toBeInstanceOf(BudgetError);
          }
          expect(Object.values(budgets).every(Number.isFinite)).toBe(true);
          expect(isSeed(storedSeedOptions(stored).seed ?? 0)).toBe(true);
          const saved = forStoring(run as unknown as IRecord);
          expect(storedRecord(withFields(stored, { record: saved }))).toBe(
            saved
          );
        }
      ),
      cases(100)
    ));
});

/** Does with records what the page does, short of drawing them. */
function expectUsable(records: IRecord[]) {
  const cells = records.map((record, at) => {
    expect(isRecord(record)).toBe(true);
    return { position: at + 1, id: null, source: SOURCE, record };
  });
  const standings = new Standings(cells);
  const shown = [
    ...records.flatMap(rowsOf).flatMap(row => columns(row)),
    ...records.flatMap(run => Object.values(compareRuns(records[0], run))),
    ...new Pictures().draw(cells).flatMap(({ paths }) => Object.values(paths)),
    ...(['needed', 'gpu', 'time'] as const).map(key => standings.scale(key)),
    duration(standings.seconds)
  ];
  expect(shown.join()).not.toMatch(/NaN|Infinity/);
  cells.forEach(({ position }) => standings.set(position, null));
  expect(standings.rank('needed', 1)).toEqual([]);
}

/** The connection to a kernel, and a watcher, that answer whatever they are given. */
function connection(reply: unknown, answer: unknown) {
  const data = { 'application/vnd.cellmeter+json': reply };
  const content = { user_expressions: { cellmeter: { data } } };
  return {
    id: 'kernel',
    status: 'busy',
    connectionStatus: 'connected',
    serverSettings: ServerConnection.makeSettings({
      fetch: async () => ({ status: 200, json: async () => answer }) as Response
    }),
    anyMessage: new Signal<object, unknown>({}),
    iopubMessage: new Signal<object, unknown>({}),
    statusChanged: new Signal<object, unknown>({}),
    connectionStatusChanged: new Signal<object, unknown>({}),
    requestExecute: () => ({
      done: Promise.resolve(),
      set onReply(hear: (message: object) => void) {
        hear({ content });
      }
    })
  };
}

it('any messages of a kernel and answers of the watcher leave only valid records', async () => {
  // Lumino would only log what a slot throws.
  const thrown: Error[] = [];
  const usual = Signal.setExceptionHandler(error => thrown.push(error));
  onTestFinished(() => void Signal.setExceptionHandler(usual));

  const run = runMessage(IDS);
  const message = fc.record({
    channel: fc.constant('iopub'),
    // JupyterLab checks the header, and lets null through for the other parts.
    header: fc.record({
      msg_type: fc.constantFrom('comm_msg', 'status', 'execute_input', 'error'),
      session: fc.constantFrom('one process', 'another')
    }),
    parent_header: damaged(fc.constant({ msg_id: 'sent' })),
    metadata: fc.option(anyJson),
    content: fc.option(
      fc.record({
        comm_id: fc.constant('cellmeter'),
        data: run,
        execution_state: fc.constantFrom('busy', 'idle'),
        execution_count: anyJson,
        code: anyJson
      })
    )
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(message, { minLength: 1, maxLength: 6 }),
      probeReply(run),
      watcherAnswer(run),
      fc.option(fc.constant({ bootstrap: '', bundle: '' })),
      async (messages, reply, answer, sources) => {
        const kernel = connection(reply, answer);
        const meter = new KernelMeter({
          kernel: kernel as unknown as Kernel.IKernelConnection,
          notebook: 'mine',
          options: {},
          sources
        });
        const records: IRecord[] = [];
        meter.runChanged.connect((_, change) => {
          const runs = 'runs' in change ? change.runs : [];
          records.push(...runs.map(run => run.record));
        });
        const header = { msg_type: 'execute_request', msg_id: 'sent' };
        kernel.anyMessage.emit({
          direction: 'send',
          msg: { header, metadata: { cellId: 'a' }, content: { code: SOURCE } }
        });
        for (const msg of messages) {
          kernel.anyMessage.emit({ direction: 'recv', msg });
          kernel.iopubMessage.emit(msg);
        }
        await meter.refresh();
        const inspected = (await meter.probe?.call({ op: 'cards' })) ?? {};
        kernel.statusChanged.emit('autorestarting');
        meter.dispose();

        expect(thrown.splice(0)).toEqual([]);
        expectUsable(records);
        const { variables } = readHoldings(inspected);
        const sizes = [
          ...variables.map(variable => variable.size),
          ...readCards(inspected).cards.map(card => card.used)
        ];
        expect(sizes.map(size => megabytes(size)).join()).not.toMatch(NONSENSE);
      }
    ),
    cases(100)
  );
});

it('keeps nothing of a start that only a record may have, and so was not checked', () => {
  const start = { ...record(), workers: MARKUP };
  expect(readMessage({ type: 'start', start })).toHaveProperty('start.cpu');
  expect(readMessage({ type: 'start', start })).not.toHaveProperty(
    'start.workers'
  );
});

describe('what people type', () => {
  const parts = [
    ...'0159.,: -%eE',
    'GB',
    'ki',
    'ms',
    'h',
    'm',
    '9'.repeat(200)
  ];
  const typed = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string({ unit: fc.constantFrom(...parts), maxLength: 6 })
  );

  it.each([parseSize, parseDuration, parsePercent, parseSeed])(
    'is an amount or nothing to %o',
    parse =>
      fc.assert(
        fc.property(typed, text => {
          const amount = parse(text) ?? 0;
          return amount >= 0 && Number.isFinite(amount);
        }),
        cases(2000)
      )
  );

  it('can be a size as it is shown', () =>
    fc.assert(
      fc.property(fc.maxSafeNat(), fc.boolean(), (bytes, grouped) => {
        expect(parseSize(String(bytes))).toBe(bytes);
        expect(parseSize(`${megabytes(bytes, { grouped })} MB`)).toBe(
          Math.round(bytes / MB) * MB
        );
      }),
      cases(500)
    ));

  it('can be a time as it is shown, or in units', () =>
    fc.assert(
      fc.property(fc.nat(), milliseconds => {
        const shown = duration(milliseconds / 1000);
        const [hours, minutes, seconds] = shown.split(':');
        for (const text of [shown, `${hours}h ${minutes}m ${seconds}s`]) {
          expect(parseDuration(text)).toBeCloseTo(milliseconds / 1000, 6);
        }
      }),
      cases(500)
    ));
});
