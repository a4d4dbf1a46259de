import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadConfiguration } from '../../../src/catalog/sources/load.ts';
import { parseScenario } from '../../../src/cli/scenario.ts';
import { play, simulate } from '../../../src/steering/simulate/simulate.ts';
import { writeConfig } from '../../support/node.ts';
import { ROOT } from '../../support/program.ts';
import { example, shipped } from './support.ts';

const NAMES = readdirSync(`${ROOT}scenarios`).map((file) => file.replace('.yaml', ''));
const standard = example();
/** Several tests look at the same runs. */
const played = new Map<string, ReturnType<typeof play>[]>();

/** One run for each of the scenario's cache-lag curves. */
function runs(
  text: string,
  strategy: 'none' | 'balance' = 'balance',
  config = standard,
  feed = false,
) {
  const key = config === standard && `${strategy} ${feed} ${text}`;
  const scenario = parseScenario(text, 'test.yaml', config);
  const list =
    (key && played.get(key)) ||
    scenario.curves.map((curve) => play(config, scenario, curve, { strategy, feed }));
  if (key) played.set(key, list);
  return list;
}
const worst = (
  key: 'traffic_moved' | 'peak_load' | 'over_capacity',
  list: ReturnType<typeof runs>,
) => Math.max(...list.map((run) => run[key]));

const lastPeak = (list: ReturnType<typeof runs>) =>
  Math.max(...list.flatMap(({ samples }) => samples.at(-1)!.loads));

describe.each([
  ['one node', standard, ''],
  ['three nodes that each miss 15% of the reports', standard, 'nodes: 3\nmissed_reports: 0.15\n'],
  ['a TTL of 2 s', example('    ttl: 2\n'), ''],
  ['a TTL of 5 s', example('    ttl: 5\n'), ''],
  ['a TTL of 300 s', example('    ttl: 300\n'), ''],
])('the reference scenarios with %s', (_, config, more) => {
  const of = (name: string) => runs(shipped(`reference-${name}`) + more, 'balance', config);

  test('an overload ends in the band, and moves at most 0.3 of the traffic', () => {
    const list = of('overload');
    expect(worst('traffic_moved', list)).toBeLessThanOrEqual(0.3);
    expect(lastPeak(list)).toBeLessThan(0.71);
  });
  test('a loss peaks at 0.72 at most', () => {
    const list = of('loss');
    expect(worst('peak_load', list)).toBeLessThanOrEqual(0.72);
    for (const run of list) expect(run.traffic_moved).toBeGreaterThan(0.4);
  });
  test('with all regions hot, load evens out and nothing is over capacity', () => {
    const list = of('all-hot');
    expect(worst('over_capacity', list)).toBe(0);
    expect(lastPeak(list)).toBeLessThan(0.9);
  });
});

test('with no steering, the lost region puts 1.2 on its neighbour', () => {
  expect(runs(shipped('reference-loss'), 'none')[0].peak_load).toBeCloseTo(1.2, 2);
});

test.each(NAMES)('in %s, balance moves traffic and is never worse than no steering', (name) => {
  const none = runs(shipped(name), 'none');
  runs(shipped(name)).forEach((run, curve) => {
    expect(run.over_capacity).toBeLessThanOrEqual(none[curve].over_capacity);
    if (none[curve].over_capacity > 0)
      expect(run.over_capacity).toBeLessThan(none[curve].over_capacity);
    expect(run.traffic_moved).toBeGreaterThan(0);
  });
});

test.each(['flash-crowd', 'retry-storm'])('the feed helps in %s', (name) => {
  const without = runs(shipped(name));
  runs(shipped(name), 'balance', standard, true).forEach((run, curve) => {
    expect(run.over_capacity).toBeLessThan(without[curve].over_capacity);
    expect(Math.max(...run.samples.at(-1)!.loads)).toBeLessThan(0.7);
  });
});

test('under slow caches, a surge is followed as it climbs and is not simply waited out', () => {
  const slow = (name: string) => runs(shipped(name)).filter((run) => run.cache_lag === 'slow');
  expect(worst('over_capacity', slow('flash-crowd'))).toBeLessThan(0.018);
  expect(worst('peak_load', slow('sustained-overload'))).toBeLessThan(0.965);
});

test('a retry storm outlives its trigger unless load is moved', () => {
  const last = (strategy: 'none' | 'balance') =>
    runs(shipped('retry-storm'), strategy)[0].samples.at(-1)!;
  expect(last('none').loads[0]).toBeGreaterThan(1.5);
  expect(last('balance').loads[0]).toBeCloseTo(0.65, 1);
});

test.each([5, 60])('at a TTL of %d s, the planner stops chasing a big resolver', (ttl) => {
  const list = runs(shipped('big-resolver'), 'balance', example(`    ttl: ${ttl}\n`));
  expect(worst('traffic_moved', list)).toBeLessThan(8);
  expect(worst('over_capacity', list)).toBeLessThan(0.05);
});

test.each([
  ['load that DNS cannot move', 'demand: { first: 0.45, others: 0.3 }\nunmovable: { first: 0.45 }'],
  [
    'a start with no memory during an outage',
    'demand: { first: 0.5, second: 0.3, others: 0.3 }\nevents: [{ at: 0, fail: first }, { at: 0, silence: first }, { at: 0, silence: second, for: 10m }, { at: 0, silence: third, for: 10m }]',
  ],
  [
    'demand that grows during a drain',
    'demand: { others: 0.15 }\nevents: [{ at: 1m, drain: first }, { at: 5m, demand: { first: 0.5, others: 0.3 }, over: 20m }]',
  ],
])('%s settles', (_, text) => {
  for (const run of runs(text)) {
    const late = run.samples.filter(({ seconds }) => seconds > 3000);
    expect(Math.max(...late.flatMap(({ loads }) => loads))).toBeLessThan(0.71);
    expect(run.traffic_moved).toBeLessThan(1.7);
    expect(run.traffic_moved).toBeGreaterThan(0);
  }
});

test('shipped scenarios suit one region, a standby, and regions without coordinates', () => {
  const records = [
    '{ value: 192.0.2.1, region: main }',
    '{ value: 192.0.2.2, region: spare, weight: 0 }',
  ];
  const { config } = loadConfiguration(
    writeConfig(`regions: { main: {}, spare: {} }
dns_records: [{ name: example.com, type: A, routing_policy: failover, records: [${records}] }]`),
  );
  for (const name of NAMES) {
    const scenario = { ...parseScenario(shipped(name), name, config), durationMs: 600_000 };
    expect(JSON.stringify(simulate(config, scenario))).not.toContain('null');
  }
});

test('a resolver too big for every other region is left at home once it has been seen', () => {
  const records = Array.from({ length: 12 }, (_, at) => ({
    value: `192.0.2.${at}`,
    region: `r${at}`,
  }));
  const places = records.map(({ region }, at) => `${region}: { latitude: 0, longitude: ${at} }`);
  const { config } = loadConfiguration(
    writeConfig(`regions: { ${places.join(', ')} }
dns_records: [{ name: example.com, type: A, routing_policy: geolocation, records: ${JSON.stringify(records)} }]`),
  );
  for (const { samples } of runs(shipped('big-resolver'), 'balance', config)) {
    expect(Math.max(...samples.flatMap(({ loads }) => loads.slice(1)))).toBeGreaterThan(1);
    const late = samples.filter(({ seconds }) => seconds > 1800);
    expect(Math.max(...late.flatMap(({ loads }) => loads.slice(1)))).toBeLessThan(0.7);
  }
});
