// 10,000 steered names over 30 regions against one name, and how soon they follow a health change.
import { writeConfig, type TestNode } from '../test/support/node.ts';
import { loadGeoData } from './support/geo-data.ts';
import { runLoad, SERVER_CORE, writeQueries } from './support/load.ts';
import { cpuSeconds, pinToCore, residentMegabytes } from './support/processes.ts';
import { askAll } from './support/queries.ts';
import { REGIONS } from './support/regions.ts';
import { median, printTable, runBenchmark, whole } from './support/report.ts';
import { startBackends, startSpillway, steeringYaml, type Backends } from './support/spillway.ts';
import { numbered, steeredQueries } from './support/workloads.ts';

const ROUNDS = 7;
const HEALTH_CHANGES = 7;
const [TOKYO] = REGIONS;
const LABELS = numbered('app', 10_000);

/** The usual three, and 27 more on a grid over the inhabited latitudes. */
const THIRTY_REGIONS = REGIONS.concat(
  Array.from({ length: 27 }, (_, index) => ({
    ...TOKYO,
    name: `grid-${index}`,
    latitude: [-25, 20, 48][index % 3],
    longitude: -115 + Math.floor(index / 3) * 30,
    A: `198.51.100.${index + 1}`,
  })),
);

async function waitForTokyo(node: TestNode, serving: boolean): Promise<void> {
  const name = `${LABELS.at(-1)}.example.com`;
  const deadline = performance.now() + 30_000;
  while (performance.now() < deadline) {
    const [{ values }] = await askAll(node.dnsPort, [
      { kind: 'steered', name, type: 'A', subnet: TOKYO.client },
    ]);
    if (values.includes(TOKYO.A) === serving) return;
  }
  throw new Error('The answers did not follow the health check');
}

/** From the moment that the backend fails a check until the answer has moved. */
async function timeHealthChange(node: TestNode, backends: Backends): Promise<number> {
  await waitForTokyo(node, true);
  backends.failingSince.clear();
  backends.down.add(TOKYO.name);
  await waitForTokyo(node, false);
  backends.down.clear();
  return performance.now() - backends.failingSince.get(TOKYO.name)!;
}

await runBenchmark(async () => {
  const geo = loadGeoData();
  const backends = await startBackends();
  async function start(labels: string[], regions: typeof REGIONS) {
    const yaml = steeringYaml(labels, backends, { regions, types: ['A'] });
    const node = await startSpillway(writeConfig(`slow_start: 0s\n${yaml}`));
    pinToCore(node.child.pid!, SERVER_CORE);
    const file = writeQueries(steeredQueries(geo, labels));
    await runLoad(node.dnsPort, file, { seconds: 1 });
    const title = `${whole(labels.length)} over ${regions.length}`;
    return { title, node, file, rates: [] as number[] };
  }
  const [one, many] = [await start(['www'], REGIONS), await start(LABELS, THIRTY_REGIONS)];

  for (let round = 0; round < ROUNDS; round++) {
    for (const { node, file, rates } of round % 2 ? [many, one] : [one, many]) {
      const before = cpuSeconds(node.child.pid!);
      const { received } = await runLoad(node.dnsPort, file, { seconds: 2 });
      rates.push(received / (cpuSeconds(node.child.pid!) - before));
    }
  }
  printTable(
    'Many names',
    [one, many].map(({ title, node, rates }) => ({
      'Names over regions': title,
      'Queries per CPU-second': whole(median(rates)),
      'Against one name': median(rates.map((rate, round) => rate / one.rates[round])).toFixed(2),
      'Memory (MB)': whole(residentMegabytes(node.child.pid!)),
    })),
  );

  // Its checks go to the same backends, and would start the clock early.
  await one.node.stop();
  const delays: number[] = [];
  while (delays.length < HEALTH_CHANGES) delays.push(await timeHealthChange(many.node, backends));
  printTable('From a failed check to a changed answer, with many names', [
    { 'Median (ms)': whole(median(delays)), 'Longest (ms)': whole(Math.max(...delays)) },
  ]);
});
