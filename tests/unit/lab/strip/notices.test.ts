import type { TranslationBundle } from '@jupyterlab/translation';
import type { VirtualNode } from '@lumino/virtualdom';
import { expect, it } from 'vitest';

import { MB } from '../../../../src/core/format';
import { ENGLISH } from '../../../../src/core/sentences/reasons';
import type { IRecord } from '../../../../src/core/record';
import type { StripContent } from '../../../../src/lab/strip/content';
import {
  type IStripActions,
  renderNotices
} from '../../../../src/lab/strip/notices';
import { record } from '../../support/examples';

const SUGGESTIONS = /Reclaim memory|Turn on the guards|Set it lower/g;

const textOf = (node: VirtualNode | null): string =>
  node?.type === 'text'
    ? node.content
    : (node?.children.map(textOf).join(' ') ?? '');

const died: Partial<IRecord> = {
  status: 'died',
  death: { signal: 'SIGKILL', exit_code: null, out_of_memory: true }
};
const guard = {
  option: 'guardPercent',
  threshold: 90 * MB,
  used: 92 * MB
} as const;
const kept = {
  holdsTraceback: true,
  leftToOutputs: 500 * MB,
  unreturned: 500 * MB
};

it.each<[string, Partial<IRecord>, object, string[]]>([
  ['an ordinary run', {}, {}, []],
  ['three reasons to reclaim', { status: 'error' }, kept, ['Reclaim memory']],
  ['a death', died, { ...kept, offersGuards: true }, ['Turn on the guards']],
  [
    'a guard that came too late',
    { ...died, guard },
    { offersGuards: true },
    ['Set it lower']
  ]
])('a strip makes at most one suggestion: %s', (_, fields, facts, expected) => {
  const notices = renderNotices(
    { state: 'done', record: record(fields), ...facts } as StripContent,
    {} as IStripActions,
    ENGLISH as TranslationBundle
  );
  expect(notices.map(textOf).join(' ').match(SUGGESTIONS) ?? []).toEqual(
    expected
  );
});
