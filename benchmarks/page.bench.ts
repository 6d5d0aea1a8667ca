// What the extension adds to a large notebook in the page. The method is in docs/performance.md.
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { expect, test, type Browser, type Page } from '@playwright/test';
import { inRoot, root } from '../scripts/lib/paths.mjs';
import { startKernel, assignKernel } from '../ui-tests/harness/api';
import { notebookOf, writeNotebook } from '../ui-tests/harness/files';
import { JupyterHome, writeJson } from '../ui-tests/harness/home';
import { Lab } from '../ui-tests/harness/lab';
import { savedCell } from '../ui-tests/harness/records';
import {
  type IServer,
  launchServer,
  runningServer,
  useServer
} from '../ui-tests/harness/server';
import { CPU_PARTS, cpuClockOf, median, rounded } from './figures';

const CELLS = Number(process.env.CELLMETER_BENCH_CELLS ?? 1000);
const RUNS_OF_ALL = 8;
/** In order, each with its rounds. JupyterLab draws the cells that are off screen when idle. */
const WORKS = [
  ['opening', 8],
  ['drawing the rest', 1],
  ['scrolling', 12],
  ['Run All', RUNS_OF_ALL]
] as const;
const TARGET = 1.1;
const TARGET_RUN_ALL = 1.05;
const TARGET_KB = 60;

/** Each side's extension, and what it draws under a cell. */
const SIDES = [
  { name: 'bare', extension: null, footer: null },
  { name: 'bare again', extension: null, footer: null },
  {
    name: 'cellmeter',
    extension: 'cellmeter',
    footer: '.jp-CellMeterStrip[data-state="done"]'
  },
  {
    name: 'jupyterlab-execute-time',
    extension: 'jupyterlab-execute-time',
    footer: '.execute-time'
  }
];
type Side = (typeof SIDES)[number];

const servers = new Map<string | null, IServer>();
const endings: (() => unknown)[] = [];

test.beforeAll(async () => {
  const extensions = [...new Set(SIDES.map(side => side.extension))];
  for (const extension of extensions) {
    const home = new JupyterHome();
    const others = extensions.filter(other => other && other !== extension);
    writeJson(path.join(home.folder('config'), 'labconfig/page_config.json'), {
      disabledExtensions: Object.fromEntries(others.map(name => [name, true]))
    });
    endings.push(
      await launchServer({
        name: extension ?? 'bare',
        environment: inRoot('.venvs/peers'),
        args: [
          '--ZMQChannelsWebsocketConnection.iopub_msg_rate_limit=1000',
          '--KernelRestarter.time_to_dead=3'
        ],
        // Only with the checkout in reach does the server find the watcher.
        env: extension === 'cellmeter' ? { PYTHONPATH: root } : {},
        home
      })
    );
    servers.set(extension, runningServer());
  }
});

test.afterAll(() => Promise.all(endings.map(end => end())));

async function loadLab(page: Page, side: Side): Promise<Lab> {
  useServer(servers.get(side.extension)!);
  const lab = new Lab(page, '');
  await lab.load(`bench-${Date.now()}`);
  return lab;
}

/** As both extensions save a run, so that each has something to draw on opening. */
function ranCell(at: number) {
  const source = `x = ${at}`;
  const cell = savedCell({ run: at + 1, execution_count: at + 1 });
  const time = new Date(1_700_000_000_000 + at).toISOString();
  const execution = Object.fromEntries(
    [
      'iopub.status.busy',
      'iopub.execute_input',
      'shell.execute_reply.started',
      'shell.execute_reply',
      'iopub.status.idle'
    ].map(moment => [moment, time])
  );
  const metadata = { ...cell.metadata, execution };
  return { ...cell, source, metadata, execution_count: at + 1 };
}

/** Runs in the page. Each step resolves to its milliseconds. */
function stepsInPage(path: string) {
  const { commands } = window.jupyterapp;
  let panel: NotebookPanel | undefined;
  let position = 0;
  const sleep = (ms = 0) => new Promise(resolve => setTimeout(resolve, ms));
  const painted = () => new Promise(requestAnimationFrame).then(() => sleep());
  const timed = async (action: () => Promise<unknown>) => {
    const began = performance.now();
    await action();
    await painted();
    return performance.now() - began;
  };
  /** What an extension puts off until later counts too. */
  const untilStill = async (action: () => Promise<unknown>) => {
    const began = performance.now();
    let end = began + (await timed(action));
    const observer = new MutationObserver(() => (end = performance.now()));
    observer.observe(panel!.content.node, { childList: true, subtree: true });
    do {
      await sleep(500);
    } while (performance.now() - end < 500);
    observer.disconnect();
    return end - began;
  };
  return {
    close: () => panel!.dispose(),
    opening: () =>
      timed(async () => {
        panel = await commands.execute('docmanager:open', { path });
        await panel!.revealed;
        await panel!.content.widgets[0].ready;
      }),
    'drawing the rest': () =>
      untilStill(() =>
        Promise.all(panel!.content.widgets.map(cell => cell.ready))
      ),
    // By shares of the height, so that each side shows the same cells.
    scrolling: () =>
      timed(async () => {
        const scroller = panel!.content.outerNode;
        for (let step = 0; step < 10; step++) {
          scroller.scrollTop = (scroller.scrollHeight * ++position) / 120;
          await painted();
        }
      }),
    'Run All': () =>
      untilStill(() => commands.execute('notebook:run-all-cells'))
  };
}

async function prepare(browser: Browser, side: Side) {
  const page = await browser.newPage();
  await loadLab(page, side);
  const file = writeNotebook(
    notebookOf(Array.from({ length: CELLS }, (_, at) => ranCell(at)))
  );
  await assignKernel(file, await startKernel('python3'));
  const clock = await cpuClockOf(page);
  const readCpu = () => Promise.all(CPU_PARTS.map(clock));
  const steps = await page.evaluateHandle(stepsInPage, file);
  return { side, page, readCpu, steps };
}

test('the code that loads with the page', async ({ page }) => {
  const chunks: Promise<Buffer>[] = [];
  page.on('response', response => {
    if (response.url().includes('/extensions/cellmeter/')) {
      chunks.push(response.body());
    }
  });
  await loadLab(page, SIDES[2]);
  const kilobytes = { page: 0, probe: 0 };
  for (const chunk of await Promise.all(chunks)) {
    const part = chunk.includes('class Importer:') ? 'probe' : 'page';
    kilobytes[part] += gzipSync(chunk).length / 1000;
  }
  console.log(
    `Loaded with the page, gzipped: ${kilobytes.page.toFixed(1)} kB of ${TARGET_KB} allowed, ` +
      `and ${kilobytes.probe.toFixed(1)} kB of probe`
  );
});

test(`a notebook of ${CELLS} cells`, async ({ browser }) => {
  test.setTimeout(0);
  const pages: Awaited<ReturnType<typeof prepare>>[] = [];
  for (const [work, rounds] of WORKS) {
    // With or without an extension, a page that has closed the notebook often runs it more slowly.
    if (work === 'opening' || work === 'drawing the rest') {
      for (const [at, side] of SIDES.entries()) {
        await pages[at]?.page.close();
        pages[at] = await prepare(browser, side);
      }
    }
    const times = pages.map(() => [] as number[]);
    const cpu = pages.map(() => CPU_PARTS.map(() => [] as number[]));
    for (let turn = 0; turn < rounds * pages.length; turn++) {
      // Each side takes each place in turn.
      const at = (turn + Math.floor(turn / pages.length)) % pages.length;
      const { page, readCpu, steps } = pages[at];
      if (work === 'drawing the rest') {
        await steps.evaluate(steps => steps.opening());
      }
      // Or a turn would pay for the garbage of the one before.
      await page.requestGC();
      const before = await readCpu();
      times[at].push(
        await steps.evaluate((steps, work) => steps[work](), work)
      );
      for (const [part, after] of (await readCpu()).entries()) {
        cpu[at][part].push(after - before[part]);
      }
      if (work === 'opening') {
        await steps.evaluate(steps => steps.close());
        await page.waitForTimeout(500);
      }
    }
    // Each time is set against the mean of the two bare sides in the same round.
    const ratios = times.map(own =>
      own.map((ms, round) => (2 * ms) / (times[0][round] + times[1][round]))
    );
    report(work, times, ratios, cpu);
  }
  await expectAllRan(pages);
});

async function expectAllRan(pages: { side: Side; page: Page }[]) {
  for (const { side, page } of pages) {
    const last = page.locator(
      `.jp-Cell[data-windowed-list-index="${CELLS - 1}"]`
    );
    await expect(last.locator('.jp-InputPrompt')).toHaveText(
      `[${CELLS * RUNS_OF_ALL}]:`
    );
    await expect(page.locator('[title*="earlier run"]')).toHaveCount(0);
    for (const { footer } of SIDES.filter(other => other.footer)) {
      await expect(page.locator(footer!)).toHaveCount(
        footer === side.footer ? CELLS : 0
      );
    }
  }
}

/** Each list is by side, and ends in the rounds. */
function report(
  work: string,
  times: number[][],
  ratios: number[][],
  cpu: number[][][]
): void {
  const target = work === 'Run All' ? TARGET_RUN_ALL : TARGET;
  const rows = ratios.map((own, at) => {
    const side = SIDES[at];
    const ratio = rounded(median(own), 3);
    const verdict = `${target} ${ratio <= target ? 'met' : 'MISSED'}`;
    return {
      [work]: side.name,
      seconds: rounded(median(times[at]) / 1000),
      ratio,
      rounds: `${rounded(Math.min(...own))}-${rounded(Math.max(...own))}`,
      target: side.name === 'cellmeter' ? verdict : '',
      ...Object.fromEntries(
        CPU_PARTS.map((name, part) => [
          `CPU s: ${name}`,
          rounded(median(cpu[at][part]) / 1000)
        ])
      )
    };
  });
  console.table(rows);
}
