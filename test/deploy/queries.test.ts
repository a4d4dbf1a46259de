import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { serveMetrics } from '../../src/integrations/kubernetes/metrics.ts';
import { onCleanUp } from '../support/clean-up.ts';
import { configOf } from '../dns/transfer/support.ts';
import { makeKey } from '../support/dnssec.ts';
import { freePort } from '../support/ports.ts';
import { startDemo } from '../support/demo.ts';
import { dig } from '../support/dig.ts';
import { TOKYO } from '../support/example.ts';
import { startLocalNode } from '../support/local-node.ts';
import { writeConfig } from '../support/node.ts';
import { eventually } from '../support/wait.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { PROMETHEUS_FOLDER, readShipped, RULES } from './shipped.ts';

const LABEL_LISTS = /\b(?:by|on|group_left)\s*\(([^)]*)\)/g;

const dashboard = JSON.parse(readShipped('deploy/grafana/dashboard.json'));
const fillIn = (query: string, job = 'spillway', pool = '.*') =>
  query
    .replaceAll('$job', job)
    .replaceAll('$pool', pool)
    .replaceAll('$instance', '.*')
    .replaceAll('$__rate_interval', '1m');

let demo: Awaited<ReturnType<typeof startDemo>>;
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;

beforeAll(async () => {
  demo = await startDemo();
  const zones = configOf(`zones:
  - name: example.com
    primary: { servers: ['127.0.0.1:${await freePort()}'], key: transfer }
    secondaries: { key: transfer }
    dnssec: { keys: . }
`);
  await makeKey(dirname(zones), 'example.com', '-I', '+1y');
  const transferring = await startLocalNode(zones);
  const pooled = await startLocalNode(
    writeConfig(`
pools: { shop: { routing_policy: failover, records: [{ value: 192.0.2.1, region: a }] } }
dns_records: [{ name: shop.example.com, pool: shop }]
`),
  );
  // The rules leave out a stale report, and Prometheus may be slow to start.
  const report = { load_ratio: 0.5, error_ratio: 0, reporter: 'rack' };
  const reporting = setInterval(
    () => pooled.api('POST', '/v1/pools/shop/regions/a/load', report).catch(() => {}),
    1000,
  );
  onCleanUp(() => clearInterval(reporting));
  await pooled.api('PUT', '/v1/pools/shop/members/one', { value: '192.0.2.2', region: 'a' });
  await dig(pooled.dnsPort, 'shop.example.com');
  const status = () => ({ members: 1, complaints: 0, failing: new Map([['Service', false]]) });
  const agentPort = await freePort();
  const agent = await serveMetrics({ status } as any, { host: '127.0.0.1', port: agentPort });
  onCleanUp(() => agent.close());
  const targets = {
    [`127.0.0.1:${agentPort}`]: { job: 'kubernetes-agent', namespace: 'spillway' },
    [new URL(transferring.url).host]: { job: 'spillway-zones' },
    [new URL(demo.url).host]: { job: 'spillway' },
    [new URL(pooled.url).host]: { job: 'spillway-pools' },
  };
  const ruleFiles = [join(PROMETHEUS_FOLDER, 'rules.yml')];
  prometheus = await startPrometheus(targets, '1s', undefined, ruleFiles);
  // The last to appear: a rule on top of a rule, and a rate, which needs two scrapes.
  for (const query of [
    'job:spillway_load:hottest_over_coldest{job="spillway"}',
    'job:spillway_load:hottest_over_coldest{pool="shop"}',
    'spillway_kubernetes_failing',
    'rate(spillway_ready{job="spillway"}[1m])',
  ]) {
    await eventually(async () => (await prometheus.query(query)).length > 0);
  }
}, 200_000);

/** Prometheus answers a misspelt name with an empty result, so look each one up. */
async function unknownNames(query: string) {
  const bare = query
    .replace(LABEL_LISTS, '')
    .replace(/"[^"]*"/g, '')
    .replace(/\{[^}]*\}|\[[^\]]*\]|\w+\s*\(|\b(and|or|unless|bool)\b/g, ' ');
  const metrics = bare.match(/\b[a-z][\w:]*/gi) ?? [];
  const labels = [...query.matchAll(LABEL_LISTS), ...query.matchAll(/(\w+)(?:=~?|!=)"/g)].flatMap(
    ([, list]) => list!.match(/\w+/g) ?? [],
  );
  const series = (await Promise.all(metrics.map(prometheus.query))).flat();
  const known = series.flatMap(({ metric }) => [metric.__name__, ...Object.keys(metric)]);
  return [...metrics, ...labels].filter((name) => !known.includes(name));
}

test('a misspelt metric or label would be noticed', async () => {
  expect(await unknownNames('sum by (regoin) (spilway_ready) or spillway_ready{jb="a"}')).toEqual([
    'spilway_ready',
    'regoin',
    'jb',
  ]);
});

test('every query of the dashboard gives data, with the labels that its legend uses', async () => {
  const targets = dashboard.panels.flatMap((panel: any) => panel.targets ?? []);
  expect(targets.length).toBeGreaterThan(30);
  for (const { expr, legendFormat = '' } of targets) {
    expect(await unknownNames(fillIn(expr)), expr).toEqual([]);
    const [first] = await prometheus.query(fillIn(expr));
    expect(first, expr).toBeDefined();
    for (const [, label] of legendFormat.matchAll(/\{\{(\w+)\}\}/g)) {
      expect(first!.metric, expr).toHaveProperty(label);
    }
  }
  for (const { query } of dashboard.templating.list.filter(({ type }: any) => type === 'query')) {
    const [, selector, label] = /^label_values\((.+), (\w+)\)$/.exec(
      fillIn(query, 'spillway-pools'),
    )!;
    expect((await prometheus.query(selector!))[0]?.metric, query).toHaveProperty(label!);
  }
});

test("the dashboard shows one pool's load against its own watermarks", async () => {
  const { targets } = dashboard.panels.find(({ title }: any) => title.startsWith('Load against'));
  const results = targets.map(({ expr }: any) =>
    prometheus.query(fillIn(expr, 'spillway-pools', 'shop')),
  );
  const titles = (await Promise.all(results)).flat().map(({ metric }) => metric.title);
  expect(titles.sort()).toEqual(['shop a', 'shop ceiling', 'shop high', 'shop low']);
});

test('every rule runs on metrics that exist, and nothing critical holds for the demo', async () => {
  for (const { expr } of RULES) {
    expect(await unknownNames(expr), expr).toEqual([]);
    expect(await prometheus.query(expr), expr).toBeInstanceOf(Array);
  }
  await eventually(async () =>
    expect(await prometheus.query('ALERTS{severity="critical", job="spillway"}')).toEqual([]),
  );
});

test('every metric that the docs name exists', async () => {
  const text = await (await fetch(`${demo.url}/metrics`)).text();
  const page = readShipped('docs/reference/metrics.md');
  const list = page.slice(page.indexOf('- **Regions:**'));
  const names = [...list.matchAll(/`(\w+)[`{]/g)].map(([, name]) => name);
  expect(names.length).toBeGreaterThan(30);
  expect(names.filter((name) => !text.includes(`# TYPE spillway_${name} `))).toEqual([]);
});

test('labels never take values from queries or requests', async () => {
  const readSeries = async () =>
    (await (await fetch(`${demo.url}/metrics`)).text()).match(/^spillway_.*(?= )/gm)!.sort();
  const before = await readSeries();
  const refused = () => demo.metric('spillway_dns_responses_total{rcode="REFUSED"}');
  const refusedBefore = await refused();

  await Promise.all([
    dig(demo.dnsPort, 'stranger.example.com', 'TYPE4242', '+subnet=198.51.100.0/24'),
    dig(demo.dnsPort, 'www.example.com', '+tcp', '+subnet=2001:db8::/56', '+ednsopt=4242:ff'),
    dig(demo.dnsPort, 'stranger.invalid', 'NAPTR'),
    dig(demo.dnsPort, 'version.bind', 'TXT', 'CH'),
    dig(demo.dnsPort, 'example.com', '+opcode=9'),
    demo.api('GET', '/stranger'),
    demo.api('GET', '/v1/regions', undefined, 'stranger'),
    demo.api('GET', '/v1/explain?name=stranger.example.com&client=198.51.100.7'),
    demo.api('POST', '/v1/regions/stranger/load', { load_ratio: 0.5 }),
    demo.api('POST', `/v1/regions/${TOKYO}/drain`, { reason: 'stranger', force: true }),
  ]);
  await eventually(async () => (await refused()) > refusedBefore);
  const drain = `spillway_drain_progress{region="${TOKYO}",pool="",address=""}`;
  expect(await readSeries()).toEqual([...before, drain].sort());
});
