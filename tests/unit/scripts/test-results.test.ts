// The end of a CI log must say which test failed, and why.
import { expect, it } from 'vitest';
import { readJUnit } from '../../../scripts/lib/junit.mjs';
import { formatCounts, formatFailures } from '../../../scripts/lib/reports.mjs';
import { scratchFolder } from '../support/scratch';

const { write } = scratchFolder();
const read = (cases: string) =>
  readJUnit(write(`<testsuites><testsuite>${cases}</testsuite></testsuites>`));

it('counts the cases of a report, and names the failures with their causes', () => {
  const totals = read(`
    <testcase classname="a" name="prints"><system-out><![CDATA[<failure/>]]></system-out></testcase>
    <testcase classname="a" name="waits"><skipped/></testcase>
    <testcase classname="a" name="1 &lt; 2"><failure><![CDATA[got <b>]]></failure></testcase>
    <testcase classname="b" name="sets up"><error message="no kernel"/></testcase>`);
  expect(formatCounts(totals)).toBe('1 passed, 2 failed, 1 skipped');
  expect(formatFailures(totals).split('\n').filter(Boolean)).toEqual([
    '-- a › 1 < 2',
    'got <b>',
    '-- b › sets up',
    'no kernel',
    'FAILED a › 1 < 2',
    'FAILED b › sets up'
  ]);
});

it('keeps both ends of a long cause, and stays short for many', () => {
  const cause = `first${'.'.repeat(50_000)}last`;
  const failed = `<testcase classname="a" name="b"><failure>${cause}</failure></testcase>`;
  const text = formatFailures(read(failed.repeat(20)));
  expect(text).toMatch(/first\.+\n\[…\]\n\.+last/);
  expect(text.match(/^FAILED/gm)).toHaveLength(20);
  expect(text.length).toBeLessThan(8000);
});
