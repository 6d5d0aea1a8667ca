import { expect, test } from '../harness';
import { savedCell } from '../harness/records';

const died = (death: object, fields: object = {}) =>
  savedCell({
    status: 'died',
    death: {
      signal: 'SIGKILL',
      exit_code: null,
      out_of_memory: false,
      ...death
    },
    ...fields
  });

test('a death by memory offers both guards, which then refuse an allocation', async ({
  lab
}) => {
  test.skip(process.platform !== 'linux', 'Only Linux enforces the limit.');
  const full = { used: 99, limit: 100, source: 'cgroup', last_share: 0.99 };
  const notebook = await lab.open([
    died({ out_of_memory: true }),
    died({ signal: null, with_server: true }, { pressure: full }),
    died({}),
    // Untouched, so that the machine is safe if the guard fails.
    'import mmap, psutil\nsize = psutil.virtual_memory().total - 2**20\nmmap.mmap(-1, size, mmap.MAP_PRIVATE)',
    '%cellmeter status'
  ]);
  const offers = notebook.node.getByRole('button', {
    name: 'Turn on the guards'
  });
  await expect(offers).toHaveCount(2);
  await expect(notebook.strip(2).node).not.toContainText('guards');
  await lab.setSettings({ guardPercent: 70 });
  await offers.first().click();
  await expect(offers).toHaveCount(0);
  await expect(lab.page.getByText('interrupt a cell at 70%')).toBeVisible();
  await lab.page.getByRole('button', { name: 'Undo' }).click();
  await expect(offers).toHaveCount(2);

  await lab.setSettings({});
  await offers.first().click();
  await expect(offers).toHaveCount(0);
  await notebook.run(3);
  await expect(notebook.strip(3).node).toContainText(
    /The guard refused an allocation on line 3 .* [\d,]+ MB of room\. “%cellmeter guardAllocations off” turns/
  );
  await expect(notebook.strip(3).node).not.toContainText('ulimit');
  await notebook.run(4);
  await expect(notebook.node).toContainText(/guardPercent +90 +front end/);
});
