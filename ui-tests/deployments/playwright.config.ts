import { defineConfig } from '@playwright/test';
import usual from '../playwright.config';

// Each file starts the servers that it is about.
export default defineConfig({
  ...usual,
  testDir: '.',
  outputDir: '../test-results/deployments',
  globalSetup: undefined
});
