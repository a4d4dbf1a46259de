import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { loadConfiguration } from '../../../src/catalog/sources/index.ts';
import { DAY_MS } from '../../../src/model/time.ts';
import { movableClock } from '../../support/clock.ts';
import { dig } from '../../support/dig.ts';
import { makeKey } from '../../support/dnssec.ts';
import { startLocalNode, type LocalNode } from '../../support/local-node.ts';
import { freePort } from '../../support/ports.ts';
import { startRedis } from '../../support/redis.ts';
import { eventually } from '../../support/wait.ts';
import { complaintsOf, configOf, hosts, KEY, master, serialAt, SIGNED } from './support.ts';
import { steered, transferred } from './support.ts';

const ZONE = 'example.com';
const KINDS = `*.w TXT wild\na.b.c A 192.0.2.1\nd DNAME example.net.\nopen NS ns.open\nns.open A 192.0.2.9
safe NS ns.example.net.\nsafe DS 1 13 2 ${'ab'.repeat(32)}\nwww TXT kept\n${hosts(300)}`;
const ONE_ZONE = `zones:\n  - { name: ${ZONE}, file: zone, secondaries: { key: transfer } }
dns_records:${steered('www.example.com')}`;
const drain = (node: LocalNode) =>
  node.api('POST', '/v1/regions/eu-central-1/drain', { over: '0s', force: true });

let node: LocalNode;

beforeAll(async () => {
  const config = configOf(
    `zones:
  - name: ${ZONE}
    file: zone
    dnssec: { keys: . }
    secondaries: { key: transfer, notify: ['127.0.0.1:${await freePort()}'] }
  - { name: inner.example.com, file: plain }
pools: { empty: {} }
dns_records:
  - { name: empty.example.com, pool: empty }
  - { name: '*.empty.apps.example.com', pool: empty }${steered('www.example.com')}${steered('*.apps.example.com')}
${steered('alias.example.com', 'CNAME', ['one.example.net', 'two.example.net'])}
  - name: www.example.com
    type: AAAA
    routing_policy: failover
    records: [{ value: '2001:db8::1', region: eu-central-1 }]
  - name: all.example.com
    type: A
    routing_policy: weighted
    records:
      - { value: 203.0.113.1, region: eu-central-1 }
      - { value: 203.0.113.2, region: us-west-2 }
`,
    { zone: master(7, KINDS), plain: master(1).replace('@ NS ns1', '@ NS ns.example.net.') },
  );
  await makeKey(dirname(config), ZONE, '-f', 'KSK');
  node = await startLocalNode(config);
  await eventually(() => transferred(node.dnsPort, ZONE));
});

const steeredLines = async () =>
  (await transferred(node.dnsPort, ZONE))
    .filter((line) => /^(www|all|alias)\S+ \d+ IN (A|AAAA|CNAME) /.test(line))
    .map((line) => line.replace(/\..* /, ' '))
    .sort();

test('a signed transfer verifies, through a failover, a challenge and a renewal', async () => {
  expect(await complaintsOf(node.dnsPort, ZONE)).toEqual([]);
  expect(await steeredLines()).toEqual([
    ...['alias one.example.net.', 'all 203.0.113.1', 'all 203.0.113.2'],
    ...['www 2001:db8::1', 'www 203.0.113.1'],
  ]);
  const first = await serialAt(node.dnsPort, ZONE);
  await drain(node);
  const challenge = { fqdn: '_acme-challenge.one.apps.example.com.', value: 'x'.repeat(43) };
  expect((await node.api('POST', '/v1/acme/present', challenge)).status).toBeLessThan(300);
  expect(await eventually(steeredLines)).toEqual([
    'alias two.example.net.',
    'all 203.0.113.2',
    'www 203.0.113.2',
  ]);
  expect(await complaintsOf(node.dnsPort, ZONE)).toEqual([]);
  const second = await serialAt(node.dnsPort, ZONE);
  expect(second).toBeGreaterThan(first);
  expect((await dig(node.dnsPort, 'none.example.com')).authority[0]).toContain(` ${second} `);
  const signature = async () =>
    (await transferred(node.dnsPort, ZONE)).find((line) => line.includes(' RRSIG NS '));
  const old = await eventually(signature);
  await node.advance(7 * DAY_MS);
  await eventually(async () => (await serialAt(node.dnsPort, ZONE)) > second);
  // The challenge's end raises the serial first, and the renewal raises it again.
  await eventually(async () => (await signature()) !== old);
});

test('only the key opens a zone, and only one that has secondaries', async () => {
  const other = Buffer.alloc(32).toString('base64');
  const ask = async (...words: string[]) => (await dig(node.dnsPort, '+comments', ...words)).text;
  expect(await ask(ZONE, 'AXFR')).toContain('REFUSED');
  expect(await ask(...SIGNED, 'inner.example.com', 'AXFR')).toContain('REFUSED');
  expect(await ask(...SIGNED, 'www.example.com', 'AXFR')).toContain('REFUSED');
  expect(await ask('-y', `hmac-sha256:transfer:${other}`, ZONE, 'AXFR')).toContain('BADSIG');
  expect(await ask('-y', `hmac-sha256:other:${KEY.secret}`, ZONE, 'AXFR')).toContain('BADKEY');
  expect(await ask('-y', `hmac-sha1:transfer:${KEY.secret}`, ZONE, 'AXFR')).toContain('BADKEY');
  expect(await ask(...SIGNED, '+opcode=notify', ZONE, 'SOA')).toContain('REFUSED');
  await eventually(async () => (await node.metric('spillway_zone_transfers_refused_total')) === 5);
  expect(node.output()).toContain('Refused a transfer');
});

test('IXFR is answered whole, or by the SOA alone to one who is current or asks over UDP', async () => {
  const serial = await serialAt(node.dnsPort, ZONE);
  const whole = await eventually(() => transferred(node.dnsPort, ZONE));
  expect(await transferred(node.dnsPort, ZONE, 'IXFR=7')).toEqual(whole);
  expect(await transferred(node.dnsPort, ZONE, `IXFR=${serial}`)).toEqual([whole[0]]);
  const { text } = await dig(node.dnsPort, ...SIGNED, '+notcp', ZONE, 'IXFR=7');
  expect(text.match(/\sIN\s/g)).toHaveLength(1);
});

test('a secondary that takes no NOTIFY shows in status', async () => {
  await eventually(async () => (await node.metric('spillway_zone_unnotified_secondaries')) === 1);
  expect(
    (await node.api('GET', '/v1/nodes')).body.zone_problems
      .map(({ message }: any) => message)
      .join(),
  ).toContain('no NOTIFY');
  expect(node.output()).toContain('Could not notify');
});

test('a serial never goes back: with a lower one in the file, a slow clock, or no state', async () => {
  const config = configOf(ONE_ZONE, { zone: master(2027010101) });
  const clock = movableClock();
  let last = 2027010101;
  async function expectLater(each: LocalNode) {
    const serial = await serialAt(each.dnsPort, ZONE);
    expect(serial).toBeGreaterThan(last);
    last = serial;
    await each.stop();
    return each.stateDirectory;
  }
  rmSync(await expectLater(await startLocalNode(config, { clock })), { recursive: true });
  clock.advance(1000);
  const stateDir = await expectLater(await startLocalNode(config, { clock }));
  await expectLater(await startLocalNode(config, { stateDir, clock: movableClock(-DAY_MS) }));
  writeFileSync(join(dirname(config), 'zone'), master(2026010101));
  await expectLater(await startLocalNode(config, { stateDir, clock }));
});

test('nodes with skewed clocks agree on a serial, and the slow one carries it on', async () => {
  const config = configOf(ONE_ZONE, { zone: master(1) });
  const { url: redis } = await startRedis();
  const slow = await startLocalNode(config, { redis, nodeId: 'slow' });
  const fast = await startLocalNode(config, {
    redis,
    nodeId: 'fast',
    clock: movableClock(600_000),
  });
  const ahead = await serialAt(fast.dnsPort, ZONE);
  await eventually(async () => (await serialAt(slow.dnsPort, ZONE)) >= ahead);
  const agreed = await serialAt(slow.dnsPort, ZONE);
  await fast.stop();
  await drain(slow);
  expect(await serialAt(slow.dnsPort, ZONE)).toBeGreaterThan(agreed);
});

test.each([
  ['{ name: a.example }', 'file is required, or primary'],
  ['{ name: a.example, file: zone, primary: { servers: [192.0.2.1], key: transfer } }', 'not both'],
  ['{ name: a.example, primary: { servers: [192.0.2.1] } }', 'key is required'],
  ['{ name: a.example, primary: { servers: [ns.example], key: transfer } }', 'not an address'],
  ['{ name: a.example, file: zone, secondaries: { key: transfor } }', 'mean "transfer"'],
])('the zone %s is refused', (zone, cause) => {
  const load = () => loadConfiguration(configOf(`zones:\n  - ${zone}\n`, { zone: master(1) }));
  expect(load).toThrow(cause);
});
