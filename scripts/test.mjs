// `npm test` and its parts: node scripts/test.mjs SUITE [arguments for its runner]
import fs from 'node:fs';
import os from 'node:os';
import { announce, attempt, Failure } from './lib/process.mjs';
import {
  formatCounts,
  formatFailures,
  freshReportFile,
  sum
} from './lib/reports.mjs';
import { runAloud, runLogged, schedule } from './lib/schedule.mjs';
import { setUp } from './lib/setup.mjs';
import { SUITES } from './lib/suites.mjs';

// Most steps spend part of their time waiting, so one more than the cores keeps them busy.
const WIDTH = os.availableParallelism() + 1;

const [suite, ...args] = process.argv.slice(2);

const buildsOf = name => SUITES[name].filter(step => step.isBuild);
const testsOf = name => SUITES[name].filter(step => !step.isBuild);
const hasOneRunner = name => testsOf(name).length === 1;

function prepare() {
  if (!Object.hasOwn(SUITES, suite)) {
    throw new Failure(`Name a suite: ${Object.keys(SUITES).join(', ')}.`);
  }
  if (args.length > 0 && !hasOneRunner(suite)) {
    const names = Object.keys(SUITES).filter(hasOneRunner);
    const commands = names.map(name => `test:${name}`).join(', ');
    throw new Failure(`Only these take arguments: ${commands}.`);
  }
  freshReportFile(`${suite}.json`);
  setUp();
}

/** A failed step does not stop the rest: one run shows all that is wrong. */
async function runSteps() {
  const inTurn = steps => schedule(steps, 1, step => runAloud(step, args));
  const built = await inTurn(buildsOf(suite));
  // The soak prints figures, which a step beside it would disturb.
  const tested =
    hasOneRunner(suite) || suite === 'soak'
      ? await inTurn(testsOf(suite))
      : await schedule(testsOf(suite), WIDTH, runLogged);
  return [...built, ...tested];
}

function report(results) {
  announce('Results');
  for (const result of results) {
    const time = `${result.seconds} s`.padStart(6);
    const verdict = result.failures.length > 0 ? 'FAILED' : 'ok';
    const tests = result.passed > 0 ? ` (${formatCounts(result)})` : '';
    console.log(`${result.name.padEnd(14)}${time}  ${verdict}${tests}`);
  }
  const totals = sum(results);
  process.stdout.write(formatFailures(totals));
  fs.writeFileSync(freshReportFile(`${suite}.json`), JSON.stringify(totals));
  return totals.failures.length === 0;
}

process.exitCode = attempt(prepare) && report(await runSteps()) ? 0 : 1;
