import { describe, expect, test } from 'vitest';
import { loadConfiguration } from '../../../src/catalog/sources/load.ts';
import { parseScenario } from '../../../src/cli/scenario.ts';
import { queryKey } from '../../../src/model/facts.ts';
import { play } from '../../../src/steering/simulate/simulate.ts';
import { writeConfig } from '../../support/node.ts';
import { ABC, BALANCE, name, planner } from './support.ts';

type World = ReturnType<typeof planner>;
const [A, B, C] = ['a', 'b', 'c'].map((region): [string, number] => [region, 100]);

/** Gives each name, by its position, that many queries a second from each client group. */
function count(world: World, rates: number[]) {
  world.facts.queries = new Map(
    world.config.names.map((each, at) => [
      queryKey(each),
      world.groups[each.routing].map(() => rates[at]),
    ]),
  );
}

describe('fourteen regions, with room only far away', () => {
  const small = `us-east-2 ca-central-1 us-west-2 us-west-1 eu-west-1 eu-west-2 eu-west-3
    eu-central-1 eu-north-1 eu-south-1 sa-east-1`.split(/\s+/);
  const records = ['us-east-1', 'ap-northeast-1', 'ap-southeast-1', ...small].map((region, at) => ({
    value: `198.51.100.${at + 1}`,
    region,
    weight: at < 3 ? 1000 : 100,
  }));
  const { config } = loadConfiguration(
    writeConfig(`dns_records: [${JSON.stringify({ name: 'example.com', type: 'A', records })}]`),
  );

  test.each([
    ['surge', 0.6, '{ at: 5m, demand: { us-east-1: 0.95 }, over: 1m }', 0.95],
    ['loss', 0.5, '{ at: 5m, fail: us-east-1, for: 35m }', 0.75],
  ])('a %s overloads none of them', (_, usual, event, peak) => {
    const text = `duration: 40m\ndemand: { others: ${usual}, ap-northeast-1: 0.2, ap-southeast-1: 0.2 }\nevents: [${event}]`;
    const scenario = parseScenario(text, 'test.yaml', config);
    const run = play(config, scenario, 'fast', { strategy: 'balance', feed: false });
    expect(run.over_capacity).toBe(0);
    expect(run.peak_load).toBeLessThanOrEqual(peak);
    expect(Math.max(...run.samples.at(-1)!.loads)).toBeLessThan(0.71);
  });
});

describe('a name with no traffic', () => {
  const idleAlone = [1, 2, 3].map((at) => name(`idle${at}`, [A], '', 1000 + 100 * at)).join('');

  test.each([
    ['in the hot region alone, with no counts', idleAlone, undefined],
    ['in the hot region alone, and flooded', idleAlone, [10, 1e6, 1e6, 1e6]],
    ['that fails over elsewhere, with no counts', name('idle', [A, B], '', 2000), undefined],
    ['that fails over elsewhere, and flooded', name('idle', [A, B], '', 2000), [10, 1e6]],
  ])('%s, lets load settle', (_, idle, rates) => {
    const world = planner(BALANCE, { names: name('www', [A, B, C]) + idle });
    if (rates) count(world, rates);
    const demand = { a: 0.93, b: 0.3, c: 0.5 };
    const loads = { ...demand };
    const history = Array.from({ length: 240 }, () => {
      world.repeat(loads, 10);
      const shares = (['a', 'b', 'c'] as const).map((home) => [home, world.shares(home)] as const);
      for (const [region] of shares) {
        const due = shares.reduce((sum, [home, to]) => sum + demand[home] * (to[region] ?? 0), 0);
        loads[region] += (due / 100 - loads[region]) / 4;
      }
      return { ...loads, steering: world.plan().steering };
    });
    const late = history.slice(120);
    expect(new Set(late.map(({ steering }) => steering)).size).toBe(1);
    expect(late[0].a).toBeGreaterThan(0.6);
    expect(Math.max(late[0].a, late[0].b, late[0].c)).toBeLessThan(0.71);
    expect(Math.max(...history.flatMap(({ b, c }) => [b, c]))).toBeLessThan(0.9);
  });

  test.each([[undefined], [[100, 0]], [[100, 1e6]], [[0, 1e6]]])(
    'never makes a drain look safe, with counts of %j',
    (rates) => {
      const names = name('www', [A, B]) + name('idle', [A, C], '', 2000);
      const world = planner(BALANCE, { names });
      if (rates) count(world, rates);
      world.report({ a: 0.55, b: 0.55, c: 0.1 });
      const { regions, overloaded } = world.whatIf('a');
      expect(overloaded).toEqual(['b']);
      expect(regions[1].predictedHigh).toBeCloseTo(1.1, 2);
      if (rates?.[1] === 0) expect(regions[1].predictedLoad).toBeGreaterThan(1.08);
    },
  );

  test('moves nothing by being flooded, while a spill is held', () => {
    const names = name('www', [A, B, C]) + name('idle', [A, B], '', 2000);
    const world = planner(BALANCE, { names });
    count(world, [1000, 0]);
    world.report({ b: 0.62, c: 0.3, a: 0.9 });
    world.repeat({ a: 0.65, b: 0.62, c: 0.55 }, 600);
    const { steering } = world.plan();
    count(world, [1000, 1e7]);
    world.repeat({ a: 0.65, b: 0.62, c: 0.55 }, 600);
    expect(world.plan().steering).toBe(steering);
    expect(world.shares('a').a).toBeLessThan(80);
  });
});

test('of two names without counts, the shorter TTL sets the pace', () => {
  const names = name('slow', ABC, 'ttl: 3600') + name('quick', ABC, 'ttl: 5');
  const world = planner(BALANCE, { names });
  world.repeat({ a: 0.9 }, 80);
  expect(world.region('a').effectiveWeight).toBe(5);
});

test('before any counts, a name that may not spill makes the others shed no more', () => {
  const names = name('www', ABC) + name('db', ABC, 'routing_policy: failover', 2000);
  const world = planner(BALANCE, { names });
  world.report({ a: 0.85 });
  expect(world.shares('a').a).toBe(76.5);
});

describe('names whose weights disagree', () => {
  const tenInB = [A, ...Array<typeof B>(10).fill(B)];
  const names =
    name('www', [A, B]) + name('other', tenInB, '', 2000) + name('more', tenInB, '', 3000);

  test('are taken at their worse by what-if', () => {
    const world = planner(BALANCE, { names });
    world.report({ a: 0.6, b: 0.6 });
    expect(world.whatIf('a').regions[1].predictedLoad).toBeCloseTo(1.2, 2);
    expect(world.whatIf('a').overloaded).toEqual(['b']);
    expect(world.whatIf('b').regions[0].predictedLoad).toBeCloseTo(6.6, 2);
  });

  test('give way to reported capacity', () => {
    const world = planner(BALANCE, { names });
    world.report({ a: { ratio: 0.6, capacity: 50 }, b: { ratio: 0.6, capacity: 500 } });
    expect(world.whatIf('a').regions[1].predictedLoad).toBeCloseTo(0.66, 2);
  });
});

test.each([
  ['no counts', 0],
  ['a flood on the slow name', 1e6],
])('one name with a TTL of a day does not slow forty others, with %s', (_, flood) => {
  const quick = Array.from({ length: 40 }, (_, at) => name(`n${at}`, ABC, 'ttl: 5')).join('');
  const world = planner(BALANCE, { names: quick + name('slow', ABC, 'ttl: 86400') });
  if (flood) count(world, [...Array<number>(40).fill(10), flood]);
  world.repeat({ a: 0.9 }, flood ? 1000 : 80);
  expect(world.region('a').effectiveWeight).toBe(5);
});

test('names that differ only in their addresses add no streams to route', () => {
  const streamsOf = (names: string) => planner(BALANCE, { names }).state.capacity.last!.streams;
  const www = name('www', ABC);
  const twin = name('api', ABC, '', 2000).replaceAll('192.0.2.', '198.51.100.');
  expect(streamsOf(www + twin)).toHaveLength(streamsOf(www).length);
  expect(streamsOf(www + name('api', [A, B, C]))).toHaveLength(2 * streamsOf(www).length);
});
