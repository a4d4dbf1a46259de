import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { loadConfiguration } from '../../src/catalog/sources/load.ts';
import { dig } from '../support/dig.ts';
import { FRANKFURT, TOKYO } from '../support/example.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { TOKEN, writeConfig, ZONE } from '../support/node.ts';
import { freePort } from '../support/ports.ts';
import { spillway } from '../support/program.ts';
import { loopbackServers } from '../support/servers.ts';
import { eventually } from '../support/wait.ts';
import { startUnbound } from '../support/unbound.ts';

const TEAM = 'team-token-0123456789';

/** Unbound, which has example.net as its own data and refuses all else. */
function startResolver(port: number, records: string[]) {
  const settings = `
  module-config: "iterator"
  local-zone: "." refuse
  local-zone: "example.net." static
${records.map((record) => `  local-data: "${record}"\n`).join('')}`;
  return startUnbound(`127.0.0.1@${port}`, settings);
}

describe('a host name as a value', () => {
  let node: LocalNode;
  let file: string;
  let port: number;
  let resolver: Awaited<ReturnType<typeof startResolver>> | undefined;
  let servers: Awaited<ReturnType<typeof loopbackServers>>;

  const ask = async (name = 'example.com', type = 'A') =>
    (await dig(node.dnsPort, name, type)).values.sort();
  const values = async () => (await node.api('GET', '/v1/values')).body;

  async function publish(...addresses: string[]) {
    await resolver?.stop();
    resolver = await startResolver(port, [
      ...addresses.map((address) => `lb.example.net. 1 A ${address}`),
      'dual.example.net. 60 A 203.0.113.7',
      'dual.example.net. 60 AAAA 2001:db8::7',
      'later.example.net. 60 A 203.0.113.8',
      'inward.example.net. 60 A 127.0.2.9',
      'back.example.net. 60 CNAME example.com.',
    ]);
  }

  beforeAll(async () => {
    [port, servers] = [await freePort(), await loopbackServers()];
    await servers.up('127.0.2.1', '127.0.2.2', '127.0.2.9');
    await servers.fail('127.0.2.3');
    await publish('127.0.2.1', '127.0.2.3');
    const one = (name: string, value: string) =>
      `  - { name: ${name}.example.com, type: A, records: [{ value: ${value}, region: ${TOKYO} }] }`;
    file = writeConfig(
      `slow_start: 0s
resolver: { servers: ['127.0.0.1:${await freePort()}', '127.0.0.1:${port}'] }
api: { tokens: [{ name: team, role: deploy, pools: [team], token: ${TEAM} }] }
pools:
  site: { min_healthy: 1, health_check: ${servers.check}, records: [{ value: LB.example.net., region: ${TOKYO} }] }
  dual: { records: [{ value: dual.example.net, region: ${TOKYO} }, { value: 203.0.113.9, region: ${TOKYO} }] }
  team: { health_check: ${servers.check} }
dns_records:
  - { name: example.com, pool: site }
  - { name: dual.example.com, pool: dual }
  - { name: team.example.com, pool: team }
${one('static', 'ns1.example.com')}
${one('steered', 'example.com')}
${one('aliased', 'out.example.com')}
${one('edited', '203.0.113.1')}
`,
      { 'example.com.zone': `${ZONE}out CNAME dual.example.net.\n` },
    );
    node = await startLocalNode(file);
  });

  it('gives its checked addresses from the first answer, beside plain ones', async () => {
    expect(await ask()).toEqual(['127.0.2.1']);
    expect(await dig(node.dnsPort, 'example.com', 'AAAA')).toMatchObject({
      status: 'NOERROR',
      values: [],
    });
    expect(await ask('dual.example.com')).toEqual(['203.0.113.7', '203.0.113.9']);
    expect(await ask('dual.example.com', 'AAAA')).toEqual(['2001:db8::7']);
  });

  it('is followed through our own zones', async () => {
    expect(await ask('static.example.com')).toEqual(['192.0.2.53']);
    expect(await ask('steered.example.com')).toEqual(['127.0.2.1']);
    expect(await ask('aliased.example.com')).toEqual(['203.0.113.7']);
    expect((await values()).host_names.map(({ name }: any) => name).sort()).toEqual([
      'dual.example.net',
      'lb.example.net',
    ]);
  });

  it('keeps the old addresses until a new one passes', async () => {
    await servers.fail('127.0.2.2');
    await publish('127.0.2.2');
    await eventually(() => servers.seen.has('127.0.2.2'));
    expect(await ask()).toEqual(['127.0.2.1']);
    await servers.up('127.0.2.2');
    await eventually(async () => expect(await ask()).toEqual(['127.0.2.2']));
    expect(await ask('steered.example.com')).toEqual(['127.0.2.2']);
  });

  it('takes the place of an address with no empty answer in between', async () => {
    const seen = new Set<string | undefined>();
    const forget = node.parts.controller.onTurn(({ config }) =>
      seen.add(config.names.find(({ name }) => name === 'edited.example.com')?.records[0]!.value),
    );
    writeFileSync(file, readFileSync(file, 'utf8').replace('203.0.113.1', 'later.example.net'));
    expect((await node.api('POST', '/v1/reload')).status).toBe(200);
    forget();
    expect(await ask('edited.example.com')).toEqual(['203.0.113.8']);
    expect(seen).not.toContain(undefined);

    const manifest = (value: string) => ({
      dns_records: [
        { name: 'applied.example.com', type: 'A', records: [{ value, region: TOKYO }] },
      ],
    });
    await node.api('PUT', '/v1/manifests/one', manifest('dual.example.net'));
    const { body } = await node.api('PUT', '/v1/manifests/one', manifest('inward.example.net'));
    expect(body.changes[0].details).toEqual([
      `+ inward.example.net in ${TOKYO}`,
      `- dual.example.net in ${TOKYO}`,
    ]);
    expect(await ask('applied.example.com')).toEqual(['127.0.2.9']);
  });

  it("cannot lead a team's check to this machine, nor back to us", async () => {
    for (const id of ['inward', 'back']) {
      await node.api(
        'PUT',
        `/v1/pools/team/members/${id}`,
        { value: `${id}.example.net`, region: TOKYO },
        TEAM,
      );
    }
    await eventually(async () =>
      expect((await node.api('GET', '/v1/pools/team/members')).body.members).toMatchObject([
        { state: 'waiting', detail: expect.stringContaining('leads back') },
        { state: 'waiting', detail: expect.stringContaining('loopback') },
      ]),
    );
    expect(servers.seen.has('127.0.2.9')).toBe(false);
    await node.api('DELETE', '/v1/pools/team/members/back');
  });

  it("rides out its disappearance, the resolver's failure and a restart", async () => {
    const failure = async () =>
      (await values()).host_names.find(({ name }: any) => name === 'lb.example.net').failure;
    await publish();
    await eventually(async () => expect(await failure()).toContain('does not exist'));
    expect(await ask()).toEqual(['127.0.2.2']);
    await resolver!.stop();
    await node.stop();
    node = await node.restart();
    expect(await ask()).toEqual(['127.0.2.2']);
    await eventually(async () =>
      expect(await node.metric('spillway_host_names{state="stale"}')).toBeGreaterThan(0),
    );
    await eventually(() => expect(node.output()).toContain('Could not resolve a host name'));
    const { stdout } = await spillway(['status', '--url', node.url], {
      env: { SPILLWAY_API_TOKEN: TOKEN },
    });
    expect(stdout).toMatch(/! Cannot resolve .*the last addresses keep serving/);
    await publish('127.0.2.1');
    await eventually(async () => expect(await ask()).toEqual(['127.0.2.1']));
  });
});

it.each([
  ['a.example.com', 'b.example.com', /:4:\d+.*leads into a loop/],
  ['b.example.com', 'alias.example.com', /leads into a loop/],
  ['missing.example.com', '192.0.2.1', /does not exist in its zone/],
  ['localhost', '192.0.2.1', /not an IPv4 address or a host name/],
  ['192.0.2.256', '192.0.2.1', /not an IPv4 address or a host name/],
])('refuses the values %s and %s', (first, second, message) => {
  const entry = (name: string, value: string) =>
    `  - { name: ${name}.example.com, type: A, records: [{ value: ${value}, region: ${FRANKFURT} }] }\n`;
  const file = writeConfig(`dns_records:\n${entry('a', first)}${entry('b', second)}`, {
    'example.com.zone': `${ZONE}alias CNAME a\n`,
  });
  expect(() => loadConfiguration(file)).toThrow(message);
});
