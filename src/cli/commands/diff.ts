import type { Command } from 'commander';

import type { ILimit } from '../diff/differences';
import { CliError } from '../errors';
import { percent } from './typed-options';

export function addDiff(program: Command): void {
  program
    .command('diff')
    .description('compare the memory and time of two runs')
    .argument('<old>', 'a measured notebook')
    .argument('<new>', 'a later run of it')
    .option(
      '--fail-over <percent>',
      'exit with 1 if a figure grew by more than this, such as 20%',
      percent
    )
    .option('--only-memory', 'judge memory, and not time')
    .option('--only-whole', 'judge the whole notebook, and not single cells')
    .action(async (before: string, after: string, limit: ILimit) => {
      if (
        limit.failOver === undefined &&
        (limit.onlyMemory || limit.onlyWhole)
      ) {
        throw new CliError(
          '--only-memory and --only-whole choose what --fail-over judges. Give that too, such as --fail-over 20%.'
        );
      }
      const { diff } = await import('../diff/diff');
      process.exitCode = diff(before, after, limit);
    });
}
