import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/order.ts';

const files = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.test.ts'))
  // Corpus tests need public data from outside the repository.
  .filter((name) => process.env.SPILLWAY_TEST_DATA || !name.startsWith('corpus/'))
  // `npm run test:kubernetes` installs the programs that these need.
  .filter((name) => process.env.SPILLWAY_TEST_KUBERNETES || !name.startsWith('kubernetes/'))
  .map((name) => `test/${name}`);

// This one follows real time at a TTL of one second, which a crowded machine cannot keep to. It goes
// first, while the static checks fill the cores that it leaves idle.
const paced = files.filter((file) => file.endsWith('/closed-loop.test.ts'));

// Vitest loads our modules anew for each file, and reads every import through a getter. So tests run
// the built code, but for those that mock a module or the timers, or that import the console's source.
const apart = files.filter((file) =>
  /\bvi\.(mock|doMock)\(|useFakeTimers|src\/console\//.test(readFileSync(file, 'utf8')),
);
const dist = fileURLToPath(new URL('dist', import.meta.url));

// Node parses these certificates at every start, which costs more than the rest of its start. Tests
// start thousands of processes, and only npm leaves loopback.
process.env.SPILLWAY_TEST_REGISTRY_CA ??= process.env.NODE_EXTRA_CA_CERTS ?? '';
delete process.env.NODE_EXTRA_CA_CERTS;

// Starting a program costs more the more memory its parent holds. With a fixed threshold, glibc gives
// large buffers back to the system when they are freed.
process.env.MALLOC_MMAP_THRESHOLD_ = '131072';

const common = {
  setupFiles: ['test/support/setup.ts'],
  testTimeout: 180_000,
  hookTimeout: 180_000,
  sequence: { groupOrder: 2 },
};

export default defineConfig({
  test: {
    globalSetup: ['test/support/warm-cache.ts'],
    // Much of the time goes on waiting for real servers, so two cores carry six files.
    maxWorkers: 6,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        resolve: { alias: [{ find: /^(?:\.\.\/)+src\/(.*)\.ts$/, replacement: `${dist}/$1.js` }] },
        test: {
          ...common,
          name: 'built',
          include: files,
          exclude: [...apart, ...paced],
          // Files share a process, so that modules load once.
          isolate: false,
          server: { deps: { external: [/\/dist\//] } },
        },
      },
      { test: { ...common, name: 'apart', include: apart } },
      { test: { ...common, name: 'first', include: paced, sequence: { groupOrder: 1 } } },
    ],
  },
});
