// Dask's workers in tables, rankings, saved notebooks and budgets.
import { describe, expect, it } from 'vitest';

import { storedBudgets } from '../../src/cli/check/budgets';
import { checkBudgets } from '../../src/cli/check/findings';
import { diffNotebooks } from '../../src/cli/diff/differences';
import { codeCellsOf } from '../../src/cli/notebook/code-cell';
import { MB } from '../../src/core/format';
import { peaksOf } from '../../src/cli/notebook/peaks';
import { Pictures } from '../../src/core/tables/picture';
import { printedRecord } from '../../src/cli/notebook/printed';
import { Standings } from '../../src/core/tables/ranking';
import { type IRecord, isRecord, type IWorkers } from '../../src/core/record';
import { forStoring } from '../../src/core/stored';
import { tableRow } from '../../src/core/tables/table';
import { withWatched } from '../../src/core/watched';
import { rankingGrid } from '../../src/cli/output/ranking-grid';
import { formats, record } from './support/examples';
import { measured, measuredCell, plainCell, stdout } from './support/notebooks';

const example = (name: string) =>
  formats.records.find(each => each.name === name)!;
const read = (example('Dask workers').record as IRecord).workers!;
const silent = (example('a silent Dask scheduler').record as IRecord).workers!;
const cellOf = (workers?: IWorkers, position = 1) => ({
  position,
  id: null,
  source: '',
  record: record({ workers })
});

it('has columns of its own, which are null without a cluster', () => {
  const [dask, plain] = [tableRow(cellOf(read)), tableRow(cellOf())];
  expect(dask).toEqual({
    ...plain,
    workers_consumed: 1100 * MB,
    workers_peaked: 300 * MB,
    workers_needed: 1400 * MB,
    workers_total: 1500 * MB,
    workers_peak: 1800 * MB,
    workers_exact: true
  });
  expect(plain.workers_peak).toBeNull();
});

it('is ranked, totalled, drawn and reported', () => {
  const cells = [cellOf(undefined, 1), cellOf(silent, 2), cellOf(read, 3)];
  const standings = new Standings(cells);
  expect(standings.rank('workers', 1)[0].cell.position).toBe(3);
  expect(standings.highest('workers')).toBe(cells[2].record);
  expect(new Pictures().draw(cells).at(-1)).toMatchObject({
    label: 'Workers',
    highest: 1800 * MB,
    limit: 4096 * MB
  });
  const { columns, rows } = rankingGrid(cells);
  const at = columns.findIndex(({ title }) => title === 'Workers peak');
  expect(rows.map(row => row.fields[at])).toEqual(['', '–', '1,800']);
});

it('saves no name that may be an address', () => {
  const saved = forStoring(record({ workers: read }));
  expect(saved.workers?.listed.map(({ name }) => name)).toEqual([null, '1']);
  expect(isRecord(saved)).toBe(true);
});

it('refuses a malformed worker', () => {
  const workers = { ...read, listed: [{ ...read.listed[0], peak: 'high' }] };
  expect(isRecord({ ...record(), workers })).toBe(false);
});

it('ignores CPU samples in which new workers passed for children', () => {
  const cpu = { ...record().cpu, exact: false };
  const watched = record({ cpu: { ...cpu, peak: 9000 * MB } });
  const peak = (workers: IWorkers) =>
    withWatched(record({ cpu, workers }), watched).cpu.peak;
  expect(peak(read)).toBe(9000 * MB);
  expect(peak({ ...read, new_children: true })).toBe(cpu.peak);
});

describe('a budget for the workers', () => {
  const outcome = (workers: IWorkers | undefined, megabytes: number) =>
    checkBudgets(
      measured([measuredCell(1, { record: { workers } })]),
      { maxWorkersPeak: megabytes * MB },
      new Map()
    ).map(finding => finding.outcome)[0];

  it('holds their summed peak, apart from the CPU', () => {
    expect([outcome(read, 1800), outcome(read, 1799)]).toEqual([
      'within',
      'over'
    ]);
    expect(peaksOf([cellOf({ ...read, peak: 9000 * MB })]).cpu.bytes).toBe(
      record().cpu.peak
    );
    expect(storedBudgets({ maxWorkersPeak: '2GB' })).toEqual({
      maxWorkersPeak: 2048 * MB
    });
  });

  it('is not passed by a figure that is missing', () => {
    const lost = { ...read, counts: { ...read.counts!, died: 1 } };
    const unwatched = {
      ...read,
      start: null,
      reason: { code: 'worker-silent', detail: '' }
    };
    expect(
      [silent, lost, unwatched, undefined].map(each => outcome(each, 9000))
    ).toEqual(['unknown', 'unknown', 'unknown', 'no-workers']);
  });

  it('learns of a death from printed text', () => {
    const text = `${example('Dask workers').full}\ncellmeter: 2 Dask workers died during the cell.\n`;
    const [cell] = codeCellsOf({
      cells: [plainCell('x', { outputs: [stdout(text)] })]
    });
    expect(printedRecord(cell)?.workers).toMatchObject({
      peak: 1800 * MB,
      counts: { died: 2 }
    });
  });
});

describe('in a diff', () => {
  const grown = (size: number): IWorkers => ({
    ...read,
    peak: read.peak! + size * MB
  });
  const run = (rows: (IWorkers | undefined)[]) =>
    measured(
      rows.map((workers, at) => measuredCell(at + 1, { record: { workers } }))
    );
  /** Of the whole, and then of each cell that has the figure. */
  const verdicts = (...sides: (IWorkers | undefined)[][]) => {
    const { whole, compared } = diffNotebooks(run(sides[0]), run(sides[1]), {
      failOver: 20
    });
    return [...whole, ...compared.flatMap(cell => cell.differences)]
      .filter(({ figure }) => figure === 'workers')
      .map(({ isJudged, isOver }) =>
        isOver ? 'over' : isJudged ? 'passed' : 'shown'
      );
  };

  it('fails on growth beyond the noise of all the workers', () => {
    expect(verdicts([read], [grown(900)])).toEqual(['over', 'over']);
    expect(verdicts([read], [grown(100)])).toEqual(['passed', 'passed']);
    const counts = { ...read.counts!, present: 64 };
    expect(verdicts([read], [{ ...grown(900), counts }])).toEqual([
      'passed',
      'passed'
    ]);
  });

  it('judges only what both runs have read', () => {
    expect(verdicts([undefined], [undefined])).toEqual([]);
    expect(verdicts([undefined], [read])).toEqual(['shown']);
    expect(verdicts([read, silent], [read, grown(900)])).toEqual([
      'passed',
      'passed'
    ]);
  });

  it('does not judge what lags, or an exact peak against a sampled one', () => {
    const sampled = { ...read, exact: false };
    const reason = { code: 'workers-lagging', detail: '' };
    expect(verdicts([sampled], [grown(900)])).toEqual(['shown', 'shown']);
    expect(verdicts([read], [{ ...grown(900), exact: false, reason }])).toEqual(
      ['shown', 'shown']
    );
  });
});
