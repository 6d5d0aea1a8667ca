// The process of one step, which sends its counts to schedule.mjs.
import { SUITES } from './suites.mjs';

const [name, ...args] = process.argv.slice(2);
const step = Object.values(SUITES)
  .flat()
  .find(step => step.name === name);
process.send(step.run(args));
