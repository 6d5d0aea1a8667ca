import { describe, expect, it } from 'vitest';

import { codeCellsOf } from '../../../../src/cli/notebook/code-cell';
import { rowsOf } from '../../../../src/core/figures';
import { columns, duration, MB } from '../../../../src/core/format';
import { printedRecord } from '../../../../src/cli/notebook/printed';
import type { IRecord } from '../../../../src/core/record';
import { formats } from '../../support/examples';
import { type Json, plainCell, stdout } from '../../support/notebooks';

const read = (...outputs: Json[]) =>
  printedRecord(codeCellsOf({ cells: [plainCell('x', { outputs })] })[0]);

const shown = (record: IRecord) => [
  duration(record.seconds),
  rowsOf(record).map(row => [row.label, row.scope, ...columns(row)])
];

const [example] = formats.records;

describe('printedRecord', () => {
  describe.each(formats.records)('$name', ({ record, full, compact }) => {
    const ascii = (text: string) =>
      text.replace(/[･△≥–]/g, symbol => '* >-'['･△≥–'.indexOf(symbol)]);

    it.each([
      ['full', full],
      ['compact', compact],
      ['full, with CRLF', full.replaceAll('\n', '\r\n')],
      ['full, in ASCII', ascii(full)],
      ['compact, in ASCII', ascii(compact)]
    ])('shows what was printed: %s', (_, text) => {
      expect(shown(read(stdout(text))!)).toEqual(shown(record as IRecord));
    });
  });

  it('adds up the peak of the CPU, but takes only a bound for a card', () => {
    const text =
      'CPU: -128/128/200 MB | GPU: 256/256/1307 MB | Time 0:00:01.000 | (Consumed/Peaked/Used Total)';
    expect(
      rowsOf(read(stdout(text))!).map(row => [row.peak, row.peakIsExact])
    ).toEqual([
      [456 * MB, true],
      [1307 * MB, false]
    ]);
  });

  it('joins text that is split over outputs, after a line left open', () => {
    const record = read(
      stdout(['epoch 1\n', `done${example.full.slice(0, 70)}`]),
      { ...stdout('a warning\n'), name: 'stderr' },
      stdout(example.full.slice(70))
    );
    expect(shown(record!)).toEqual(shown(example.record as IRecord));
  });

  it("takes the last figures, which are the cell's own", () => {
    const { compact, record } = formats.records[1];
    const found = read(stdout(`${example.full}\n${compact}\n`));
    expect(shown(found!)).toEqual(shown(record as IRecord));
  });

  it.each([
    ['ValueError', 'error'],
    ['KeyboardInterrupt', 'interrupted']
  ])('takes the status from an output of %s', (ename, status) => {
    const error = { output_type: 'error', ename };
    expect(read(error, stdout(example.full))?.status).toBe(status);
  });

  it('finds nothing in other text, or in figures that were cut off', () => {
    expect(read(stdout('Used Total: 5 MB\nCPU: 1/2/3 MB'))).toBeNull();
    expect(read(stdout(example.full.slice(0, 80)))).toBeNull();
  });
});
