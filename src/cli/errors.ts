// How the command fails: with one plain line on standard error.
import { plainText } from './output/terminal';

/** A failure whose message says all. Status 1 is a verdict, and 2 bad usage or input. */
export class CliError extends Error {
  constructor(
    message: string,
    readonly exitCode = 2
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Prints the error, and gives the exit status that goes with it. */
export function reportError(error: unknown): number {
  // A message may quote a file or a kernel, which must not steer the terminal.
  const line = plainText(
    messageOf(error)
      .replace(/\s*[\r\n]\s*/g, ' ')
      .trim()
  );
  process.stderr.write(`cellmeter: ${line}\n`);
  return error instanceof CliError ? error.exitCode : 2;
}

/**
 * A reader that has left, as `head` does, is no failure. The command goes on,
 * so that a run is still saved and a verdict still sets the exit status.
 */
export function ignoreClosedPipes(): void {
  let hasFailed = false;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && !hasFailed) {
      hasFailed = true;
      const status = reportError(`Cannot write the result: ${error.message}`);
      process.once('exit', () => (process.exitCode = status));
    }
  });
  process.stderr.on('error', () => undefined);
}
