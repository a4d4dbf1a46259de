// What one pool of 250 regions and 100 names asks of a node, and for how long each request keeps
// others waiting. Run `npm run build` first. Arguments: `alike` or `unlike`, regions, names,
// and how many regions stay above the watermark.
// Unlike names each lack another tenth of the regions and have weights of their own, so that no two
// share a plan.
import { setTimeout as pause } from 'node:timers/promises';
import { seededRandom } from '../src/model/random.ts';
import { startNode, TOKEN, writeConfig } from '../test/support/node.ts';
import { keepReporting, REPORT_INTERVAL_MS, watchStalls } from './support/callers.ts';
import { times } from './support/estate.ts';
import { startWatchedBackend, timeChanges, whileFlooded } from './support/failover.ts';
import { cpuSeconds, residentMegabytes } from './support/processes.ts';
import { runBenchmark } from './support/report.ts';
import { worldOf, yamlOf } from './support/settings.ts';

const [SHAPE = 'alike', ...sizes] = process.argv.slice(2);
const [REGIONS = 250, NAMES = 100, HOT = 5] = sizes.map(Number);
const CALLS = 4;

await runBenchmark(async () => {
  const random = seededRandom(1);
  const isUnlike = SHAPE === 'unlike';
  const backend = await startWatchedBackend('n0.example.com', ['10.0.0.1', '10.0.1.1']);
  const recordsOf = (name: number) =>
    times(REGIONS, (region) => region)
      .filter((region) => !isUnlike || region < 2 || random() >= 0.1)
      .map((region) => ({
        value: `10.${name % 256}.${region}.1`,
        region: `r${region}`,
        // Above `min_weight`, or no hot region would spill.
        weight: isUnlike ? 10 * (1 + Math.floor(random() * 9)) : 100,
        health_check: region === 0 ? backend.check : undefined,
      }));
  const settings = {
    ...worldOf(REGIONS, random),
    dns_records: times(NAMES, (name) => ({
      name: `n${name}.example.com`,
      type: 'A',
      ttl: 30,
      // One client has a known home, so that its answers show the check.
      ...(name === 0 && {
        rules: [{ network: '127.0.0.0/8', regions: ['r0', 'r1'] }],
        spill: false,
      }),
      records: recordsOf(name),
    })),
  };
  const startMs = performance.now();
  const node = await startNode(writeConfig(yamlOf(settings)));
  console.log(`start: ${((performance.now() - startMs) / 1000).toFixed(1)} s`);

  const stalls = watchStalls(node);
  const waited = () => `others waited at most ${stalls.takeLongestMs().toFixed(0)} ms`;
  const reporters = keepReporting(node, REGIONS, (at) => [
    `/v1/regions/r${at}`,
    ((at + 43) * HOT) % REGIONS < HOT ? 0.8 : 0.4,
  ]);
  await pause(REPORT_INTERVAL_MS);
  console.log(`the first reports: ${waited()}`);

  const control = node.controlPid();
  const before = cpuSeconds(control);
  await pause(REPORT_INTERVAL_MS);
  const cores = (cpuSeconds(control) - before) / (REPORT_INTERVAL_MS / 1000);
  console.log(
    `reports alone: ${cores.toFixed(2)} of a core, ${residentMegabytes(control).toFixed(0)} MB; ${waited()}`,
  );

  async function time(what: string, calls: [method: string, path: string, body?: object][]) {
    const durations: string[] = [];
    for (const [method, path, body] of calls) {
      const sentMs = performance.now();
      const reply = await fetch(node.url + path, {
        method,
        headers: {
          authorization: `Bearer ${TOKEN}`,
          ...(body && { 'content-type': 'application/json' }),
        },
        body: body && JSON.stringify(body),
      });
      const bytes = await reply.arrayBuffer();
      if (!reply.ok) throw new Error(`${path} gave ${Buffer.from(bytes).toString()}`);
      durations.push((performance.now() - sentMs).toFixed(0));
      await pause(700);
    }
    console.log(`${what}: ${durations.join(', ')} ms; ${waited()}`);
  }

  const drain = `/v1/regions/r${REGIONS - 1}/drain`;
  for (const path of ['/metrics', '/v1/regions', '/v1/pools', '/v1/records'])
    await time(
      path,
      times(CALLS, () => ['GET', path]),
    );
  await time(
    'what-if',
    times(CALLS, (at) => ['POST', '/v1/what-if', { without: [`r${at + 2}`] }]),
  );
  await time('what-if, an address', [['POST', '/v1/what-if', { address: '10.0.1.1' }]]);
  await time('drain', [['POST', drain, { over: 0, force: true }]]);
  await time('undrain', [['DELETE', drain]]);
  console.log(`probe to answers: ${await timeChanges(node, backend, 6, 0)}; ${waited()}`);
  const flooded = await whileFlooded(node, () => timeChanges(node, backend, 6, 0));
  console.log(`probe to answers, ${flooded}; ${waited()}`);
  reporters.stop();
  await stalls.stop();
});
