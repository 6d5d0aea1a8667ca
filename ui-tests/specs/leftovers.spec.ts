import { expect, test } from '../harness';
import { Overview } from '../harness/overview';
import { cpu, memory, savedCell } from '../harness/records';

const MB = 2 ** 20;
const variable = (name: string, size: number, fields: object = {}) => ({
  name,
  type: 'DataFrame',
  device: 'cpu',
  size: size * MB,
  plain: true,
  ...fields
});

test('a saved run names what it made, and marks what is not its own', async ({
  lab
}) => {
  const variables = [
    variable('old', 900),
    variable('<b>', 400, { grew: 100 * MB }),
    variable('batch', 300, { grew: 300 * MB, type: 'Tensor', device: 'cuda:0' })
  ];
  const notebook = await lab.open([
    savedCell({
      holdings: { variables, shares: [], complete: true },
      cpu: cpu({ ...memory(400, 500, 500), mapped: 250 * MB })
    }),
    savedCell({
      cpu: cpu({
        ...memory(900, 600, 900),
        late: 300 * MB,
        unreturned: 2 ** 27
      })
    }),
    savedCell({
      cpu: cpu({ ...memory(80, 90, 6089), unmapped_peak: 95 * MB })
    }),
    savedCell({ cpu: cpu({ ...memory(80, 1090, 5000), mapped: 1000 * MB }) })
  ]);
  const [made, late, summed, mapped] = [0, 1, 2, 3].map(at =>
    notebook.strip(at)
  );
  await expect(made.tags).toHaveText(['earlier run']);
  await made.detailsButton.click();
  await expect(made.details).toContainText(
    'Madebatch300 MB, new (Tensor, cuda:0)<b>400 MB, of which 100 new (DataFrame)Run'
  );
  await expect(late.tags.first()).toHaveText('300 MB freed by earlier cells');
  await expect(late.notices).toHaveCount(0);
  await late.detailsButton.click();
  await expect(late.details).toContainText('let go of 128 MB');
  const unmapped = 'peak ≥95 MB without mapped files';
  await expect(summed.tags.first()).toHaveText(unmapped);
  await notebook.scrollTo(3);
  await expect(mapped.tags.first()).toHaveText('1,000 MB is mapped files');
  await expect((await Overview.open(lab)).node).toContainText(unmapped);
});

test('what a del leaves behind is offered for reclaiming, until it is gone', async ({
  lab
}) => {
  const notebook = await lab.open(
    [
      'import numpy as np\nshown = np.ones(2**24)\nshown[:5]',
      'del shown',
      // The small pieces that stay keep the heap from shrinking by itself.
      'pieces = [np.ones(7500) for _ in range(6000)]\nkept = pieces[::100] + pieces[-1:]',
      'del pieces'
    ],
    { ownKernel: true }
  );
  const notices = notebook.node.locator('.jp-CellMeterStrip-notice');
  await notebook.runAll();
  await notebook.strip(3).expectState('done');
  await expect(notices).toHaveText([
    'Displayed results keep 128 MB alive that no variable holds.Reclaim memory',
    /^This cell let go of 3\d\d MB that did not go back to the system.Reclaim/
  ]);
  await notebook.strip(0).detailsButton.click();
  await expect(notebook.strip(0).details).toContainText('shown128 MB, new');

  await notices.first().getByRole('button').click();
  await expect(lab.page.getByText(/^Reclaimed 4\d\d MB/)).toBeVisible();
  await expect(notices).toHaveCount(0);
  await notebook.save();
  await lab.reload(notebook);
  await notebook.strip(1).expectState('done');
  await notebook.settle();
  await expect(notices).toHaveCount(0);

  await notebook.run(0, 1);
  await expect(notices).toHaveCount(1);
  await notebook.panel.evaluate(panel => panel.sessionContext.restartKernel());
  await expect(notices).toHaveCount(0);
});
