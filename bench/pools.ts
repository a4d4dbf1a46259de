// What 200 pools over 30 regions cost a node when each reports every 10 s, and how soon a change of
// health then shows in answers. Run `npm run build` first. Arguments: pools, seconds and regions,
// and then `checked` to give each place an HTTP check at 10 s.
// Load steers neither the first pool nor the last, so give at least three.
import { setTimeout as pause } from 'node:timers/promises';
import { seededRandom } from '../src/model/random.ts';
import { startNode, TOKEN, writeConfig } from '../test/support/node.ts';
import { startStandIn } from '../test/support/stand-in.ts';
import { keepReporting, REPORT_INTERVAL_MS } from './support/callers.ts';
import { times } from './support/estate.ts';
import { startWatchedBackend, timeChanges, whileFlooded } from './support/failover.ts';
import { cpuSeconds, residentMegabytes } from './support/processes.ts';
import { runBenchmark } from './support/report.ts';
import { worldOf, yamlOf } from './support/settings.ts';

const [POOLS = 200, SECONDS = 30, REGIONS = 30] = process.argv.slice(2).map(Number);
const IS_CHECKED = process.argv.at(-1) === 'checked';
const READ_MS = 10_000;
const CHANGES = 20;
const WIDE_CHANGES = 4;

await runBenchmark(async () => {
  const random = seededRandom(1);

  /** A backend of region r0, whose health shows in the answers of one pool that load does not steer. */
  const startBackend = (pool: number) =>
    startWatchedBackend(`p${pool}.example.com`, [`10.${pool % 256}.0.1`, `10.${pool % 256}.1.1`]);

  const steady = await startStandIn();
  const steadyCheck = (pool: number, region: number) =>
    IS_CHECKED
      ? { type: 'HTTP', endpoint: `${steady.url}/${pool}/${region}`, interval: '10s' }
      : undefined;

  // In r0, the first pool has a check of its own, and all the others share one.
  const [own, shared] = [await startBackend(0), await startBackend(POOLS - 1)];
  const poolOf = (pool: number) => ({
    ttl: 30,
    // Made-up reports do not follow a failure, so the watched pools must not be steered by them.
    capacity_aware_reweight: { enabled: pool > 0 && pool < POOLS - 1 },
    // One client has a known home, so that its answers show the check.
    rules: [{ network: '127.0.0.0/8', regions: ['r0', 'r1'] }],
    records: times(REGIONS, (region) => ({
      value: `10.${pool % 256}.${region}.1`,
      region: `r${region}`,
      health_check: region === 0 ? (pool === 0 ? own : shared).check : steadyCheck(pool, region),
    })),
  });
  const settings = {
    ...worldOf(REGIONS, random),
    pools: Object.fromEntries(times(POOLS, (pool) => [`p${pool}`, poolOf(pool)])),
    dns_records: times(POOLS, (pool) => ({ name: `p${pool}.example.com`, pool: `p${pool}` })),
  };
  const node = await startNode(writeConfig(yamlOf(settings)));

  const reporters = keepReporting(node, POOLS * REGIONS, (at) => {
    const [pool, region] = [at % POOLS, Math.floor(at / POOLS)];
    // One pool in ten has a region above the watermark.
    return [`/v1/pools/p${pool}/regions/r${region}`, pool % 10 === 1 && region === 7 ? 0.8 : 0.4];
  });
  await pause(REPORT_INTERVAL_MS);

  // A scraper and a console are at work too.
  const PATHS = ['/metrics', '/v1/regions', '/v1/pools', '/v1/pools/p0'];
  const requests = new Map(PATHS.map((path): [string, number[]] => [path, []]));
  const headers = { authorization: `Bearer ${TOKEN}` };
  let isReading = true;
  async function keepReading(): Promise<void> {
    for (let turn = 0; isReading; turn++, await pause(READ_MS / PATHS.length)) {
      const path = PATHS[turn % PATHS.length]!;
      const startMs = performance.now();
      await (await fetch(node.url + path, { headers })).arrayBuffer();
      requests.get(path)!.push(performance.now() - startMs);
    }
  }

  const control = node.controlPid();
  const before = { cpu: cpuSeconds(control), atMs: performance.now(), taken: reporters.taken() };
  // Only now, since reading the CPU time blocks this process, and would count as the first scrape's.
  const reading = keepReading();
  const narrow = await timeChanges(node, own, CHANGES, (SECONDS * 1000) / CHANGES);
  const seconds = (performance.now() - before.atMs) / 1000;
  const cores = (cpuSeconds(control) - before.cpu) / seconds;
  console.log(`${((reporters.taken() - before.taken) / seconds).toFixed(0)} reports a second`);
  console.log(`${cores.toFixed(2)} of a core, for the control process`);
  console.log(`${residentMegabytes(control).toFixed(0)} MB, for the control process and its jobs`);
  console.log(`probe to answers, in one pool: ${narrow}`);
  if (POOLS > 1)
    console.log(
      `probe to answers, in every pool: ${await timeChanges(node, shared, WIDE_CHANGES, 4000)}`,
    );

  const drainMs = performance.now();
  const draining = node.api('POST', `/v1/regions/r${REGIONS - 1}/drain`, { over: 0, force: true });
  const drained = draining.then(
    ({ status }) => `${status} in ${(performance.now() - drainMs).toFixed(0)} ms`,
  );
  console.log(`probe to answers, during a region's drain: ${await timeChanges(node, own, 4, 0)}`);
  console.log(`the drain, until every pool is rebalanced: ${await drained}`);
  isReading = false;
  await reading;
  for (const [path, durations] of requests) {
    console.log(`${path}: ${durations.map((ms) => ms.toFixed(0)).join(', ')} ms`);
  }

  console.log(`probe to answers, ${await whileFlooded(node, () => timeChanges(node, own, 8, 0))}`);
  reporters.stop();
});
