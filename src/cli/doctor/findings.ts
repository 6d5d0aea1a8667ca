import { coloursFor, plainText } from '../output/terminal';

/** A fact, with what to do about it if it is a problem. */
export interface IFinding {
  label: string;
  text: string;
  fix?: string;
}

export function sectionText(title: string, findings: IFinding[]): string {
  const { bold, red } = coloursFor(process.stdout);
  const row = (label: string, text: string) =>
    `  ${label.padEnd(12)}${plainText(text)}`;
  const rows = findings.flatMap(({ label, text, fix }) => [
    row(label, text),
    ...(fix ? [red(row('', `Fix: ${fix}`))] : [])
  ]);
  return `${[bold(plainText(title)), ...rows].join('\n')}\n\n`;
}
