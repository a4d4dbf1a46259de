import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Files that take over ten seconds or so. One that began last would keep the run going alone. */
const LONG = [
  'node/upgrade',
  'cli/install',
  'node/supervisor',
  'simulate/figures',
  'node/serve',
  'fleet/outages',
  'docs/tutorial',
  'proxies/proxies',
  'proxies/command',
  'cli/clients',
  'console/operator',
  'console/real-fleet',
  'control/last-good',
  'fleet/redis-kinds',
  'corpus/ferret',
  'console/demo',
  'console/large',
  'deploy/queries',
  'cli/demo',
  'dns/serve/node',
  'serve/workers',
  'serve/xdp',
  'dnssec/rollover',
  'dnssec/validators',
  'transfer/primary',
  'transfer/secondary',
  'transfer/peers',
  'answer/unbound',
  'answer/rfc-8906',
  'latency/tracker',
  'control/signer',
  'drills/runner',
  'api/members',
  'api/host-names',
  'proxies/loop',
  'geo/recipes',
  'geo/compile',
  'health/node',
  'fleet/contract',
  'fleet/redis',
  'fleet/simulation',
  'fleet/nodes',
  'api/acme',
  'api/secrets',
  'cli/connection',
  'kubernetes/agent',
  'load/prometheus',
  'console/pools',
  'console/fleet',
  'console/manifests',
];

/** Vitest knows how long a file takes only from an earlier run in the same checkout. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const long = LONG.flatMap((name) =>
      files.filter(({ moduleId }) => moduleId.endsWith(`/${name}.test.ts`)),
    );
    const rest = await super.sort(files.filter((file) => !long.includes(file)));
    // A file that runs apart ends the process whose place it takes, with all that it has loaded.
    const apart = rest.filter(({ project }) => project.name === 'apart');
    return [...new Set([...apart, ...long, ...rest])];
  }
}
