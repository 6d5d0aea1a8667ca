import { expect, test } from '../harness';
import { Overview } from '../harness/overview';
import { memory, savedCell } from '../harness/records';

const MB = 2 ** 20;

const worker = (name: string | null, state: string, fields: object) => ({
  name,
  state,
  limit: 2048 * MB,
  spilled: 0,
  on_disk: 0,
  ...fields
});

const workers = {
  ...memory(400, 1500, 1800),
  exact: false,
  limit: 4096 * MB,
  spilled: 64 * MB,
  on_disk: 80 * MB,
  counts: { present: 2, unknown: 0, joined: 1, left: 0, died: 1 },
  listed: [
    worker('1', 'died', { ...memory(200, 0, 200), exact: false }),
    worker('<b>0</b>', 'stayed', {
      ...memory(200, 1300, 1300),
      spilled: 64 * MB
    }),
    worker(null, 'joined', memory(0, 200, 300))
  ]
};

const silent = {
  ...workers,
  start: null,
  end: null,
  peak: null,
  reason: { code: 'scheduler-silent', detail: '' },
  counts: null,
  listed: []
};

test('Dask’s workers have a row, details and a place in the overview', async ({
  lab
}) => {
  const notebook = await lab.open([
    savedCell({ workers: silent }),
    savedCell({ workers })
  ]);
  const unknown = notebook.strip(0).figure('total', 'Workers');
  await expect(unknown).toHaveText('–');
  await expect(unknown).toHaveAttribute('title', /did not answer in time/);

  const strip = notebook.strip(1);
  const peak = strip.figure('peak', 'Workers');
  await expect(strip.figure('consumed', 'Workers')).toHaveText('1,100');
  await expect(peak).toHaveText('peak ≥1,800 of 4,096 MB');
  await expect(peak).toHaveAttribute('title', /need not coincide/);
  await expect(strip.tags.first()).toHaveText('1 worker died');

  await strip.detailsButton.click();
  await expect(strip.details).toContainText('2 at the end, 1 joined, 1 died');
  await expect(strip.details).toContainText(
    'Worker <b>0</b>peak 1,300 of 2,048 MB, spilled 64 MB'
  );

  const overview = await Overview.open(lab);
  await expect(overview.node).toContainText('Workerspeak ≥1,800 of 4,096 MB');
  await expect(overview.rows.first()).toContainText('≥1,400 MB');

  await lab.command('cellmeter:toggle-layout');
  await expect(strip.line).toContainText('| Workers: 1100/≥300/1500 MB |');
});
