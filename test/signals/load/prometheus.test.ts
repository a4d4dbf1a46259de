import { pino } from 'pino';
import { beforeAll, expect, test } from 'vitest';
import { firstInput } from '../../../src/signals/load/inputs.ts';
import { pullLoad } from '../../../src/signals/load/prometheus.ts';
import type { Config } from '../../../src/model/config.ts';
import type { LoadReport } from '../../../src/model/facts.ts';
import { onCleanUp } from '../../support/clean-up.ts';
import { startPrometheus } from '../../support/prometheus.ts';
import { eventually } from '../../support/wait.ts';
import { freeAddress, startServer } from '../../integrations/proxies/support.ts';

const REGIONS = ['good', 'idle', 'nan', 'negative', 'endless', 'wild', 'twice', 'absent'];
let prometheusUrl: string;

beforeAll(async () => {
  const stamp = Date.now();
  const metrics = `load{region="good"} 0.75
load{region="Idle"} 0
load{region="nan"} NaN
load{region="negative"} -1
load{region="endless"} +Inf
load{region="wild"} 1000
load{region="twice",host="a"} 0.1
load{region="twice",host="b"} 0.9
load{region="stranger"} 0.5
load 0.5
unchanging{region="good"} 0.9 ${stamp}
aging{region="good"} 0.4 ${stamp}
aging{region="idle"} 0.4 ${stamp - 180_000}
`;
  const exporter = await startServer((_, response) => response.end(metrics));
  prometheusUrl = (await startPrometheus({ [exporter.address]: {} }, '500ms')).url;
});

function startPull(query: string, url = prometheusUrl, bearerToken?: string) {
  const reports: [string, LoadReport][] = [];
  const lines: string[] = [];
  let config = {
    pools: [{ name: 'default' }],
    regions: REGIONS.map((name) => ({ name })),
    capacity: { prometheus: { url, query, intervalMs: 100, bearerToken } },
  } as Config;
  const log = pino({}, { write: (line) => lines.push(line) });
  const puller = pullLoad({
    config: () => config,
    report: (region, report) => reports.push([region, report]),
    log,
  });
  onCleanUp(puller.stop);
  const rounds = (count: number) =>
    eventually(() => puller.statistics().queries > count).finally(puller.stop);
  const moveTo = (url: string) => {
    const prometheus = { ...config.capacity.prometheus!, url };
    config = { ...config, capacity: { ...config.capacity, prometheus } };
  };
  return { ...puller, moveTo, reports, lines, rounds };
}

test('only a real load becomes a report', async () => {
  const pull = startPull('load # a comment');
  await eventually(() => pull.reports.length >= 4).finally(pull.stop);
  expect(new Set(pull.reports.map(([region, { ratio }]) => `${region} ${ratio}`))).toEqual(
    new Set(['good 0.75', 'idle 0']),
  );
  expect(pull.lines).toHaveLength(1);
  expect(pull.lines[0]).toContain('twice has several series');
  expect(pull.lines[0]).toContain('stranger');
});

test('a sample counts once, and every node gives it the same name', async () => {
  const [first, second] = [startPull('unchanging'), startPull('unchanging', `${prometheusUrl}/`)];
  await Promise.all([first.rounds(3), second.rounds(3)]);
  expect(first.reports).toEqual([['good', { ratio: 0.9, sample: expect.any(Number) }]]);
  expect(second.reports).toEqual(first.reports);
});

test('a computed result is no report where its input is old', async () => {
  const pull = startPull('sum by (region) (aging) * 2');
  await eventually(() => pull.reports.length >= 2).finally(pull.stop);
  const heard = pull.reports.map(([region, { scrapedAt }]) => `${region} ${scrapedAt}`);
  expect([...new Set(heard)]).toEqual([expect.stringMatching(/^good \d/)]);
  expect(pull.lines).toEqual([expect.stringContaining('no recent sample for idle')]);
});

test.each([
  ['sum by (region) (rate(hits{path="/{a}", b=~"or"}[20s])) / 1e3', 'hits{path="/{a}", b=~"or"}'],
  ['1 - AVG(job:idle:rate5m) without (cpu) # or not', 'job:idle:rate5m'],
  ['histogram_quantile(0.9, sum without(pod)(wait_bucket))', 'wait_bucket'],
  ['1.5e-3 * on (region) http2_streams', 'http2_streams'],
  ['sum by (region) (old or new)', undefined],
  ['label_replace(load, "region", "$1", "dc", "(.*)")', undefined],
  ['vector(1)', undefined],
])('the first input of %s is %s', (query, input) => {
  expect(firstInput(query)).toBe(input);
});

test.each([
  ['no_such_metric', 'the result is empty'],
  ['sum(', 'parse error'],
  ['1', 'not an instant vector'],
  ['load[1m]', 'not an instant vector'],
])('the query %s gives no report and one warning', async (query, reason) => {
  const pull = startPull(query);
  await pull.rounds(2);
  expect(pull.reports).toEqual([]);
  expect(pull.lines).toEqual([expect.stringContaining(reason)]);
});

test('an oversized reply is a failure, and credentials are sent but not logged', async () => {
  const seen = new Set<string | undefined>();
  const { url } = await startServer((request, response) => {
    seen.add(request.headers.authorization);
    response.end(Buffer.alloc(17 << 20));
  });
  for (const pull of [
    startPull('load', url.replace('//', '//me:hunter%402@')),
    startPull('load', url, 'hunter3'),
  ]) {
    await eventually(() => pull.statistics().failures > 0).finally(pull.stop);
    expect(pull.lines).toEqual([expect.stringContaining('over 16 MiB')]);
    expect(pull.lines[0]).not.toContain('hunter');
  }
  expect(seen).toEqual(new Set([`Basic ${btoa('me:hunter@2')}`, 'Bearer hunter3']));
});

test('a dead Prometheus is a failure until a reload names a live one', async () => {
  const pull = startPull('unchanging', `http://${await freeAddress()}`);
  await eventually(() => pull.statistics().failures > 0);
  expect(pull.reports).toEqual([]);
  pull.moveTo(prometheusUrl);
  await eventually(() => pull.reports.length === 1);
  expect(pull.lines).toEqual([
    expect.stringContaining('ECONNREFUSED'),
    expect.stringContaining('whole again'),
  ]);
});

const vector = (result: object[], more: object = {}) => ({
  status: 'success',
  data: { resultType: 'vector', result },
  ...more,
});

test.each([
  [{ warnings: ['receive series from store 10.0.0.7: unavailable'] }, 0],
  [{ isPartial: true }, 0],
  [{ warnings: ['PromQL info: metric might not be a counter'], isPartial: false }, 1],
])('a success with %j gives %i reports', async (more, reports) => {
  const reply = vector([{ metric: { region: 'good' }, value: [1000, '0.4'] }], more);
  const { url } = await startServer((_, response) =>
    response.setHeader('content-type', 'application/json').end(JSON.stringify(reply)),
  );
  const pull = startPull('sum by (region) (load)', url);
  await pull.rounds(1);
  expect(pull.reports).toHaveLength(reports);
  expect(pull.lines).toEqual(reports ? [] : [expect.stringContaining('may be partial')]);
});
