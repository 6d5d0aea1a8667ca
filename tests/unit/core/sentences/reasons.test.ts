import { readFileSync } from 'node:fs';
import type { TranslationBundle } from '@jupyterlab/translation';
import { expect, it } from 'vitest';

import { reasonText } from '../../../../src/core/sentences/reasons';
import { fromPython } from '../../support/python';

const trans = {
  __: (text: string) => `translated ${text}`
} as TranslationBundle;

it('has a translated sentence for each reason that the probe gives', () => {
  const source = readFileSync('cellmeter/probe/record/reasons.py', 'utf8');
  const codes = [...source.matchAll(/^ {4}"([a-z-]+)":/gm)].map(
    match => match[1]
  );
  expect(codes).toContain('no-nvml');
  for (const code of codes) {
    expect(reasonText({ code, detail: '' }, trans), code).toMatch(
      /^translated /
    );
  }
});

it('words each reason as the probe does, which prints plain quotes', () => {
  const sentences = fromPython<object>(
    'cellmeter.probe.record.reasons',
    'SENTENCES'
  );
  const ours = Object.keys(sentences).map(code => [
    code,
    reasonText({ code, detail: '' }).replace(/’/g, "'").replace(/[“”]/g, '`')
  ]);
  expect(Object.fromEntries(ours)).toEqual(sentences);
});

it('still words a reason that only an older probe gave', () => {
  expect(reasonText({ code: 'too-many-workers', detail: '' })).toContain(
    'over 100 workers'
  );
});

it('shows the code and the detail of a reason from a newer probe', () => {
  expect(reasonText({ code: 'new', detail: 'why' }, trans)).toBe('new (why)');
});
