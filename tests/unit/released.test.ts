// What release a78b20c stored opens whole, and its names outside Python are still there.
// The commands of JupyterLab are tested in ui-tests/specs/saving.spec.ts.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { describe, expect, it } from 'vitest';

import schema from '../../schema/plugin.json';
import { pickOptions } from '../../src/core/options';
import { storedRunInfo } from '../../src/cli/notebook/run-info';
import {
  forStoring,
  storedRecord,
  storedSeedOptions
} from '../../src/core/stored';
import { ICellMeter } from '../../src/tokens';
import { cellmeter } from './support/command';
import { scratchFolder } from './support/scratch';

const released = (name: string) =>
  fileURLToPath(new URL(`../fixtures/released/${name}`, import.meta.url));
const read = (name: string) => fs.readFileSync(released(name), 'utf8');
const FINISHED = released('finished.ipynb');

describe.each([
  { name: 'finished', records: 10, seed: { seed: 7, seedMode: 'perCell' } },
  { name: 'died', records: 1, seed: { seed: null } }
])('$name.ipynb', ({ name, records, seed }) => {
  const open = () => JSON.parse(read(`${name}.ipynb`));

  it('keeps every field of its records, read and stored again', () => {
    for (let at = 0; at < records; at++) {
      const stored = () => open().cells[at].metadata.cellmeter;
      const record = storedRecord(stored());
      expect(record).toEqual(stored().record);
      expect(forStoring(record!)).toEqual(stored().record);
    }
  });

  it('keeps its seed and every field of its run', () => {
    const stored = () => open().metadata.cellmeter;
    expect(storedSeedOptions(stored())).toEqual(seed);
    expect(storedRunInfo(stored())).toMatchObject(stored().run);
  });

  it('is reported with the figures that the release gave', () => {
    const rows = read(`${name}.rows.jsonl`).trim().split('\n');
    const file = released(`${name}.ipynb`);
    const { stdout } = cellmeter('report', file, '--format', 'json');
    expect(JSON.parse(stdout)).toMatchObject(rows.map(row => JSON.parse(row)));
  });
});

describe('the command', () => {
  const { write } = scratchFolder();

  it.each([
    ['table', /^ +1 +96 +64 +32 +153 /m],
    ['csv', /^1,cpu,1,ok,0.656655,67301376,33558528,/m],
    ['markdown', /\| +96 \| +64 \| +32 \| +153 \|/],
    ['html', /<table[^]*>812</]
  ])('reports as %s', (format, figures) => {
    const { status, stdout } = cellmeter(
      'report',
      FINISHED,
      '--format',
      format
    );
    expect(status).toBe(0);
    expect(stdout).toMatch(figures);
  });

  it('checks the budgets of its flags and of the cells', () => {
    const flags =
      '--max-peak 200MB --max-gpu-peak 800MB --max-workers-peak 100MB --max-time 1s';
    const { status, stdout } = cellmeter(
      'check',
      FINISHED,
      ...flags.split(' ')
    );
    expect(status).toBe(1);
    for (const finding of [
      /OVER +CPU peak: ≥324 MB in cell 8 .* 200 MB/,
      /OVER +GPU peak: ≥812 MB in cell 3 .* 800 MB/,
      /OVER +Workers peak: 252 MB in cell 10 .* 100 MB/,
      /OVER +Total time: 0:00:16.307 .* 0:00:01.000/,
      /ok +Cell 1, CPU peak: 153 MB .* 1,024 MB/,
      /ok +Cell 1, time: 0:00:00.657 .* 0:00:30.000/,
      /ok +Cell 3, GPU peak: ≥812 MB .* 1,024 MB/,
      /ok +Cell 10, Workers peak: 252 MB .* 2,048 MB/,
      /FAILED .*interrupted in cell 8/
    ]) {
      expect(stdout).toMatch(finding);
    }
  });

  it('fails the check of a run that died', () => {
    const file = released('died.ipynb');
    const { status, stdout } = cellmeter('check', file, '--max-peak', '1GB');
    expect(status).toBe(1);
    expect(stdout).toMatch(/≥118 MB[^]*died in cell 1[^]*did not finish/);
  });

  it('compares it with a later run', () => {
    const later = JSON.parse(read('finished.ipynb'));
    later.cells[0].metadata.cellmeter.record.cpu.peak += 400 * 2 ** 20;
    const file = write(later);
    const { stdout } = cellmeter('diff', FINISHED, file, '--fail-over', '20%');
    expect(stdout).toMatch(/^ *1 .* 96 MB +496 MB/m);
    expect(stdout).toContain('10 cells compared, 9 the same');
  });

  it.each([
    ['--version', /^\d+\.\d+/],
    ['doctor --help', /^Usage: cellmeter doctor/],
    ['run --help', /-o, --output/]
  ])('takes %s', (words, answer) => {
    expect(cellmeter(...words.split(' ')).stdout).toMatch(answer);
  });
});

describe('the settings', () => {
  const text = read('plugin.jupyterlab-settings');
  const stored = JSON.parse(text.replace(/^\s*\/\/.*$/gm, ''));

  it('keep their keys and types', () => {
    const boolean = { type: 'boolean' };
    const amount = { type: 'number', minimum: 0 };
    const choice = (...values: string[]) => ({
      type: 'string',
      oneOf: expect.arrayContaining(
        values.map(value => expect.objectContaining({ const: value }))
      )
    });
    expect(schema.properties).toMatchObject({
      enabled: boolean,
      layout: choice('full', 'compact'),
      seed: { type: ['integer', 'null'], minimum: 0, maximum: 2 ** 32 - 1 },
      seedMode: choice('same', 'perCell'),
      deterministic: boolean,
      saveToNotebook: boolean,
      hideBelowSeconds: amount,
      hideBelowMegabytes: amount,
      warnPercent: { ...amount, maximum: 100 },
      guardPercent: { ...amount, maximum: 100 },
      guardMegabytes: amount,
      collectGarbage: boolean,
      exactGpuPeaks: boolean,
      synchronizeGpu: boolean,
      daskWorkers: boolean,
      resetHighWaterMark: boolean
    });
  });

  it('become options as they were stored', () => {
    const { hideBelowSeconds, hideBelowMegabytes, warnPercent, ...options } =
      stored;
    expect(Object.keys(options)).toHaveLength(13);
    expect(pickOptions(stored)).toMatchObject(options);
  });
});

it('other extensions can import the same names', () => {
  // Read, since it cannot be run without a page, and a type leaves no trace when it is.
  const file = fileURLToPath(new URL('../../src/index.ts', import.meta.url));
  const options = { noResolve: true, noLib: true, types: [] };
  const program = ts.createProgram([file], options);
  const checker = program.getTypeChecker();
  const module = checker.getSymbolAtLocation(program.getSourceFile(file)!)!;
  expect(checker.getExportsOfModule(module).map(({ name }) => name)).toEqual(
    expect.arrayContaining(['default', 'ICellMeter', 'IRecord'])
  );
  expect(ICellMeter.name).toBe('cellmeter:ICellMeter');
});
