import { describe, expect, it } from 'vitest';

import { cellmeter } from '../support/command';
import { formats } from '../support/examples';
import {
  cpu,
  type Json,
  MACHINE,
  measuredCell,
  notebook,
  plainCell,
  printedCell
} from '../support/notebooks';
import { scratchFolder } from '../support/scratch';

const { write } = scratchFolder();
const file = (cells: Json[], run?: Json) => write(notebook(cells, run));
const cell = (options: Parameters<typeof measuredCell>[1] = {}) =>
  measuredCell(1, options);

describe('cellmeter check', () => {
  const PEAK = ['--max-peak', '1 GiB'];

  it.each<[string, Json[], string[], number, string]>([
    [
      'a lower bound under its budget',
      [cell({ record: { cpu: cpu(1, false) } })],
      PEAK,
      0,
      'It is a lower bound'
    ],
    [
      'a peak over its budget',
      [cell({ record: { cpu: cpu(1000) } })],
      PEAK,
      1,
      '1,100 MB in cell 1 is 76 MB over'
    ],
    [
      "a cell's own budget",
      [cell({ stored: { maxTime: '500ms' } })],
      [],
      1,
      'Cell 1, time'
    ],
    [
      'a failed cell',
      [cell({ record: { status: 'error' } })],
      PEAK,
      1,
      'An error was raised in cell 1'
    ],
    [
      'cells that never ran',
      [cell(), plainCell('a'), plainCell('b')],
      PEAK,
      2,
      'No record for cells 2–3'
    ],
    [
      'an unknown figure',
      [cell({ record: { cpu: cpu(null) } })],
      PEAK,
      2,
      'unknown in cell 1'
    ],
    [
      'a GPU that cannot be read',
      [cell({ record: { notes: [{ code: 'no-nvml', detail: '' }] } })],
      ['--max-gpu-peak', '1g'],
      2,
      'pip install nvidia-ml-py'
    ],
    ['no cells', [], PEAK, 2, 'has no records'],
    ['no budget', [cell()], [], 2, 'No budget to check'],
    [
      'a size that is none',
      [cell()],
      ['--max-peak', '1,5GB'],
      2,
      'Give a size'
    ],
    [
      'a misspelt budget',
      [cell({ stored: { maxPeek: '1GB' } })],
      PEAK,
      2,
      'Cell 1: "maxPeek" is not a budget'
    ],
    [
      'a budget under a misspelt key',
      [cell({ metadata: { celmeter: { maxPeak: 1 } } })],
      PEAK,
      2,
      'in the wrong place'
    ]
  ])('gives its status for %s', (_, cells, options, status, text) => {
    const result = cellmeter('check', file(cells), ...options);
    expect(result.stdout + result.stderr).toContain(text);
    expect(result.status).toBe(status);
  });

  it('fails a run that did not finish, whatever its records say', () => {
    expect(
      cellmeter('check', file([cell()], { finished: false }), ...PEAK)
    ).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('did not finish')
    });
  });
});

describe('cellmeter diff', () => {
  const old = file([
    measuredCell(1),
    measuredCell(2, { record: { cpu: cpu(100) } })
  ]);
  const grown = file([
    measuredCell(2, { record: { cpu: cpu(150) } }),
    measuredCell(3)
  ]);

  it('shows what changed, was added and was removed', () => {
    const { status, stdout, stderr } = cellmeter('diff', old, grown);
    expect([status, stderr]).toEqual([0, '']);
    expect(stdout.split('\n')).toEqual([
      'Cell  Figure            Old          New   Change  Source',
      'all   CPU peak       200 MB       250 MB     +25%',
      'all   time      0:00:02.000  0:00:02.000     same',
      '2→1   needed         100 MB       150 MB     +50%  step(2)',
      '2     needed                        0 MB    added  step(3)',
      '2     time                   0:00:01.000    added  step(3)',
      '1     needed           0 MB               removed  step(1)',
      '1     time      0:00:01.000               removed  step(1)',
      '',
      '1 cell compared, 0 the same within noise. 1 added, 1 removed.',
      ''
    ]);
  });

  it.each([
    ['growth beyond the share', grown, '40%', 1],
    ['growth within it', grown, '50%', 0],
    [
      'a new run that failed',
      file([cell({ record: { status: 'died' } })]),
      '20%',
      1
    ],
    ['a new run with a gap', file([cell(), plainCell('step(2)')]), '20%', 2],
    [
      'an unknown figure',
      file([cell({ record: { cpu: cpu(null) } })]),
      '20%',
      2
    ]
  ])('gives its status for %s', (_, after, share, status) => {
    expect(cellmeter('diff', old, after, '--fail-over', share).status).toBe(
      status
    );
  });

  it('warns of another machine, and of a loaded one', () => {
    const machine = { ...MACHINE, cores: 2, load: 0.9 };
    const { stderr } = cellmeter('diff', old, file([cell()], { machine }));
    expect(stderr).toMatch(
      /machines differ: cores 4 → 2\.\n.*loaded machine \(CPUs 90%/
    );
  });
});

describe('code that ran before the extension was loaded', () => {
  it('keeps a check from passing, and qualifies the report', () => {
    const path = file([
      plainCell('x = load()', { execution_count: 1 }),
      plainCell('%load_ext cellmeter', { execution_count: 2 }),
      printedCell('y', formats.records[0].full)
    ]);
    expect(cellmeter('check', path, '--max-time', '1h').status).toBe(2);
    expect(cellmeter('report', path).stdout).toContain(
      'A whole run may need more.'
    );
  });
});

describe('cellmeter run', () => {
  it.each([
    ['2GB', 'Cell 1: Its "cellmeter" metadata must be an object'],
    [
      [{ maxPeak: '2GB' }],
      'Cell 1: Its "cellmeter" metadata must be an object'
    ],
    [{ maxPeak: 'lots' }, 'Cell 1: maxPeak must be a size']
  ])('refuses the budget %j before it runs', (budget, message) => {
    const path = file([plainCell('1', { metadata: { cellmeter: budget } })]);
    const { status, stderr } = cellmeter('run', path, '-o', `${path}.out`);
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});
