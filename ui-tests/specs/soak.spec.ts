// Many notebooks in one page. With CELLMETER_SOAK=full there are 200, and the figures are printed.
import type { ICellMeter } from '../../src/tokens';
import { expect, test } from '../harness';
import { SETTINGS } from '../harness/app';
import { watchForLeaks } from '../harness/leaks';
import { Overview } from '../harness/overview';

const IS_FULL = process.env.CELLMETER_SOAK === 'full';
const [ROUNDS, PER_ROUND] = IS_FULL ? [5, 40] : [2, 2];
/** After the first round, which pays for compiling. Only the full soak can resolve it. */
const MOST_BYTES_EACH = 1000;
/** The overview holds on to what it last drew, even when hidden. */
const [MOST_RECORDS, MOST_METERS] = [8, 2];
/** JupyterLab's own come and go. */
const MOST_TIMERS_MORE = 10;

interface IToolbar {
  _options: { meter: object };
}

test('closed notebooks leave nothing behind', async ({ lab }) => {
  test.setTimeout(300_000 + ROUNDS * PER_ROUND * 10_000);
  const meter = await lab.service<ICellMeter>(SETTINGS);
  // The overview stays once it has been made.
  const overview = await Overview.open(lab);
  const leaks = await watchForLeaks(lab.page);

  /** Every second notebook has the overview open, and every fourth gets each kind of widget. */
  async function useNotebook(turn: number) {
    const hasOverview = turn % 2 === 0;
    if (hasOverview) {
      await Overview.open(lab);
    }
    const notebook = await lab.open(['x = 1', 'x + 1', '1 / 0']);
    await notebook.runAll();
    await notebook.run(0);
    const views = [notebook];
    if (hasOverview) {
      await expect(overview.rows).toHaveCount(3);
    }
    if (turn % 4 === 0) {
      await notebook.command('notebook:move-cell-down', 0);
      await notebook.command('cellmeter:toggle-details', 0);
      await notebook.openMenu();
      await lab.page.keyboard.press('Escape');
      views.push(await lab.openView(notebook));
    }
    await notebook.settle();

    const records = await meter.evaluateHandle(
      (meter, panel) => meter.runsOf(panel).map(run => run.record),
      notebook.panel
    );
    const counts = await records.evaluate(all =>
      all.map(record => record.execution_count! - all[0].execution_count!)
    );
    expect(counts, 'one record for each run').toEqual([0, 1, 2, 3]);
    await leaks.follow('record', records);
    const meters = await notebook.panel.evaluateHandle(({ toolbar }) =>
      [...toolbar.children()]
        .filter(item => item.hasClass('jp-CellMeterToolbar'))
        .map(item => (item as unknown as IToolbar)._options.meter)
    );
    expect(await meters.evaluate(all => all.length)).toBe(1);
    await leaks.follow('meter', meters);
    if (turn === 0) {
      // The watch does see each kind of thing while it is in use.
      const kinds = (await leaks.left()).map(thing => thing.split(':')[0]);
      expect(new Set(kinds)).toEqual(
        new Set(['connection', 'listener', 'object', 'websocket', 'widget'])
      );
    }
    for (const view of views) {
      await view.close();
    }
    if (hasOverview) {
      await lab.command('application:toggle-right-area');
    }
  }

  if (IS_FULL) {
    await leaks.sampleHeap();
  }
  const figures = [];
  for (let turn = 0; turn < ROUNDS * PER_ROUND; turn++) {
    await useNotebook(turn);
    if ((turn + 1) % PER_ROUND === 0) {
      let left: string[] = [];
      await expect(async () => {
        left = await leaks.left();
        const count = (name: string) =>
          left.filter(thing => thing === `object: ${name}`).length;
        expect(left.filter(thing => !thing.startsWith('object'))).toEqual([]);
        expect(count('record'), 'records').toBeLessThanOrEqual(MOST_RECORDS);
        expect(count('meter'), 'meters').toBeLessThanOrEqual(MOST_METERS);
      }).toPass();
      figures.push({
        notebooks: turn + 1,
        objects: left.length,
        timers: await leaks.timers(),
        ...(IS_FULL && (await leaks.heap()))
      });
    }
  }
  const [first, last] = [figures[0], figures[ROUNDS - 1]];
  if (IS_FULL) {
    console.table(figures);
    expect(last.ownBytes! - first.ownBytes!).toBeLessThan(
      (last.notebooks - first.notebooks) * MOST_BYTES_EACH
    );
  }
  await expect.poll(leaks.timers).toBeLessThan(first.timers + MOST_TIMERS_MORE);
  await leaks.stop();
});
