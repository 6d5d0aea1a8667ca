// `npm run format`: formats all code, and writes Python's types of the record.
import { main } from './lib/process.mjs';
import { setUp } from './lib/setup.mjs';
import { prettier, recordTypes, ruff } from './lib/steps.mjs';

main(() => {
  setUp();
  prettier('--write', '--log-level=warn', '.');
  recordTypes();
  ruff('check', '--select=I', '--fix');
  ruff('format');
});
