// Finding Python interpreters.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isWindows, searchPath } from './paths.mjs';
import { Failure, outputOf } from './process.mjs';

// Python 2 must be able to run this, to be reported as too old.
const DESCRIBE =
  'import json, sys; print(json.dumps([sys.executable, sys.version_info[:2]]))';

const namesIn = directory => {
  try {
    return fs.readdirSync(directory).sort();
  } catch {
    return [];
  }
};

/** The default Python first, then those with a version on PATH, then pyenv's. */
function* candidates() {
  yield* isWindows ? ['python', 'py'] : ['python3', 'python'];
  for (const directory of searchPath()) {
    yield* namesIn(directory)
      .filter(name => /^python3\.\d+(\.exe)?$/.test(name))
      .map(name => path.join(directory, name));
  }
  const pyenv = process.env.PYENV_ROOT ?? path.join(os.homedir(), '.pyenv');
  const versions = path.join(pyenv, 'versions');
  for (const name of namesIn(versions).filter(name => /^3\./.test(name))) {
    yield path.join(versions, name, isWindows ? 'python.exe' : 'bin/python');
  }
}

function* interpreters() {
  for (const candidate of candidates()) {
    const description = outputOf(candidate, ['-c', DESCRIBE]);
    if (description) {
      const [executable, [major, minor]] = JSON.parse(description);
      yield { executable, major, minor };
    }
  }
}

// Debian and Ubuntu ship ensurepip apart, and venv fails without it.
const canMakeEnvironments = ({ executable }) =>
  outputOf(executable, ['-c', 'import ensurepip, venv']) !== null;

/** Yields each usable Python from 3.`oldestMinor` on; throws if there is none. */
function* usableFrom(oldestMinor) {
  const rejected = new Set();
  let found = false;
  for (const python of interpreters()) {
    const name = `Python ${python.major}.${python.minor} (${python.executable})`;
    if (python.major < 3 || python.minor < oldestMinor) {
      rejected.add(`${name} is too old.`);
    } else if (!canMakeEnvironments(python)) {
      rejected.add(`${name} lacks venv: on Debian, install python3-venv.`);
    } else {
      found = true;
      yield python;
    }
  }
  if (!found) {
    const advice = `Python 3.${oldestMinor} or later is needed: install it and put it on PATH.`;
    throw new Failure([advice, ...rejected].join('\n  '));
  }
}

/** The first Python that can run JupyterLab and the tools. */
export function findPython() {
  const [first] = usableFrom(10);
  return first.executable;
}

const kernelPythons = () =>
  [...usableFrom(9)].sort((a, b) => a.minor - b.minor);

/** The oldest Python that cellmeter supports in a kernel. */
export const findOldestPython = () => kernelPythons()[0].executable;

export const findNewestPython = () => kernelPythons().at(-1).executable;
