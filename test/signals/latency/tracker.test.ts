import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { ESTIMATES, pack, unpack } from '../../../src/signals/latency/topics.ts';
import { LATENCY_TOPICS, trackLatency } from '../../../src/signals/latency/tracker.ts';
import { parseAddress } from '../../../src/model/address.ts';
import type { StoreOptions } from '../../../src/fleet/open.ts';
import { HOUR_MS, open } from '../../fleet/stores.ts';
import { startRedis } from '../../support/redis.ts';
import { eventually } from '../../support/wait.ts';
import { build, estimator, writeSetup } from '../../steering/map/support.ts';
import { movableClock } from '../../support/clock.ts';

const { config: CONFIG } = writeSetup();

async function start(nodeId: string, options: Partial<StoreOptions> = {}, clock = movableClock()) {
  const store = await open({ ...options, nodeId, clock, topics: LATENCY_TOPICS });
  const state = { changes: 0, config: CONFIG, logged: '' };
  const tracker = trackLatency({
    ...{ store, clock, config: () => state.config, onChange: () => state.changes++ },
    log: pino({}, { write: (line) => void (state.logged += line) }),
  });
  onTestFinished(() => tracker.stop());
  function feed(client: string, times: Record<string, number>, count = 20) {
    const samples = Object.entries(times).map(([region, rttMs]) => ({
      client: parseAddress(client)!,
      region,
      rttMs,
    }));
    tracker.add(Array(count).fill(samples).flat());
  }
  const home = (client: string) => build({}, tracker.measurements()).home(client);
  const stop = () => (tracker.stop(), store.close());
  return { ...tracker, store, clock, state, feed, home, stop };
}

test('estimates outlive a restart, but not a day, and no full address is kept', async () => {
  const first = await start('a');
  first.feed('1.2.3.201', { tokyo: 90, oregon: 20 });
  await first.stop();
  const { directory } = first.store;
  const second = await start('a', { directory });
  expect(second.measurements().digest).toBe(first.measurements().digest);
  expect([...second.measurements().keys]).toEqual([0x010203]);
  expect(second.home('1.2.3.4')).toBe('oregon');

  second.feed('1.2.3.4', { tokyo: 10 });
  await second.stop();
  const third = await start('a', { directory });
  expect(third.home('1.2.3.4')).toBe('tokyo');
  await third.stop();
  expect((await start('a', { directory }, movableClock(25 * HOUR_MS))).statistics().networks).toBe(
    0,
  );
});

test('onChange fires only where the map may change, and is throttled', async () => {
  const { feed, state, store, clock } = await start('a');
  const published = (count: number) =>
    eventually(() => store.observations(ESTIMATES).length === count);
  feed('1.0.0.1', { tokyo: 90 });
  await published(1);
  expect(state.changes).toBe(0);
  feed('1.0.0.1', { oregon: 20 });
  await eventually(() => state.changes === 1);

  feed('1.0.1.1', { tokyo: 90, oregon: 20 });
  await published(2);
  expect(state.changes).toBe(1);
  clock.advance(10_000);
  await eventually(() => state.changes === 2);

  clock.advance(HOUR_MS);
  feed('1.0.0.1', { tokyo: 92, oregon: 21 }, 500);
  feed('1.0.2.1', { tokyo: 90 });
  await published(3);
  expect(state.changes).toBe(2);
});

test('samples add up across a fleet, and a late node learns the result', async () => {
  const redis = { url: (await startRedis()).url, prefix: 'test' };
  const nodes = await Promise.all(
    ['a', 'b', 'c'].map((id, index) => start(id, { redis }, movableClock(index * HOUR_MS))),
  );
  const agreeOn = (home: string) =>
    eventually(() => {
      expect(nodes.map((node) => node.home('1.0.0.1'))).toEqual(nodes.map(() => home));
      expect(new Set(nodes.map((node) => node.measurements().digest)).size).toBe(1);
    });
  await eventually(() => nodes.every(({ store }) => store.status().redis === 'connected'));
  for (const { feed } of nodes) feed('1.0.0.1', { tokyo: 90, oregon: 20 }, 7);
  await agreeOn('oregon');
  for (const { feed } of nodes) feed('1.0.0.1', { frankfurt: 5 }, 7);
  await agreeOn('frankfurt');
  nodes.push(await start('d', { redis }));
  await agreeOn('frankfurt');

  // In the end one node publishes the network, however many took its samples.
  const publishers = () =>
    nodes[3]!.store.observations(ESTIMATES).filter(({ value }) => unpack(value).words.length > 0);
  await eventually(() => {
    for (const { clock } of nodes) clock.advance(60_000);
    // A step of its clock makes a store list Redis afresh, so it needs time between steps.
    return eventually(() => expect(publishers().map(({ node }) => node)).toHaveLength(1), 1500);
  });
  await agreeOn('frankfurt');
});

test('the winner of a tie publishes again, so that the other node hears of it and stops', async () => {
  const redis = { url: (await startRedis()).url, prefix: 'test' };
  const winner = await start('a', { redis });
  const loser = await open({ redis, nodeId: 'b', topics: LATENCY_TOPICS });
  const heard = () => loser.observations(ESTIMATES).find(({ own }) => !own);
  winner.feed('1.0.0.1', { tokyo: 90 });
  const { key, value } = await eventually(() => heard() ?? false);
  winner.clock.advance(60_000);
  loser.observe(ESTIMATES, key, { ...value, node: 0 });
  // A tracker reads a shard again only when the store gives it a new value.
  await eventually(() => heard()!.value !== value);
  expect(heard()!.value.words).toBe(value.words);
});

test("a location at the margin is held alike by a fleet's nodes, and after a restart", async () => {
  const redis = { url: (await startRedis()).url, prefix: 'test' };
  const [first, second] = await Promise.all([start('a', { redis }), start('a', { redis })]);
  const [clear, marginal] = [45, 47].map((oregon) => {
    const { feed, measurements } = estimator();
    for (const third of [1, 2, 3]) feed(`2.0.${third}.1`, { frankfurt: 50, oregon });
    return measurements();
  });
  function remap({ measurements, hold }: typeof first, roundTrips = marginal!) {
    const { built, home } = build(
      {},
      { ...roundTrips, heldNeighbours: measurements().heldNeighbours },
    );
    hold(built.neighbours);
    return home('2.0.200.0');
  }
  expect(remap(second)).toBe('frankfurt');
  await eventually(() => first.measurements().heldNeighbours !== undefined);
  // Only one node happens to build its map while the gain is clear.
  expect([remap(first, clear), remap(first)]).toEqual(['oregon', 'oregon']);
  await eventually(() => second.state.changes > 0);
  expect(remap(second)).toBe('oregon');
  await second.stop();
  expect(remap(await start('a', { directory: second.store.directory }))).toBe('oregon');
});

test('what nodes learned without Redis is joined when they meet', async () => {
  const apart = [await start('a'), await start('b')];
  apart[0]!.feed('1.0.0.1', { tokyo: 90 });
  apart[1]!.feed('1.0.0.1', { oregon: 20 }, 30);
  await Promise.all(apart.map(({ stop }) => stop()));
  const redis = { url: (await startRedis()).url, prefix: 'test' };
  const met = await Promise.all(
    apart.map(({ store }, index) => start('ab'[index]!, { redis, directory: store.directory })),
  );
  await eventually(() => met.every(({ home }) => home('1.0.0.1') === 'oregon'));
});

test('a damaged shard is counted, logged and passed over', async () => {
  const { store, statistics, state, feed, home } = await start('a');
  feed('1.0.0.1', { tokyo: 90, oregon: 20 });
  const damaged = [
    [0, 1, 1, 1, 1, 9],
    [5, 1, 1, 1, 1, 0],
    [0, 1, 1, 1, 1, 1, 2 ** 20, 0, 0],
  ];
  damaged.forEach((words, index) =>
    store.observe(ESTIMATES, `x${index}`, pack(1, { regions: [], words: Uint32Array.from(words) })),
  );
  store.observe(ESTIMATES, 'y', { format: 1, node: 1, regions: [], words: 'not deflated' });
  await eventually(() => statistics().errors === 4);
  expect(state.logged).toContain('Could not read latency estimates from a');
  expect(home('1.0.0.1')).toBe('oregon');
});

test('a reload can change the cap, and eviction is logged', async () => {
  const { feed, state, statistics, home } = await start('a');
  for (const third of [1, 2, 3, 4]) feed(`1.0.${third}.1`, { tokyo: 90, oregon: 20 });
  state.config = { ...CONFIG, latency: { maxNetworks: 3 } };
  await eventually(() => statistics().networks === 3);
  expect(home('1.0.200.1')).toBe('oregon');
  feed('4.0.0.1', { tokyo: 1 });
  expect(statistics()).toEqual({ networks: 3, samples: 180, evicted: 1, errors: 0 });
  expect(state.logged).toContain('latency.max_networks');
});
