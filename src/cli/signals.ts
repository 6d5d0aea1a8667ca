import { constants } from 'node:os';

import { CliError } from './errors';

const LAUNCHER_POLL_MS = 500;

export interface IStopSignals {
  /** Aborted by the first signal, with the `CliError` to end on. */
  stop: AbortSignal;
  /** Aborted by the second: wait for nothing, but still save and clean up. */
  hurry: AbortSignal;
}

/** From here on, Ctrl-C, SIGTERM and a closed terminal no longer end the process at once. */
export function catchStopSignals(): IStopSignals {
  const [stop, hurry] = [new AbortController(), new AbortController()];
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    const cause = name === 'SIGINT' ? 'Ctrl-C' : name;
    const status = 128 + constants.signals[name];
    process.on(name, () =>
      (stop.signal.aborted ? hurry : stop).abort(
        new CliError(`Stopped by ${cause}.`, status)
      )
    );
  }
  return { stop: stop.signal, hurry: hurry.signal };
}

/** On Windows pip's script stays as this process's parent, and is the one that people kill. */
export function endWithLauncher(): void {
  const launcher = Number(process.env.CELLMETER_LAUNCHER);
  delete process.env.CELLMETER_LAUNCHER;
  if (launcher > 0) {
    setInterval(() => {
      try {
        process.kill(launcher, 0);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ESRCH') {
          process.exit(1);
        }
      }
    }, LAUNCHER_POLL_MS).unref();
  }
}
