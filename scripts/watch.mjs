// `npm run watch`: rebuilds the extension, with source maps, and the command on each edit.
import { spawn } from 'node:child_process';
import { watch } from 'chokidar';
import { buildCommand, tsc } from './lib/bundle.mjs';
import { inRoot, root } from './lib/paths.mjs';
import { announce, attempt, main } from './lib/process.mjs';
import { setUp } from './lib/setup.mjs';

const WITH_MAPS = ['--sourceMap', '--inlineSources'];

const WATCHERS = [
  [
    'node_modules/typescript/bin/tsc',
    '--watch',
    '--preserveWatchOutput',
    ...WITH_MAPS
  ],
  // Not through jupyter-builder, which leaves this behind when it is ended.
  [
    'node_modules/@jupyter/builder/lib/build-labextension.js',
    '--core-package-file',
    inRoot('node_modules/@jupyterlab/core-meta/core.package.json'),
    '--watch',
    '--development',
    '.'
  ]
];

/** Building the command writes src/generated too, which tsc then picks up. */
function rebuildCommandOnEdits() {
  let timer;
  // On Linux, fs.watch() loses a file once an editor has replaced it.
  watch(['cellmeter/probe', 'schema', 'src'], {
    cwd: root,
    ignored: /[\\/](__pycache__|generated)$/,
    ignoreInitial: true
  }).on('all', () => {
    clearTimeout(timer);
    timer = setTimeout(() => attempt(buildCommand), 200);
  });
}

main(() => {
  setUp();
  announce('Watching the sources. Ctrl-C stops');
  buildCommand();
  // The bundler needs lib/ from the start.
  tsc('--noCheck', ...WITH_MAPS);
  rebuildCommandOnEdits();
  const children = WATCHERS.map(args =>
    spawn(process.execPath, args, { cwd: root, stdio: 'inherit' })
  );
  process.on('exit', () => children.forEach(child => child.kill()));
  children.forEach(child => child.on('exit', code => process.exit(code ?? 0)));
  process
    .on('SIGINT', () => process.exit())
    .on('SIGTERM', () => process.exit());
});
