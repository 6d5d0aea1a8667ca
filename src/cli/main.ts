#!/usr/bin/env node
// The `cellmeter` command. Each subcommand loads its implementation only when it is chosen.
import { Command, CommanderError } from 'commander';

import { version } from '../../package.json';
import { addCheck } from './commands/check';
import { addDiff } from './commands/diff';
import { addDoctor } from './commands/doctor';
import { addReport } from './commands/report';
import { addRun } from './commands/run';
import { reportError } from './errors';
import { catchOutputErrors, writeResult } from './output/messages';
import { endWithLauncher } from './signals';

// Subcommands inherit the settings that are made before they are added.
const program = new Command('cellmeter')
  .description('Measure what the cells of a notebook cost: memory and time.')
  .version(version)
  .exitOverride()
  .configureOutput({
    writeOut: writeResult,
    outputError: text => reportError(text.replace(/^error: /, ''))
  })
  .addHelpText(
    'after',
    '\nExit status: 0 fine, 1 a budget exceeded or a cell failed, 2 bad usage or input.'
  );

for (const add of [addRun, addReport, addDiff, addCheck, addDoctor]) {
  add(program);
}

catchOutputErrors();
endWithLauncher();
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    process.exitCode = reportError(error);
  }
}
