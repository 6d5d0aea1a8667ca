// The server that `--url` names.
import { isObject } from '../../core/json';
import { CliError } from '../errors';
import { type IServer, request, ServerError, settingsFor } from './server';

/** Checks the address, the token, and that the server has the folder `cwd`. */
export async function reachServer(url: string, cwd: string): Promise<IServer> {
  const settings = settingsFor(baseUrlOf(url), tokenFromEnvironment());
  const { baseUrl, token } = settings;
  try {
    await request(settings, 'GET', 'api/kernels');
  } catch (error) {
    const status = error instanceof ServerError ? error.status : null;
    if (status === 401 || status === 403) {
      throw new CliError(
        token
          ? `${baseUrl} refuses the token in JUPYTER_TOKEN.`
          : `${baseUrl} needs a token. Put it in JUPYTER_TOKEN.`
      );
    }
    throw status === null
      ? error
      : new CliError(
          `${baseUrl} is not the base address of a running Jupyter server: it answered ${status}.`
        );
  }
  // The server would silently start the kernel in the nearest folder that exists.
  if (cwd) {
    const path = cwd.split('/').map(encodeURIComponent).join('/');
    const route = `api/contents/${path}?content=0`;
    const found = await request(settings, 'GET', route).catch(() => null);
    if (!isObject(found) || found.type !== 'directory') {
      throw new CliError(
        `The server has no folder "${cwd}". With --url, --cwd starts at the server's root.`
      );
    }
  }
  return {
    settings,
    isPrivate: false,
    lastWords: () => '',
    close: () => Promise.resolve()
  };
}

/** No message quotes the text, which may hold a token. */
function baseUrlOf(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new CliError('--url must begin with http:// or https://.');
  }
  if (url.searchParams.has('token') || url.username || url.password) {
    throw new CliError(
      'Other users can read a command line. Take the token out of --url, and put it in JUPYTER_TOKEN.'
    );
  }
  return url.origin + url.pathname.replace(/\/*$/, '/');
}

function tokenFromEnvironment(): string {
  const token = process.env.JUPYTER_TOKEN?.trim() ?? '';
  // `fetch` would refuse it with a message that quotes it.
  if (/[^ -~]/.test(token)) {
    throw new CliError('JUPYTER_TOKEN holds a character that no token has.');
  }
  return token;
}
