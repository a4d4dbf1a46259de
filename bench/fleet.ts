// How fast a change at one node reaches the others' answers, and what a fleet costs Redis.
// Run `npm run build` first.
import { setTimeout as pause } from 'node:timers/promises';
import { pino } from 'pino';
import { joinWithSignals, MEMBER_TOPICS, serverNamed } from '../test/fleet/member.ts';
import { shortDigest } from '../src/model/digest.ts';
import type { ProbeResult } from '../src/model/facts.ts';
import { adoptState, saveState } from '../src/steering/plan/saved.ts';
import { systemClock as clock } from '../src/system/clock.ts';
import { configOf } from '../test/fleet/support.ts';
import { BALANCE, planner } from '../test/steering/plan/support.ts';
import { open } from '../test/fleet/stores.ts';
import { cleanUp } from '../test/support/clean-up.ts';
import { ADDRESS, answerFor, threeRegions, TOKYO } from '../test/support/example.ts';
import { CLIENT, startNode, writeConfig, type TestNode } from '../test/support/node.ts';
import { startRedis } from '../test/support/redis.ts';
import { eventually } from '../test/support/wait.ts';

const ROUNDS = 200;
const WINDOW_SECONDS = 10;
const REGIONS = Array.from({ length: 30 }, (_, index) => `region-${index}`);

function summary(timesMs: number[]) {
  const sorted = timesMs.toSorted((a, b) => a - b);
  const at = (share: number) => Number(sorted[Math.ceil(share * sorted.length) - 1]!.toFixed(2));
  return { samples: sorted.length, 'median ms': at(0.5), 'p99 ms': at(0.99), 'max ms': at(1) };
}

/** From before the API call until each other node first gives an answer that shows the change. */
async function propagation() {
  const { url } = await startRedis();
  const config = writeConfig(
    `${threeRegions()}capacity_aware_reweight: { enabled: true, strategy: halve }\n`,
  );
  const nodes: TestNode[] = [];
  for (const id of ['a', 'b', 'c'])
    nodes.push(await startNode(config, { flags: ['--redis', url, '--node-id', id] }));

  async function change(
    round: number,
    method: string,
    path: string,
    body: unknown,
    address: string,
  ) {
    const origin = nodes[round % nodes.length]!;
    const startMs = performance.now();
    const call = origin.api(method, `/v1/regions/${TOKYO}/${path}`, body);
    const others = nodes.filter((node) => node !== origin);
    const timesMs = await Promise.all(
      others.map(async (node) => {
        while ((await answerFor(node, CLIENT.tokyo)) !== address) {
          if (performance.now() - startMs > 10_000)
            throw new Error(`No change after ${method} ${path}`);
        }
        return performance.now() - startMs;
      }),
    );
    if ((await call).status !== 200) throw new Error(`${method} ${path} was refused`);
    return timesMs;
  }

  // Of unnamed reports that leap up and down like these, a node would use the highest.
  const reportOf = (load_ratio: number) => ({ load_ratio, reporter: 'bench' });
  const times = { drain: [] as number[], undrain: [] as number[], report: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    times.drain.push(...(await change(round, 'POST', 'drain', {}, ADDRESS.oregon)));
    times.undrain.push(...(await change(round, 'DELETE', 'drain', undefined, ADDRESS.tokyo)));
  }
  for (let round = 0; round < ROUNDS; round++) {
    times.report.push(...(await change(round, 'POST', 'load', reportOf(0.9), ADDRESS.oregon)));
    await nodes[0]!.api('POST', `/v1/regions/${TOKYO}/load`, reportOf(0.1));
    for (const node of nodes) {
      await eventually(
        async () => (await node.api('GET', `/v1/regions/${TOKYO}`)).body.effective_weight === 40,
      );
    }
    await pause(20);
  }
  console.log('From an API call at one of three nodes to the answers of the other two');
  console.table(Object.fromEntries(Object.entries(times).map(([name, ms]) => [name, summary(ms)])));
  await cleanUp();
}

/** Gives the capacity state that a server would share now, if every region were shedding load. */
function capacityState() {
  const hot = planner(BALANCE);
  hot.repeat({ a: 0.8123, b: 0.4123, c: 0.5123 }, 60);
  const [, region] = saveState(hot.state, hot.nowMs).regions[0]!;
  const state = adoptState(
    { version: 1, regions: REGIONS.map((name) => [name, region]) },
    hot.nowMs,
  );
  return () => saveState(state, hot.nowMs + clock.monotonicMs());
}

/** Real stores and fleets in this process, with checks at 10 s and 30 regions. */
async function startFleet(size: number, checkCount: number) {
  const redis = await startRedis();
  const keys = Array.from({ length: checkCount }, (_, index) => shortDigest(String(index)));
  const config = configOf(
    Object.fromEntries(keys.map((key, at) => [key, at % REGIONS.length])),
    'majority',
    10_000,
  );
  let results = new Map<string, ProbeResult>(keys.map((key) => [key, { state: 'up' }]));
  const log = pino({ enabled: false });
  const fleets = await Promise.all(
    Array.from({ length: size }, async (_, index) => {
      const nodeId = `node-${index}`;
      const store = await open({
        nodeId,
        topics: MEMBER_TOPICS,
        redis: { url: redis.url, prefix: 'spillway' },
      });
      return joinWithSignals({ store, clock, log, ...serverNamed(nodeId) });
    }),
  );
  const ticker = setInterval(() => fleets.forEach((fleet) => fleet.tick()), 250);
  for (const fleet of fleets) fleet.votes.cast(config, results);
  const counted = (fleet: (typeof fleets)[number]) =>
    [...fleet.votes.count(config).verdicts.values()].every(
      ({ votes }) => votes.filter((it) => it.counted).length === size,
    );
  await eventually(() => fleets.every(counted), 120_000);
  return {
    ...{ config, fleets, keys },
    async bytesPerNode() {
      const counts = (await redis.cli('INFO', 'stats')).matchAll(
        /total_net_(?:in|out)put_bytes:(\d+)/g,
      );
      return [...counts].reduce((sum, [, bytes]) => sum + Number(bytes), 0) / size;
    },
    fail(key: string, voters = fleets) {
      results = new Map(results).set(key, { state: 'down', detail: 'connection refused' });
      for (const fleet of voters) fleet.votes.cast(config, results);
    },
    stop: () => (clearInterval(ticker), cleanUp()),
  };
}

async function traffic(size: number) {
  const { fleets, keys, bytesPerNode, fail, stop } = await startFleet(size, 1000);
  const joining = await bytesPerNode();
  const state = capacityState();
  const report = (at: number) =>
    fleets[at % size]!.loads.report(REGIONS[at]!, { ratio: Math.random() });
  // A region's first report is smaller than the rest, having no history to carry.
  for (const fleet of fleets) fleet.loads.shareCapacity(state());
  REGIONS.forEach((_, at) => report(at));
  await eventually(() => fleets.every((fleet) => fleet.loads.latest().size === REGIONS.length));
  async function rate(eachSecond: (second: number) => void) {
    const [before, startMs] = [await bytesPerNode(), performance.now()];
    for (let second = 0; second < WINDOW_SECONDS; second++) {
      for (const fleet of fleets) fleet.loads.shareCapacity(state());
      eachSecond(second);
      await pause(1000);
    }
    return ((await bytesPerNode()) - before) / (performance.now() - startMs);
  }
  const quiet = await rate(() => undefined);
  const busy = await rate((second) => {
    fail(keys[second]!);
    for (let at = 3 * second; at < 3 * second + 3; at++) report(at);
  });
  await stop();
  const round = (value: number) => Number(value.toFixed(2));
  return {
    nodes: size,
    'to join, kB': round(joining / 1000),
    'quiet, kB/s': round(quiet),
    'busy, kB/s': round(busy),
    'busy, kB/s per voter': round(busy / size),
  };
}

async function counting() {
  const { config, fleets, keys, fail, stop } = await startFleet(20, 10_000);
  const time = (before: (round: number) => void) =>
    summary(
      Array.from({ length: ROUNDS }, (_, round) => {
        before(round);
        const startMs = performance.now();
        fleets[0]!.votes.count(config);
        return performance.now() - startMs;
      }),
    );
  console.log('Counting the votes of 20 nodes on 10,000 checks');
  console.table({
    'nothing changed': time(() => undefined),
    'one vote changed': time((round) => fail(keys[round]!, fleets.slice(0, 1))),
  });
  await stop();
}

try {
  await propagation();
  const rows = [await traffic(5), await traffic(10), await traffic(20)];
  console.log('Redis traffic per node, in and out, with 1,000 checks and 30 regions');
  console.log(
    'Quiet: heartbeats, polls, and the capacity state that each node shares every second',
  );
  console.log('Busy: each second, one check fails at every vantage and three regions report load');
  console.table(rows);
  await counting();
} finally {
  await cleanUp();
}
