// What every command does first, so that each works alone on a fresh clone.
import { ensureMainEnvironment } from './environments.mjs';
import { inRoot } from './paths.mjs';
import { announce, Failure, run } from './process.mjs';
import { whenChanged } from './stamps.mjs';

/** The bundler is an ES module loaded by require(), which other releases lack. */
export function checkNode() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (!(
    major > 22 ||
    (major === 22 && minor >= 12) ||
    (major === 20 && minor >= 19)
  )) {
    throw new Failure(
      `Node 20.19+ or 22.12+ is needed, and this is Node ${process.versions.node}.`
    );
  }
}

function ensureNodeModules() {
  const stamp = inRoot('node_modules/.lock-stamp');
  whenChanged({ stamp, inputs: ['package.json', 'package-lock.json'] }, () => {
    announce('Installing the npm packages');
    // Unlike `npm ci` this keeps what is there. On Windows, npm needs a shell.
    run('npm install --no-save --loglevel=error', [], { shell: true });
  });
}

export function setUp() {
  checkNode();
  // Many images set this, and each kernel and server would then compile its modules anew.
  delete process.env.PYTHONDONTWRITEBYTECODE;
  ensureMainEnvironment();
  ensureNodeModules();
}
