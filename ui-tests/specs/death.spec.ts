import { expect, Gate, keep, test } from '../harness';
import { kernelProcess } from '../harness/api';
import { cpu, savedCell, writtenCell } from '../harness/records';
import { smallTargets } from './support/targets';

const KILL = 'import os; os.kill(os.getpid(), 9)';

test('the cell that killed the kernel says so, also after a reload', async ({
  lab
}) => {
  const gate = new Gate();
  const notebook = await lab.open(
    [`${keep(200)}\n${gate.wait}\n${KILL}`, 'pass'],
    { ownKernel: true }
  );
  const strip = notebook.strip(0);
  const lines = `${keep(200)}\n${gate.wait}\n${KILL}`.split('\n').length;
  const expectLastWords = async () => {
    await expect(strip.tags).toHaveText(['Kernel died']);
    await expect(strip.node).toContainText(
      /ended by SIGKILL in this cell\. Its last known peak was [23]\d\d of [\d,]+ MB/
    );
    await expect(strip.node).not.toContainText('out of memory');
    await expect(strip.lastLine).toHaveText(
      `It was running line ${lines} ${KILL}`
    );
    await expect(strip.node.locator('.jp-mod-drawn')).toBeVisible();
  };
  await notebook.start(0);
  await notebook.start(1);
  await expect(strip.figure('consumed')).toHaveText(/^(19|20)\d$/);
  await expect(strip.node.locator('.jp-mod-drawn')).toBeVisible();
  await expect(strip.presentLine).toHaveText(`line ${lines - 1}`);
  gate.open();
  await lab.acceptDialog();
  await expectLastWords();
  await notebook.strip(1).expectAbsent();

  await lab.reload(notebook);
  await expectLastWords();
});

test('the status bar drops a dead kernel’s memory before Jupyter tells of the death', async ({
  lab
}) => {
  const gate = new Gate();
  const notebook = await lab.open([`${gate.wait}\n${KILL}`], {
    ownKernel: true
  });
  const status = lab.page.locator('.jp-CellMeterStatus');
  await notebook.start(0);
  await expect(status).toHaveText(/^Kernel: \d/);
  // The page is left with the watcher's word alone.
  await notebook.panel.evaluate(({ sessionContext }) => {
    const kernel = sessionContext.session!.kernel as unknown as {
      _ws: WebSocket;
    };
    kernel._ws.onmessage = null;
  });
  gate.open();
  await expect(notebook.strip(0).tags).toHaveText(['Kernel died']);
  await expect(status).toHaveText('');
});

test('a death is there for a user whose notebook was closed', async ({
  lab
}) => {
  const gate = new Gate();
  const closed = await lab.open([`${gate.wait}\nimport os; os._exit(3)`], {
    ownKernel: true
  });
  await closed.start(0);
  await closed.strip(0).expectState('running');
  const id = await closed.panel.evaluate(
    panel => panel.sessionContext.session!.kernel!.id
  );
  const before = await kernelProcess(id);
  await closed.close();
  gate.open();
  await expect.poll(() => kernelProcess(id)).not.toBe(before);

  const notebook = await lab.openFile(closed.path, null);
  await expect(notebook.strip(0).node).toContainText('exited with code 3');
});

test('a notebook says that its idle kernel was killed, until that is dismissed', async ({
  lab
}) => {
  const first = await lab.open([keep(200)], { ownKernel: true });
  const banner = lab.page.locator('.jp-CellMeterBanner');
  const text =
    /^On .*\d:\d\d.*, the kernel was ended by SIGKILL while it was idle\. It held [23]\d\d MB/;
  await first.run(0);
  await first.save();
  process.kill(Number(await first.ask('__import__("os").getpid()')), 'SIGKILL');
  await lab.acceptDialog();
  await expect(banner).toHaveText([text]);
  await expect(banner).toBeInViewport({ ratio: 1 });
  expect(await smallTargets(lab.page)).toEqual([]);
  await first.close();

  const second = await lab.openFile(first.path, null);
  await expect(banner).toHaveText([text]);
  const dismissed = lab.page.waitForResponse(/\/dismissed/);
  await banner.getByRole('button', { name: 'Dismiss' }).click();
  await expect(banner).toHaveCount(0);
  await dismissed;
  await second.close();

  const third = await lab.openFile(first.path, null);
  await expect(third.strip(0).tags).toHaveText(['earlier run']);
  await expect(banner).toHaveCount(0);
});

test('a restart by the user is not a death', async ({ lab }) => {
  const notebook = await lab.open([new Gate().wait], { ownKernel: true });
  await notebook.start(0);
  await expect(notebook.strip(0).figure('total')).toBeVisible();
  await notebook.panel.evaluate(panel => panel.sessionContext.restartKernel());
  await notebook.settle();
  await expect(notebook.node.getByText('Kernel died')).toHaveCount(0);
  await expect(notebook.node.locator('[data-state="running"]')).toHaveCount(0);
});

test('without the watcher the cell is still named', async ({ lab }) => {
  await lab.withoutWatcher();
  const gate = new Gate();
  const notebook = await lab.open([`${gate.wait}\n${KILL}`], {
    ownKernel: true
  });
  await notebook.start(0);
  await notebook.strip(0).expectState('running');
  gate.open();
  await lab.acceptDialog();
  await expect(notebook.strip(0).tags).toHaveText(['Kernel died']);
  await expect(notebook.strip(0).node).toContainText(
    'for a cause that is not known'
  );
});

test('a crash that loses all word of its cell still names it', async ({
  lab
}) => {
  const notebook = await lab.open([KILL, 'pass'], { ownKernel: true });
  await notebook.settle();
  await notebook.ask('__import__("workload").lose_next_messages()');
  await notebook.activate();
  await lab.startCommand('notebook:run-all-cells');
  await lab.acceptDialog();
  await expect(notebook.strip(0).tags).toHaveText(['Kernel died']);
  await expect(notebook.strip(0).node).toContainText('as this cell began');
  await notebook.strip(1).expectAbsent();
});

test('a MemoryError under a ulimit names that limit', async ({ lab }) => {
  const limited = cpu({ limit: 2 ** 31, limit_source: 'ulimit-v' });
  const notebook = await lab.open([
    savedCell({ status: 'error', error: 'MemoryError', cpu: limited })
  ]);
  await expect(notebook.strip(0).node).toContainText(
    'under ulimit -v, which lets a process reserve 2,048 MB.'
  );
});

test('a cell that only waited is not blamed for another notebook’s crash', async ({
  lab
}) => {
  const gate = new Gate();
  const [waiting, crashing] = await lab.openCopies(
    [`${gate.wait}\n${KILL}`, 'pass'],
    { ownKernel: true }
  );
  await crashing.start(0);
  await crashing.strip(0).expectState('running');
  await waiting.start(1);
  await waiting.strip(1).expectState('queued');
  gate.open();
  await expect(crashing.strip(0).tags).toHaveText(['Kernel died']);
  await waiting.strip(1).expectAbsent();
  await lab.acceptDialogs();
});

test('the guard says whether it stopped the cell in time', async ({ lab }) => {
  const guarded = {
    guard: {
      used: 92 * 2 ** 20,
      threshold: 90 * 2 ** 20,
      option: 'guardPercent'
    },
    pressure: { used: 92 * 2 ** 20, limit: 100 * 2 ** 20, source: 'cgroup' }
  };
  const notebook = await lab.open(
    ['interrupted', 'died', 'ok'].map(status =>
      savedCell({ ...guarded, status })
    )
  );
  await expect(notebook.strip(0).node).toContainText(
    'The guard interrupted this cell at 92% of the limit.'
  );
  await expect(notebook.strip(1).node).toContainText('did not stop in time');
  await expect(notebook.strip(2).notices).toHaveText([
    'The guard sent an interrupt at 92% of the limit, but the cell went on to its end.'
  ]);
});

test('a strip says what filled the limit, and on which line', async ({
  lab
}) => {
  const MB = 2 ** 20;
  const host = writtenCell('def load():\n    return merge(a, b)', 1);
  const died = (death: object, used: number) =>
    savedCell({
      status: 'died',
      death: { signal: null, exit_code: null, out_of_memory: false, ...death },
      place: host.line(2, 0),
      pressure: {
        used: used * MB,
        limit: 700 * MB,
        source: 'cgroup',
        own: 204 * MB,
        shared: 400 * MB
      }
    });
  const notebook = await lab.open([
    host.cell,
    died({ out_of_memory: true }, 644),
    died({ with_server: true }, 672),
    savedCell({ status: 'error', child_killed: true })
  ]);
  const [killed, unseen, pool] = [1, 2, 3].map(at => notebook.strip(at));
  await expect(killed.node).toContainText(
    'The limit of 700 MB was full. Last seen in the limit: shared memory and tmpfs files (such as /dev/shm) 400 MB, this kernel 204 MB, other processes 40 MB.'
  );
  await expect(unseen.node).toContainText(
    'nobody saw how. The limit of 700 MB was 96% full at the last reading.'
  );
  await expect(pool.notices).toHaveText([
    'A child process was killed for lack of memory.'
  ]);

  await expect(unseen.lastLine).toHaveText(
    'It was running line 2 of [1] return merge(a, b)'
  );
  await killed.lastLine.getByRole('button').click();
  await lab.page.keyboard.type('pass');
  await expect(notebook.node.locator('.cm-content').first()).toHaveText(
    /^def load\(\):\s+pass$/
  );
  await expect(killed.lastLine).toContainText('may have changed');
  await expect(killed.lastLine.getByRole('button')).toHaveCount(0);
});

test('a cell that only waited is not blamed for a crash outside any cell', async ({
  lab
}) => {
  const gate = new Gate();
  const notebook = await lab.open(['pass'], { ownKernel: true });
  await notebook.settle();
  await notebook.panel.evaluate(
    ({ sessionContext }, code) =>
      new Promise<void>(resolve => {
        const kernel = sessionContext.session!.kernel!;
        const request = kernel.requestExecute({ code, silent: true });
        request.onIOPub = () => resolve();
        request.done.catch(() => undefined);
      }),
    `${gate.wait}\n${KILL}`
  );
  await notebook.start(0);
  await notebook.strip(0).expectState('queued');
  gate.open();
  await lab.acceptDialog();
  await notebook.strip(0).expectAbsent();
});
