// Vitest's global setup. The build rewrites src/generated, so it must not overlap with tests.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestProject } from 'vitest/node';

declare module 'vitest' {
  interface ProvidedContext {
    command: string;
  }
}

export default function buildCommand(project: TestProject) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cellmeter-command-'));
  const script = new URL('../../../scripts/build-cli.mjs', import.meta.url);
  execFileSync(process.execPath, [fileURLToPath(script), folder]);
  project.provide('command', path.join(folder, 'cellmeter.mjs'));
  return () => fs.rmSync(folder, { recursive: true });
}
