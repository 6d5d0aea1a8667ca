import { describe, expect, it } from 'vitest';

import {
  adviceFor,
  type IAdviceCell
} from '../../../../src/core/advice/advice';
import { adviceText } from '../../../../src/core/advice/text';
import { MB } from '../../../../src/core/format';
import { sourceHash } from '../../../../src/core/hash';
import type { IRecord, IShare, IVariable } from '../../../../src/core/record';
import { cellmeter } from '../../support/command';
import { record } from '../../support/examples';
import { measuredCell, notebook } from '../../support/notebooks';
import { scratchFolder } from '../../support/scratch';

type Held = Record<string, number>;
type Row = [source: string, peak: number, held?: Held];

/** `held` has the MB of each share, by the names that hold it. */
function holdings(
  held: Held,
  variable: Partial<IVariable>,
  share: Partial<IShare>
) {
  const shares = Object.entries(held).map(([names, size]) => ({
    names: names.split(' '),
    device: 'cpu',
    size: size * MB,
    ...share
  }));
  const variables = [...new Set(shares.flatMap(({ names }) => names))].map(
    name => ({
      name,
      type: 'ndarray',
      device: 'cpu',
      plain: true,
      size: shares
        .filter(({ names }) => names.includes(name))
        .reduce((sum, { size }) => sum + size, 0),
      ...variable
    })
  );
  return { variables, shares, complete: true };
}

/** Run from the top. Each cell ends with 100 MB more than its variables hold. */
function ran(
  rows: Row[],
  variable: Partial<IVariable> = {},
  share: Partial<IShare> = {}
) {
  let end = 100;
  return rows.map(([source, peak, held], at) => {
    const start = end;
    end = held ? Object.values(held).reduce((a, b) => a + b, 100) : end;
    const sizes = { start: start * MB, end: end * MB, peak: peak * MB };
    const own = record({
      run: at + 1,
      started: 1000 + at,
      source_hash: sourceHash(source),
      cpu: { ...record().cpu, ...sizes, exact: true },
      gpus: [],
      holdings: held && holdings(held, variable, share)
    });
    return { source, record: own };
  });
}

function said(cells: IAdviceCell[]): string[] {
  return adviceFor(cells)
    .map(advice => adviceText(advice))
    .flatMap(({ summary, steps, remarks }) => [summary, ...steps, ...remarks]);
}

const ROWS: Row[] = [
  ['raw = load()', 500, { raw: 400 }],
  ['df = clean(raw)', 800, { raw: 400, df: 300 }],
  ['df.plot()', 810],
  ['fit(df)', 1500]
];
const SUMMARY =
  'CPU memory peaked at 1,500 MB in cell 4. 800 MB was held before that cell began.';
const UNSURE = '`del raw` after cell 2 may free 400 MB (unsure).';
const NOTHING = 'No large variable is known to be unused by then.';

describe('advice', () => {
  it('gives the peak, what can go, the place, and the peak that is left', () => {
    expect(said(ran(ROWS))).toEqual([
      SUMMARY,
      '`del raw` after cell 2 frees 400 MB.',
      'With that, the peak should fall to about 1,100 MB, in cell 4.'
    ]);
  });

  it.each(['Out[3]', '_3', 'In[3]'])(
    'does not renumber the cell that %s reads',
    use => {
      const cells = ran([...ROWS.slice(0, 3), [`fit(df, ${use})`, 1500]]);
      expect(said(cells)[1]).toBe('`del raw` after cell 3 frees 400 MB.');
    }
  );

  it('keeps what was more than plain data at the place of its `del`', () => {
    const cells = ran([
      ...ROWS.slice(0, 2),
      ['df.loc[0] = 0', 810, { raw: 400, df: 300 }],
      ROWS[3]
    ]);
    cells[1].record.holdings!.variables[0].plain = false;
    expect(said(cells)).toEqual([SUMMARY, NOTHING]);
  });

  it('is silent where no variables were noted', () => {
    expect(said(ran([['x = 1', 900]]))).toEqual([]);
  });

  it('names the cell that raised the peak, and not one that inherited it', () => {
    const cells = ran([...ROWS.slice(0, 2), ['df.plot()', 801]]);
    expect(said(cells)[0]).toBe(
      'CPU memory peaked at 801 MB in cell 2. 500 MB was held before that cell began.'
    );
  });

  it('says where the peak would fall next, and has no step below the peak', () => {
    const cells = ran([
      ['a = f()', 600, { a: 500 }],
      ['b = f(a)', 900, { a: 500, b: 200 }],
      ['c = f(b)', 1200, { a: 500, b: 200, c: 100 }],
      ['d = f(c)', 1100],
      ['e = 1', 900]
    ]);
    const [{ steps, expected }] = adviceFor(cells);
    expect(steps.map(step => step.code)).toEqual(['del a']);
    expect(expected).toMatchObject({ peak: 900 * MB, position: 2 });
  });

  it('counts what is shared once its last holder goes, and says on what that depends', () => {
    const held = { a: 200, 'a b': 300, 'c d': 100, 'e kept': 500 };
    const cells = ran([
      ['a, b, c, d, e, kept = f()', 1200, held],
      ['f(b, d)', 1200],
      ['f(kept)', 2000]
    ]);
    expect(said(cells).slice(1, 3)).toEqual([
      '`del a` after cell 1 frees 200 MB.',
      '`del b, c, d` after cell 2 frees 400 MB, with the step after cell 1.'
    ]);
  });

  it.each([
    [{ type: 'DataFrame' }, {}],
    [{}, { outputs: true }]
  ])('reclaims too for %j and %j', (variable, share) => {
    const [{ steps }] = adviceFor(ran(ROWS, variable, share));
    expect(steps).toMatchObject([
      { code: 'del raw\n%cellmeter reclaim', isSure: true }
    ]);
  });

  it('expects the peak to fall by a result that no variable holds', () => {
    const cells = ran([ROWS[0], ROWS[1], ROWS[3]], { type: 'DataFrame' });
    const [before] = adviceFor(cells);
    const result = { names: [], outputs: true, device: 'cpu', size: 50 * MB };
    cells[1].record.holdings!.shares.push(result);
    const [after] = adviceFor(cells);
    expect(after.steps[0].saving - before.steps[0].saving).toBe(50 * MB);
    expect(before.expected!.peak - after.expected!.peak).toBe(50 * MB);
  });

  it('reclaims results that pile up as often as it lowers the peak', () => {
    const shown = (n: number): Row => [
      `z = make(${n}); z`,
      100 + 200 * n,
      { z: 200 }
    ];
    const cells = ran([...[1, 2, 3, 4, 5].map(shown), ['z.sum()', 1100]]);
    for (const [at, { record: own }] of cells.slice(0, 5).entries()) {
      const size = 200 * at * MB;
      own.holdings!.shares.push({
        names: [],
        outputs: true,
        device: 'cpu',
        size
      });
      own.cpu.end = cells[at + 1].record.cpu.start = 300 * MB + size;
    }
    expect(said(cells).slice(1)).toEqual([
      ...[2, 3, 4].map(
        n => `\`%cellmeter reclaim\` after cell ${n} frees 200 MB.`
      ),
      'With all of these, the peak should fall to about 500 MB, in cell 2.'
    ]);
    const step = { source: '%cellmeter reclaim', record: null };
    const followed = cells.flatMap((cell, at) =>
      at > 0 && at < 4 ? [cell, step] : [cell]
    );
    expect(adviceFor(followed)[0].steps).toEqual([]);
  });

  it('promises no fall if another cell goes as high', () => {
    const cells = ran(ROWS.with(0, ['raw = load()', 1499, { raw: 400 }]));
    expect(said(cells)[2]).toBe(
      'With that, the peak should still be about 1,499 MB, in cell 1.'
    );
  });

  it('does not reclaim the outputs that a later cell reads', () => {
    const rows: Row[] = [...ROWS, ['Out[1]', 800]];
    expect(said(ran(rows, {}, { outputs: true }))).toEqual([
      SUMMARY,
      NOTHING,
      'Displayed results (about 700 MB) stay, because a later cell may read them through `Out` or `_`.'
    ]);
    expect(said(ran(rows, { type: 'DataFrame' }))[1]).toBe(UNSURE);
  });

  it('offers to reclaim what a cell let go of, unless the next does', () => {
    const cells: { source: string; record: IRecord | null }[] = ran([
      ...ROWS.slice(0, 2),
      ['del raw', 800, { df: 300 }],
      ROWS[3]
    ]);
    cells[2].record!.cpu.unreturned = 400 * MB;
    expect(said(cells)[1]).toBe(
      '`%cellmeter reclaim` after cell 3 may free 400 MB (unsure).'
    );
    const added = { source: '%cellmeter reclaim', record: null };
    expect(adviceFor(cells.toSpliced(3, 0, added))[0].steps).toEqual([]);
  });

  it('names narrower types only in what stays', () => {
    expect(said(ran(ROWS, { narrowing: 150 * MB })).join('\n')).toMatch(
      /cell 4\.\nNarrower column types in `df` save 150 MB, and lose nothing\.\n`%cell/
    );
    const cells: IAdviceCell[] = ran(ROWS, { narrowing: 150 * MB });
    const [{ after, code }] = adviceFor(cells)[0].steps;
    const followed = cells.toSpliced(after, 0, { source: code, record: null });
    expect(adviceFor(followed)[0].narrowings).toMatchObject([{ name: 'df' }]);
  });

  it('says where to look at the columns of a table that a later cell deletes', () => {
    const cells = ran([...ROWS, ['del df', 800]], { narrowing: 150 * MB });
    expect(said(cells).at(-1)).toBe(
      'Put `%cellmeter variables` just above cell 4 to see those columns and their types before they are deleted.'
    );
  });

  it('says why a variable stays', () => {
    const query: Row = ['sql("from raw")', 810];
    expect(said(ran(ROWS.with(2, query)))[2]).toBe(
      '`raw` (about 400 MB) stays, because a string in cell 3 names it, as a query would.'
    );
    expect(said(ran(ROWS, { plain: false }))[2]).toBe(
      '`raw` (about 400 MB) stays, because deleting it may do more than free memory.'
    );
  });

  it('works after a death, and promises no peak for the cell that was cut short', () => {
    const cells = ran(ROWS);
    cells[3].record.status = 'died';
    expect(said([...cells, { source: 'df.sum()', record: null }])).toEqual([
      'CPU memory peaked at ≥1,500 MB in cell 4, where the kernel died. 800 MB was held before that cell began.',
      '`del raw` after cell 2 frees 400 MB.'
    ]);
  });

  it('goes by the tensors on each card, and needs no reclaiming there', () => {
    const cells = ran(ROWS, { device: 'cuda:1' }, { device: 'cuda:1' });
    for (const { record: own } of cells) {
      const [gpu] = record().gpus;
      const { start, end, peak } = own.cpu;
      const allocator = { ...gpu.allocator!, start, end, peak, exact: true };
      own.gpus = [0, 1].map(index => ({ ...gpu, index, allocator }));
    }
    expect(said(cells).slice(0, 2)).toEqual([
      'Tensors on GPU1 peaked at 1,500 MB in cell 4. 800 MB was held before that cell began.',
      '`del raw` after cell 2 frees 400 MB.'
    ]);
    expect(adviceFor(cells)).toHaveLength(1);
  });

  it('takes no peak of mapped files for the peak', () => {
    const cells = ran(ROWS.with(2, ['df.plot()', 5000]));
    cells[2].record.cpu.unmapped_peak = 810 * MB;
    expect(said(cells)[0]).toBe(SUMMARY);
  });

  it('puts nothing but names into code', () => {
    const name = 'x;import(os)';
    const cells = ran([[name, 500, { [name]: 400 }], ROWS[3]]);
    expect(said(cells).join()).not.toContain('import');
  });
});

describe('advice on a notebook that did not just run from the top', () => {
  const changed = (at: number, fields: Partial<IRecord>) =>
    ran(ROWS).map((cell, index) =>
      index === at ? { ...cell, record: { ...cell.record, ...fields } } : cell
    );
  const edited = (at: number, source: string) =>
    ran(ROWS).with(at, { ...ran(ROWS)[at], source });

  it.each([
    ['Cells have been edited', edited(0, 'raw = load(nrows=9)')],
    ['Not all of the cells ran', changed(2, { run: 9 })],
    ['Not all of the cells ran', changed(0, { kernel: 'old', started: 1 })],
    ['from an earlier kernel', changed(0, { kernel: 'new', started: 2000 })]
  ])('is unsure: %s', (why, cells) => {
    const sentences = said(cells);
    expect(sentences[1]).toBe(UNSURE);
    expect(sentences.at(-1)).toContain(why);
  });

  it('is unsure after a run that is no longer in the notebook', () => {
    const sentences = said(changed(3, { run: 7 }));
    expect(sentences[1]).toBe(UNSURE);
    expect(sentences.at(-1)).toContain('has been replaced or deleted');
  });

  it('blames no cell for a peak that it inherited', () => {
    const cells = ran([...ROWS.slice(0, 2), ['1', 800], ['df.plot()', 801]]);
    expect(said(cells.toSpliced(2, 1))[0]).toContain('801 MB in cell 2');
    expect(said(cells.toSpliced(1, 2))[0]).toBe(
      'CPU memory had already reached 800 MB when cell 2 began.'
    );
  });

  it('is unsure after memory went between cells', () => {
    const cpu = { ...ran(ROWS)[3].record.cpu, start: 400 * MB };
    expect(said(changed(3, { cpu }))[1]).toBe(UNSURE);
  });

  it('takes no variables from another kernel', () => {
    expect(said(changed(3, { kernel: 'new' }))).toEqual([]);
  });

  it('leaves out the peak of a cell that was edited', () => {
    expect(said(edited(3, 'fit(df[:9])'))[0]).toContain('810 MB in cell 2');
  });

  it('goes by the text as it is now', () => {
    const added = { source: 'raw.sum()', record: null };
    expect(said([...ran(ROWS), added])).toEqual([SUMMARY, NOTHING]);
  });

  it('says what to do next once a step has been inserted', () => {
    const inserted = { source: 'del raw\n%cellmeter reclaim', record: null };
    const cells: IAdviceCell[] = ran(ROWS);
    const sentences = said(cells.toSpliced(2, 0, inserted));
    expect(sentences.slice(1)).toEqual([
      'The inserted cells have not run yet. Restart the kernel and run all cells to see what they save.'
    ]);
  });

  it('deletes no name that the cells no longer make', () => {
    const cells = ran([['df = load()', 800, { old: 400, df: 300 }], ROWS[3]]);
    expect(said(cells).slice(1)).toEqual([
      NOTHING,
      'No cell names `old` (400 MB), so a new kernel may not have it.'
    ]);
  });
});

describe('advice after a card ran out', () => {
  /** The second run fails and keeps 7,040 MB. The third begins with `start`. */
  function failed(start: number): IAdviceCell[] {
    const onCard = { device: 'cuda:0' };
    const rows: Row[] = [
      ['model = make()', 100, { model: 296 }],
      ['step(model, 256)', 100],
      ['step(model, 118)', 100]
    ];
    const cells = ran(rows, onCard, onCard);
    const [gpu] = record().gpus;
    const tensors = (...sizes: number[]) => {
      const [start, end, peak] = sizes.map(size => size * MB);
      return {
        ...gpu,
        allocator: { ...gpu.allocator!, start, end, peak, exact: true }
      };
    };
    const failure = (card: object, reclaimable: number) => ({
      status: 'error',
      traceback_holds: reclaimable > 0,
      gpus: [{ ...card, out_of_memory: true, reclaimable }]
    });
    cells[0].record.gpus = [tensors(0, 296, 296)];
    Object.assign(
      cells[1].record,
      failure(tensors(296, 7336, 7336), 7040 * MB)
    );
    Object.assign(cells[2].record, failure(tensors(start, 591, 7631), 0));
    return cells;
  }

  it('names the traceback that the next attempt found on it', () => {
    expect(said(failed(7336))[0]).toBe(
      'Tensors on the GPU peaked at 7,631 MB in cell 3, where the card ran out. 7,336 MB was held before that cell began. ' +
        'The traceback of an earlier out-of-memory error held about 7,040 MB of that. Run `%cellmeter reclaim` before you try again.'
    );
  });

  it('finds that traceback in the history if the same cell was run again', () => {
    const cells = failed(7336);
    const history = cells.map(cell => cell.record!);
    const [advice] = adviceFor(cells.toSpliced(1, 1), history);
    expect(advice.traceback).toBe(7040 * MB);
  });

  it('does not blame a traceback that was reclaimed', () => {
    expect(adviceFor(failed(296))).toMatchObject([{ traceback: 0 }]);
  });
});

describe('the advice in cellmeter report', () => {
  const { write } = scratchFolder();
  const cells = ran(ROWS).map(({ source, record: { cpu, holdings } }, at) =>
    measuredCell(at + 1, { source, record: { cpu, holdings } })
  );
  const file = write(notebook(cells));

  it.each([
    ['table', 'stdout', '\n  `del raw` after cell 2 frees 400 MB.\n'],
    ['markdown', 'stdout', '\n- `del raw` after cell 2 frees 400 MB.\n'],
    ['html', 'stdout', '<li><code>del raw</code> after cell 2 frees 400 MB.'],
    ['json', 'stderr', '`del raw` after cell 2'],
    ['csv', 'stderr', '`del raw` after cell 2']
  ] as const)('follows the conclusion in %s', (format, stream, step) => {
    const text = cellmeter('report', file, '--format', format)[stream];
    expect(text.split('a machine needs')[1]).toContain(step);
  });

  it('is left out of a run that freed its variables', () => {
    const freed = write(notebook(cells, { free_unused: true }));
    expect(cellmeter('report', freed).stdout).not.toContain('`del');
  });
});
