// Prints the failures and the closing line of CI: node scripts/totals.mjs SUITE...
import fs from 'node:fs';
import {
  formatCounts,
  formatFailures,
  oneFailure,
  reportFile,
  sum
} from './lib/reports.mjs';

function totalsOf(suite) {
  const file = reportFile(`${suite}.json`);
  return fs.existsSync(file)
    ? JSON.parse(fs.readFileSync(file, 'utf8'))
    : oneFailure(`the suite "${suite}", which did not get to its end`);
}

const totals = sum(process.argv.slice(2).map(totalsOf));
if (totals.skipped) {
  console.log(`${totals.skipped} skipped`);
}
console.log(formatFailures(totals) + formatCounts({ ...totals, skipped: 0 }));
process.exitCode = totals.failures.length > 0 ? 1 : 0;
