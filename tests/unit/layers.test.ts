import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';
import { expect, it } from 'vitest';

// The project's own configuration, without the slow rules that need types.
const eslint = new ESLint({
  overrideConfig: tseslint.configs.disableTypeChecked,
  ruleFilter: ({ ruleId }) => ruleId.startsWith('no-restricted-')
});

/** The rules that an import breaks when it is written in each of four ways. */
async function broken(file: string, target: string) {
  const code = `import { a } from '${target}';
    import type { B } from '${target}';
    export * from '${target}';
    void import('${target}');`;
  const [{ messages }] = await eslint.lintText(code, {
    filePath: `src/${file}`
  });
  return messages.map(({ ruleId }) => ruleId);
}

it.each([
  ['core/a.ts', '../kernel/run-log'],
  ['core/a.ts', '../cli/units'],
  ['core/a.ts', '../../src/lab/icon'],
  ['core/a.ts', '..'],
  ['core/a.ts', 'node:fs'],
  ['core/a.ts', '@lumino/signaling'],
  ['kernel/a.ts', '../lab/notebooks'],
  ['kernel/a.ts', '../cli/errors'],
  ['kernel/a.ts', '@jupyterlab/notebook'],
  ['kernel/a.ts', 'fs'],
  ['cli/run/a.ts', '../../lab/wording'],
  ['cli/a.ts', '../tokens'],
  ['cli/a.ts', '@lumino/widgets'],
  ['lab/strip/a.ts', '../../cli/units'],
  ['lab/a.ts', 'node:path'],
  ['lab/model/a.ts', '../strip/view'],
  ['index.ts', './cli/main']
])('refuses that %s imports %s', async (file, target) => {
  expect(await broken(file, target)).toEqual([
    ...Array(3).fill('no-restricted-imports'),
    'no-restricted-syntax'
  ]);
});

it.each([
  ['core/a.ts', './record'],
  ['kernel/a.ts', '../core/record'],
  ['kernel/a.ts', '@jupyterlab/services'],
  ['cli/run/a.ts', '../../kernel/kernel-meter'],
  ['cli/a.ts', 'node:fs/promises'],
  ['lab/strip/a.ts', '../model/notebook-meter']
])('lets %s import %s', async (file, target) => {
  expect(await broken(file, target)).toEqual([]);
});
