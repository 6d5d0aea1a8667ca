// The steps that the test commands are made of. Each returns its counts.
import { findBrowser } from '../browser.mjs';
import { buildCommand, ensureBundle, tsc } from './bundle.mjs';
import {
  ensureCudaEnvironment,
  ensureKernelEnvironments,
  ensureServerEnvironments,
  ensureWheelEnvironments
} from './environments.mjs';
import { readJUnit } from './junit.mjs';
import { program } from './paths.mjs';
import { attempt, outputOf, run, runNode } from './process.mjs';
import { freshReportFile, NOTHING, oneFailure, sum } from './reports.mjs';
import { keepWheelOf } from './wheel.mjs';

/** A step with no tests of its own: it counts only when it fails. */
const check = (name, action) => ({
  name,
  run: () => (attempt(action) ? NOTHING : oneFailure(name))
});

/** Writes what other steps read, and so runs before them. */
const build = (name, action) => ({ ...check(name, action), isBuild: true });

/** A test runner, given the path of its JUnit report and the user's arguments. */
const runner = (name, action) => ({
  name,
  run(args) {
    const report = freshReportFile(`${name}.xml`);
    const succeeded = attempt(() => action(report, args));
    const counts = readJUnit(report);
    return counts.failures.length > 0 || (succeeded && counts.passed > 0)
      ? counts
      : sum([counts, oneFailure(`${name}, which crashed or ran no test`)]);
  }
});

const python = (...args) => run(program('python'), ['-m', ...args]);
const pytest = (report, ...args) =>
  python('pytest', `--junitxml=${report}`, ...args);

const eslint = (...args) =>
  runNode(['node_modules/eslint/bin/eslint.js', ...args]);
/** Unlike ESLint's plugins, dpdm follows the imports of types too. */
const findCircles = () =>
  runNode([
    'node_modules/dpdm/lib/bin/dpdm.js',
    '--no-tree',
    '--no-warning',
    '--no-progress',
    '--exit-code=circular:1',
    'src/**/*.ts'
  ]);
export const prettier = (...args) =>
  runNode(['node_modules/prettier/bin/prettier.cjs', ...args]);
export const ruff = (...args) => python('ruff', ...args);
/** Python's types of the record, from its schema. */
export const recordTypes = (...args) =>
  python('datamodel_code_generator', ...args);

/** Writes src/generated, and the command that the tests run. */
export const generateStep = build('generate', buildCommand);
export const bundleStep = build('bundle', ensureBundle);

export const typesStep = check('tsc', () => tsc('--noEmit'));

export const lintSteps = [
  check('eslint', () => eslint('--max-warnings=0', '.')),
  check('mypy', () => python('mypy')),
  check('prettier', () => prettier('--check', '--cache', '.')),
  check('circles', findCircles),
  check('tsc cli', () => tsc('--project', 'src/cli')),
  check('ruff check', () => ruff('check')),
  check('ruff format', () => ruff('format', '--check')),
  check('record types', () => recordTypes('--check')),
  check('import-linter', () => run(program('lint-imports'), ['--no-cache']))
];

export const unitStep = runner('vitest', (report, args) =>
  runNode([
    'node_modules/vitest/vitest.mjs',
    'run',
    '--reporter=default',
    '--reporter=junit',
    `--outputFile.junit=${report}`,
    ...args
  ])
);

export const kernelStep = runner('pytest', (report, args) =>
  pytest(report, 'tests/python', '-n', '2', ...args)
);

export const quickKernelStep = runner('quick pytest', report =>
  pytest(report, 'tests/python', '-n', '2', '-m', 'not slow')
);

function playwright(config, report, args) {
  const env = {
    CELLMETER_CHROMIUM: findBrowser(),
    PLAYWRIGHT_JUNIT_OUTPUT_FILE: report
  };
  runNode(
    [
      'node_modules/@playwright/test/cli.js',
      'test',
      `--config=${config}`,
      '--reporter=list,junit',
      ...args
    ],
    { env }
  );
}

export const browserStep = runner('playwright', (report, args) =>
  playwright('ui-tests/playwright.config.ts', report, args)
);

/** The soak tests at full length. The other suites run them short. */
export const soakSteps = [
  runner('kernel soak', report => {
    process.env.CELLMETER_SOAK = 'full';
    pytest(report, 'tests/python/test_soak.py', '-s');
  }),
  runner('page soak', report => {
    process.env.CELLMETER_SOAK = 'full';
    playwright('ui-tests/playwright.config.ts', report, ['soak.spec']);
  })
];

export const deploymentStep = runner('deployments', (report, args) => {
  ensureServerEnvironments();
  playwright('ui-tests/deployments/playwright.config.ts', report, args);
});

export const wheelStep = {
  ...runner('wheel', (report, args) => {
    ensureWheelEnvironments();
    playwright('ui-tests/wheel/playwright.config.ts', report, args);
  }),
  // That step leaves a wheel, which spares this one a build.
  after: ['packaging']
};

export const integrationStep = runner('integrations', (report, args) => {
  ensureKernelEnvironments();
  // The tests of a file share kernels and clusters, which are slow to start.
  pytest(report, 'tests/integrations', '-n', '2', '--dist=loadfile', ...args);
});

export const packagingStep = runner('packaging', (report, args) =>
  keepWheelOf(folder => {
    process.env.CELLMETER_KEEP_WHEEL = folder;
    pytest(report, 'tests/packaging', ...args);
  })
);

const cudaRunner = runner('cuda', (report, args) => {
  ensureCudaEnvironment();
  pytest(report, 'tests/cuda', '-n', '2', ...args);
});

/** Where its tests could only skip, this installs nothing: the environment is over 5 GB. */
export const cudaStep = {
  ...cudaRunner,
  run(args) {
    const isLinuxOnX64 = process.platform === 'linux' && process.arch === 'x64';
    if (isLinuxOnX64 && outputOf('cc', ['--version']) !== null) {
      return cudaRunner.run(args);
    }
    console.log('Skipped: this needs Linux on x86_64 and a C compiler, cc.');
    return { ...NOTHING, skipped: 1 };
  }
};
