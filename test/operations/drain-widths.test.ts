import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { movableClock } from '../support/clock.ts';
import { dig } from '../support/dig.ts';
import { answerFor, FRANKFURT, OREGON, TOKYO } from '../support/example.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { TOKEN, writeConfig } from '../support/node.ts';
import { spillway } from '../support/program.ts';
import { startRedis } from '../support/redis.ts';
import { eventually } from '../support/wait.ts';

const HOUR_MS = 3_600_000;
const [WWW, WWW_TOO, WWW_AWAY] = ['203.0.113.10', '203.0.113.11', '192.0.2.10'];
const [SHOP, SHOP_SIX, SHOP_AWAY] = ['203.0.113.20', '2001:db8::20', '192.0.2.20'];
const ESTATE = `slow_start: 0s
pools:
  shop:
    routing_policy: failover
    records:
      - { value: ${SHOP}, region: ${TOKYO} }
      - { value: '${SHOP_SIX}', region: ${TOKYO} }
      - { value: ${SHOP_AWAY}, region: ${OREGON} }
      - { value: '2001:db8:1::20', region: ${OREGON} }
dns_records:
  - { name: shop.example.com, pool: shop }
  - name: www.example.com
    type: A
    routing_policy: failover
    spill: true
    records:
      - { value: ${WWW}, region: ${TOKYO} }
      - { value: ${WWW_TOO}, region: ${TOKYO} }
      - { value: ${WWW_AWAY}, region: ${OREGON} }
  - name: lone.example.com
    type: A
    routing_policy: failover
    records: [{ value: 198.51.100.30, region: ${FRANKFURT} }]
  - name: mail.example.com
    type: A
    routing_policy: failover
    records:
      - { value: 198.51.100.40, region: ${FRANKFURT} }
      - { value: 192.0.2.40, region: ${OREGON} }
`;

const region = (name: string) => `/v1/regions/${name}/drain`;
const pool = (name: string, where: string) => `/v1/pools/${name}/regions/${where}/drain`;
const address = (value: string) => `/v1/addresses/${value}/drain`;
const get = async (node: LocalNode, path: string) => (await node.api('GET', path)).body;
const answer = async (node: LocalNode, name: string, type = 'A') =>
  (await dig(node.dnsPort, `${name}.example.com`, type)).values.sort().join(' ');
const answers = async (node: LocalNode) => [await answer(node, 'www'), await answer(node, 'shop')];
const run = (node: LocalNode, ...words: string[]) =>
  spillway([...words, '--url', node.url], { env: { SPILLWAY_API_TOKEN: TOKEN } });
const HOME = [`${WWW} ${WWW_TOO}`, SHOP];
const AWAY = [WWW_AWAY, SHOP_AWAY];

describe('on one node', () => {
  let node: LocalNode;
  beforeAll(async () => void (node = await startLocalNode(writeConfig(ESTATE))));

  test('drains of a region, a pool and an address stack, and lift one by one', async () => {
    await node.api('POST', address(WWW), { reason: 'disk' });
    expect(await answers(node)).toEqual([WWW_TOO, SHOP]);
    await node.api('POST', pool('SHOP', TOKYO), { reason: 'deploy' });
    expect(await answers(node)).toEqual([WWW_TOO, SHOP_AWAY]);
    expect((await get(node, `/v1/regions/${TOKYO}`)).drain).toBeNull();
    const { body } = await node.api('POST', region(TOKYO), {});
    expect(body.prediction.pools.map((each: any) => each.pool)).toEqual(['default', 'shop']);
    expect(await answers(node)).toEqual(AWAY);
    expect((await get(node, '/v1/drains')).drains).toMatchObject([
      { region: TOKYO, pool: null, address: null, matches: true },
      { region: TOKYO, pool: 'shop', reason: 'deploy' },
      { region: null, address: WWW, reason: 'disk' },
    ]);
    expect(await node.parts.metrics.metrics()).toContain(
      `spillway_drain_progress{region="${TOKYO}",pool="shop",address=""} 1`,
    );

    const lifted = await node.api('DELETE', pool('shop', TOKYO));
    expect(lifted.body).toMatchObject({ drain: null, held_by: [{ region: TOKYO, pool: null }] });
    expect(await answers(node)).toEqual(AWAY);
    await node.api('DELETE', region(TOKYO));
    expect(await answers(node)).toEqual([WWW_TOO, SHOP]);
    await node.api('DELETE', address(WWW));
    expect(await answers(node)).toEqual(HOME);
    const { stdout } = await run(node, 'explain', 'www.example.com', '128.223.0.1');
    expect(stdout).toMatch(/^203\.0\.113\.11 +ap-northeast-1 +50%$/m);
    expect(node.parts.events.since(undefined)).toContainEqual(
      expect.objectContaining({ message: `Drained shop in ${TOKYO}`, pool: 'shop', by: 'admin' }),
    );
  });

  test('an address ramps down, and a change of pace keeps its reason and progress', async () => {
    await node.api('POST', address(WWW), { over: '1h', reason: 'disk' });
    await node.advance(HOUR_MS / 2);
    const { body } = await node.api('POST', address(WWW), { over: '10m' });
    expect(body.drain).toMatchObject({ reason: 'disk', progress: expect.closeTo(0.5, 1) });
    const seen = new Set<string>();
    await eventually(
      async () => seen.add(await answerFor(node, '192.0.2.0/24')).has(WWW_TOO) && seen.size > 1,
    );
    await node.advance(600_000);
    expect(await answer(node, 'www')).toBe(WWW_TOO);
    await node.api('DELETE', address(WWW));
  });

  test('an address is known however it is spelled, and an unknown target is a 404', async () => {
    const { body } = await node.api('POST', address('2001:DB8:0::20'), {});
    expect(body.address).toBe(SHOP_SIX);
    expect([await answer(node, 'shop', 'AAAA'), await answer(node, 'shop')]).toEqual([
      '2001:db8:1::20',
      SHOP,
    ]);
    await node.api('DELETE', address(SHOP_SIX));
    expect((await node.api('POST', address('192.0.2.99'), {})).status).toBe(404);
    const unknown = await node.api('POST', pool('shpo', TOKYO), {});
    expect([unknown.status, unknown.body.detail]).toEqual([404, expect.stringContaining('shop')]);
  });

  test('with force, the rest leave a region in which one name must stay', async () => {
    const refused = await node.api('POST', region(FRANKFURT), {});
    expect(refused).toMatchObject({ status: 409, body: { stranded: ['lone.example.com'] } });
    const { body } = await node.api('POST', region(FRANKFURT), { force: true });
    expect(body.prediction.stranded).toEqual(['lone.example.com']);
    expect([await answer(node, 'mail'), await answer(node, 'lone')]).toEqual([
      '192.0.2.40',
      '198.51.100.30',
    ]);
    await node.api('DELETE', region(FRANKFURT));
    const last = await node.api('POST', address('198.51.100.30'), { force: true });
    expect([last.status, last.body.detail]).toEqual([
      409,
      expect.stringContaining('cannot be forced'),
    ]);
  });

  test('the commands take --pool and --address, and status lists them', async () => {
    const [drained, ramped, both] = await Promise.all([
      run(node, 'drain', TOKYO, '--pool', 'shop', '--reason', 'deploy'),
      run(node, 'drain', '--address', WWW, '--over', '300ms'),
      run(node, 'drain', TOKYO, '--address', WWW),
    ]);
    expect(drained.stdout).toContain(`undrain ${TOKYO} --pool shop`);
    expect([ramped.code, both.code]).toEqual([0, 1]);
    expect(await answers(node)).toEqual([WWW_TOO, SHOP_AWAY]);
    expect((await run(node, 'status')).stdout).toMatch(/shop in .*: Drain started .*deploy/);
    await Promise.all([
      run(node, 'undrain', TOKYO, '--pool', 'shop'),
      run(node, 'undrain', '--address', WWW),
    ]);
    expect(await answers(node)).toEqual(HOME);
  });

  test('an address stays unless its neighbours can carry its load', async () => {
    const report = async (ratio: number) => {
      for (const name of [TOKYO, OREGON])
        await node.api('POST', `/v1/regions/${name}/load`, { load_ratio: ratio });
    };
    await report(0.6);
    const { body: asked } = await node.api('POST', '/v1/what-if', { address: WWW });
    expect(asked.survivable).toBe(false);
    const { status, body } = await node.api('POST', address(WWW), {});
    expect([status, body.overloaded]).toEqual([409, [TOKYO]]);
    expect(body.regions).toContainEqual(
      expect.objectContaining({ name: TOKYO, predicted_load: expect.closeTo(1.2, 1) }),
    );
    expect((await node.api('POST', address(WWW), { force: true })).status).toBe(200);
  });
});

describe('a drain holds', () => {
  const RENAMED = 'ap-northeast-3';
  const edit = (file: string, from: string, to: string) =>
    writeFileSync(file, readFileSync(file, 'utf8').replaceAll(from, to));

  test("its region's addresses through a rename, those added since too", async () => {
    const config = writeConfig(ESTATE.replace(/.*113\.11.*\n/, ''));
    const first = await startLocalNode(config);
    await first.api('POST', region(TOKYO), { reason: 'flood' });
    await first.stop();
    const added = `      - { value: ${WWW_TOO}, region: ${TOKYO} }\n      - { value: ${WWW_AWAY},`;
    edit(config, `      - { value: ${WWW_AWAY},`, added);
    await (await first.restart()).stop();

    edit(config, TOKYO, RENAMED);
    const node = await first.restart();
    expect(await answers(node)).toEqual(AWAY);
    expect(await get(node, `/v1/regions/${RENAMED}`)).toMatchObject({
      status: 'drained',
      drain: { region: TOKYO, reason: 'flood', matches: false },
    });
    expect((await run(node, 'status')).stdout).toMatch(
      /! The drain of .*113\.10.* now in ap-northeast-3/,
    );

    edit(
      config,
      `      - { value: ${WWW_AWAY},`,
      `      - { value: 203.0.113.12, region: ${RENAMED} }\n      - { value: ${WWW_AWAY},`,
    );
    edit(config, 'spill: true', 'min_healthy: 1');
    expect((await node.api('POST', '/v1/reload', {})).status).toBe(200);
    expect(await answers(node)).toEqual(AWAY);
    await node.api('DELETE', region(RENAMED));
    expect(await answers(node)).toEqual([`${HOME[0]} 203.0.113.12`, SHOP]);
    expect((await get(node, '/v1/drains')).drains).toEqual([]);
  });

  test.each([
    ['a new name', RENAMED, WWW_AWAY],
    ['the name of another region', OREGON, `${WWW_AWAY} 203.0.113.12`],
  ])('a region that gains an address and %s at once', async (_, name, served) => {
    const config = writeConfig(ESTATE.replace('spill: true', 'min_healthy: 1'));
    const node = await startLocalNode(config);
    await node.api('POST', region(TOKYO), {});
    edit(config, WWW_TOO, '203.0.113.12');
    edit(config, TOKYO, name);
    expect((await node.api('POST', '/v1/reload', {})).status).toBe(200);
    expect(await answer(node, 'www')).toBe(served);
  });

  test('a region out, and says so, when it has each of its addresses', async () => {
    const node = await startLocalNode(writeConfig(ESTATE));
    const tokyo = () => get(node, `/v1/pools/default/regions/${TOKYO}`);
    await node.api('POST', address(WWW), {});
    expect((await tokyo()).status).toBe('active');
    await node.api('POST', address(WWW_TOO), { over: '10m' });
    expect((await tokyo()).status).toBe('draining');
    await node.advance(600_000);
    expect(await tokyo()).toMatchObject({ status: 'drained', effective_weight: 0 });
  });

  test("a pool's addresses through its rename, but not in a pool that always shared them", async () => {
    const blog = `pools:
  blog:
    routing_policy: failover
    records: [{ value: ${SHOP}, region: ${TOKYO} }, { value: ${SHOP_AWAY}, region: ${OREGON} }]
`;
    const config = writeConfig(
      `${ESTATE.replace('pools:\n', blog)}  - { name: blog.example.com, pool: blog }\n`,
    );
    const node = await startLocalNode(config);
    await node.api('POST', pool('shop', TOKYO), {});
    edit(config, '  shop:', '  store:');
    edit(config, 'pool: shop', 'pool: store');
    expect((await node.api('POST', '/v1/reload', {})).body.removed.pools).toEqual(['shop']);
    expect([await answer(node, 'shop'), await answer(node, 'blog')]).toEqual([SHOP_AWAY, SHOP]);
    expect((await get(node, '/v1/drains')).drains).toMatchObject([
      { pool: 'shop', matches: false, renamed_to: [{ pool: 'store', region: TOKYO }] },
    ]);
    await node.api('DELETE', pool('blog', TOKYO));
    expect(await answer(node, 'shop')).toBe(SHOP_AWAY);
    await node.api('DELETE', pool('store', TOKYO));
    expect(await answer(node, 'shop')).toBe(SHOP);
  });

  test('the addresses that a pool gains as it is renamed', async () => {
    const config = writeConfig(ESTATE);
    const node = await startLocalNode(config);
    await node.api('POST', pool('shop', TOKYO), {});
    edit(config, '  shop:', '  store:');
    edit(config, 'pool: shop', 'pool: store');
    edit(config, `${SHOP}, `, `${SHOP}, region: ${TOKYO} }\n      - { value: 203.0.113.21, `);
    expect((await node.api('POST', '/v1/reload', {})).body.removed.pools).toEqual(['shop']);
    expect(await answer(node, 'shop')).toBe(SHOP_AWAY);
    await node.api('DELETE', pool('store', TOKYO));
    expect(await answer(node, 'shop')).toBe(`${SHOP} 203.0.113.21`);
  });

  test('its progress through a restart with the clock an hour behind', async () => {
    const config = writeConfig(ESTATE);
    const first = await startLocalNode(config);
    await first.api('POST', region(TOKYO), { over: '10m' });
    await first.api('POST', address('198.51.100.40'), { over: '20m' });
    await first.advance(600_000);
    await first.stop();
    const clock = movableClock(600_000 - HOUR_MS);
    const node = await startLocalNode(config, { stateDir: first.stateDirectory, clock });
    expect(await answers(node)).toEqual(AWAY);
    expect((await get(node, '/v1/drains')).drains).toMatchObject([
      { progress: 1 },
      { progress: expect.closeTo(0.5, 1) },
    ]);
  });

  test('until an undrain that knew of the same request, or of the drain itself', async () => {
    const config = writeConfig(ESTATE);
    const redis = await startRedis();
    const start = (nodeId: string) => startLocalNode(config, { redis: redis.url, nodeId });
    const [one, two] = [await start('one'), await start('two')];
    await redis.stop();
    for (const node of [one, two]) await node.api('POST', region(TOKYO), { reason: 'flood' });
    await one.api('POST', address(WWW), { reason: 'disk' });
    await two.api('POST', address(WWW), { reason: 'fire' });
    await one.api('POST', pool('shop', TOKYO), {});
    await one.api('DELETE', pool('shop', TOKYO));
    // Two drains and an undrain. Their events are no decisions.
    expect((await get(one, '/v1/nodes')).unshared).toBe(3);
    await two.api('POST', pool('shop', TOKYO), {});
    await two.stop();
    const back = await redis.restart();
    await eventually(async () => (await get(one, '/v1/nodes')).redis === 'connected');
    for (const path of [region(TOKYO), address(WWW)]) await one.api('DELETE', path);

    const again = await two.restart();
    for (const node of [one, again]) {
      await eventually(async () => expect(await answers(node)).toEqual([WWW_TOO, SHOP_AWAY]));
    }
    // Version 0.1.0 reads only this topic, and takes a lift only where a tombstone names the write.
    await eventually(async () => {
      const bodies = (await back.cli('HVALS', 'spillway:{fleet}:bodies')).split('\n');
      const regions = bodies.filter((body) => body.includes('"topic":"drain"'));
      expect([...new Set(regions.map((body) => JSON.parse(body).value))]).toEqual([null]);
    });
  });
});

test('the clients of a drained address are all counted where a weighted name has a failover order', async () => {
  const regions = ['a', 'b', 'c', 'd'];
  const records = regions.flatMap((region, at) =>
    [1, 2, 3].map((host) => ({ value: `192.0.2.${at + 1}${host}`, region })),
  );
  const name = {
    name: 'www.example.com',
    type: 'A',
    routing_policy: 'weighted',
    failover_order: { d: ['b'] },
    records,
  };
  const node = await startLocalNode(writeConfig(`dns_records: ${JSON.stringify([name])}\n`));
  for (const region of regions)
    await node.api('POST', `/v1/regions/${region}/load`, { load_ratio: 0.4 });
  const { body } = await node.api('POST', '/v1/what-if', { address: '192.0.2.41' });
  // Eleven addresses carry the load of twelve.
  for (const { predicted_load } of body.regions)
    expect(Math.abs(predicted_load - (0.4 * 12) / 11)).toBeLessThan(0.02);
});
