import { pino } from 'pino';
import { beforeAll, describe, expect, it } from 'vitest';
import { joinFleet, MEMBERS } from '../../src/fleet/index.ts';
import { systemClock } from '../../src/system/clock.ts';
import { startRedis, type TestRedis } from '../support/redis.ts';
import { eventually } from '../support/wait.ts';
import { DRAINS, held, open, READINGS, readings } from './stores.ts';
import { serverNamed } from './member.ts';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));

/** A node without zones writes as version 0.1.0 does. */
async function join(prefix: string, nodeId: string, zones?: string[]) {
  const topics = [DRAINS, READINGS, MEMBERS];
  const store = await open({ redis: { url: redis.url, prefix }, topics, nodeId, zones });
  let logged = '';
  const log = pino({}, { write: (line) => void (logged += line) });
  const fleet = joinFleet({ store, clock: systemClock, log, zones, ...serverNamed(nodeId) });
  async function speak() {
    store.observe(READINGS, 'a', { text: 'a' });
    await store.decide(DRAINS, nodeId, 'why');
    await eventually(() => store.status().unshared === 0);
  }
  return { ...store, fleet, speak, said: () => logged };
}
type Joined = Awaited<ReturnType<typeof join>>;

/** An undrain first reads all that Redis holds. */
const catchUp = (node: Joined) => node.decide(DRAINS, 'nowhere', null);
const heard = (node: Joined) => [
  Object.keys(held(node)).sort(),
  readings(node).map((it) => it.split(' ')[0]),
];
const hears = (node: Joined, ...names: string[]) =>
  eventually(() => expect(heard(node)).toEqual([names, names]));

describe('nodes on one Redis', () => {
  it('take nothing from those with no zone in common, and say so', async () => {
    const one = await join('apart', 'one', ['example.com', 'example.net']);
    const two = await join('apart', 'two', ['example.com', 'example.org']);
    const staging = await join('apart', 'staging', ['staging.example.com']);
    for (const node of [staging, one, two]) await node.speak();
    await hears(one, 'one', 'two');
    await staging.decide(DRAINS, 'one', null);
    await catchUp(one);
    await hears(one, 'one', 'two');
    await hears(staging, 'staging');
    expect(one.fleet.nodes().map(({ id }) => id)).toEqual(['one', 'two']);
    await eventually(() => {
      for (const { fleet } of [staging, one]) fleet.tick();
      expect(one.status()).toMatchObject({ strangers: ['staging'], skipped: 0 });
      expect(one.said()).toMatch(/"staging".*no zone in common.*--redis-prefix/);
    });
    expect(staging.fleet.isCutOff()).toBe(false);
  });

  it('judge a drain whose writer left no heartbeat', async () => {
    const shared = { redis: { url: redis.url, prefix: 'gone' } };
    await (await open({ ...shared, zones: ['a.example'] })).decide(DRAINS, 'theirs', 'why');
    await (
      await open({ ...shared, zones: ['b.example', 'c.example'] })
    ).decide(DRAINS, 'ours', 'why');
    const node = await join('gone', 'node', ['c.example']);
    await eventually(() => expect(held(node)).toEqual({ ours: 'why' }));
  });

  it('are kin through any one of a thousand zones', async () => {
    const zones = Array.from({ length: 1000 }, (_, index) => `zone${index}.example`);
    await (await join('many', 'large', zones)).speak();
    for (const zone of zones.slice(0, 3)) await hears(await join('many', zone, [zone]), 'large');
  });

  it('join and part as a reload changes their zones', async () => {
    const one = await join('reload', 'one', ['a.example']);
    const two = await join('reload', 'two', ['b.example']);
    await one.speak();
    two.fleet.describe({}, ['a.example', 'b.example']);
    await two.speak();
    for (const node of [one, two]) await hears(node, 'one', 'two');
    two.fleet.describe({}, ['b.example']);
    await two.decide(DRAINS, 'later', 'why');
    await eventually(() => (two.fleet.tick(), one.status().strangers.length === 1));
    await catchUp(one);
    expect(held(one).later).toBeUndefined();
  });

  it('each lift only their own copy of a drain from version 0.1.0, and do not fight over it', async () => {
    const old = await join('old', 'old');
    await old.speak();
    const [production, staging] = [
      await join('old', 'production', ['a.example']),
      await join('old', 'staging', ['b.example']),
    ];
    for (const node of [production, staging]) await hears(node, 'old');
    await old.close();
    await staging.decide(DRAINS, 'old', null);
    for (let round = 0; round < 4; round++) await catchUp(round % 2 ? staging : production);
    await hears(await join('old', 'newcomer', ['a.example']), 'old');
    expect([held(production), held(staging)]).toEqual([{ old: 'why' }, {}]);
    expect(Number(await redis.cli('XLEN', 'old:{fleet}:log'))).toBeLessThan(60);
  });
});
