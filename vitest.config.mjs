import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    environment: 'node',
    globalSetup: 'tests/unit/support/build-command.ts',
    // Some tests start processes, which is slow on a busy machine.
    testTimeout: 30_000,
    // The default leaves a core idle, which on two cores is half of them.
    maxWorkers: '100%',
    include: ['tests/unit/**/*.test.ts']
  }
});
