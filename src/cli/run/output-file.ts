import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import type { INotebookContent } from '@jupyterlab/nbformat';
import writeFileAtomic from 'write-file-atomic';

import { CliError, messageOf } from '../errors';
import { stringifyExact } from '../notebook/json-numbers';

const CAUSES: Record<string, string | undefined> = {
  ENOENT: 'its folder does not exist',
  ENOTDIR: 'its folder does not exist',
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EROFS: 'the file system is read-only',
  ENOSPC: 'the disk is full'
};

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
    const target = existing ? fs.realpathSync(output) : output;
    const trial = path.join(path.dirname(target), `.${randomUUID()}`);
    fs.writeFileSync(trial, '', { flag: 'wx' });
    fs.rmSync(trial);
  } catch (error) {
    throw cannotWrite(output, error);
  }
}

export function writeNotebook(
  output: string,
  notebook: INotebookContent
): void {
  try {
    writeFileAtomic.sync(output, `${stringifyExact(notebook, 1)}\n`);
  } catch (error) {
    throw cannotWrite(output, error);
  }
}

function cannotWrite(output: string, error: unknown): CliError {
  const { code = '' } = error as NodeJS.ErrnoException;
  return new CliError(
    `Cannot write ${output}: ${CAUSES[code] ?? messageOf(error)}.`
  );
}
