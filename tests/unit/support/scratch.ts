import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll } from 'vitest';

/** A folder that lasts as long as the test file, with a space and an accent in its name. */
export function scratchFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cellmeter é-'));
  afterAll(() => fs.rmSync(folder, { recursive: true }));
  let count = 0;
  /** Anything but text or bytes is written as JSON. Gives the path. */
  const write = (content: unknown, name = `${++count}.ipynb`) => {
    const file = path.join(folder, name);
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    fs.writeFileSync(file, isRaw ? content : JSON.stringify(content, null, 1));
    return file;
  };
  return { folder, write };
}
