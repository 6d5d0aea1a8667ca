import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    environment: 'node',
    globalSetup: 'tests/unit/support/build-command.ts',
    // It only bounds a failure, and must leave room for a busy machine.
    testTimeout: 120_000,
    // The default leaves a core idle, which on two cores is half of them.
    maxWorkers: '100%',
    include: ['tests/unit/**/*.test.ts']
  }
});
