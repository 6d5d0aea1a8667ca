import { coloursFor, plainText } from './terminal';

/** The lines must already be safe for a terminal. */
export function printResult(lines: string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}

export function warningText(text: string): string {
  return `${coloursFor(process.stderr).yellow('Warning:')} ${plainText(text)}`;
}

export function printWarning(text: string): void {
  process.stderr.write(`${warningText(text)}\n`);
}
