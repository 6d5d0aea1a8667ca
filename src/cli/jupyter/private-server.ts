// Starts the server that lives as long as the command. See ../python/keeper.py.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';

import { CliError } from '../errors';
import { besideBundle, noJupyterText, pythonCandidates } from './python';
import { type IServer, settingsFor } from './server';

/** A request's status line, and the JSON of its headers. */
const REQUEST_LOG = /\] (\d{3} [A-Z]+ \/|\{$)|^\s*(\}$|"[\w-]+": )/;
const LOG_KEPT = 4000;

/** Kernels start in `root`. Aborting `signal` gives up, with its reason. */
export async function startPrivateServer(
  root: string,
  signal: AbortSignal
): Promise<IServer> {
  for (const python of pythonCandidates()) {
    const server = await startWith(python, root, signal);
    if (server) {
      return server;
    }
  }
  throw new CliError(noJupyterText());
}

/** Null if there is no such Python, or it has no Jupyter. */
async function startWith(
  python: string,
  root: string,
  signal: AbortSignal
): Promise<IServer | null> {
  signal.throwIfAborted();
  const token = randomBytes(24).toString('hex');
  const { CELLMETER_PYTHON, ...env } = process.env;
  // Detached, it does not get the terminal's Ctrl-C: the command decides what ends when.
  // Nor does Windows kill it along with this process, before it has ended the server.
  const keeper = spawn(python, [besideBundle('keeper.py')], {
    env,
    detached: true,
    windowsHide: true
  });
  const ended = new Promise(resolve =>
    keeper.on('exit', resolve).on('error', resolve)
  );
  let log = '';
  keeper.stderr.setEncoding('utf8');
  keeper.stderr.on(
    'data',
    (text: string) => (log = (log + text).slice(-LOG_KEPT))
  );
  keeper.stdin.on('error', () => undefined); // `ended` tells
  keeper.stdin.write(`${JSON.stringify({ token, root })}\n`);

  // The log of a failed request comes after its cause.
  const lastWords = () =>
    (
      log
        .trim()
        .split('\n')
        .filter(line => !REQUEST_LOG.test(line))
        .at(-1) ?? ''
    ).replaceAll(token, '…');
  const close = async () => {
    keeper.stdin.destroy();
    await ended;
    keeper.stdout.destroy();
    keeper.stderr.destroy();
  };
  const port = await new Promise<string | undefined>(resolve => {
    createInterface(keeper.stdout).on('line', line => {
      const said = /\{"port": (\d+|null)\}/.exec(line);
      if (said) {
        resolve(said[1]);
      }
    });
    keeper.on('error', () => resolve('null'));
    keeper.on('close', () => resolve(undefined));
    signal.addEventListener('abort', () => resolve(undefined));
  });
  if (port === undefined || port === 'null') {
    await close();
    signal.throwIfAborted();
    if (port === 'null') {
      return null;
    }
    throw new CliError(`The Jupyter server did not start. ${lastWords()}`);
  }
  const settings = settingsFor(`http://127.0.0.1:${port}/`, token);
  return { settings, isPrivate: true, lastWords, close };
}
