import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Lets the files of a folder import only these packages, and none of these other parts of src. */
function layer(folder, { packages, never }) {
  const patterns = [
    {
      regex: String.raw`^(?!\.|(${packages.join('|')})(\x2f|$))`,
      message: `src/${folder} may not use this package. See eslint.config.mjs.`
    },
    {
      regex: String.raw`^\..*\x2f(${never.join('|')})(\x2f|$)|^\.\.(\x2f\.\.)*\x2f?$`,
      message: `src/${folder} may not import ${never.join(', ')}.`
    }
  ];
  return {
    files: [`src/${folder}/**/*.{ts,tsx}`],
    rules: {
      'no-restricted-imports': ['error', { patterns }],
      // That rule does not see import(). A selector cannot hold a slash, hence \x2f.
      'no-restricted-syntax': [
        'error',
        ...patterns.map(({ regex, message }) => ({
          selector: `ImportExpression[source.value=/${regex}/]`,
          message
        }))
      ]
    }
  };
}

const PAGE_PACKAGES = ['@jupyterlab', '@lumino'];
/** Those of JupyterLab's packages that need no DOM. */
const CLIENT_PACKAGES = [
  '@jupyterlab.(coreutils|nbformat|services)',
  '@lumino.(coreutils|disposable|polling|signaling)'
];

const LAYERS = [
  layer('core', {
    packages: ['@lezer.python', 'crc-32', 'd3-dsv'],
    never: ['kernel', 'cli', 'lab', 'index', 'tokens']
  }),
  layer('kernel', {
    packages: CLIENT_PACKAGES,
    never: ['cli', 'lab', 'index', 'tokens']
  }),
  layer('cli', {
    packages: [
      ...CLIENT_PACKAGES,
      'node:.*',
      '@exodus.bytes',
      'cli-truncate',
      'commander',
      'string-width',
      'systeminformation'
    ],
    never: ['lab', 'index', 'tokens']
  }),
  layer('lab', {
    packages: [...PAGE_PACKAGES, '@codemirror.(state|view)', 'react'],
    never: ['cli', 'index']
  }),
  layer('lab/model', {
    packages: PAGE_PACKAGES,
    never: [
      'cli',
      'index',
      'controls',
      'lines.(content|marks|wording)',
      'overview',
      'strip',
      'notebooks'
    ]
  }),
  {
    ...layer('index.ts', { packages: PAGE_PACKAGES, never: ['cli'] }),
    files: ['src/*.ts']
  }
];

export default defineConfig(
  globalIgnores([
    '.venv/',
    '.venvs/',
    'cellmeter/cli/',
    'cellmeter/labextension/',
    'dist/',
    'lib/',
    'reports/',
    'src/generated/',
    '**/playwright-report/',
    '**/test-results/'
  ]),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: {
      parserOptions: {
        projectService: true,
        tsconfigRootDir: import.meta.dirname
      }
    },
    rules: {
      // Lumino binds a slot to the `this` that is passed beside it to connect().
      '@typescript-eslint/unbound-method': 'off'
    }
  },
  LAYERS,
  {
    files: ['**/*.mjs'],
    languageOptions: { globals: globals.node }
  },
  {
    rules: {
      curly: 'error',
      eqeqeq: 'error',
      // As in JupyterLab, a class keeps its types in a namespace of the same name.
      '@typescript-eslint/no-namespace': 'off',
      '@typescript-eslint/no-unused-vars': [
        'error',
        { argsIgnorePattern: '^_', ignoreRestSiblings: true }
      ]
    }
  }
);
