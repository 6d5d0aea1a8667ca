import { defineConfig } from '@playwright/test';
import { findBrowser } from '../scripts/browser.mjs';

// Workers load this file again, and inherit what was found.
process.env.CELLMETER_CHROMIUM ||= findBrowser();

export default defineConfig({
  testDir: 'specs',
  outputDir: 'test-results',
  globalSetup: './harness/server.ts',
  workers: 1,
  retries: 0,
  reporter: 'list',
  // Tests wait on conditions, so these limits only bound a failure. They are
  // long because JupyterLab draws far cells only while the machine is idle.
  timeout: 300_000,
  expect: { timeout: 60_000, toPass: { timeout: 60_000 } },
  use: {
    actionTimeout: 60_000,
    viewport: { width: 1280, height: 900 },
    screenshot: 'only-on-failure',
    video: 'off',
    launchOptions: {
      executablePath: process.env.CELLMETER_CHROMIUM,
      args: ['--disable-gpu', '--disable-quic', '--js-flags=--expose-gc']
    }
  }
});
