import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/warm-cache.ts'],
    setupFiles: ['test/support/setup.ts'],
    // Corpus tests need public data from outside the repository.
    exclude: process.env.SPILLWAY_TEST_DATA ? [] : ['test/corpus/**'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // Most of the time goes on waiting for real servers, so two cores carry three files.
    maxWorkers: 3,
  },
});
