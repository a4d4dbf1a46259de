import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sum } from '../../../src/model/numbers.ts';
import { whatIf } from '../../../src/steering/plan/what-if.ts';
import { ABC, BALANCE, HALVE, name, planner } from './support.ts';

const TIER = "{ forward_address: '127.0.0.1:9' }";

const predicted = (world: ReturnType<typeof planner>, ...without: string[]) =>
  world.whatIf(...without).regions.map((each) => each.predictedLoad?.toFixed(2));

test.each([{ ttl: 2 }, { ttl: 60 }, { ttl: 2, tier: TIER }])(
  'an aborted drill hides no load: %o',
  ({ ttl, tier }) => {
    const world = planner(BALANCE, { names: name('www', ABC, `ttl: ${ttl}`), tier });
    world.report({ a: 0.2, b: 0.2, c: 0.2 });
    world.facts.drilled.add('a').add('c');
    world.wait(4);
    world.facts.drilled.clear();
    for (const load of [0.2, 0.58]) world.report({ a: load, b: load, c: load });
    expect(predicted(world, 'a')).toEqual(['0.00', '0.96', '0.97']);
    expect(world.whatIf('a').overloaded).toEqual(['b', 'c']);
  },
);

test('a half-open region is not counted on for room', () => {
  const world = planner(BALANCE);
  world.repeat({ a: 0.5, b: 0.5, c: { ratio: 0.1, errorRatio: 0.5 } }, 30);
  world.wait(150);
  expect(world.region('c').breaker).toBe('half-open');
  expect(world.whatIf('a').overloaded).toEqual(['b']);
});

test('whatever came before, the predicted total is never below the reported total', () => {
  const region = fc.constantFrom('a', 'b', 'c');
  const load = fc.oneof(
    fc.constantFrom(0.2, 0.9, 4),
    fc.nat(130).map((each) => each / 100),
  );
  const step = fc.record({
    loads: fc.record({ a: load, b: load, c: load }),
    seconds: fc.constantFrom(10, 10, 30, 100),
    absent: fc.uniqueArray(region, { maxLength: 2 }),
    kind: fc.constantFrom('drill', 'drain', 'failure', 'none', 'none'),
  });
  const settings = fc.constantFrom(BALANCE, BALANCE, HALVE, '');
  const keys = fc.constantFrom('ttl: 2', 'ttl: 60', 'routing_policy: failover');
  const steps = fc.array(step, { minLength: 1, maxLength: 5 });
  const tiers = fc.constantFrom(undefined, TIER);
  const property = fc.property(settings, keys, tiers, steps, (block, more, tier, list) => {
    const world = planner(block, { names: name('www', ABC, more), slowStart: '60s', tier });
    const { down, drains, drilled } = world.facts;
    for (const { loads, seconds, absent, kind } of list) {
      if (kind === 'failure') world.fail(...absent);
      if (kind === 'drain') absent.forEach((each) => drains.set(each, 1));
      if (kind === 'drill') absent.forEach((each) => drilled.add(each));
      world.repeat(loads, seconds);
      for (const facts of [down, drains, drilled]) facts.clear();
      world.report(loads);
      const reported = sum(ABC.map(([each, weight]) => loads[each as 'a'] * weight));
      for (const [lost] of ABC) {
        const { regions } = world.whatIf(lost);
        const total = sum(regions.map((each, at) => each.predictedLoad! * ABC[at][1]));
        expect(total).toBeGreaterThan(reported - 0.05);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('predictions that take turns with each other and with rounds come out as they would alone', () => {
  const world = planner(BALANCE);
  world.repeat({ a: 0.9, b: 0.3, c: 0.5 }, 30);
  const lost = ['a', 'b', 'c'];
  const alone = lost.map((region) => world.whatIf(region));
  const { config, groups, state, nowMs } = world;
  const facts = structuredClone(world.facts);
  const running = lost.map((region) => whatIf(config, groups, facts, state, nowMs, [region]));
  const results: unknown[] = [];
  let turns = 0;
  for (; results.filter(Boolean).length < lost.length; turns++) {
    running.forEach((steps, at) => (results[at] ??= steps.next().value));
    world.repeat({ a: 0.2, b: 0.95, c: 0.4 }, 10);
  }
  expect(turns).toBeGreaterThan(2);
  expect(results).toEqual(alone);
});
