// A Jupyter server as the command uses it, be it private or the user's.
import { ServerConnection } from '@jupyterlab/services';

import { isObject, stringOrNull } from '../../core/json';
import { CliError, messageOf } from '../errors';
import { exactSerializer } from './serializer';

const REQUEST_TIMEOUT_MS = 120_000;

export interface IServer {
  settings: ServerConnection.ISettings;
  /** Whether closing it ends its kernels, however busy they are. */
  isPrivate: boolean;
  /** The last line that it or a kernel has logged, if that can be known. */
  lastWords(): string;
  close(): Promise<void>;
}

/** A request that failed. The status is null if no answer came. */
export class ServerError extends CliError {
  constructor(
    message: string,
    readonly status: number | null
  ) {
    super(message);
  }
}

/** In a header, unlike in the address, the token reaches no proxy's log. */
export function headersFor(token: string): Record<string, string> {
  return token ? { Authorization: `token ${token}` } : {};
}

export function settingsFor(
  baseUrl: string,
  token: string
): ServerConnection.ISettings {
  // On Node this is the class of `ws`, which takes options.
  const Socket = ServerConnection.makeSettings().WebSocket as unknown as new (
    ...args: unknown[]
  ) => object;
  const headers = headersFor(token);
  class AuthorizedSocket extends Socket {
    constructor(url: string, protocols: string[]) {
      super(url, protocols, { headers, maxPayload: 0 });
    }
  }
  return ServerConnection.makeSettings({
    baseUrl,
    token,
    appendToken: false,
    serializer: exactSerializer(),
    WebSocket: AuthorizedSocket as ServerConnection.ISettings['WebSocket']
  });
}

/** Resolves to the JSON of the answer, or null. Rejects with a `ServerError`. */
export async function request(
  settings: ServerConnection.ISettings,
  method: string,
  route: string,
  { body, timeoutMs = REQUEST_TIMEOUT_MS }: IRequestOptions = {}
): Promise<unknown> {
  const { baseUrl, token } = settings;
  let response: Response;
  try {
    response = await fetch(baseUrl + route, {
      method,
      body: body && JSON.stringify(body),
      headers: headersFor(token),
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs)
    });
  } catch (error) {
    const cause = messageOf((error as Error).cause ?? error);
    const detail = cause ? ` (${cause})` : '';
    throw new ServerError(`Cannot reach ${baseUrl}${detail}.`, null);
  }
  const answer: unknown = await response.json().catch(() => null);
  if (response.ok) {
    return answer;
  }
  const said = isObject(answer) ? stringOrNull(answer.message) : null;
  const text = said ?? response.statusText;
  throw new ServerError(
    `The server answered ${response.status}: ${token ? text.replaceAll(token, '…') : text}`,
    response.status
  );
}

interface IRequestOptions {
  body?: object;
  timeoutMs?: number;
}
