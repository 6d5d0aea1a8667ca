import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import type { INotebookContent } from '@jupyterlab/nbformat';

import { cannotWriteText, CliError } from '../errors';
import { stringifyExact } from '../notebook/json-numbers';

/** A full disk still takes an empty file. */
const TRIAL_BYTES = 4096;

/** Refuses now what would otherwise fail only after hours of running. */
export function checkOutput(output: string, input: string): void {
  try {
    const existing = fs.statSync(output, {
      bigint: true,
      throwIfNoEntry: false
    });
    const source = fs.statSync(input, { bigint: true });
    if (existing?.dev === source.dev && existing.ino === source.ino) {
      throw new Error('it is the input, which is never changed');
    }
    // The rename would replace a device, such as /dev/null.
    if (existing ? !existing.isFile() : /(^|[\\/])$/.test(output)) {
      throw new Error('it is not a file');
    }
    if (existing) {
      fs.accessSync(output, fs.constants.W_OK);
    }
    withDraft(output, ' '.repeat(TRIAL_BYTES), () => undefined);
  } catch (error) {
    throw new CliError(cannotWriteText(output, error));
  }
}

/** Null if it is written. Otherwise the error says why not, and where the results are. */
export function writeNotebook(
  output: string,
  notebook: INotebookContent
): CliError | null {
  try {
    withDraft(output, textOf(notebook), fs.renameSync);
    return null;
  } catch (error) {
    const earlier = fs.existsSync(output) ? ' The earlier file stays.' : '';
    const elsewhere = rescue(path.basename(output), notebook);
    return new CliError(
      `${cannotWriteText(output, error)}${earlier} ${elsewhere}`
    );
  }
}

function textOf(notebook: INotebookContent): string {
  return `${stringifyExact(notebook, 1)}\n`;
}

/**
 * Gives `use` a whole file beside the output, with the output's owner and mode.
 * write-file-atomic takes a write that stopped short for a whole one.
 */
function withDraft(
  output: string,
  text: string,
  use: (draft: string, target: string) => void
): void {
  const existing = fs.statSync(output, { throwIfNoEntry: false });
  const target = existing ? fs.realpathSync(output) : output;
  const draft = path.join(path.dirname(target), `.${randomUUID()}`);
  const file = fs.openSync(draft, 'wx', existing?.mode);
  try {
    try {
      fs.writeFileSync(file, text);
      fs.fsyncSync(file);
      if (existing) {
        // Only root may give a file away, and some file systems have no modes.
        succeeds(() => fs.fchownSync(file, existing.uid, existing.gid));
        succeeds(() => fs.fchmodSync(file, existing.mode));
      }
    } finally {
      fs.closeSync(file);
    }
    use(draft, target);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Keeps as much of the run as the temporary folder takes, and says where. */
function rescue(name: string, notebook: INotebookContent): string {
  const cells = notebook.cells.map(cell =>
    cell.cell_type === 'code' ? { ...cell, outputs: [] } : cell
  );
  const folder = path.join(os.tmpdir(), `cellmeter-rescued-${randomUUID()}`);
  const file = path.join(folder, name);
  if (succeeds(() => fs.mkdirSync(folder, 0o700))) {
    for (const [content, what] of [
      [notebook, 'The results are'],
      [{ ...notebook, cells }, "The records, without the cells' outputs, are"]
    ] as const) {
      if (succeeds(() => withDraft(file, textOf(content), fs.renameSync))) {
        return `${what} in ${file}`;
      }
    }
    succeeds(() => fs.rmdirSync(folder));
  }
  return `Nor could ${os.tmpdir()} take the results, so only the printed figures are left.`;
}

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
