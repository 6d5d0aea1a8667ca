// Running steps side by side, each in a process of its own.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { inRoot, root } from './paths.mjs';
import { announce } from './process.mjs';
import { freshReportFile, oneFailure } from './reports.mjs';

/**
 * Calls `run` on each step, in order and `width` at a time. A step waits for
 * those of the list that its `after` names. Resolves to the results, in order.
 */
export async function schedule(steps, width, run) {
  const waiting = new Set(steps);
  const running = new Map();
  const results = new Map();
  const isReady = ({ after = [] }) =>
    steps.every(step => !after.includes(step.name) || results.has(step));
  while (results.size < steps.length) {
    for (const step of waiting) {
      if (running.size < width && isReady(step)) {
        waiting.delete(step);
        running.set(
          step,
          run(step).then(result => [step, result])
        );
      }
    }
    const [step, result] = await Promise.race(running.values());
    running.delete(step);
    results.set(step, result);
  }
  return steps.map(step => results.get(step));
}

async function runInChild({ name, niceness }, args, output) {
  const started = performance.now();
  const child = fork(inRoot('scripts/lib/step.mjs'), [name, ...args], {
    stdio: ['inherit', output, output, 'ipc']
  });
  if (niceness > os.getPriority()) {
    os.setPriority(child.pid, niceness);
  }
  let counts = oneFailure(`${name}, which did not get to its end`);
  child.on('message', message => (counts = message));
  await once(child, 'close');
  const seconds = Math.round((performance.now() - started) / 1000);
  return { name, seconds, ...counts };
}

/** Shows the step's output as it comes. */
export function runAloud(step, args) {
  announce(step.name);
  return runInChild(step, args, 'inherit');
}

/** Shows the step's output in one piece when it ends, so that it mixes with no other's. */
export async function runLogged(step) {
  const { name } = step;
  const file = freshReportFile(`${name.replaceAll(' ', '-')}.log`);
  console.log(`Started ${name}, which writes to ${path.relative(root, file)}`);
  const log = fs.openSync(file, 'a');
  const result = await runInChild(step, [], log);
  fs.closeSync(log);
  announce(`${name} ended after ${result.seconds} s`);
  process.stdout.write(fs.readFileSync(file));
  return result;
}
