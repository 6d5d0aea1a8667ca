import { describe, expect, it } from 'vitest';

import {
  type IBudgets,
  storedBudgets
} from '../../../../src/cli/check/budgets';
import { checkBudgets } from '../../../../src/cli/check/findings';
import { MB } from '../../../../src/core/format';
import type { IRecord } from '../../../../src/core/record';
import {
  card,
  cpu,
  type Json,
  MACHINE,
  measured,
  measuredCell,
  printedCell
} from '../../support/notebooks';

const cellsOf = (...records: Partial<IRecord>[]) =>
  records.map((record, at) => measuredCell(at + 1, { record }));

const outcomes = (cells: Json[], budgets: IBudgets, run?: Json) =>
  checkBudgets(measured(cells, run), budgets, new Map()).map(
    finding => finding.outcome
  );

const WITH_GPU = {
  machine: { ...MACHINE, gpus: [{ name: 'A', driver: '550.54.15' }] }
};
const GPU_BUDGET = { maxGpuPeak: 1000 * MB };

describe('checkBudgets', () => {
  it('allows the budget itself, and not a byte more', () => {
    const cells = cellsOf({}, { cpu: cpu(400) });
    expect(outcomes(cells, { maxPeak: 500 * MB })).toEqual(['within']);
    expect(outcomes(cells, { maxPeak: 500 * MB - 1 })).toEqual(['over']);
  });

  it('holds the time of all cells together against the budget', () => {
    expect(outcomes(cellsOf({}, {}), { maxTime: 1.5 })).toEqual(['over']);
  });

  it('does not pass an unknown peak, unless to say that another is over', () => {
    const cells = cellsOf({ cpu: cpu(null) }, { cpu: cpu(400) });
    expect(outcomes(cells, { maxPeak: 900 * MB })).toEqual(['unknown']);
    expect(outcomes(cells, { maxPeak: 200 * MB })).toEqual(['over']);
  });

  it('applies a GPU budget to each card, and not to their sum', () => {
    const gpus = [card(0, 900), card(1, 900), card(2, 1001), card(3, null)];
    expect(outcomes(cellsOf({}, { gpus }), GPU_BUDGET)).toEqual([
      'within',
      'within',
      'over',
      'unknown'
    ]);
  });

  it('does not trust the peak of a card that was lost in mid-run', () => {
    const lost = card(0, 10);
    lost.driver.end = null;
    expect(outcomes(cellsOf({ gpus: [lost] }), GPU_BUDGET)).toEqual([
      'unknown'
    ]);
  });

  it('tells an unused GPU from an absent one, and from one that cannot be read', () => {
    const unread = cellsOf({ notes: [{ code: 'no-nvml', detail: '' }] });
    expect(outcomes(cellsOf({}), GPU_BUDGET, WITH_GPU)).toEqual(['unused']);
    expect(outcomes(cellsOf({}), GPU_BUDGET)).toEqual(['no-gpu']);
    expect(outcomes(unread, GPU_BUDGET, WITH_GPU)).toEqual(['unknown']);
  });

  it.each([
    ['Hyper-V virtual VGA', null],
    ['Microsoft Hyper-V Video', '10.0.20348.1'],
    ['NVIDIA TU104GL [Tesla T4]', null]
  ])(
    'does not take %s with the driver %s for an unused GPU',
    (name, driver) => {
      const run = { machine: { ...MACHINE, gpus: [{ name, driver }] } };
      expect(outcomes(cellsOf({}), GPU_BUDGET, run)).toEqual(['no-gpu']);
    }
  );

  it('reads from printed text that a GPU could not be measured', () => {
    const text =
      'CPU: 0/0/50 MB | Time 0:00:00.001 | (Consumed/Peaked/Used Total)\n' +
      'cellmeter: The NVIDIA driver did not answer.\n';
    expect(outcomes([printedCell('x', text)], GPU_BUDGET)).toEqual(['unknown']);
  });

  it("holds a cell's budget against that cell alone, if its record is current", () => {
    const cells = [
      ...cellsOf({ seconds: 9 }, { seconds: 1 }),
      measuredCell(3, { fields: { source: 'edited()' } })
    ];
    const budgets = new Map([1, 2, 3].map(at => [at, { maxTime: 2 }]));
    const findings = checkBudgets(measured(cells), {}, budgets);
    expect(
      findings.map(({ position, outcome }) => [position, outcome])
    ).toEqual([
      [1, 'over'],
      [2, 'within'],
      [3, 'no-record']
    ]);
  });
});

describe('storedBudgets', () => {
  it('reads text and numbers, with no version', () => {
    expect(
      storedBudgets({ maxPeak: '1 MB', maxGpuPeak: 5, maxTime: '2m' })
    ).toEqual({
      maxPeak: MB,
      maxGpuPeak: 5,
      maxTime: 120
    });
  });

  it.each([
    [{ max_peak: '1GB' }, '"max_peak" is not a budget'],
    [{ budget: { maxPeak: '1GB' } }, '"budget" is not a budget'],
    [{ maxPeak: '90s' }, 'maxPeak must be a size'],
    [{ maxPeak: ['1GB'] }, 'maxPeak must be a size'],
    [{ maxTime: null }, 'maxTime must be a time'],
    [{ maxTime: -1 }, 'maxTime must be a time']
  ])('refuses %j', (stored, message) => {
    expect(() => storedBudgets(stored)).toThrow(message);
  });
});
