import { describe, expect, it } from 'vitest';
import { shortDigest } from '../../src/model/digest.ts';
import type { Store } from '../../src/model/store.ts';
import { elapsedMs } from '../../src/fleet/elapsed.ts';
import { MEMBERS } from '../../src/fleet/members.ts';
import { parseRedisUrl } from '../../src/fleet/redis-url.ts';
import { makeCertificates } from '../support/certificates.ts';
import { startRedis } from '../support/redis.ts';
import { eventually } from '../support/wait.ts';
import { movableClock } from '../support/clock.ts';
import { DRAINS, DRILLS, held, HOUR_MS, open, READINGS, readings } from './stores.ts';

const [LABELS, BODIES, LOG] = ['test:{fleet}:labels', 'test:{fleet}:bodies', 'test:{fleet}:log'];
const join = (url: string, options = {}) => open({ redis: { url, prefix: 'test' }, ...options });
const reaches = (store: Store, state: string) =>
  eventually(() => expect(store.status().redis).toBe(state));
const settled = (store: Store) =>
  eventually(() => store.status().redis === 'connected' && !store.status().unshared);

describe('an outage', () => {
  it('lets a node that was away take a drain that no unseen undrain cancels', async () => {
    const redis = await startRedis();
    const present = await join(redis.url);
    for (const value of ['a', null, 'b', null]) await present.decide(DRAINS, 'tokyo', value);
    await settled(present);
    await redis.cli('SAVE');
    await redis.stop();

    const away = await join(redis.url, { nodeId: 'away' });
    expect(await away.decide(DRAINS, 'tokyo', 'urgent')).toEqual({ shared: false });
    expect(away.intents(DRAINS).get('tokyo')!.shared).toBe(false);
    expect(away.status()).toMatchObject({ redis: 'unreachable', unshared: 1 });
    expect(away.logged()).toMatch(/ECONNREFUSED.*Redis is unreachable/);

    await redis.restart();
    await eventually(() => held(present).tokyo === 'urgent');
    await settled(away);
    expect(held(away)).toEqual({ tokyo: 'urgent' });
  });

  it('calls no drain shared while a full Redis evicts it, and delivers it once there is room', async () => {
    const redis = await startRedis({ flags: ['--maxmemory-policy', 'allkeys-lru'] });
    const clock = movableClock();
    const [store, peer] = [
      await join(redis.url, { clock }),
      await join(redis.url, { nodeId: 'peer' }),
    ];
    store.observe(READINGS, 'a', { text: 'a' });
    await eventually(() => readings(peer).length > 0);
    await redis.cli('CONFIG', 'SET', 'maxmemory', '1');
    await eventually(() => store.logged().includes('keeps dropping'));
    expect(await store.decide(DRAINS, 'tokyo', 'urgent')).toEqual({ shared: false });
    expect(store.status().unshared).toBe(1);

    await redis.cli('CONFIG', 'SET', 'maxmemory', '0');
    await eventually(() => held(peer).tokyo === 'urgent');
    clock.advance(10_000);
    await settled(store);
  });

  it('puts right a Redis that was rolled back, flushed, or lost one of its keys', async () => {
    let redis = await startRedis();
    const store = await join(redis.url);
    await store.decide(DRAINS, 'oslo', 'lifted');
    await settled(store);
    await redis.cli('SAVE');
    await store.decide(DRAINS, 'oslo', null);
    await store.decide(DRAINS, 'tokyo', 'standing');
    store.observe(READINGS, 'a', { text: 'a' });

    const mishaps = [
      async () => (await redis.stop('SIGKILL'), (redis = await redis.restart())),
      () => redis.cli('FLUSHALL'),
      () => redis.cli('DEL', LABELS),
      () => redis.cli('DEL', BODIES),
      () => redis.cli('MSET', LABELS, 'junk', BODIES, 'junk'),
    ];
    for (const mishap of mishaps) {
      await mishap();
      await eventually(async () => (await redis.cli('HLEN', BODIES)) === '3');
      const newcomer = await join(redis.url, { nodeId: 'new' });
      await eventually(() =>
        expect([held(newcomer), readings(newcomer)]).toEqual([{ tokyo: 'standing' }, ['node a a']]),
      );
      expect(held(store)).toEqual({ tokyo: 'standing' });
      await newcomer.close();
    }
  });

  it('starts, decides and stops while Redis is frozen', async () => {
    const redis = await startRedis();
    const store = await join(redis.url);
    await settled(store);
    redis.freeze();
    expect(await store.decide(DRAINS, 'tokyo', 'why')).toEqual({ shared: false });
    await (await join(redis.url)).close();
    await reaches(store, 'unreachable');
    redis.thaw();
    await settled(store);
  });

  it('lets a node that was away too long for tombstones bring nothing back', async () => {
    const POOLED = { ...DRAINS, name: 'pooled', tombstoneLifeMs: 720 * HOUR_MS };
    const [redis, clock] = [await startRedis(), movableClock()];
    const options = { topics: [POOLED, MEMBERS], clock };
    const [present, away, first] = [
      await join(redis.url, options),
      await join(redis.url, { ...options, nodeId: 'away' }),
      await join(redis.url, { ...options, nodeId: 'first' }),
    ];
    for (const key of ['kept', 'removed']) await present.decide(POOLED, key, key);
    await eventually(() => [away, first].every((store) => store.intents(POOLED).size === 2));
    await Promise.all([away.close(), first.close()]);
    await present.decide(POOLED, 'removed', null);
    await present.close();
    clock.advance(744 * HOUR_MS);

    // With no other node there, what it holds is all that there is.
    await redis.cli('FLUSHALL');
    const alone = await first.reopen();
    expect(held(alone, POOLED)).toEqual({ kept: 'kept', removed: 'removed' });
    await alone.close();

    await redis.cli('FLUSHALL');
    const fleet = await present.reopen();
    fleet.observe(MEMBERS, '', { vantage: 'a', role: 'server', version: '1' });
    await fleet.catchUp();
    await eventually(async () => (await redis.cli('HLEN', BODIES)) === '2');
    const cutOff = await away.reopen({ redis: undefined });
    await cutOff.decide(POOLED, 'new', 'new');
    const back = await cutOff.reopen({ redis: { url: redis.url, prefix: 'test' } });
    await eventually(() => held(fleet, POOLED).new === 'new');
    expect(back.logged()).toContain('After a long absence');
    for (const store of [fleet, await back.reopen({ redis: undefined })])
      expect(held(store, POOLED)).toEqual({ kept: 'kept', new: 'new' });
  });

  it("has the fleet's drains at its start, though Redis is slow", async () => {
    const redis = await startRedis();
    const present = await join(redis.url);
    await present.decide(DRAINS, 'tokyo', 'why');
    await settled(present);
    await redis.cli('CLIENT', 'PAUSE', '700');
    expect(held(await join(redis.url, { nodeId: 'new' }))).toEqual({ tokyo: 'why' });
  });

  it('carries on when the host name does not resolve', async () => {
    // A label this long fails in the resolver library, so no query leaves the machine.
    const store = await join(`redis://${'x'.repeat(64)}.example.com`);
    expect(await store.decide(DRAINS, 'tokyo', 'why')).toEqual({ shared: false });
    await eventually(() => expect(store.logged()).toMatch(/getaddrinfo.*Redis is unreachable/));
  });
});

describe('a refusal', () => {
  it('of a wrong or missing password is named, without the password, and can be mended', async () => {
    const redis = await startRedis({ password: 'right-sesame' });
    const wrong = await join(redis.url.replace('right', 'wrong'));
    const missing = await join(`redis://127.0.0.1:${redis.port}`);
    for (const store of [wrong, missing]) {
      await reaches(store, 'unauthorized');
      expect(store.logged()).toContain('Redis refused our user name, password');
      expect(store.logged()).not.toContain('sesame');
    }
    await redis.cli('ACL', 'SETUSER', 'default', '>wrong-sesame');
    await reaches(wrong, 'connected');
  });

  it('of channels leaves the nodes polling', async () => {
    const redis = await startRedis();
    await redis.cli('ACL', 'SETUSER', 'default', 'resetchannels');
    const [one, two] = [await join(redis.url), await join(redis.url)];
    await one.decide(DRAINS, 'tokyo', 'why');
    await eventually(() => held(two).tokyo === 'why');
    await eventually(() => expect(two.logged()).toContain('polling for changes'));
  });

  it('of a certificate, a database or writes is logged with its cause', async () => {
    const [secure, plain] = [
      await startRedis({ tls: makeCertificates('127.0.0.1') }),
      await startRedis(),
    ];
    const replica = await startRedis({ flags: ['--replicaof', '127.0.0.1', String(plain.port)] });
    const causes = {
      'self-signed': secure.url,
      'DB index': `${plain.url}/99`,
      READONLY: replica.url,
    };
    for (const [cause, url] of Object.entries(causes)) {
      const store = await join(url);
      await eventually(() => expect(store.logged()).toContain(cause));
      expect(store.status().redis).toBe('unreachable');
    }
  });
});

describe('data in Redis', () => {
  it('is counted once and left in place if it is unknown or newer, and mended if it is corrupt', async () => {
    const redis = await startRedis();
    const writer = await join(redis.url);
    await writer.decide(DRAINS, 'tokyo', 'why');
    await settled(writer);
    await redis.cli('HSET', BODIES, await redis.cli('HKEYS', BODIES), 'corrupt');
    const label = (body: string) =>
      `1 ${Date.now()}.0 0 boot 1 ${body.length} ${shortDigest(body)}`;
    const strays = [
      ['drain boot:1 newer', '2 anything', '{}'],
      ['drain boot:1 junk', label('{"not'), '{"not'],
      ['reading other/1 shape', label('{"text":5}'), '{"text":5}'],
      ['future other/1 key', label('{}'), '{}'],
    ] as const;
    for (const [id, text, body] of strays) {
      await redis.cli('HSET', BODIES, id, body);
      await redis.cli('HSET', LABELS, id, text);
    }
    await redis.cli('PUBLISH', 'test:news', 'not JSON');

    const reader = await join(redis.url);
    await eventually(() => held(reader).tokyo === 'why');
    expect(reader.status().skipped).toBe(5);
    expect(reader.logged()).toMatch(/Skipped corrupt data from Redis/);
    expect(await redis.cli('HLEN', BODIES)).toBe('5');
  });

  it.each([
    ['an empty label', `'HSET', '${LABELS}', 'junk', ''`],
    ['an empty id', `'HSET', '${LABELS}', '', 'junk'`],
    ['ids that are not text', `'HSET', '${LABELS}', '\\255', 'junk', '\\254', 'junk'`],
    ['a log with no ids left', `'XADD', '${LOG}', '${2n ** 64n - 1n}-${2n ** 64n - 1n}', 'a', 'b'`],
  ])('is counted, and stops no sharing, if it is %s', async (_, command) => {
    const redis = await startRedis();
    await redis.cli('HSET', BODIES, 'junk', 'junk');
    await redis.cli('EVAL', `redis.call(${command})`, '0');
    const one = await join(redis.url);
    await eventually(() => one.status().skipped > 0);
    const two = await join(redis.url);
    const { skipped } = one.status();
    await one.decide(DRAINS, 'tokyo', 'why');
    await eventually(() => held(two).tokyo === 'why');
    expect(one.status().skipped).toBe(skipped);
  });

  it('is fetched only when it has changed, after a restart too, and only for known topics', async () => {
    const redis = await startRedis();
    const sent = async () =>
      Number(/total_net_output_bytes:(\d+)/.exec(await redis.cli('INFO'))![1]);
    const writer = await join(redis.url, { nodeId: 'writer' });
    const text = 'x'.repeat(200_000);
    for (let key = 0; key < 20; key++) writer.observe(READINGS, `${key}`, { text });
    const first = await join(redis.url);
    await eventually(() => first.observations(READINGS).length === 20);

    const before = await sent();
    await join(redis.url, { topics: [DRAINS] });
    const reader = await first.reopen();
    for (let key = 0; key < 20; key++) writer.observe(READINGS, `${key}`, { text });
    writer.observe(READINGS, '0', { text: 'changed' });
    await eventually(() => readings(reader).includes('writer 0 changed'));
    expect((await sent()) - before).toBeLessThan(text.length);
  });

  it('is removed by any node once it is long expired, and ages by no node’s wall clock', async () => {
    const redis = await startRedis();
    const topics = [DRAINS, { ...DRILLS, lifeMs: 500 }, READINGS];
    const writer = await join(redis.url, { topics, clock: movableClock(-HOUR_MS) });
    await settled(writer);
    await writer.decide(DRILLS, 'id', 'a drill');
    writer.observe(READINGS, 'a', { text: 'a' });
    // The writer may remove the drill itself at any moment, so it is the log that shows it arrived.
    await eventually(async () =>
      expect(await redis.cli('XRANGE', LOG, '-', '+')).toMatch(/drill[^]*reading|reading[^]*drill/),
    );
    await writer.close();
    await eventually(async () => {
      await (await join(redis.url, { topics: [DRAINS] })).close();
      return (await redis.cli('HLEN', BODIES)) === '1';
    });
    const reader = await join(redis.url, { clock: movableClock(HOUR_MS) });
    await eventually(() => expect(readings(reader)).toEqual(['node a a']));
  });

  it('is no older to a node whose clock is ahead, so a drill or a ramp runs its time', async () => {
    const [{ url }, clock] = [await startRedis(), movableClock(HOUR_MS)];
    const [writer, reader] = [await join(url), await join(url, { nodeId: 'ahead', clock })];
    const value = { startedAt: Date.now() };
    await writer.decide(DRILLS, 'id', 'a drill');
    const drill = await eventually(() => reader.intents(DRILLS).get('id') ?? false);
    expect(elapsedMs({ ...drill, value }, clock)).toBeLessThan(HOUR_MS / 2);
  });
});

describe('a Redis URL', () => {
  it('gives the mode, servers and credentials', () => {
    expect(
      parseRedisUrl(' REDISS+Sentinel://me:a%25b@one,[::1]:7/main/2?sentinel_password=c+d\r\n'),
    ).toEqual({
      mode: 'sentinel',
      tls: true,
      endpoints: [
        { host: 'one', port: 26379 },
        { host: '::1', port: 7 },
      ],
      username: 'me',
      password: 'a%b',
      master: 'main',
      database: 2,
      sentinelPassword: 'c+d',
    });
  });

  it.each([
    ['localhost:6379', 'must start with'],
    ['redis://:secret', 'HOST or HOST:PORT'],
    ['redis://secret@host', 'USER:PASSWORD@'],
    ['redis://:secret%@host', '%25'],
    ['redis://:secret@one,two', 'several servers'],
    ['redis://host/secret', 'database number'],
    ['redis://host?password=secret', 'takes no parameters'],
    ['redis+sentinel://:secret@host', "master's name"],
    ['redis+cluster://:secret@host/1', 'only one'],
  ])('%s is refused without being quoted', (url, reason) => {
    expect(() => parseRedisUrl(url)).toThrow(reason);
    expect(() => parseRedisUrl(url)).not.toThrow('secret');
  });

  it('must ask for TLS if a CA file is given, and the file must be a certificate', async () => {
    const redis = { url: 'redis://127.0.0.1:1', prefix: 'test', caFile: import.meta.filename };
    await expect(open({ redis })).rejects.toThrow('is for TLS');
    await expect(open({ redis: { ...redis, url: 'rediss://127.0.0.1:1' } })).rejects.toThrow('PEM');
  });
});
