import { describe, expect, it } from 'vitest';

import { faultsOf } from '../../../../src/cli/notebook/faults';
import { storedRunInfo } from '../../../../src/cli/notebook/run-info';
import { formats } from '../../support/examples';
import {
  type Json,
  measured,
  measuredCell,
  plainCell,
  printedCell,
  stdout
} from '../../support/notebooks';

const faults = (cells: Json[], run?: Json) =>
  faultsOf(measured(cells, run)).map(
    fault => `${fault.kind} ${fault.cells.map(cell => cell.position).join()}`
  );

const first = measuredCell(1);
const second = (options: Parameters<typeof measuredCell>[1]) =>
  measuredCell(2, options);
const { full: TEXT } = formats.records[0];
const LATER = { execution: { 'iopub.execute_input': '2024-01-01T00:00:00Z' } };
const RAISES = { tags: ['raises-exception'] };

describe('the faults of a notebook', () => {
  it.each<[string, Json, string]>([
    ['a duplicate', { ...first, id: 'other' }, 'copy 2'],
    ['a duplicate with the same id', first, 'copy 2'],
    ['an edit', second({ fields: { source: 'new()' } }), 'edited 2'],
    ['a new count', second({ fields: { execution_count: 9 } }), 'rerun 2'],
    ['a later run by nbclient', second({ metadata: LATER }), 'rerun 2'],
    ['a malformed record', second({ record: { seconds: -1 } }), 'malformed 2'],
    ['a newer record', second({ stored: { version: 2 } }), 'newer 2'],
    ['a cell that never ran', plainCell('x'), 'missing 2'],
    [
      'a cell with only a budget',
      plainCell('x', { metadata: { cellmeter: { maxTime: 1 } } }),
      'missing 2'
    ],
    ['an error', second({ record: { status: 'error' } }), 'error 2'],
    [
      'a death where an exception was expected',
      second({ record: { status: 'died' }, metadata: RAISES }),
      'died 2'
    ]
  ])('include %s', (_, cell, fault) => {
    expect(faults([first, cell])).toEqual([fault]);
  });

  it.each<[string, Json]>([
    ['a blank cell', plainCell(' \n')],
    ['Markdown', { cell_type: 'markdown', source: 'text', metadata: {} }],
    [
      'a skipped cell',
      plainCell('x', { metadata: { tags: ['skip-execution'] } })
    ],
    [
      'an expected error',
      second({ record: { status: 'error' }, metadata: RAISES })
    ],
    ['cleared outputs', second({ fields: { execution_count: null } })],
    ['no id', second({ fields: { id: undefined } })],
    [
      'a source in lines, with CRLF',
      second({ source: 'a\nb', fields: { source: ['a\r\n', 'b'] } })
    ]
  ])('do not include %s', (_, cell) => {
    expect(faults([first, cell])).toEqual([]);
  });

  it('give a record to the first of two cells without ids', () => {
    const cell = { ...first, id: undefined };
    expect(faults([cell, cell])).toEqual(['copy 2']);
  });

  it('give a record to the cell with its id, wherever the copy stands', () => {
    expect(faults([{ ...first, id: 'other' }, first])).toEqual(['copy 1']);
  });

  it('do not include ids that nbstripout numbered, once or again', () => {
    const stripped = (cells: Json[]) =>
      cells.map((cell, at) => ({
        ...cell,
        id: `${at}`,
        execution_count: null
      }));
    expect(faults(stripped([first, second({})]))).toEqual([]);
    expect(faults(stripped([first, first]))).toEqual(['copy 2']);
    const numbered = [0, 1].map(at =>
      measuredCell(at + 1, { record: { cell_id: `${at}` } })
    );
    expect(faults(stripped([plainCell(''), ...numbered]))).toEqual([]);
  });

  it('include a copy whose original has run again since', () => {
    const again = measuredCell(1, { record: { run: 9 } });
    expect(faults([again, { ...first, id: 'other' }])).toEqual(['copy 2']);
  });

  it('include an unfinished run only until all its records are replaced', () => {
    const [old, later] = ['old', 'later'].map((kernel, at) =>
      measuredCell(at + 1, { record: { kernel } })
    );
    const run = { finished: false, kernel: 'old' };
    expect(faults([old, later], run)).toEqual(['unfinished ']);
    expect(faults([], run)).toEqual(['unfinished ', 'no-records ']);
    expect(faults([later], run)).toEqual([]);
    expect(faults([later], { ...run, kernel: null })).toEqual([]);
  });

  it('include a run that did not finish, and a notebook with nothing in it', () => {
    expect(faults([first], { finished: false })).toEqual(['unfinished ']);
    expect(faults([])).toEqual(['no-records ']);
  });
});

describe('printed text', () => {
  const ran = (source: string) => plainCell(source, { execution_count: 1 });

  it.each(['%load_ext cellmeter', 'exp = IPyExperimentsPytorch()'])(
    'is not expected up to %s, but after it',
    loading => {
      const cells = [
        ran('import a'),
        ran(loading),
        ran('b'),
        printedCell('c', TEXT)
      ];
      expect(faults(cells)).toEqual(['missing 3']);
    }
  );

  it.each<[string, string[]]>([
    ['# set-up\nimport a.b as c, d; import e  # why\n', []],
    ['from a import (\r\n  b,  # why\r\n  c,\r\n)\nfrom . import \\\n d', []],
    ['%matplotlib inline\n%load_ext autoreload\n%env A=1', []],
    ['x = load()', ['missing 1']],
    ['import a; a.load()', ['missing 1']],
    ['import a\nload', ['missing 1']],
    ['%run train.py', ['missing 1']]
  ])('before loading, has for %j the faults %j', (source, expected) => {
    const cells = [
      ran(source),
      ran('%load_ext cellmeter'),
      printedCell('c', TEXT)
    ];
    expect(faults(cells)).toEqual(expected);
  });

  it.each<[string, boolean, string[]]>([
    ['%load_ext cellmeter\nx = load()', false, ['missing 1']],
    ['x = load()\n%load_ext cellmeter', false, ['missing 1']],
    ['import a\n%load_ext cellmeter\n%cellmeter compact', false, []],
    ['%pip install -q a\n%load_ext cellmeter\nx = load()', true, []],
    ['x = load()\n%load_ext cellmeter\ny = x', true, ['partial 1']],
    ['x = load(); exp = IPyExperimentsCPU()', true, ['partial 1']],
    ['import a; exp = IPyExperimentsCPU()\nx = load()', true, []]
  ])('in the loading cell %j, with text %s', (source, hasText, expected) => {
    const cell = hasText ? printedCell(source, TEXT) : ran(source);
    expect(faults([cell, printedCell('c', TEXT)])).toEqual(expected);
  });

  it.each([
    ['%load_ext cellmeter\nb', []],
    ['with IPyExperimentsCPU(): b', ['partial 2']]
  ])('after %j, has for work before an experiment %j', (source, expected) => {
    const cells = [source, 'x = load()\nexp = IPyExperimentsCPU()'];
    expect(faults(cells.map(cell => printedCell(cell, TEXT)))).toEqual(
      expected
    );
  });

  it("is not expected of papermill's parameters above the loading cell", () => {
    const metadata = { tags: ['injected-parameters'] };
    const injected = { ...ran('# Parameters\nalpha = 0.1'), metadata };
    const loading = printedCell('%load_ext cellmeter\nx = load()', TEXT);
    expect(faults([injected, loading])).toEqual([]);
    expect(faults([loading, injected])).toEqual(['missing 2']);
  });

  it('is expected of every cell where none loads the extension', () => {
    const cells = [ran('# %load_ext cellmeter'), printedCell('c', TEXT)];
    expect(faults(cells)).toEqual(['missing 1']);
  });

  it('replaces a record of an earlier run, and the machine of that run', () => {
    const { measured: cells, run } = measured([
      measuredCell(1, { metadata: LATER, fields: { outputs: [stdout(TEXT)] } })
    ]);
    expect([cells[0].record.seconds, run]).toEqual([0.029, null]);
  });

  it('yields to a record of the last run, which keeps its machine', () => {
    const { measured: cells, run } = measured([
      measuredCell(1, { fields: { outputs: [stdout(TEXT)] } })
    ]);
    expect([cells[0].record.seconds, run?.machine?.cores]).toEqual([1, 4]);
  });

  it('does not hide that a cell was edited after its record', () => {
    const fields = { source: 'new()', outputs: [stdout(TEXT)] };
    expect(faults([measuredCell(1, { fields })])).toEqual(['edited 1']);
  });

  it('yields to the record that it was printed from', () => {
    const cell = measuredCell(1, {
      record: { printed: true, seconds: 0.0291 },
      metadata: LATER,
      fields: { outputs: [stdout(TEXT)] }
    });
    expect(measured([cell]).measured[0].record.seconds).toBe(0.0291);
  });
});

describe('storedRunInfo', () => {
  it('takes what is malformed as unknown, and as not finished', () => {
    const machine = { cpu: 5, cores: -1, load: 7, gpus: [3, { name: 'A' }] };
    const run = { finished: 'yes', started: 'now', machine };
    expect(storedRunInfo({ version: 1, run })).toMatchObject({
      finished: false,
      started: null,
      machine: {
        cpu: null,
        cores: null,
        load: null,
        gpus: [{ name: 'A', memory: null, driver: null }]
      }
    });
  });

  it('is null without a run, and for a newer version', () => {
    expect(storedRunInfo({ version: 1, seed: 1 })).toBeNull();
    expect(storedRunInfo({ version: 2, run: { finished: true } })).toBeNull();
  });
});
