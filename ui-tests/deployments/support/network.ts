import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import net from 'node:net';

async function listen(server: net.Server, port = 0): Promise<number> {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return (server.address() as net.AddressInfo).port;
}

/**
 * For programs that cannot pick their own. They lie below the ports that the
 * system hands out, one of which another test could get in the meantime.
 */
export async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  while (ports.size < count) {
    const server = net.createServer();
    try {
      ports.add(await listen(server, randomInt(20_000, 32_000)));
      await once(server.close(), 'close');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') {
        throw error;
      }
    }
  }
  return [...ports];
}

/** A way to a server on loopback that a test can cut. */
export class Cable {
  url = '';
  private _isCut = false;
  private _server = net.createServer(socket => this._relay(socket));
  private _sockets = new Set<net.Socket>();

  private constructor(private _port: number) {}

  static async to(url: string): Promise<Cable> {
    const cable = new Cable(Number(new URL(url).port));
    cable.url = `http://127.0.0.1:${await listen(cable._server)}`;
    return cable;
  }

  /** Ends every connection, and each new one until it is mended. */
  cut(): void {
    this._isCut = true;
    this._sockets.forEach(socket => socket.destroy());
  }

  mend(): void {
    this._isCut = false;
  }

  close(): void {
    this.cut();
    this._server.close();
  }

  private _relay(near: net.Socket): void {
    if (this._isCut) {
      near.destroy();
      return;
    }
    const far = net.connect(this._port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near]
    ]) {
      this._sockets.add(from);
      from.setNoDelay().pipe(to);
      from.on('error', () => to.destroy());
      from.on('close', () => this._sockets.delete(from));
    }
  }
}
