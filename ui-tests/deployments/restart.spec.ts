// The server ends under a running cell, and comes back at the same address with the same token.
import fs from 'node:fs';
import path from 'node:path';
import { mainEnvironment } from '../../scripts/lib/paths.mjs';
import { Gate, keep } from '../harness/cells';
import { JupyterHome } from '../harness/home';
import { newToken, useServer } from '../harness/server';
import { Service } from '../harness/service';
import { freePorts } from './support/network';
import { expect, loadLab, test } from './support/pages';

let home: JupyterHome;
let start: () => Promise<void>;
const started: Service[] = [];

test.beforeEach(async () => {
  home = new JupyterHome();
  const [port] = await freePorts(1);
  const [url, token] = [`http://127.0.0.1:${port}`, newToken()];
  const root = home.folder('root');
  const settings = home.folder('settings');
  useServer({ url, token, root, settings, hasNotebook7: false });
  start = () => {
    // A service takes its own home with it, so the lasting one is given by its variables.
    const server = new Service(`restart-${started.length}`, new JupyterHome(), {
      environment: mainEnvironment,
      args: ['jupyterlab', `--port=${port}`, '--ServerApp.port_retries=0'],
      cwd: root,
      env: { ...home.env, JUPYTER_TOKEN: token }
    });
    started.push(server);
    return server.answers(() => `${url}/api`);
  };
  await start();
});

test.afterEach(async () => {
  await Promise.all(started.splice(0).map(server => server.stop()));
  home.remove();
});

function serverPid(): number {
  const runtime = home.folder('runtime');
  const name = fs
    .readdirSync(runtime)
    .find(file => /^jpserver-\d+\.json$/.test(file))!;
  return JSON.parse(fs.readFileSync(path.join(runtime, name), 'utf8')).pid;
}

function lastWords(): string[] {
  return fs.readdirSync(home.folder('data/cellmeter'));
}

test('the page recovers from a restart of the server', async ({ newPage }) => {
  const lab = await loadLab(await newPage());
  const gate = new Gate();
  const notebook = await lab.open([
    keep(8),
    `${keep(64)}\n${gate.wait}`,
    keep(16)
  ]);
  const runUntilLive = async () => {
    await notebook.run(0);
    await notebook.strip(0).expectConsumed(8);
    await expect(notebook.strip(0).tags).toHaveCount(0);
    await notebook.start(1);
    await notebook.start(2);
    await notebook.strip(1).expectState('running');
    await expect(notebook.strip(1).figure('consumed')).toHaveText(/^6[1-7]$/);
    await notebook.strip(2).expectState('queued');
  };

  const expectLastWords = async () => {
    const { node, tags } = notebook.strip(1);
    await expect(tags).toContainText(['Kernel died']);
    await expect(node).toContainText(/running when the server ended.*% full/);
    await expect(node).toContainText(/line 2/i);
  };

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    await test.step(`after ${signal}`, async () => {
      await runUntilLive();
      await expect.poll(lastWords).toHaveLength(1);
      const gone = lab.page.waitForEvent('requestfailed');
      process.kill(serverPid(), signal);
      await gone;
      await started.pop()!.stop();
      expect(lastWords()).toHaveLength(signal === 'SIGKILL' ? 1 : 0);
      await start();
      // Left to itself, JupyterLab may take a minute to ask.
      await lab.page.evaluate(async () => {
        const { kernels, sessions } = window.jupyterapp.serviceManager;
        await kernels.refreshRunning();
        await sessions.refreshRunning();
      });

      await expect(
        notebook.strips.and(lab.page.locator(':not([data-state=done])'))
      ).toHaveCount(0);
      await expect(notebook.strip(0).tags).toHaveText(['earlier run']);
      await notebook.strip(2).expectAbsent();
      // Three times the interval at which it polls.
      const asked = lab.page.waitForRequest(/\/cellmeter\/kernels\//, {
        timeout: 1000
      });
      await expect(asked).rejects.toThrow(/Timeout/);
      await notebook.panel.evaluate(async ({ sessionContext }) => {
        await sessionContext.changeKernel({ name: 'python3' });
      });
      if (signal === 'SIGTERM') {
        await notebook.settle();
        await expect(notebook.node.getByText('Kernel died')).toHaveCount(0);
      } else {
        await expectLastWords();
        await notebook.save();
        await lab.reload(notebook);
        await expectLastWords();
        expect(lastWords()).toEqual([]);
      }
    });
  }

  await runUntilLive();
  gate.open();
  await notebook.strip(1).expectConsumed(64);
  await notebook.strip(2).expectConsumed(16);
});
