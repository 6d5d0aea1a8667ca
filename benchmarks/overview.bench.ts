// The overview on a notebook of 2,000 cells and 10,000 runs.
import type { ICodeCellModel } from '@jupyterlab/cells';
import type { ICellMeter } from '../src/tokens';
import { expect, test } from '../ui-tests/harness';
import { Overview } from '../ui-tests/harness/overview';
import { cpuClockOf, median, rounded } from './figures';

const CELLS = 2000;
const RUNS = 10_000;
/** Longer than the panel's throttle, so that every record pays for a redraw of its own. */
const ALONE = { name: 'alone', count: 1, pause: 400 };
/** As in a Run All of quick cells. */
const STREAM = { name: '30 a second', count: 40, pause: 30 };
const ROUNDS = 5;
const ALONE_PER_ROUND = 9;

// Running 10,000 cells would take minutes, so one real record is copied.
const FILL_HISTORY = `
import json, random
history = get_ipython()._cellmeter_probe._history
last = history._entries[-1]
for run in range(2, ${RUNS} + 2):
    message = json.loads(last.message)
    record, cell = message["record"], f"c{run % ${CELLS}}"
    message.update(request=f"r{run}", notebook=None)
    record.update(run=run, cell_id=cell, started=record["started"] + run / 1e6)
    record["cpu"]["peak"] += random.randrange(2**30)
    history.add(type(last)(run, f"r{run}", None, cell, json.dumps(message)))
`;

test('the overview', async ({ lab }) => {
  // JupyterLab would spend many minutes drawing the cells that are off screen.
  await lab.page.evaluate(() => void (window.requestIdleCallback = () => 0));
  const filler = await lab.open(['pass', FILL_HISTORY]);
  await filler.run(0, 1);
  const cells = Array.from({ length: CELLS }, (_, at) => ({
    id: `c${at}`,
    source: `step(${at})`
  }));
  const notebook = await lab.open(cells);
  await notebook.strip(0).expectState('done');
  const read = await cpuClockOf(lab.page);

  const busyMs = async (action: () => Promise<unknown>) => {
    const before = await read();
    await action();
    return (await read()) - before;
  };
  await expect
    .poll(() => busyMs(() => lab.page.waitForTimeout(1000)), {
      timeout: 60_000
    })
    .toBeLessThan(20);

  const meter = await lab.service<ICellMeter>('cellmeter:plugin');
  const endRuns = await notebook.panel.evaluateHandle((panel, meter) => {
    type Emitter = { _iopubMessage: { emit(message: object): void } };
    const kernel = panel.sessionContext.session!.kernel as unknown as Emitter;
    const last = meter.runsOf(panel).at(-1)!.record;
    const upTo = (bytes: number) => Math.floor(Math.random() * bytes);
    let run = last.run;
    const send = (at: number) => {
      const end = last.cpu.start! + upTo(2 ** 26);
      const record = {
        ...last,
        run: ++run,
        cell_id: `c${at}`,
        started: Date.now() / 1000,
        seconds: Math.random() / 10,
        cpu: { ...last.cpu, end, peak: end + upTo(2 ** 30) }
      };
      const data = { type: 'record', request: `r${run}`, record };
      kernel._iopubMessage.emit({
        header: { msg_type: 'comm_msg' },
        parent_header: {},
        content: { comm_id: 'cellmeter', data }
      });
    };
    return async (withRecord: boolean, { count, pause }: typeof ALONE) => {
      for (let left = count; left > 0; left--) {
        const at = upTo(5);
        // JupyterLab draws a frame for the new prompt, with or without a record.
        const cell = panel.model!.cells.get(at) as ICodeCellModel;
        cell.executionCount = (cell.executionCount ?? 0) + 1;
        if (withRecord) {
          send(at);
        }
        await new Promise(resolve => setTimeout(resolve, pause));
      }
      await new Promise(resolve => setTimeout(resolve, 400 - pause)); // for the last redraw
    };
  }, meter);
  const perRun = async (withRecord: boolean, pace: typeof ALONE) =>
    (await busyMs(() =>
      endRuns.evaluate((endRuns, args) => endRuns(...args), [
        withRecord,
        pace
      ] as const)
    )) / pace.count;
  const timeToShow = (command: string, args: object, selector: string) =>
    lab.page.evaluate(
      async ([command, args, selector]) => {
        const started = performance.now();
        await window.jupyterapp.commands.execute(command, JSON.parse(args));
        while (!document.querySelector(selector)?.clientHeight) {
          await new Promise(requestAnimationFrame);
        }
        await new Promise(resolve => setTimeout(resolve)); // after the frame is painted
        return performance.now() - started;
      },
      [command, JSON.stringify(args), selector]
    );

  const inspector = await timeToShow(
    'property-inspector:show-panel',
    {},
    '.jp-PropertyInspector'
  );
  await lab.command('application:toggle-right-area');
  await lab.page.waitForTimeout(3000);
  const opening = await timeToShow(
    'cellmeter:show-overview',
    {},
    '.jp-CellMeterRanking li'
  );
  const overview = await Overview.open(lab);
  await expect(overview.node).toContainText(`${CELLS} cells`);
  console.log(
    `Opening the overview: ${opening.toFixed(0)} ms of 300 allowed, ` +
      `${(opening / inspector).toFixed(1)} times JupyterLab's property inspector`
  );

  const samples = new Map<string, number[]>();
  const sample = async (side: string, withRecord: boolean) => {
    for (const pace of [...Array(ALONE_PER_ROUND).fill(ALONE), STREAM]) {
      const name = `${side}/${pace.name}`;
      const ms = await perRun(withRecord, pace);
      samples.set(name, [...(samples.get(name) ?? []), ms]);
    }
    await lab.page.waitForTimeout(ALONE.pause);
  };
  for (let round = 0; round < ROUNDS; round++) {
    await lab.command('application:toggle-right-area');
    await sample('no record', false);
    await sample('closed', true);
    await lab.command('cellmeter:show-overview');
    await lab.page.waitForTimeout(ALONE.pause);
    await sample('open', true);
  }
  await expect(overview.node).toContainText(`${RUNS} runs`);
  const rows = [ALONE, STREAM].flatMap(({ name }) => {
    const msOf = (side: string) => median(samples.get(`${side}/${name}`)!);
    return ['no record', 'closed', 'open'].map(side => ({
      'the end of a run': name,
      side,
      ms: rounded(msOf(side)),
      ratio: rounded(msOf(side) / msOf('no record')),
      'the record’s ms, of 5 allowed': rounded(msOf(side) - msOf('no record'))
    }));
  });
  console.table(rows);
});
