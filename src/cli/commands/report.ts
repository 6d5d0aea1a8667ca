import { type Command, Option } from 'commander';

import { type Format, FORMATS } from '../report/formats';

export function addReport(program: Command): void {
  program
    .command('report')
    .description(
      'rank the cells of a measured notebook by the memory they needed'
    )
    .argument('<notebook>', 'a notebook with records or printed figures')
    .addOption(
      new Option('--format <format>', 'what to write to standard output')
        .choices(FORMATS)
        .default('table')
    )
    .action(async (path: string, { format }: { format: Format }) => {
      const { report } = await import('../report/report');
      report(path, format);
    });
}
