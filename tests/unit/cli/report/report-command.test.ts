import { execFileSync } from 'node:child_process';
import { csvParse } from 'd3-dsv';
import { describe, expect, inject, it } from 'vitest';

import { program, root } from '../../../../scripts/lib/paths.mjs';
import { MB } from '../../../../src/core/format';
import { sourceHash } from '../../../../src/core/hash';
import { COLUMNS } from '../../../../src/core/tables/table';
import { cellmeter } from '../../support/command';
import { line } from '../../support/examples';
import {
  card,
  cpu,
  MACHINE,
  measuredCell,
  notebook,
  plainCell
} from '../../support/notebooks';
import { scratchFolder } from '../../support/scratch';

const { write } = scratchFolder();
const report = (file: string, format = 'table') =>
  cellmeter('report', file, '--format', format);

const sample = write(
  notebook([
    measuredCell(1, { record: { cpu: cpu(10, false) } }),
    { cell_type: 'markdown', source: 'text', metadata: {} },
    measuredCell(2, { record: { cpu: cpu(2000), gpus: [card(0, 300)] } }),
    measuredCell(3, { record: { cpu: cpu(null) }, fields: { source: 'new()' } })
  ])
);
const CONCLUSION =
  'For this notebook, a machine needs at least 2,100 MB ≈ 2.1 GB of free memory (the peak, in cell 2). On its GPU it took 300 MB (cell 2). Less may do, if another library or a child process kept a cache. A whole run may need more.';
const RANKED_BY =
  'Ranked by the memory needed on the CPU and the GPUs together, then by time.';

describe('cellmeter report', () => {
  it('ranks the cells, says what is amiss, and ends with the memory needed', () => {
    expect(report(sample).stdout.split('\n')).toEqual([
      'Cell  Needed MB  Consumed  Peaked  CPU peak  GPU needed  GPU peak         Time  Status       Source',
      '   2      2,000         0   2,000     2,100         300       300  0:00:01.000               step(2)',
      '   1        ≥10         0     ≥10      ≥110                        0:00:01.000               step(1)',
      '   3          –         0       –         –                        0:00:01.000  out of date  new()',
      RANKED_BY,
      '',
      '3 cells measured, 0:00:03.000 in all.',
      'Machine: Test CPU, 4 cores, 16,000 MB, Linux.',
      'Out of date in cell 3: the source was edited after it was measured.',
      'The CPU peak is unknown in cell 3.',
      CONCLUSION,
      ''
    ]);
  });

  it.each(['markdown', 'html'])('says in %s what it ranks by', format => {
    expect(report(sample, format).stdout).toContain(RANKED_BY);
  });

  it('writes only JSON to standard output, and the sentences beside it', () => {
    const { stdout, stderr } = report(sample, 'json');
    const rows = JSON.parse(stdout);
    expect(Object.keys(rows[0])).toEqual(COLUMNS);
    expect(rows).toMatchObject([
      {
        cell: 1,
        id: 'c1',
        cpu_exact: false,
        gpu_peak: null,
        out_of_date: false
      },
      { cell: 2, cpu_needed: 2000 * MB, gpu_peak: 300 * MB },
      { cell: 3, cpu_peak: null, out_of_date: true }
    ]);
    expect(stderr.trimEnd().split('\n').at(-1)).toBe(CONCLUSION);
  });

  it('writes only CSV to standard output', () => {
    const rows = csvParse(report(sample, 'csv').stdout);
    expect(rows.map(row => row.cpu_needed)).toEqual([
      `${10 * MB}`,
      `${2000 * MB}`,
      ''
    ]);
  });

  it('writes a page with a picture for each device, that loads nothing', () => {
    const { stdout: page } = report(sample, 'html');
    expect(page.match(/<svg /g)).toHaveLength(2);
    expect(page).toContain(CONCLUSION);
    expect(page).not.toMatch(/<script|<link|src=|href=(?!"#)|url\(|@import/);
  });

  it('reports a notebook with no cells, and refuses one that was never measured', () => {
    expect(report(write(notebook([])), 'json')).toMatchObject({
      status: 0,
      stdout: '[]\n'
    });
    expect(report(write(notebook([plainCell('x')])))).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringMatching(/^cellmeter: .* has no records\..*\n$/)
    });
  });

  it.skipIf(process.platform === 'win32')(
    'reads a notebook from a slow pipe',
    () => {
      const script =
        '(head -c 9 "$2"; sleep 0.3; tail -c +10 "$2") | "$0" "$1" report /dev/stdin';
      const args = ['-c', script, process.execPath, inject('command'), sample];
      expect(execFileSync('sh', args, { encoding: 'utf8' })).toContain(
        CONCLUSION
      );
    }
  );
});

/** The fields by which an entry of `lines` names the cell of this count. */
const writtenIn = (count: number, source: string) => ({
  cell_id: `c${count}`,
  execution_count: count,
  source_hash: sourceHash(source),
  ...(source.startsWith('\n') && { blank_lines: 1 })
});

describe('the lines of a report', () => {
  const DEFINING = 'def load():\n\trows = read()\n\n\treturn rows';
  const TRAINING = '\nx = 1\nfor batch in data:\n    step(batch)';
  const cells = (edited = '') => [
    measuredCell(1, {
      source: DEFINING,
      fields: { source: DEFINING + edited }
    }),
    measuredCell(2, {
      source: 'df = load()',
      record: {
        cpu: cpu(600),
        lines: [line({ ...writtenIn(1, DEFINING), first: 2, cpu: 593 })]
      }
    }),
    measuredCell(3, {
      source: TRAINING,
      fields: { source: TRAINING + edited },
      record: {
        seconds: 12,
        gpus: [card(0, 1)],
        lines: [
          line({ ...writtenIn(3, TRAINING), first: 3, last: 4, seconds: 11.5 })
        ]
      }
    }),
    plainCell('never_ran()')
  ];
  const file = write(notebook(cells()));

  it('names each leading line, in the cell in which it is written', () => {
    expect(report(file).stdout).toContain(
      [
        'Cell  Leading line                    Took  Source',
        '   2  line 2 of cell 1              593 MB  rows = read()',
        '   3  lines 3–4         11.5 s on the host  for batch in data: ↵ step(batch)'
      ].join('\n')
    );
    expect(report(file, 'markdown').stdout).toContain(
      '| 2 | line 2 of cell 1 | 593 MB | `rows = read()` |'
    );
  });

  it('lists all the source in the page, with the figures beside their lines', () => {
    const page = report(file, 'html').stdout;
    const code = [...page.matchAll(/<code>(.*?)\n?<\/code>/g)];
    expect(code.map(([, text]) => text).join('\n')).toBe(
      [DEFINING, 'df = load()', TRAINING, 'never_ran()'].join('\n')
    );
    expect(page).toMatch(/rows = read\(\)<\/code><aside><p><b>593 MB.*cell 2/);
    expect(page).toMatch(/data:<\/code><aside><p><b>11.5 s on the host/);
    const targets = [...page.matchAll(/href="#(.*?)"/g)].map(([, id]) => id);
    expect(targets).toContain('cell-1-line-2');
    expect(targets.filter(id => !page.includes(` id="${id}"`))).toEqual([]);
  });

  it.each(['table', 'html'])('names no edited line in %s', format => {
    const { stdout } = report(write(notebook(cells('\nmore()'))), format);
    expect(stdout).toContain('out of date');
    expect(stdout).not.toMatch(/Leading line|593|11\.5/);
  });
});

describe('text from a notebook', () => {
  const HOSTILE = '=1|`<img src=x>`\x1b[2J\x9b\u202e"';
  const source = `${HOSTILE}\n</code></section>${HOSTILE}`;
  const lines = [line({ ...writtenIn(1, source), first: 2, seconds: 1 })];
  const file = write(
    notebook(
      [
        measuredCell(1, {
          source,
          record: { status: 'error', error: HOSTILE, lines }
        })
      ],
      { machine: { ...MACHINE, cpu: `${HOSTILE}\nforged` } }
    )
  );

  it('stays text in an error', () => {
    const cell = measuredCell(1, { stored: { 'max\u202ePeak': 1 } });
    const { stderr } = cellmeter('check', write(notebook([cell])));
    expect(stderr).toContain(String.raw`"max\u202ePeak" is not a budget`);
  });

  it.each([
    ['table', String.raw`<img src=x>${'`'}\x1b[2J\x9b\u202e"`],
    ['json', String.raw`\u001b[2J\u009b\u202e\""`],
    ['csv', `,"'=1|`],
    ['markdown', '| <code>=1&#124;&#96;&#60;img src=x&#62;&#96;'],
    ['html', '>=1|`&#60;img src=x&#62;`']
  ])('stays text in %s', (format, shown) => {
    const { stdout, stderr } = report(file, format);
    expect(stdout).toContain(shown);
    expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}|\u202e|^forged/mu);
    expect(stdout.includes('<img')).toBe(
      !['markdown', 'html'].includes(format)
    );
  });
});

describe('a notebook that nbclient ran', () => {
  it('is read from its printed text, whoever printed it', () => {
    const sources = [
      'import os',
      '%load_ext cellmeter\ndef a(): return bytearray(b"x") * (128 * 2**20)\nlen(a())',
      'x = a(); print("no line end", end="")',
      '%cellmeter compact',
      'y = a(); del x, y',
      '%unload_ext cellmeter\nfrom cellmeter import IPyExperimentsCPU\nexp = IPyExperimentsCPU()',
      'z = a()'
    ];
    const cells = sources.map(source => plainCell(source));
    const file = write({ ...notebook(cells), nbformat_minor: 4 });
    execFileSync(
      program('python'),
      ['-m', 'nbconvert', '--execute', '--inplace', file],
      {
        env: { ...process.env, PYTHONPATH: root },
        stdio: 'pipe'
      }
    );

    const { stdout, stderr } = report(file, 'json');
    const rows: Record<string, number>[] = JSON.parse(stdout);
    const inArrays = (bytes: number) => Math.round(bytes / (128 * MB)) || 0;
    expect(
      rows.map(row => [
        row.cell,
        inArrays(row.cpu_consumed),
        inArrays(row.cpu_needed)
      ])
    ).toEqual([
      [2, 0, 1],
      [3, 1, 1],
      [4, 0, 0],
      [5, -1, 1],
      [6, 0, 0],
      [7, 1, 1]
    ]);
    expect(stderr).toContain('whole MB');
    expect(cellmeter('check', file, '--max-peak', '2g').status).toBe(0);
    expect(cellmeter('check', file, '--max-peak', '256m').status).toBe(1);
  });
});
