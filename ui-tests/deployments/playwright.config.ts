import { defineConfig } from '@playwright/test';
import usual from '../playwright.config';

// Each file starts the servers that it is about.
export default defineConfig({
  ...usual,
  testDir: '.',
  outputDir: '../test-results/deployments',
  globalSetup: undefined,
  // A test loads up to two pages, and takes several steps in them.
  timeout: 300_000
});
