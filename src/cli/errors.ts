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

const WRITE_CAUSES: Record<string, string | undefined> = {
  ENOENT: 'its folder does not exist',
  ENOTDIR: 'its folder does not exist',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EROFS: 'the file system is read-only',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  EFBIG: 'it is over the limit on the size of a file (ulimit -f)'
};

export function cannotWriteText(what: string, error: unknown): string {
  const { code = '' } = error as NodeJS.ErrnoException;
  return `Cannot write ${what}: ${WRITE_CAUSES[code] ?? messageOf(error)}.`;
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
