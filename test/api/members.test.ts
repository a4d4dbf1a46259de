import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { dig } from '../support/dig.ts';
import { FRANKFURT, OREGON, threeRegions, TOKYO } from '../support/example.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { CLIENT, TOKEN, writeConfig } from '../support/node.ts';
import { loopbackServers } from '../support/servers.ts';
import { eventually } from '../support/wait.ts';

const TEAM = 'team-token-0123456789';
let node: LocalNode;
let servers: Awaited<ReturnType<typeof loopbackServers>>;

const put = (path: string, value: string, more: object = {}, token?: string) =>
  node.api(
    'PUT',
    `/v1/pools/${path.replace('/', '/members/')}`,
    { value, region: TOKYO, ...more },
    token,
  );
const remove = (path: string) => node.api('DELETE', `/v1/pools/${path.replace('/', '/members/')}`);
const list = async (pool: string) =>
  (await node.api('GET', `/v1/pools/${pool}/members`)).body.members as any[];
const ids = async (pool: string) => (await list(pool)).map(({ id }) => id);
const ask = async (name: string, ...words: string[]) =>
  (await dig(node.dnsPort, `${name}.example.com`, ...words)).values.sort();
const from = (name: string, subnet: string) => ask(name, `+subnet=${subnet}`);
const events = () => node.parts.events.since(undefined);

/** Real time passes too, so a step is long beside what a busy machine adds. */
async function pass(steps: number, meanwhile?: () => Promise<unknown>) {
  for (let step = 0; step < steps; step++) {
    await meanwhile?.();
    node.parts.values.tick();
    await node.advance(3000);
    node.parts.values.tick();
    await node.parts.leaseKeeper.tick();
    await node.parts.reloader.rebuild();
  }
}

beforeAll(async () => {
  servers = await loopbackServers();
  const pools = ['shop', 'checked', 'leased', 'partial', 'mixed', 'four', 'fenced', 'alias'];
  node = await startLocalNode(
    writeConfig(`${threeRegions()}${pools.map((pool) => `  - { name: ${pool}.example.com, pool: ${pool}${pool === 'four' ? ', type: A' : ''} }\n`).join('')}
pools:
  shop: {}
  fenced: { routing_policy: failover, rules: [{ network: [141.2.0.0/16], regions: [${FRANKFURT}] }] }
  four: {}
  alias: { routing_policy: failover }
  leased: {}
  checked: { health_check: ${servers.check} }
  partial: { routing_policy: failover }
  mixed: { records: [{ value: 203.0.113.50, region: ${TOKYO} }] }
api:
  tokens:
    - { name: team, role: deploy, pools: [checked, shop, mixes], token: ${TEAM} }
`),
  );
});

describe('a member', () => {
  it('is in answers when the reply comes, and out when its removal is', async () => {
    expect(await dig(node.dnsPort, 'shop.example.com')).toMatchObject({
      status: 'NOERROR',
      values: [],
    });
    const client = createClient({ urls: [node.url], token: TEAM });
    const member = { value: '203.0.113.1', region: TOKYO };
    expect(await client.registerMember('Shop', 'A', member)).toMatchObject({
      id: 'a',
      state: 'serving',
      by: 'team',
    });
    expect(await ask('shop')).toEqual(['203.0.113.1']);
    expect(await client.listMembers('shop')).toMatchObject([member]);
    expect(await client.removeMember('shop', 'a')).toMatchObject({ removed: true });
    expect(await client.removeMember('shop', 'a')).toMatchObject({ removed: false });
    expect(await dig(node.dnsPort, 'shop.example.com')).toMatchObject({
      values: [],
      authority: [expect.stringMatching(/^example.com. 5 IN SOA /)],
    });
    await eventually(async () =>
      expect(events().filter(({ by }) => by === 'team')).toMatchObject([
        { message: 'Registered the member a of shop', address: '203.0.113.1' },
        { message: 'Removed the member a of shop' },
      ]),
    );
  });

  it("serves a new region's own clients with no wait for a client map", async () => {
    await put('shop/t', '203.0.113.1');
    await put('shop/f', '198.51.100.1', { region: FRANKFURT });
    expect(await from('shop', CLIENT.frankfurt)).toEqual(['198.51.100.1']);
    expect(await from('shop', CLIENT.tokyo)).toEqual(['203.0.113.1']);
    await put('shop/o', '192.0.2.1', { region: OREGON });
    expect(await from('shop', CLIENT.oregon)).toEqual(['192.0.2.1']);
    await remove('shop/t');
    expect(await from('shop', CLIENT.tokyo)).toEqual(['192.0.2.1']);
  });

  it('may bring a cloud region that nothing declares', async () => {
    await put('four/sydney', '203.0.113.77', { region: 'ap-southeast-2' });
    expect(await ask('four')).toEqual(['203.0.113.77']);
    expect(await from('www', CLIENT.frankfurt)).toEqual(['198.51.100.10']);
    await remove('four/sydney');
  });

  it('joins written records, and brings the other address family', async () => {
    await put('mixed/a', '203.0.113.51');
    await put('mixed/again', '203.0.113.50');
    await put('mixed/b', '2001:DB8::0051');
    expect(await ask('mixed')).toEqual(['203.0.113.50', '203.0.113.51']);
    expect(await ask('mixed', 'AAAA')).toEqual(['2001:db8::51']);
  });

  it('waits for its own check, and for no other', async () => {
    await servers.hang('127.0.1.1');
    await servers.fail('127.0.1.2');
    await servers.up('127.0.1.3');
    for (const last of [1, 2, 3]) await put(`checked/m${last}`, `127.0.1.${last}`);
    await eventually(async () => expect(await ask('checked')).toEqual(['127.0.1.3']));
    await eventually(async () =>
      expect(await list('checked')).toMatchObject([
        { state: 'waiting' },
        { state: 'waiting', detail: expect.stringContaining('503') },
        { state: 'serving' },
      ]),
    );
    await servers.up('127.0.1.2');
    await eventually(async () => expect(await ask('checked')).toEqual(['127.0.1.2', '127.0.1.3']));
  });

  it('counts a partial loss towards min_healthy, and fails open at none', async () => {
    await put('partial/t', '203.0.113.1', { healthy: 0.6 });
    await put('partial/o', '192.0.2.1', { region: OREGON });
    expect(await ask('partial')).toEqual(['203.0.113.1']);
    await put('partial/t', '203.0.113.1', { healthy: 0.2 });
    expect(await ask('partial')).toEqual(['192.0.2.1']);
    await remove('partial/o');
    await put('partial/t', '203.0.113.1', { healthy: 0 });
    expect(await ask('partial')).toEqual(['203.0.113.1']);
  });

  it('lends its health to a host name that stands for it, and spares a healthy twin', async () => {
    await put('alias/a', 'partial.example.com');
    await put('partial/u', '203.0.113.2');
    expect(await ask('alias')).toEqual(['203.0.113.2']);
    await put('partial/v', '203.0.113.1');
    for (const name of ['partial', 'alias'])
      expect(await ask(name)).toEqual(['203.0.113.1', '203.0.113.2']);
  });

  it("takes no team's drain along when its address goes to another team", async () => {
    const drain = (method: string, token: string) =>
      node.api(method, '/v1/addresses/203.0.113.60/drain', undefined, token);
    await put('shop/old', '203.0.113.60', { region: OREGON });
    expect((await drain('POST', TEAM)).status).toBe(200);
    expect(await from('shop', CLIENT.oregon)).toEqual(['192.0.2.1']);
    await remove('shop/old');
    await put('mixed/new', '203.0.113.60');
    expect(await ask('mixed')).toContain('203.0.113.60');
    await remove('mixed/new');
    const drains = async () => (await node.api('GET', '/v1/drains', undefined, TEAM)).body.drains;
    expect(await drains()).toMatchObject([{ matches: false }]);
    expect((await drain('DELETE', TEAM)).status).toBe(200);
    expect(await drains()).toEqual([]);
  });

  it.each([
    ['nowhere/a', '203.0.113.1', {}, 404, 'no pool'],
    ['default/a', '203.0.113.1', {}, 404, 'default pool'],
    ['shop/a', '203.0.113.300', {}, 400, 'IP address'],
    ['shop/a%20b', '203.0.113.1', {}, 400, 'letters'],
    ['shop/a', '203.0.113.1', { region: 'eu-centrl-1' }, 400, FRANKFURT],
    ['shop/a', '203.0.113.1', { lease: '10ms' }, 400, 'duration'],
    ['shop/a', 'shop.example.com', {}, 400, 'loop'],
    ['shop/a', 'missing.example.com', {}, 400, 'does not exist'],
    ['four/a', '2001:db8::1', {}, 400, 'AAAA'],
  ])('is refused: %s %s %j', async (path, value, more, status, words) => {
    const reply = await put(path, value, more);
    expect([reply.status, JSON.stringify(reply.body)]).toEqual([
      status,
      expect.stringContaining(words),
    ]);
  });

  it("is held to a team's pools, and to addresses beyond this machine", async () => {
    expect((await put('mixed/x', '203.0.113.1', {}, TEAM)).status).toBe(403);
    const { body } = await put('mixes/x', '203.0.113.1', {}, TEAM);
    expect(body.detail).toBe('There is no pool named "mixes".');
    await servers.up('127.0.1.9');
    expect((await put('checked/x', '127.0.1.9', {}, TEAM)).status).toBe(403);
    expect((await put('shop/x', '203.0.113.1', {}, TOKEN)).status).toBe(201);
    expect(servers.seen.has('127.0.1.9')).toBe(false);
  });
});

describe('a lease', () => {
  const renew = (id: string) => put(`leased/${id}`, `203.0.113.${id.length}`, { lease: '9s' });

  it('is renewed with no write to disk, and runs out without', async () => {
    await Promise.all([renew('a'), renew('a'), renew('bb')]);
    const files = readdirSync(node.stateDirectory, { recursive: true }) as string[];
    const journal = join(
      node.stateDirectory,
      files.find((file) => file.endsWith('/journal'))!,
    );
    const { size } = statSync(journal);
    await pass(5, () => Promise.all([renew('a'), renew('bb')]));
    expect(statSync(journal).size).toBe(size);
    expect(readFileSync(journal, 'utf8').match(/"leased a"/g)).toHaveLength(1);
    await pass(5, () => renew('a'));
    await eventually(async () => expect(await ask('leased')).toEqual(['203.0.113.1']));
    expect(events().map(({ message }) => message)).toContain(
      'The lease ran out for the member bb of leased',
    );
  });

  it('holds the last member of a fence, and keeps its clients in when it has none', async () => {
    await put('fenced/t', '203.0.113.1');
    await eventually(async () => expect(await node.metric('spillway_rules_unmet')).toBe(1));
    expect(await from('fenced', CLIENT.frankfurt)).toEqual(['192.0.0.8']);
    expect(await from('fenced', CLIENT.tokyo)).toEqual(['203.0.113.1']);
    expect(events().filter(({ message }) => /fenced.*failing open/.test(message))).toEqual([]);
    expect((await node.api('GET', '/v1/pools/fenced')).body.giving_way).toEqual([]);
    expect((await node.api('GET', `/v1/pools/fenced/regions/${FRANKFURT}`)).body.reasons).toEqual([
      expect.stringMatching(/^It has no address for 1 name, so/),
    ]);
    const { body } = await node.api('POST', '/v1/what-if', { address: '203.0.113.1' });
    expect(body.stranded).toContain('fenced.example.com');
    await put('fenced/f', '198.51.100.1', { region: FRANKFURT, lease: '3s' });
    expect(await from('fenced', CLIENT.frankfurt)).toEqual(['198.51.100.1']);
    await pass(3, () => renew('a'));
    expect(await list('fenced')).toMatchObject([{ id: 'f', overdue: true }, { id: 't' }]);
    expect(await from('fenced', CLIENT.frankfurt)).toEqual(['198.51.100.1']);
    expect(await from('fenced', CLIENT.tokyo)).toEqual(['203.0.113.1']);
    expect(await node.metric('spillway_rules_unmet')).toBe(0);
    expect(await node.metric('spillway_pool_members_overdue{pool="fenced"}')).toBe(1);
  });

  it('leaves no way out of a fence by AAAA, a removal or failing open', async () => {
    await put('fenced/six', '2001:db8::1');
    expect(await ask('fenced', 'AAAA', `+subnet=${CLIENT.frankfurt}`)).toEqual([]);
    await remove('fenced/f');
    await put('fenced/t', '203.0.113.1', { healthy: 0 });
    expect(await from('fenced', CLIENT.frankfurt)).toEqual(['192.0.0.8']);
    expect(await ask('fenced', 'AAAA', `+subnet=${CLIENT.frankfurt}`)).toEqual(['100::']);
    expect(await from('fenced', CLIENT.tokyo)).toEqual(['203.0.113.1']);
  });

  it('holds when all fall silent, though one by one', async () => {
    await pass(1, () => renew('a'));
    await renew('ccc');
    await pass(8);
    expect(await list('leased')).toMatchObject([
      { id: 'a', overdue: true },
      { id: 'ccc', overdue: true },
    ]);
    expect(await ask('leased')).toHaveLength(2);
  });

  it('starts again at a restart, which brings back nothing and forgets no check', async () => {
    await servers.fail('127.0.1.2', '127.0.1.3');
    await node.stop();
    node = await node.restart();
    expect(await ask('checked')).toEqual(['127.0.1.2', '127.0.1.3']);
    await pass(1, () => renew('a'));
    expect(await ids('leased')).toEqual(['a', 'ccc']);
    await pass(5, () => renew('a'));
    await eventually(async () => expect(await ids('leased')).toEqual(['a']));
  });
});

it('refuses a member past the limit of its pool, and tells of a burst in a few events', async () => {
  const names = Array.from(
    { length: 2000 },
    (_, at) => `  - { name: n${at}.example.com, type: A, pool: wide }\n`,
  );
  node = await startLocalNode(
    writeConfig(`pools: { wide: { routing_policy: weighted } }\ndns_records:\n${names.join('')}`),
  );
  const replies = await Promise.all(
    Array.from({ length: 101 }, (_, at) => put(`wide/m${at}`, `203.0.113.${at}`)),
  );
  expect(replies.filter(({ status }) => status !== 201)).toMatchObject([
    { status: 409, body: { detail: 'Pool wide may have 100 members.' } },
  ]);
  const told = () => events().filter(({ message }) => message.startsWith('Registered'));
  await eventually(() =>
    expect(told().flatMap(({ reason }) => reason!.split('\n'))).toHaveLength(100),
  );
  expect(told().length).toBeLessThan(50);
});
