import { defineConfig } from '@playwright/test';
import usual from '../playwright.config';
import type { IInstall } from './install';

const alone = { testIgnore: 'neighbours.spec.ts' };

// Each project is a front end in one of the environments that hold the wheel.
export default defineConfig<object, IInstall>({
  ...usual,
  testDir: '.',
  outputDir: '../test-results/wheel',
  globalSetup: undefined,
  projects: [
    {
      name: 'oldest JupyterLab',
      use: { venv: 'oldest-lab', frontEnd: 'lab' },
      ...alone
    },
    {
      name: 'oldest Notebook',
      use: { venv: 'oldest-notebook', frontEnd: 'notebook' },
      ...alone
    },
    { name: 'newest JupyterLab', use: { venv: 'newest', frontEnd: 'lab' } },
    { name: 'newest Notebook', use: { venv: 'newest', frontEnd: 'notebook' } }
  ]
});
