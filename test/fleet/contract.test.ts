import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import type { StoreOptions } from '../../src/fleet/open.ts';
import { makeFolder } from '../support/folder.ts';
import { makeCertificates } from '../support/certificates.ts';
import { startCluster, startRedis, startSentinel, type TestRedis } from '../support/redis.ts';
import { ROOT } from '../support/program.ts';
import { eventually } from '../support/wait.ts';
import { movableClock } from '../support/clock.ts';
import { DRAINS, DRILLS, held, HOUR_MS, open, READINGS, readings } from './stores.ts';

type Server = { url: string; caFile?: string } | undefined;

const MANUAL = readFileSync(join(ROOT, 'docs/reference/fleet.md'), 'utf8');
const SECURE = { password: 'sesame', tls: makeCertificates('127.0.0.1') };

/** Makes the ACL user of the manual on each server, and gives the URL with its credentials. */
async function asUser(url: string, servers: TestRedis[], ...more: string[]): Promise<Server> {
  const words = /^ACL SETUSER .*/m.exec(MANUAL)![0].replace('PASSWORD', 'p@ss/w:rd?').split(' ');
  for (const { cli } of servers) expect(await cli(...words, ...more)).toBe('OK');
  return { url: url.replace(':sesame@', 'spillway:p@ss/w:rd?@'), caFile: SECURE.tls.caFile };
}

const KINDS: Record<string, () => Promise<Server>> = {
  disk: async () => undefined,
  'one Redis': () => startRedis(),
  'Redis with TLS, an ACL user and a database': async () => {
    const server = await startRedis(SECURE);
    return asUser(`${server.url}/3`, [server]);
  },
  'Sentinel with TLS, its own password and an ACL user': async () => {
    const { url, master, replica } = await startSentinel(SECURE);
    return asUser(url, [master, replica]);
  },
  'Cluster with TLS and an ACL user': async () => {
    const { url, members } = await startCluster(SECURE);
    return asUser(url, members, ...MANUAL.match(/\+cluster\|\w+/g)!);
  },
};

let prefixes = 0;

describe.each(Object.keys(KINDS))('%s', (kind) => {
  let server: Server;
  beforeAll(async () => void (server = await KINDS[kind]!()));

  /** `elsewhere` is where a write must turn up: after a restart on disk, and on a new node in a fleet. */
  async function start(options: Partial<StoreOptions> = {}) {
    const redis = server && {
      url: server.url,
      caFile: server.caFile,
      prefix: `spillway:${++prefixes}`,
    };
    const store = await open({ ...options, redis });
    if (redis)
      await eventually(() => expect(store.status().redis, store.logged()).toBe('connected'));
    const elsewhere = () =>
      redis
        ? open({ ...options, redis, nodeId: 'other', directory: makeFolder() })
        : store.reopen();
    return { store, elsewhere, redis };
  }

  it('keeps, replaces and lifts intents, whatever their keys and text', async () => {
    const { store, elsewhere } = await start();
    const odd = ' a key\twith\n"everything" ü ';
    await store.decide(DRAINS, 'tokyo', 'first');
    await Promise.all([store.decide(DRAINS, 'oslo', 'one'), store.decide(DRAINS, 'oslo', 'two')]);
    await store.decide(DRAINS, odd, `${odd}\u2028`);
    await store.decide(DRILLS, 'tokyo', 'a drill');
    await store.decide(DRAINS, 'tokyo', null);
    const expected = { oslo: 'two', [odd]: `${odd}\u2028` };
    expect(held(store)).toEqual(expected);
    await eventually(() => store.status().unshared === 0);

    const other = await elsewhere();
    await eventually(() => {
      expect(held(other)).toEqual(expected);
      expect(held(other, DRILLS)).toEqual({ tokyo: 'a drill' });
      expect(other.status()).toMatchObject({ unshared: 0, skipped: 0, diskErrors: 0 });
    });
    expect(other.intents(DRAINS).get('oslo')!.shared).toBe(true);
    await other.decide(DRAINS, 'tokyo', 'again');
    expect(held(other).tokyo).toBe('again');
  });

  it('refuses a value that its topic does not allow, or that is too large', async () => {
    const { store } = await start();
    await expect(store.decide(DRAINS, 'tokyo', 5 as never)).rejects.toThrow('does not fit');
    await expect(store.decide(DRAINS, 'tokyo', 'x'.repeat(5e6))).rejects.toThrow('over the limit');
    expect(held(store)).toEqual({});
  });

  it('keeps observations with their age, and finds them at rest', async () => {
    const { store, elsewhere } = await start();
    const large = 'x'.repeat(400_000);
    store.observe(READINGS, 'a', { text: 'old' });
    store.observe(READINGS, 'a', { text: 'new' });
    store.observe(READINGS, 'b c\t', { text: large });
    const [{ writtenMs, advancedMs }] = store.observations(READINGS) as [any];
    expect(advancedMs).toBe(writtenMs);

    const other = await elsewhere();
    await eventually(() => expect(readings(other)).toEqual(['node a new', `node b c\t ${large}`]));
    const found = other.observations(READINGS).find(({ key }) => key === 'a')!;
    expect(found).toMatchObject({ advancedMs: undefined, own: !server });
    expect(Math.abs(found.writtenMs - writtenMs)).toBeLessThan(1000);
  });

  it('keeps the same object while a value only advances, and tells listeners', async () => {
    const { store } = await start();
    const heard: string[] = [];
    store.onChange(() => {
      throw new Error('a faulty listener');
    });
    store.onChange(({ name }) => heard.push(name));
    const value = { text: 'same' };
    store.observe(READINGS, 'a', value);
    store.observe(READINGS, 'a', { ...value });
    await store.decide(DRAINS, 'tokyo', 'why');
    expect(store.observations(READINGS)[0]!.value).toBe(value);
    expect(heard).toEqual(['reading', 'drain']);
    expect(store.logged()).toContain('a faulty listener');
  });

  it('expires what has a life, and never a drain', async () => {
    const clock = movableClock();
    const { store } = await start({ clock });
    await store.decide(DRAINS, 'tokyo', 'why');
    await store.decide(DRILLS, 'id', 'a drill');
    store.observe(READINGS, 'a', { text: 'a' });
    clock.advance(25 * HOUR_MS);
    expect(readings(store)).toEqual([]);
    await eventually(() => store.intents(DRILLS).size === 0);
    expect(held(store)).toEqual({ tokyo: 'why' });
  });

  if (kind === 'disk') return;

  it('carries changes both ways between running nodes, and not across prefixes', async () => {
    const { store, elsewhere } = await start();
    const [other, stranger] = [await elsewhere(), (await start()).store];
    await store.decide(DRAINS, 'tokyo', 'why');
    await eventually(() => held(other).tokyo === 'why');
    await other.decide(DRAINS, 'tokyo', null);
    await eventually(() => store.intents(DRAINS).size === 0);

    store.observe(READINGS, 'a', { text: 'a' });
    const { value } = (await eventually(() => other.observations(READINGS)[0] ?? false)) as any;
    store.observe(READINGS, 'a', { text: 'a' });
    await eventually(() => other.observations(READINGS)[0]!.advancedMs !== undefined);
    expect(other.observations(READINGS)[0]!.value).toBe(value);
    expect(readings(stranger)).toEqual([]);
    expect(store.logged()).not.toMatch(/sesame|p@ss|refused/);
  });
});
