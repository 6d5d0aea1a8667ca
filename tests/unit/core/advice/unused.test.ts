import { describe, expect, it } from 'vitest';

import { doubtText, Usage } from '../../../../src/core/advice/unused';

/** What becomes of `raw`, made in cell 0, with `source` as cell 1 of 3. */
const needOf = (source: string) =>
  new Usage(['raw = f()', source, '1']).of('raw');

describe('a name', () => {
  it.each([
    '',
    '# raw',
    'raw_2 = draw',
    'print("raw rows:", n)',
    'print(f"raw rows: {n}" + "raw")',
    'plt.title("raw")',
    'pd.read_csv("data/raw.csv")',
    'def f(raw, *, n=1):\n    """Cleans raw."""\n    return raw',
    'def f():\n    for i, (raw, b) in g():\n        print(raw)',
    'def f():\n    raw = 1\n    return lambda: raw',
    'g = lambda raw: raw',
    'model.eval(); vars(args); dir(np)',
    'if __name__ == "__main__":\n    main()',
    '%matplotlib inline\n!ls\nnp.sum?\n%run setup.py',
    '%%time\nx = 1',
    'get_ipython().run_line_magic("matplotlib", "inline")',
    'x = (a\n  %b)'
  ])('is not needed by %j', source => {
    expect(needOf(source)).toEqual({ lastCell: 0 });
  });

  it.each([
    'raw.sum()',
    'del raw',
    'raw / 255.',
    'def f():\n    yield\nraw',
    'with f(raw) as (a, b): pass',
    'ｒａｗ',
    'print(f"{raw.shape} {1:{raw}}")',
    '[raw[i] for i in x]',
    'sum(raw[i] for i in x)',
    'def f(raw=raw): return raw',
    '%time y = raw.sum()',
    '%%time\r\nraw.sum()',
    'files = !echo {raw}',
    'if x:\n    !echo \\\n $raw',
    'raw?',
    'globals()[name]',
    'name in locals()',
    'eval(name)',
    'dir()',
    '%whos',
    'whos',
    'r*?',
    '%cellmeter variables',
    'dill.dump_session(path)'
  ])('is needed until %j', source => {
    expect(needOf(source)).toEqual({ lastCell: 1 });
  });

  it.each([
    ['function', 'def f(): return raw'],
    ['function', 'async def f(): raw.x = 1'],
    ['function', 'def f():\n    global raw\n    raw = raw + 1'],
    ['function', 'def f():\n    x = [raw for raw in y]\n    return raw'],
    ['function', 'def f():\n    def g(): raw = 1\n    return raw'],
    ['function', 'def f(raw):\n    class A:\n        raw = raw'],
    ['function', 'def f():\n    !echo $raw'],
    ['function', 'class A:\n    raw = 1\n    def f(self): return raw'],
    ['function', 'f = lambda: raw'],
    ['function', 'g = (raw[i] for i in x)'],
    ['function', 'g = zip(raw[i] for i in x)'],
    ['string', 'df.query("a > @raw")'],
    ['string', 'q = "select * from\\nraw"'],
    ['string', 'q = f"select * from ra{x}"'],
    ['string', 'print(duckdb.sql("from raw"))'],
    ['string', 'print("from raw", file=query)'],
    ['string', '%ls\nq = """\n%raw\n"""'],
    ['magic', '%sql create view v as from raw'],
    ['magic', '%%sql\nfrom raw'],
    ['unreadable', 'def f(:\n    raw'],
    ['unreadable', `raw${' + 1'.repeat(20_000)} +`],
    ['address', 'import weakref'],
    ['address', 'p = x.ctypes.data'],
    ['address', 'seen = {id(x)}'],
    ['lookup', 'g = globals()'],
    ['lookup', 'def f(name): return globals()[name]'],
    ['lookup', 'def f(name): return eval(name)'],
    ['lookup', 'exec(code)'],
    ['lookup', '%run -i more.py'],
    ['lookup', 'run more.ipynb'],
    ['lookup', '%timeit globals()[name]'],
    ['lookup', '%%unknown\nglobals()[name]'],
    ['lookup', 'import __main__ as m'],
    ['lookup', 'm = sys.modules["__main__"]'],
    ['lookup', 'm = sys.modules[__name__]'],
    ['lookup', 'shell = get_ipython()'],
    ['lookup', 'n = f.__globals__']
  ])('is in doubt for a %s (case %#)', (doubt, source) => {
    expect(needOf(source)).toEqual({ doubt, cell: 1 });
  });

  it('has a doubt only once no later cell has it', () => {
    const usage = new Usage(['größe = 1', 'größe', '%who', '1']);
    expect([0, 1, 2].map(cell => usage.doubtAfter('größe', cell))).toEqual([
      null,
      { doubt: 'lookup', cell: 2 },
      null
    ]);
    expect(usage.isUnusedAfter('größe', 1)).toBe(false);
    expect(usage.isUnusedAfter('größe', 2)).toBe(true);
    expect(doubtText('lookup', 'cell 3')).toMatch(/^cell 3 can reach/);
  });
});

describe('outputs', () => {
  const areUnused = (source: string) =>
    new Usage(['df', source]).outputsUnusedAfter(0);

  it.each([
    '_',
    'x = __ + 1',
    '_1.shape',
    'Out[1]',
    'duckdb.sql("from _")',
    '!echo {_}',
    'globals()[name]',
    'f(_'
  ])('are needed by %j', source => expect(areUnused(source)).toBe(false));

  it.each([
    'for _ in x: pass',
    '[1 for _ in x]',
    'a, _ = f()',
    '"_".join(x)',
    'f"{x}_1"'
  ])('are not needed by %j', source => expect(areUnused(source)).toBe(true));
});
