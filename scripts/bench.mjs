// `npm run bench`: what the meter costs, beside other tools. The first argument may
// name one benchmark, and the rest go to it.
import { buildCommand, ensureBundle } from './lib/bundle.mjs';
import {
  ensureCudaEnvironment,
  ensureKernelEnvironments,
  ensureNewestEnvironment,
  ensurePeerEnvironment
} from './lib/environments.mjs';
import { program } from './lib/paths.mjs';
import { Failure, main, run, runNode } from './lib/process.mjs';
import { setUp } from './lib/setup.mjs';

const python = name => args =>
  run(program('python'), [`benchmarks/${name}.py`, ...args]);

const inPage = name => args => {
  ensureBundle();
  const config = '--config=benchmarks/playwright.config.ts';
  const cli = 'node_modules/@playwright/test/cli.js';
  runNode([cli, 'test', config, `${name}.bench`, ...args]);
};

const AGAINST_PEERS = {
  overhead(args) {
    ensureNewestEnvironment('bare');
    python('overhead')(args);
  },
  parts: python('parts'),
  large: python('large'),
  ready: python('ready'),
  accuracy(args) {
    ensureNewestEnvironment('bare');
    python('accuracy')(args);
  },
  page: inPage('page')
};

const OTHERS = {
  watcher: python('watcher'),
  framing: python('framing'),
  workers(args) {
    ensureKernelEnvironments();
    python('workers')(args);
  },
  gpu(args) {
    ensureCudaEnvironment();
    python('gpu')(args);
  },
  lines(args) {
    ensureKernelEnvironments();
    ensureNewestEnvironment('newest-torch');
    python('lines')(args);
  },
  variables: python('variables'),
  overview: inPage('overview'),
  run(args) {
    buildCommand();
    python('command')(args);
  },
  fit(args) {
    ensureKernelEnvironments();
    buildCommand();
    python('fit')(args);
  },
  notebooks(args) {
    ensureKernelEnvironments();
    python('notebooks')(args);
  },
  report: args => runNode(['benchmarks/report.mjs', ...args])
};

main(() => {
  const [name, ...args] = process.argv.slice(2);
  const benchmarks = { ...AGAINST_PEERS, ...OTHERS };
  if (name !== undefined && !Object.hasOwn(benchmarks, name)) {
    throw new Failure(
      `Name a benchmark: ${Object.keys(benchmarks).join(', ')}.`
    );
  }
  setUp();
  if (!Object.hasOwn(OTHERS, name)) {
    ensurePeerEnvironment();
  }
  for (const each of name ? [name] : Object.keys(AGAINST_PEERS)) {
    benchmarks[each](args);
  }
});
