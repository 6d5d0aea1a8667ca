import type { Command } from 'commander';

import type { IBudgets } from '../check/budgets';
import { size, time } from './typed-options';

export function addCheck(program: Command): void {
  program
    .command('check')
    .description('fail if a measured notebook is over a budget')
    .argument('<notebook>', 'a notebook with records or printed figures')
    .option('--max-peak <size>', 'the most CPU memory, such as 2GB', size)
    .option('--max-gpu-peak <size>', 'the most memory on each GPU', size)
    .option(
      '--max-workers-peak <size>',
      "the most for the peaks of Dask's workers, added up",
      size
    )
    .option(
      '--max-time <time>',
      'the time of all cells together, such as 90s',
      time
    )
    .addHelpText(
      'after',
      '\nA cell can have its own budgets in its metadata:\n' +
        '  "cellmeter": {"maxPeak": "2GB", "maxGpuPeak": "10GB",\n' +
        '                "maxWorkersPeak": "50GB", "maxTime": "30s"}'
    )
    .action(async (path: string, budgets: IBudgets) => {
      const { check } = await import('../check/check');
      process.exitCode = check(path, budgets);
    });
}
