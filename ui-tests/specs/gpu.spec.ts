import { expect, test } from '../harness';
import { Overview } from '../harness/overview';
import { gpu, memory, savedCell } from '../harness/records';

test('a click on the mark of a sampled peak makes the next one exact', async ({
  lab
}) => {
  await lab.setSettings({}); // so that the click's change is taken back
  const notebook = await lab.open(
    ['import toy_torch; toy_torch.spike(512)', 'toy_torch.spike(256)'],
    { ownKernel: true }
  );
  const peaked = (index: number) =>
    notebook.strip(index).figure('peaked', 'GPU');
  await notebook.run(0, 1);
  await expect(peaked(0)).toHaveText('512');
  await expect(peaked(1)).toHaveText('≥0');

  await peaked(1).getByRole('button').click();
  await expect(
    lab.page.getByText(/max_memory_allocated\(\) now covers/)
  ).toBeVisible();
  await expect(notebook.strip(1).details).toHaveCount(0);
  await notebook.run(1);
  await expect(peaked(1)).toHaveText('256');
});

test('a cell that fills the card says so, and offers to reclaim only where that helps', async ({
  lab
}) => {
  const notebook = await lab.open(
    [
      'import toy_torch; toy_torch.spike(512); toy_torch.run_out()',
      'toy_torch.keep(512); toy_torch.run_out()'
    ],
    { ownKernel: true }
  );
  await notebook.run(0);
  const strip = notebook.strip(0);
  await expect(strip.figure('peaked', 'GPU')).toHaveText('512');
  await expect(strip.node).toContainText(
    'GPU ran out of memory. In use afterwards, of 8,192 MB: cache 512. Reclaiming frees about 512 MB.'
  );
  await strip.node.getByRole('button', { name: 'Reclaim memory' }).click();
  await expect(
    lab.page.getByText(/^(Reclaimed|Nothing to reclaim)/)
  ).toBeVisible();

  await notebook.run(1);
  const { node } = notebook.strip(1);
  await expect(node).toContainText('of 8,192 MB: tensors 512.');
  await expect(
    node.getByRole('button', { name: 'Reclaim memory' })
  ).toHaveCount(0);
});

test('tensors are told from the cache, other libraries and the whole card', async ({
  lab
}) => {
  const MB = 2 ** 20;
  const card = (tensors: object, reserved: number[], driver: object) =>
    gpu({
      allocator: {
        ...tensors,
        framework: 'PyTorch',
        reserved_start: reserved[0] * MB,
        reserved: reserved[1] * MB,
        reserved_peak: reserved[1] * MB
      },
      driver: { ...driver, scope: 'process' }
    });
  const whole = { ...memory(5000, 7000, 7000), scope: 'card' };
  const notebook = await lab.open(
    [
      card(memory(0, 500, 500), [0, 500], memory(0, 800, 800)),
      card(memory(500, 1500, 3100), [500, 7400], memory(800, 7700, 7700)),
      card(memory(500, 500, 500), [500, 500], memory(800, 2800, 2800)),
      gpu({ allocator: null, driver: whole })
    ].map(each => savedCell({ gpus: [each] }))
  );
  const peak = (index: number) => notebook.strip(index).figure('peak', 'GPU');
  await expect(peak(0)).toHaveText('peak 800 of 8,119 MB');
  await expect(notebook.strip(0).node).not.toContainText('outside');
  await expect(peak(1)).toHaveText('peak 7,700 of 8,119 MB, tensors 3,100');
  await expect(notebook.strip(2).node).toContainText(
    'GPU outside PyTorch: consumed 2,000, peaked ≥0 MB'
  );
  await expect(peak(3)).toHaveText('peak 7,000 of 8,119 MB (whole card)');
  await notebook.strip(1).detailsButton.click();
  await expect(notebook.strip(1).details).toContainText('Cache5,900 MB');
  const overview = await Overview.open(lab);
  await expect(overview.plot('GPU (whole card)')).toBeVisible();
});

test('the overview reads the cards unasked only once a cell has used one', async ({
  lab
}) => {
  const notebook = await lab.open(
    ['pass', 'import toy_torch; toy_torch.spike(1)'],
    { ownKernel: true }
  );
  const overview = await Overview.open(lab);
  await notebook.run(0);
  await expect(overview.rows).toHaveCount(1);
  // The kernel answers in order, so it would have listed its cards by then.
  await overview.button('Look').click();
  await expect(overview.button('Look')).toHaveCount(0);
  await expect(overview.button('Show')).toBeVisible();
  await notebook.run(1);
  await expect(overview.button('Show')).toHaveCount(0);
});

test('the others on a full card are named, as text', async ({ lab }) => {
  const holders = [
    { pid: 7, used: 6000 * 2 ** 20, name: '<b>train</b>', user: 'root' },
    { pid: 8, used: null, name: null, user: null }
  ];
  const gpus = [gpu({ out_of_memory: true, holders })];
  const notebook = await lab.open([savedCell({ status: 'error', gpus })]);
  await expect(notebook.strip(0).node).toContainText(
    'Also on the card: process 7 (<b>train</b>, root) with 6,000 MB; process 8.'
  );
});
