// `npm test` and its parts: node scripts/test.mjs SUITE [arguments for its runner]
import fs from 'node:fs';
import { announce, Failure, main } from './lib/process.mjs';
import {
  formatCounts,
  formatFailures,
  freshReportFile,
  sum
} from './lib/reports.mjs';
import { setUp } from './lib/setup.mjs';
import {
  browserStep,
  cudaStep,
  deploymentStep,
  generateStep,
  integrationStep,
  kernelStep,
  lintSteps,
  quickKernelStep,
  soakSteps,
  unitStep,
  wheelStep
} from './lib/steps.mjs';

const SUITES = {
  all: [generateStep, ...lintSteps, unitStep, kernelStep, browserStep],
  fast: [generateStep, unitStep, quickKernelStep],
  lint: [generateStep, ...lintSteps],
  unit: [generateStep, unitStep],
  python: [generateStep, kernelStep],
  ui: [browserStep],
  integrations: [generateStep, integrationStep, deploymentStep, wheelStep],
  frameworks: [generateStep, integrationStep],
  cuda: [generateStep, cudaStep],
  deployments: [deploymentStep],
  wheel: [wheelStep],
  soak: [generateStep, ...soakSteps]
};
const WITH_ONE_RUNNER = [
  'unit',
  'python',
  'ui',
  'frameworks',
  'cuda',
  'deployments',
  'wheel'
];

main(() => {
  const [suite, ...args] = process.argv.slice(2);
  if (!Object.hasOwn(SUITES, suite)) {
    throw new Failure(`Name a suite: ${Object.keys(SUITES).join(', ')}.`);
  }
  if (args.length > 0 && !WITH_ONE_RUNNER.includes(suite)) {
    const commands = WITH_ONE_RUNNER.map(name => `test:${name}`).join(', ');
    throw new Failure(`Only these take arguments: ${commands}.`);
  }
  const totalsFile = freshReportFile(`${suite}.json`);
  setUp();

  // A failed step does not stop the rest: one run shows all that is wrong.
  const results = SUITES[suite].map(step => {
    announce(step.name);
    return { name: step.name, ...step.run(args) };
  });

  announce('Results');
  for (const result of results) {
    const verdict = result.failures.length > 0 ? 'FAILED' : 'ok';
    const tests = result.passed > 0 ? ` (${formatCounts(result)})` : '';
    console.log(`${result.name.padEnd(14)}${verdict}${tests}`);
  }
  const totals = sum(results);
  process.stdout.write(formatFailures(totals));
  fs.writeFileSync(totalsFile, JSON.stringify(totals));
  process.exitCode = totals.failures.length > 0 ? 1 : 0;
});
