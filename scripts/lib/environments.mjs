// The checkout's Python environments, each made from a file in requirements/.
import fs from 'node:fs';
import path from 'node:path';
import {
  bundleDirectory,
  inRoot,
  mainEnvironment,
  program,
  programsOf,
  root,
  searchPath
} from './paths.mjs';
import { announce, outputOf, run } from './process.mjs';
import { findNewestPython, findOldestPython, findPython } from './python.mjs';
import { whenChanged } from './stamps.mjs';
import { ensureWheel } from './wheel.mjs';

function pipInstall(environment, args, env) {
  const pip = ['-m', 'pip', '--disable-pip-version-check'];
  run(program('python', environment), [...pip, 'install', ...args], { env });
}

/** For a large environment, most of whose modules are never imported. */
const UNCOMPILED = { pipOptions: ['--no-compile'] };

function ensureEnvironment(
  environment,
  requirements,
  { find = findPython, pipOptions = [] } = {}
) {
  const stamp = path.join(environment, '.requirements-stamp');
  // A link to a Python that was since removed does not exist either.
  const force = !fs.existsSync(program('python', environment));
  whenChanged({ stamp, inputs: [requirements], force }, () => {
    if (outputOf(program('pip', environment), ['--version']) === null) {
      run(find(), ['-m', 'venv', '--clear', environment]);
    }
    announce(
      `Installing ${requirements} in ${path.relative(root, environment)}`
    );
    pipInstall(environment, [...pipOptions, '-r', requirements]);
  });
}

/** Installs the checkout, editable, which enables the watcher, and links JupyterLab to its bundle. */
function installCheckout() {
  const link = path.join(
    mainEnvironment,
    'share/jupyter/labextensions/cellmeter'
  );
  const removeLink = () => fs.rmSync(link, { recursive: true, force: true });
  const isLinked = fs
    .lstatSync(link, { throwIfNoEntry: false })
    ?.isSymbolicLink();
  const options = {
    stamp: path.join(mainEnvironment, '.checkout-stamp'),
    inputs: ['pyproject.toml', 'package.json', 'jupyter-config'],
    force: !isLinked || !fs.existsSync(inRoot('cellmeter/_version.py'))
  };
  whenChanged(options, () => {
    announce('Installing the checkout in .venv');
    fs.mkdirSync(bundleDirectory, { recursive: true });
    // Through the link, pip would uninstall the checkout's own bundle.
    removeLink();
    pipInstall(mainEnvironment, ['--quiet', '--editable', '.'], {
      SKIP_JUPYTER_BUILDER: '1'
    });
    removeLink();
    // On Windows a junction, unlike a symbolic link, needs no privilege.
    fs.symlinkSync(bundleDirectory, link, 'junction');
  });
}

/** Prepares .venv, and activates it for every program started from here on. */
export function ensureMainEnvironment() {
  ensureEnvironment(mainEnvironment, 'requirements/dev.txt');
  installCheckout();
  process.env.PATH = [programsOf(mainEnvironment), ...searchPath()].join(
    path.delimiter
  );
}

/** Prepares a kernel on the newest Python, in .venvs. */
export function ensureNewestEnvironment(name) {
  ensureEnvironment(inRoot('.venvs', name), `requirements/${name}.txt`, {
    find: findNewestPython
  });
}

/** Prepares the kernels of tests/integrations, in .venvs. */
export function ensureKernelEnvironments() {
  ensureNewestEnvironment('bare');
  ensureEnvironment(inRoot('.venvs/oldest'), 'requirements/oldest.txt', {
    find: findOldestPython
  });
  ensureEnvironmentWithCheckout('frameworks');
}

/** Prepares the kernel of tests/cuda, in .venvs. */
export function ensureCudaEnvironment() {
  ensureEnvironmentWithCheckout('cuda');
}

function ensureEnvironmentWithCheckout(name) {
  const environment = inRoot('.venvs', name);
  ensureEnvironment(environment, `requirements/${name}.txt`, UNCOMPILED);
  // A path file makes the checkout importable with no second install to keep fresh.
  const sitePackages = outputOf(program('python', environment), [
    '-c',
    'import sysconfig; print(sysconfig.get_path("purelib"))'
  ]);
  fs.writeFileSync(
    path.join(sitePackages, 'cellmeter-checkout.pth'),
    `${inRoot()}\n`
  );
}

/** Prepares the other tools of the benchmarks, in .venvs. */
export function ensurePeerEnvironment() {
  ensureEnvironment(inRoot('.venvs/peers'), 'requirements/peers.txt');
}

/** Apart from node_modules, which every build needs and this would only slow. */
function ensureHubProxy() {
  const folder = inRoot('.venvs/hub-proxy');
  const requirements = 'requirements/hub-proxy.txt';
  const stamp = path.join(folder, '.requirements-stamp');
  whenChanged({ stamp, inputs: [requirements] }, () => {
    announce(`Installing ${requirements} in ${path.relative(root, folder)}`);
    const packages = fs
      .readFileSync(inRoot(requirements), 'utf8')
      .replace(/^#.*/gm, '')
      .trim()
      .replace(/\s+/g, ' ');
    fs.mkdirSync(folder, { recursive: true });
    // Without one of its own, npm would install into the checkout's package.
    fs.writeFileSync(path.join(folder, 'package.json'), '{ "private": true }');
    const command = `npm install --no-save --loglevel=error ${packages}`;
    run(command, [], { cwd: folder, shell: true });
  });
}

/** Prepares the servers of ui-tests/deployments, in .venvs. */
export function ensureServerEnvironments() {
  for (const name of ['collaboration', 'remote']) {
    const environment = inRoot('.venvs', name);
    ensureEnvironment(environment, `requirements/${name}.txt`, UNCOMPILED);
  }
  ensureHubProxy();
}

/** Prepares the servers of ui-tests/wheel, in .venvs, each with the wheel installed. */
export function ensureWheelEnvironments() {
  const wheel = ensureWheel();
  for (const name of ['oldest-lab', 'oldest-notebook', 'newest']) {
    const environment = inRoot('.venvs', name);
    ensureEnvironment(environment, `requirements/${name}.txt`, UNCOMPILED);
    const stamp = path.join(environment, '.wheel-stamp');
    // A new wheel has the version of the last, which pip would keep.
    whenChanged({ stamp, inputs: [wheel] }, () =>
      pipInstall(environment, ['--quiet', '--force-reinstall', wheel])
    );
  }
}
