import { beforeAll, expect, test, vi } from 'vitest';
import { FRANKFURT, OREGON, TOKYO } from '../support/example.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { writeConfig } from '../support/node.ts';
import { startStandIn } from '../support/stand-in.ts';
import { eventually } from '../support/wait.ts';

let node: LocalNode;

const found = async (query: string) =>
  (await node.api('GET', `/v1/records?${query}`)).body.records
    .map(({ name }: { name: string }) => name.split('.')[0])
    .join(' ');

beforeAll(async () => {
  const dead = await startStandIn();
  dead.fail();
  node = await startLocalNode(
    writeConfig(`pools:
  shop:
    routing_policy: weighted
    records:
      - { value: 192.0.2.1, region: ${TOKYO}, health_check: { type: HTTP, endpoint: '${dead.url}', interval: 100ms } }
      - { value: 192.0.2.2, region: ${OREGON} }
dns_records:
  - { name: shop.example.com, pool: shop }
  - { name: www.example.com, type: A, routing_policy: weighted, records: [{ value: 192.0.2.10, region: ${TOKYO} }] }
  - { name: bücher.example.com, type: AAAA, routing_policy: weighted, records: [{ value: '2001:db8::1', region: ${FRANKFURT} }] }
`),
  );
  await eventually(async () => (await found('state=failing')) !== '');
});

test.each([
  ['state=failing', 'shop'],
  [`state=failing&region=${OREGON}`, ''],
  [`state=UP&region=${TOKYO.toUpperCase()}`, 'www'],
  ['state=giving_way', ''],
  ['pool=Shop', 'shop'],
  ['pool=default', 'www xn--bcher-kva'],
  ['address=192.0.2.1', 'shop'],
  ['address=192.0.2.', 'shop www'],
  ['address=2001:DB8:0::1', 'xn--bcher-kva'],
  ['search=ÜCHE', 'xn--bcher-kva'],
  ['search=bücher.example.com.', 'xn--bcher-kva'],
])('the names with %s', async (query, names) => {
  expect(await found(query)).toBe(names);
});

test('an unknown state is refused', async () => {
  expect((await node.api('GET', '/v1/records?state=sad')).status).toBe(400);
});

test('the busiest names can come first, and a pool has the sum of its own', async () => {
  vi.spyOn(node.parts.traffic, 'rateOf').mockImplementation((key) => (/www/.test(key) ? 7 : 2));
  expect(await found('order=traffic')).toBe('www shop xn--bcher-kva');
  expect((await node.api('GET', '/v1/pools/default')).body.queries_per_second).toBe(9);
});

test('a drained address says why it has no weight', async () => {
  const records = ['192.0.2.1', '192.0.2.2'].map((value) => ({ value, region: TOKYO }));
  const name = { name: 'example.com', type: 'A', routing_policy: 'weighted', records };
  const own = await startLocalNode(writeConfig(`dns_records: [${JSON.stringify(name)}]`));
  await own.api('POST', '/v1/addresses/192.0.2.1/drain');
  expect((await own.api('GET', '/v1/records')).body.records[0].records).toMatchObject([
    { effective_weight: 0, reasons: ['It is drained.'] },
    { effective_weight: 100, reasons: [] },
  ]);
});
