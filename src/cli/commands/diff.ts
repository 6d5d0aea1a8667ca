import type { Command } from 'commander';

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
    .action(
      async (before: string, after: string, options: { failOver?: number }) => {
        const { diff } = await import('../diff/diff');
        process.exitCode = diff(before, after, options.failOver);
      }
    );
}
