import fs from 'node:fs';
import type { ICellMeter } from '../../src/tokens';
import { expect, keep, type Notebook, test } from '../harness';
import { Overview } from '../harness/overview';
import { cpu, gpu, hashOf, memory, savedCell } from '../harness/records';

const ran = (source: string, at: number, fields: object) => ({
  ...savedCell({
    started: 1_700_000_000 + at,
    execution_count: at,
    source_hash: hashOf(source.trim()),
    ...fields
  }),
  execution_count: at,
  source
});
const saved = () => [
  ran('\nload()\nmore()', 1, { cpu: cpu(memory(100, 600, 600)), seconds: 2 }),
  ran('=join("<b>")', 2, { cpu: cpu(memory(600, 700, 9000)), gpus: [gpu()] }),
  ran('die()', 3, {
    cpu: cpu(memory(700, 750, 750)),
    seconds: 60,
    status: 'died'
  }),
  ran('again()', 4, { cpu: cpu(memory(50, 60, 60)), kernel: 'the-next' })
];
const activeCell = (notebook: Notebook) =>
  notebook.panel.evaluate(panel => panel.content.activeCellIndex);

test('an empty panel says what to do, and follows the runs and the notebook', async ({
  lab
}) => {
  const overview = await Overview.open(lab);
  await expect(overview.node).toContainText('Open a notebook');
  const first = await lab.open([keep(8), keep(32)]);
  await expect(overview.node).toContainText('Run some cells');
  await first.run(0, 1);
  await expect(overview.rows).toHaveText([
    /keep\(32\)3\d MB/,
    /keep\(8\)\d+ MB/
  ]);

  await lab.open(saved());
  await expect(overview.rows).toHaveCount(4);
  await first.command('notebook:clear-cell-output', 1);
  await expect(overview.rows).toHaveText([/keep\(8\)/]);
});

test('the ranking sorts by each figure, and works from the keyboard', async ({
  lab
}) => {
  const notebook = await lab.open(saved());
  await notebook.expectFocus();
  await (await notebook.openMenu()).getByText('Show Overview').click();
  const overview = await Overview.open(lab);
  await expect(overview.node).toContainText('4 cells0:01:02.058');
  await expect(overview.node).toContainText('CPUpeak 9,000 of 24,576 MB');
  await expect(overview.rows).toHaveText([
    '[2] =join("<b>")8,400 MB',
    '[1] load()500 MB',
    '[3] Kernel dieddie()50 MB',
    '[4] again()10 MB'
  ]);
  for (const [key, top] of [
    ['Consumed', /load\(\)500 MB/],
    ['Peak', /join.*9,000 MB/],
    ['GPU', /join.*512 MB/],
    ['Time', /die\(\)0:01:00.000/],
    ['Needed', /join/],
    ['Needed', /again/]
  ] as const) {
    await overview.button(key).press('Enter');
    await expect(overview.rows.first()).toHaveText(top);
  }

  await overview.button('Time').focus();
  for (const key of ['Tab', 'ArrowDown', 'Enter']) {
    await lab.page.keyboard.press(key);
  }
  await expect.poll(() => activeCell(notebook)).toBe(2);
});

test('a stripped GPU notebook is ranked by its card, and has its tensors’ highest peak', async ({
  lab
}) => {
  const card = (tensors: number, total: number) => ({
    cpu: cpu(memory(700, 700, 700)),
    gpus: [
      gpu({
        allocator: {
          ...memory(300, 300, tensors),
          framework: 'PyTorch',
          reserved: (total - 300) * 2 ** 20
        },
        driver: { ...memory(600, total, total), scope: 'process' }
      })
    ]
  });
  const cells = [
    ran('import torch', 1, { cpu: cpu(memory(100, 700, 700)) }),
    ran('step(256)', 2, card(7336, 8062)),
    ran('step(118)', 3, card(7631, 7931))
  ];
  // As nbstripout leaves them.
  await lab.open(
    cells.map((cell, at) => ({ ...cell, id: `${at}`, execution_count: null }))
  );
  const overview = await Overview.open(lab);
  await expect(overview.rows).toHaveText([/118/, /256/, /import torch/]);
  await expect(overview.node).toContainText('8,062 of 8,119 MBtensors 7,631');
});

test('a click reaches a cell that is far away, under collapsed headings', async ({
  lab
}) => {
  const heading = (source: string) => ({
    cell_type: 'markdown',
    source,
    execution_count: undefined,
    outputs: undefined,
    metadata: { 'jp-MarkdownHeadingCollapsed': true }
  });
  const filler = Array.from({ length: 120 }, () => 'pass');
  const notebook = await lab.open([
    ...filler,
    heading('# One'),
    heading('## Two'),
    saved()[0]
  ]);
  const overview = await Overview.open(lab);
  await expect(notebook.cell(122)).not.toBeInViewport();
  await overview.rows.first().click();
  await expect(notebook.strip(122).node).toBeInViewport();
  expect(await activeCell(notebook)).toBe(122);
});

test('the picture marks restarts and deaths, names a run and goes to it', async ({
  lab
}) => {
  const notebook = await lab.open(saved());
  const overview = await Overview.open(lab);
  const path = (kind: string) => overview.plot().locator(`path.jp-mod-${kind}`);
  await expect(path('death')).toHaveAttribute('d', 'M2.5 0V400');
  await expect(path('restart')).toHaveAttribute('d', 'M3 0V400');
  await expect(overview.node).toContainText('limit 24,576 MB');
  await expect(overview.plot('GPU')).toBeVisible();

  const { width } = (await overview.plot().boundingBox())!;
  const position = { x: width * 0.4, y: 40 };
  await overview.plot().hover({ position });
  await expect(overview.node).toContainText('[2] =join("<b>")peak 9,000 MB');
  await overview.plot().click({ position });
  await expect.poll(() => activeCell(notebook)).toBe(1);
});

test('the exports hold each cell, a formula stays text, and an edit is marked', async ({
  lab
}) => {
  const notebook = await lab.open(saved());
  const overview = await Overview.open(lab);
  const exported = async (format: string) => {
    const download = lab.page.waitForEvent('download');
    await overview.button(format).click();
    return fs.readFileSync(await (await download).path(), 'utf8');
  };
  const rows = JSON.parse(await exported('JSON'));
  expect(rows).toHaveLength(4);
  expect(rows[0]).toMatchObject({
    cell: 1,
    cpu_needed: 500 * 2 ** 20,
    gpu_peak: null
  });
  const lines = (await exported('CSV')).split('\n');
  expect(lines[0]).toMatch(
    /^\ufeffcell,id,execution_count,status,seconds,cpu_consumed/
  );
  expect(lines[2]).toMatch(/,"'=join\(""<b>""\)",/);

  await notebook.setSource(0, 'load()\nless()');
  await expect(overview.rows.filter({ hasText: 'out of date' })).toHaveText([
    '[1] out of dateload()500 MB'
  ]);
  expect(JSON.parse(await exported('JSON'))).toMatchObject(
    [true, false, false, false].map(out_of_date => ({ out_of_date }))
  );
  expect(await exported('CSV')).toMatch(/,out_of_date\n.*,true\n.*,false\n/);
});

test('a strip shows a change beyond noise, and its details list the runs', async ({
  lab
}) => {
  const notebook = await lab.open([keep(200)]);
  const strip = notebook.strip(0);
  await notebook.run(0, 0);
  await strip.detailsButton.click();
  await expect(strip.details.getByText(/CPU needed (19|20)\d MB/)).toHaveCount(
    2
  );
  await expect(strip.node).not.toContainText('MB needed');
  await notebook.setSource(0, keep(50));
  await notebook.run(0);
  await expect(strip.node).toContainText(/−1[45]\d MB needed/);
});

test('on request it accounts for the memory, and reclaims', async ({ lab }) => {
  const notebook = await lab.open(
    [
      'import numpy as np\nbig = same = np.ones((4096, 4096)); view = big[::2]',
      '(lambda batch: 1 / 0)(np.ones(2**23))',
      'pass'
    ],
    { kernelName: 'bare' }
  );
  await notebook.run(0, 1);
  const overview = await Overview.open(lab);
  const account = overview.node.locator('.jp-CellMeterAccount');
  const stale = overview.node.getByText('out of date');
  await expect(overview.variables).toHaveCount(0);
  await overview.button('Look').click();
  await expect(overview.variables.first()).toHaveText(
    'big, same128 MBndarray, 4096 × 4096 float64, cpuDeleting it frees 0 MB.Shares with view.'
  );
  await expect(account).toContainText('Variables128 MBLast traceback64 MB');
  const [total, ...parts] = await account
    .locator(':is(h4, li) > * > .jp-CellMeterOverview-figure')
    .evaluateAll(figures => figures.map(one => parseInt(one.textContent)));
  expect(parts.reduce((sum, part) => sum + part)).toBeCloseTo(total, -1);

  await expect(stale).toHaveCount(0);
  await notebook.run(2);
  await expect(stale).toBeVisible();
  await overview.button('Reclaim memory').click();
  await expect(account).not.toContainText('Last traceback');
  await expect(stale).toHaveCount(0);
});

test('the account shows cards, columns and graphs as text, and an older probe’s list', async ({
  lab
}) => {
  const MB = 2 ** 20;
  const frame = { names: ['df'], type: 'DataFrame', size: 300 * MB };
  const older = { variables: [frame], traceback: { size: 9 * MB } };
  const column = { name: '<b>', type: 'int64', size: 80 * MB };
  const reply = {
    total: 500 * MB,
    parts: { children: 400 * MB, constructor: 100 * MB, free: '<i>' },
    named: [{ part: 'children', kind: 'joblib', size: 390 * MB, count: 4 }],
    gpus: [{ index: 1, total: 900 * MB, parts: { other_tensors: 900 * MB } }],
    variables: [
      {
        ...frame,
        frees: 300 * MB,
        narrowing: 70 * MB,
        columns: [{ ...column, narrower: 'int8', saving: 70 * MB }, 7]
      },
      { names: ['val'], type: 'list', size: 0, graphs: true }
    ]
  };
  const answers = (value: object) =>
    `import json\nget_ipython()._cellmeter_probe._operations["variables"] = lambda _: json.loads('${JSON.stringify(value)}')`;
  const notebook = await lab.open([answers(reply), answers(older)], {
    ownKernel: true
  });
  await notebook.run(0);
  const overview = await Overview.open(lab);
  const accounts = overview.node.locator('.jp-CellMeterAccount');
  await overview.button('Look').click();
  await expect(accounts).toHaveText([
    'CPU500 MBChild processes400 MB4 joblib workers390 MBconstructor100 MB',
    'GPU1900 MBOther tensors900 MB'
  ]);
  await expect(overview.variables).toHaveText([
    'val0 MBlistHolds autograd graphs, which are not in its size.',
    'df300 MBDataFrameSmaller types save 70 MB<b>80 MBint64; int8 saves 70 MB'
  ]);

  await notebook.run(1);
  await overview.button('Refresh').click();
  await expect(accounts).toHaveCount(0);
  await expect(overview.variables).toHaveText([
    'df300 MBDataFrame',
    'Last traceback9 MB',
    'Displayed results0 MB'
  ]);
});

test('a click lists the cards, with their locks', async ({ lab }) => {
  const card = `dict(index=0, name="Toy", total=2**33, used=2**31, free=3 * 2**31, own=2**30, locked_by="<i>someone</i>")`;
  const notebook = await lab.open(
    [
      `get_ipython()._cellmeter_probe._operations["cards"] = lambda _: {"cards": [${card}]}`
    ],
    { ownKernel: true }
  );
  await notebook.run(0);
  const overview = await Overview.open(lab);
  await overview.button('Show').click();
  await expect(overview.node.locator('.jp-CellMeterCards')).toHaveText(
    'GPU0 Toy6,144 MB free2,048 of 8,192 MB used, 1,024 MB by this kernelLocked by <i>someone</i>'
  );
});

test('another extension reads the records through the token', async ({
  lab
}) => {
  const notebook = await lab.open([{ id: 'mine', source: keep(8) }]);
  const meter = await lab.service<ICellMeter>('cellmeter:plugin');
  const heard = meter.evaluate(
    (meter, panel) =>
      new Promise(resolve =>
        meter.runsChanged.connect((_, context) => {
          if (context === panel.context) {
            resolve(meter.runsOf(panel));
          }
        })
      ),
    notebook.panel
  );
  await notebook.run(0);
  expect(await heard).toMatchObject([
    { cellId: 'mine', record: { status: 'ok' } }
  ]);
});

test('the panel opens in Notebook 7, and stays open', async ({ notebook7 }) => {
  await notebook7.open(saved());
  await Overview.open(notebook7);
  const overview = await Overview.open(notebook7);
  await expect(overview.rows).toHaveCount(4);
});
