import * as fs from 'node:fs';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';

import { MB, megabytes } from '../../core/format';
import { CliError } from '../errors';

/** Node cannot hold a string of much more. */
export const MAX_FILE_BYTES = 500 * MB;

const CAUSES: Record<string, string | undefined> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'does not exist',
  EISDIR: 'is a folder, not a notebook',
  EACCES: 'cannot be read: permission denied',
  EPERM: 'cannot be read: permission denied',
  ELOOP: 'is a link that leads back to itself'
};

/** The text of a file or a pipe, in UTF-8 or, as Windows PowerShell's `>` writes, marked UTF-16. */
export function readText(path: string): string {
  let file: number | undefined;
  try {
    // Or opening a pipe that nothing writes to would wait for ever.
    file = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    return decode(readBytes(file, path), path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw error instanceof CliError || !code
      ? error
      : new CliError(`${path} ${CAUSES[code] ?? `cannot be read (${code})`}.`);
  } finally {
    if (file !== undefined) {
      fs.closeSync(file);
    }
  }
}

function readBytes(file: number, path: string): Buffer {
  const stats = fs.fstatSync(file);
  if (stats.isFIFO()) {
    return readPipe(file, path);
  }
  if (!stats.isFile()) {
    const kind = stats.isDirectory() ? 'folder' : 'device';
    throw new CliError(`${path} is a ${kind}, not a notebook.`);
  }
  checkSize(stats.size, path);
  return fs.readFileSync(file);
}

/** As from `<(git show main:train.ipynb)`. */
function readPipe(file: number, path: string): Buffer {
  const chunks = [];
  const buffer = Buffer.allocUnsafe(MB);
  let size = 0;
  for (let count; (count = readWhenReady(file, buffer)) > 0;) {
    chunks.push(Buffer.from(buffer.subarray(0, count)));
    checkSize((size += count), path);
  }
  if (!size) {
    throw new CliError(`${path} is a pipe that nothing was written to.`);
  }
  return Buffer.concat(chunks);
}

function readWhenReady(file: number, buffer: Buffer): number {
  for (;;) {
    try {
      return fs.readSync(file, buffer);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') {
        throw error;
      }
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function checkSize(size: number, path: string): void {
  if (size > MAX_FILE_BYTES) {
    throw new CliError(
      `${path} is larger than the limit of ${megabytes(MAX_FILE_BYTES)} MB. Clear its largest outputs.`
    );
  }
}

function decode(bytes: Buffer, path: string): string {
  try {
    // As a stream, a file that was cut inside a character is told as truncated later.
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', {
      fatal: true
    }).decode(bytes, { stream: true });
  } catch {
    throw new CliError(`${path} is not a notebook: it is not UTF-8 text.`);
  }
}
