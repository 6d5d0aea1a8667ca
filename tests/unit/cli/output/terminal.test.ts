import stringWidth from 'string-width';
import { afterEach, describe, expect, it, vi } from 'vitest';

import { rankingTable } from '../../../../src/cli/output/ranking-table';
import { coloursFor } from '../../../../src/cli/output/terminal';
import { card, cpu, measured, measuredCell } from '../../support/notebooks';

afterEach(() => void vi.unstubAllEnvs());

describe('coloursFor', () => {
  it.each([
    [true, '', 'xterm', '\x1b[31mx\x1b[39m'],
    [true, '1', 'xterm', 'x'],
    [true, '', 'dumb', 'x'],
    [false, '', 'xterm', 'x']
  ])(
    'with isTTY %j, NO_COLOR %j and TERM %j',
    (isTTY, noColour, term, text) => {
      vi.stubEnv('NO_COLOR', noColour);
      vi.stubEnv('TERM', term);
      expect(coloursFor({ isTTY }).red('x')).toBe(text);
    }
  );
});

describe('rankingTable', () => {
  const tableOf = (sources: string[], options = {}) => {
    vi.stubEnv('NO_COLOR', '1');
    const cells = sources.map((source, at) =>
      measuredCell(at + 1, { source, record: { cpu: cpu(at) } })
    );
    return rankingTable(measured(cells).measured, options).split('\n');
  };

  it('lists the costliest in the compact layout, and counts the rest', () => {
    expect(tableOf(['a', 'b', 'c'], { compact: true, limit: 1 })).toEqual([
      'Cell  Consumed/Peaked/Used Total         Time  Source',
      '   3  CPU: 0/2/100 MB             0:00:01.000  c',
      '… and 2 more',
      'Ranked by the memory needed, then by time.'
    ]);
  });

  it('adds the GPUs to the CPU for its order, and says so', () => {
    const cells = [
      measuredCell(1, { record: { cpu: cpu(300) } }),
      measuredCell(2, { record: { cpu: cpu(200), gpus: [card(0, 200)] } })
    ];
    const [, first, , last] = rankingTable(measured(cells).measured).split(
      '\n'
    );
    expect(first).toMatch(/step\(2\)$/);
    expect(last).toBe(
      'Ranked by the memory needed on the CPU and the GPUs together, then by time.'
    );
  });

  it('cuts wide characters to the same width as narrow ones', () => {
    const [, wide, narrow] = tableOf(['x'.repeat(99), `x${'語'.repeat(60)}`]);
    expect(narrow).toMatch(/…$/);
    expect(stringWidth(wide)).toBe(stringWidth(narrow));
  });
});
