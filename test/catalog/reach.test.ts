import { expect, test } from 'vitest';
import { reachOf, strayChecks, trespasses } from '../../src/catalog/reach.ts';
import { yamlPart } from '../../src/catalog/sources/yaml.ts';
import { isLocalAddress } from '../../src/model/address.ts';

// Nothing here starts a node or a probe, so no address below is ever dialled.
const token = {
  limits: { pools: ['shop', '7'], names: ['shop.example.com', '*.app.example.com'] },
};
const outside = (yaml: string) => trespasses(yamlPart(yaml, 'shop'), token).map((it) => it.message);

test.each([
  ['dns_records: [{ name: SHOP.example.com., pool: Shop }]', 0],
  ['dns_records: [{ name: a.b.app.example.com, pool: shop }]', 0],
  ["dns_records: [{ name: '*.app.example.com', pool: shop }]", 0],
  ['dns_records: [{ name: app.example.com, pool: shop }]', 1],
  ["dns_records: [{ name: '*.example.com', pool: shop }]", 1],
  ["dns_records: [{ name: '*.shop.example.com', pool: shop }]", 1],
  ['dns_records: [{ name: xapp.example.com, pool: shop }]', 1],
  ['dns_records: [{ name: shop.example.com, pool: mail }]', 1],
  ['dns_records: [{ name: shop.example.com, pool: 007 }]', 1],
  ['dns_records: [{ name: shop.example.com, type: A }]', 1],
  ['x-a: &a { name: www.example.com }\ndns_records: [{ <<: *a, pool: shop }]', 1],
  ['POOLS: { mail: {} }', 1],
  ['static_records: [shop.example.com TXT a, example.com. MX 1 shop.example.com.]', 1],
  ['static_records: www.example.com. TXT alone', 1],
  ["static_records: ['www\\.app.example.com. TXT one-label']", 1],
])('%s trespasses %i times', (yaml, count) => expect(outside(yaml)).toHaveLength(count));

const pool = (value: string, endpoint: string, type = 'HTTP') =>
  yamlPart(
    JSON.stringify({
      pools: { shop: { health_check: { type, endpoint }, records: [{ value, region: 'a' }] } },
    }),
    'shop',
  );

test.each([
  ['192.0.2.1', 'http://{address}/healthz'],
  ['192.0.2.1', 'http://192.0.2.1:8080/'],
  ['2001:DB8::1', 'http://[2001:db8:0::1]/'],
  ['2001:db8::1', 'http://[{address}]:81/'],
  ['lb.example.net', 'http://LB.example.net./'],
])('%s may be checked at %s', (value, endpoint) => {
  expect(strayChecks(pool(value, endpoint))).toEqual([]);
});

test.each([
  ['192.0.2.1', 'http://192.0.2.2/', 'its own records'],
  ['192.0.2.1', 'http://other.example.net/{address}', 'its own records'],
  ['192.0.2.1', 'http://{address}@192.0.2.2/', 'its own records'],
  ['192.0.2.1', 'http://{address}0/', 'its own records'],
  ['192.0.2.1', 'http://{address}.example.net/', 'its own records'],
  ['192.0.2.1', 'http://localhost/', 'loopback'],
  ['127.0.0.1', 'http://{address}/', 'loopback'],
  ['169.254.0.1', 'http://169.254.0.1/', 'link-local'],
  ['::ffff:127.0.0.1', 'http://{address}/', 'loopback'],
])('%s may not be checked at %s', (value, endpoint, cause) => {
  expect(strayChecks(pool(value, endpoint))[0]?.message).toContain(cause);
});

test('local addresses are known in every spelling', () => {
  const local = [
    '0.0.0.0',
    '127.9.9.9',
    '::',
    '::1',
    'fe80::1%lo',
    '::ffff:7f00:1',
    '64:ff9b::a9fe:1',
  ];
  expect(local.filter((text) => !isLocalAddress(text))).toEqual([]);
  expect(['10.0.0.1', '192.0.2.1', '2001:db8::1', '64:ff9b::c000:201'].some(isLocalAddress)).toBe(
    false,
  );
});

test('a name counts the records that it takes from a pool', () => {
  const yaml =
    'pools: { a: { records: [1, 2] } }\ndns_records: [{ pool: a }, { pool: b }, { records: [1] }]';
  expect(reachOf(yamlPart(yaml, 'shop')).size(() => 10)).toBe(13);
});

test.each([
  [{}, '10.0.0.1', 0],
  [{ method: 'head' }, 'fd00::1', 0],
  [{ method: 'DELETE' }, '192.0.2.1', 0],
  [{ method: 'DELETE' }, '10.0.0.1', 1],
  [{ expected_body: 'a' }, '::ffff:192.168.0.1', 1],
  [{ headers: { a: 'b' } }, 'fd00::1', 1],
  [{ endpoint: 'http://me:guess@{address}/' }, '100.64.0.1', 1],
])('a check with %j at %s has %i mistakes', (more, value, count) => {
  const health_check = { type: 'HTTP', endpoint: 'http://{address}/', ...more };
  const text = JSON.stringify({
    pools: { shop: { health_check, records: [{ value, region: 'a' }] } },
  });
  expect(strayChecks(yamlPart(text, 'shop')).map(({ message }) => message)).toEqual(
    Array(count).fill(expect.stringContaining('only for a status')),
  );
});
