import { describe, expect, it } from 'vitest';

import { compareRuns } from '../../../src/core/tables/compare';
import { rowsOf } from '../../../src/core/figures';
import { MB } from '../../../src/core/format';
import { sourceHash } from '../../../src/core/hash';
import {
  cellOf,
  leadingLine,
  lineAmount,
  lineNumbers,
  notableLines
} from '../../../src/core/lines';
import { type IRecord, isRecord } from '../../../src/core/record';
import { cases } from '../../fixtures/lines.json';
import { line, record } from '../support/examples';

interface IRun {
  cpu?: number;
  gpu?: number;
  seconds?: number;
}

/** It ends where it began, so only its rise shows what it needed. */
function runAgain({ cpu, gpu, seconds = 0.5 }: IRun): IRecord {
  const run = record({ seconds });
  const level = { start: 4096 * MB, end: 4096 * MB, peak: 4096 * MB };
  Object.assign(run.cpu, level, { rise: (cpu ?? 0) * MB });
  Object.assign(run.gpus[0].allocator!, level, { rise: (gpu ?? 0) * MB });
  return { ...run, gpus: gpu === undefined ? [] : run.gpus };
}

// The probe's tests read the same table.
it.each(cases)('knows what to name for: $name', example => {
  const run = runAgain(example.run);
  const { cell_id, source_hash, execution_count } = run;
  run.lines = example.lines.map(entry =>
    line({
      ...('cell' in entry
        ? { execution_count: entry.cell }
        : { cell_id, source_hash, execution_count }),
      ...entry
    })
  );
  expect(isRecord(run)).toBe(true);
  const lead = leadingLine(run, example.source);
  expect(
    lead && [
      lineNumbers(lead.line),
      lead.figure,
      lineAmount(lead.line, lead.figure)
    ]
  ).toEqual(example.leading);
  expect(
    notableLines(run, example.source).map(each => [
      lineNumbers(each.line),
      ...each.figures
    ])
  ).toEqual(example.notable);
});

describe('the cell in which a line is written', () => {
  const source = 'def f():\n    return big()';
  const place = line({ first: 2, last: 2, source_hash: sourceHash(source) });
  const named = { id: place.cell_id, source };
  const copy = { id: 'copy', source };

  it('is found by its id, or else by its text', () => {
    expect(cellOf(place, [copy, named])).toBe(named);
    expect(cellOf(place, [{ id: null, source: 'x' }, copy])).toBe(copy);
  });

  it('is none after an edit, or among equals', () => {
    expect(cellOf(place, [{ ...named, source: `${source} + 1` }])).toBeNull();
    expect(cellOf(place, [{ ...named, source: `\n\n${source}` }])).toBeNull();
    expect(cellOf(place, [copy, { ...copy, id: null }])).toBeNull();
  });
});

describe('Needed', () => {
  const withoutRise = (run: IRecord): IRecord =>
    JSON.parse(
      JSON.stringify(run, (key, value) => (key === 'rise' ? undefined : value))
    );

  it('is the rise, unless the peak is further above the start', () => {
    const run = runAgain({ cpu: 446, gpu: 100 });
    expect(rowsOf(run)).toMatchObject([
      { consumed: 0, peaked: 0, needed: 446 * MB },
      { consumed: 0, peaked: 0, needed: 100 * MB }
    ]);
    run.cpu.peak = (4096 + 500) * MB;
    expect(rowsOf(run)[0].needed).toBe(500 * MB);
  });

  it('is compared by the rise only where both runs have it', () => {
    const before = runAgain({ cpu: 446, gpu: 100 });
    const after = runAgain({ cpu: 669, gpu: 50 });
    expect(compareRuns(before, after)).toMatchObject({
      cpu: 223 * MB,
      gpu: -50 * MB
    });
    const same = { cpu: null, gpu: null };
    expect(compareRuns(withoutRise(before), after)).toMatchObject(same);
    expect(compareRuns(before, withoutRise(after))).toMatchObject(same);
  });
});
