// Preloaded, this makes Node start the keeper as on Windows. There libuv puts each child that is
// not detached into a job, which kills that child, but not its children, when Node ends.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { fileURLToPath } from 'node:url';

const { spawn } = childProcess;
const python = fileURLToPath(new URL('python.py', import.meta.url));

Object.defineProperty(process, 'platform', { value: 'win32' });
childProcess.spawn = (file, args, options) =>
  spawn(
    file,
    [python, ...(options.detached ? [] : ['--in-job']), ...args],
    options
  );
syncBuiltinESMExports();
