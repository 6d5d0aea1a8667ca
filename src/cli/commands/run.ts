import { type Command, InvalidArgumentError } from 'commander';

import { MAX_SEED, parseSeed } from '../../core/options';
import { parseDuration } from '../units';
import type { IRunOptions } from '../run/run';

/** About 24 days, past which a timer would fire at once. */
const LONGEST_TIMEOUT_SECONDS = 2 ** 31 / 1000 - 1;

export function addRun(program: Command): void {
  program
    .command('run')
    .description('run a notebook, and save it with what each cell cost')
    .argument('<notebook>', 'the notebook to run, which is never changed')
    .requiredOption('-o, --output <file>', 'the notebook to write')
    .option('--kernel <name>', "the kernel (default: the notebook's)")
    .option('--seed <n>', "a seed, or off (default: the notebook's)", seedOf)
    .option('--timeout <time>', 'the most for one cell, such as 90s', timeoutOf)
    .option('--allow-errors', 'go on after a cell that raises an error')
    .option(
      '--free-unused',
      'between cells, delete data that no later cell uses'
    )
    .option('--compact', 'show the ranking in the compact layout')
    .option('--url <url>', 'use this server, with the token in JUPYTER_TOKEN')
    .option(
      '--cwd <folder>',
      "where the kernel starts (default: the notebook's folder, or with --url the server's root)"
    )
    .action(async (notebook: string, options: IRunOptions) => {
      const { run } = await import('../run/run');
      await run(notebook, options);
    });
}

function seedOf(text: string): IRunOptions['seed'] {
  const seed = text === 'off' ? text : parseSeed(text);
  if (seed === undefined) {
    throw new InvalidArgumentError(
      `Give a whole number from 0 to ${MAX_SEED}, or off.`
    );
  }
  return seed;
}

function timeoutOf(text: string): number {
  const seconds = parseDuration(text);
  if (!seconds) {
    throw new InvalidArgumentError('Give a time above 0, such as 90s or 2m.');
  }
  if (seconds > LONGEST_TIMEOUT_SECONDS) {
    throw new InvalidArgumentError('Give at most 24 days, or leave it out.');
  }
  return seconds;
}
