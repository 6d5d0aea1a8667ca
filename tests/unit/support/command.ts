import { spawnSync } from 'node:child_process';
import { inject } from 'vitest';

/** Runs the built command. */
export function cellmeter(...args: string[]) {
  return spawnSync(process.execPath, [inject('command'), ...args], {
    encoding: 'utf8'
  });
}
