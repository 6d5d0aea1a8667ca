import fs from 'node:fs';

import { cannotWriteText, reportError } from '../errors';
import { coloursFor, plainText } from './terminal';

let hasLostResult = false;

/**
 * A reader that has left, as `head` does, is no failure. The command goes on,
 * so that a run is still saved and a verdict still sets the exit status.
 */
function onLostResult(error: unknown): void {
  if ((error as NodeJS.ErrnoException).code !== 'EPIPE' && !hasLostResult) {
    hasLostResult = true;
    const status = reportError(cannotWriteText('the result', error));
    process.once('exit', () => (process.exitCode = status));
  }
}

export function catchOutputErrors(): void {
  process.stdout.on('error', onLostResult);
  process.stderr.on('error', () => undefined);
}

/** All of standard output goes through here. */
export function writeResult(text: string): void {
  const { fd } = process.stdout;
  try {
    if (fs.fstatSync(fd).isFile()) {
      // Node's stream does not notice when a file takes only part of the text.
      fs.writeFileSync(fd, text);
    } else {
      process.stdout.write(text);
    }
  } catch (error) {
    onLostResult(error);
  }
}

/** The lines must already be safe for a terminal. */
export function printResult(lines: string[]): void {
  writeResult(`${lines.join('\n')}\n`);
}

export function warningText(text: string): string {
  return `${coloursFor(process.stderr).yellow('Warning:')} ${plainText(text)}`;
}

export function printWarning(text: string): void {
  process.stderr.write(`${warningText(text)}\n`);
}
