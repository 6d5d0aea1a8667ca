import { describe, expect, it } from 'vitest';

import { MB } from '../../../src/core/format';
import { cellmeter } from '../support/command';
import { formats } from '../support/examples';
import {
  card,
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

describe('the cell that is blamed for a peak', () => {
  /** Each cell's peak and end in MB, on the CPU and on a card. They ran in this order. */
  const cellsOf = (levels: number[][], stored?: Json) =>
    levels.map(([peak, end], at) => {
      const held = {
        start: (levels[at - 1]?.[1] ?? 50) * MB,
        end: end * MB,
        peak: peak * MB
      };
      const gpu = card(0, peak);
      Object.assign(gpu.driver, held);
      const record = {
        started: 1.7e9 + at,
        cpu: { ...cpu(0), ...held },
        gpus: [gpu]
      };
      return measuredCell(at + 1, { record, stored: at === 2 ? stored : {} });
    });
  const BUDGETS = ['--max-peak', '500m', '--max-gpu-peak', '500m'];
  const INHERITED = [
    [60, 60],
    [1400, 1400],
    [1401, 1401],
    [1403, 100]
  ];

  it.each<[string, Json[], string]>([
    [
      'later cells inherit it',
      cellsOf(INHERITED),
      '1,403 MB in cell 2 is 903 MB over the budget of 500 MB.'
    ],
    [
      'the cells were moved since',
      cellsOf(INHERITED).reverse(),
      '1,403 MB in cell 3 is 903 MB over the budget of 500 MB.'
    ],
    [
      'an earlier spike was freed',
      cellsOf([
        [1400, 60],
        [1401, 60]
      ]),
      '1,401 MB in cell 2 is 901 MB over the budget of 500 MB.'
    ],
    [
      'a later cell adds to it',
      cellsOf([
        [1400, 1400],
        [1500, 1400]
      ]),
      '1,500 MB in cell 2 is 1,000 MB over the budget of 500 MB. Memory went over it in cell 1.'
    ]
  ])('is the one that raised it, where %s', (_, cells, text) => {
    const lines = cellmeter('check', file(cells), ...BUDGETS).stdout.split(
      '\n'
    );
    expect(lines.slice(0, 2)).toEqual([
      `OVER     CPU peak: ${text}`,
      `OVER     GPU peak: ${text}`
    ]);
  });

  it("is named beside a later cell's own budget, and in the report", () => {
    const path = file(cellsOf(INHERITED, { maxGpuPeak: '1GB' }));
    expect(cellmeter('check', path).stdout).toMatch(
      /Cell 3, GPU peak: 1,401 MB .* went over it in cell 2\./
    );
    expect(cellmeter('report', path).stdout).toContain('the peak, in cell 2');
  });
});

describe('a notebook with code and no records', () => {
  const outputs = [
    { output_type: 'error', ename: 'KeyError', evalue: '', traceback: [] }
  ];

  it.each([
    ['KeyError', file([plainCell('x', { execution_count: 1, outputs })])],
    ['did not finish', file([plainCell('x')], { finished: false })],
    ['Upgrade cellmeter', file([cell({ stored: { version: 2 } })])]
  ])('is refused by each command, with the cause: %s', (cause, path) => {
    for (const words of [
      ['report'],
      ['check', '--max-time', '1h'],
      ['diff', path]
    ]) {
      expect(cellmeter(...words, path)).toMatchObject({
        status: 2,
        stdout: '',
        stderr: expect.stringMatching(
          `^cellmeter: .* has no records.*${cause}.*\n$`
        )
      });
    }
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

  const run = (...cells: [needed: number, seconds: number][]) =>
    file(
      cells.map(([needed, seconds], at) =>
        measuredCell(at + 1, { record: { cpu: cpu(needed), seconds } })
      )
    );
  const usual = run([100, 1], [1000, 10]);

  it.each([
    ["a cell's time", run([100, 2], [1000, 10]), [1, 0, 0, 0]],
    ['the whole time', run([100, 1], [1000, 20]), [1, 0, 1, 0]],
    [
      "a cell's memory, under a lower peak",
      run([300, 1], [330, 10]),
      [1, 1, 0, 0]
    ],
    ['the peak', run([100, 1], [1500, 10]), [1, 1, 1, 1]]
  ])('judges growth in %s only where it is asked to', (_, after, statuses) => {
    const choices = [
      [],
      ['--only-memory'],
      ['--only-whole'],
      ['--only-memory', '--only-whole']
    ];
    const results = choices.map(choice =>
      cellmeter('diff', usual, after, '--fail-over', '20%', ...choice)
    );
    expect(results.map(({ status }) => status)).toEqual(statuses);
    expect(results.map(({ stdout }) => +stdout.includes('OVER'))).toEqual(
      statuses
    );
  });

  it('refuses a choice of what to judge where nothing is judged', () => {
    expect(cellmeter('diff', old, grown, '--only-memory')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--fail-over 20%')
    });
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
