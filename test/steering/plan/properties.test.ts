import fc from 'fast-check';
import { expect, test } from 'vitest';
import { groupAt, groupOfRule } from '../../../src/steering/map/order.ts';
import type { Config, Routing } from '../../../src/model/config.ts';
import type { Facts, LoadFact } from '../../../src/model/facts.ts';
import type { Groups } from '../../../src/model/group.ts';
import { sum } from '../../../src/model/numbers.ts';
import type { Plan } from '../../../src/model/plan.ts';
import { adoptState, savedStateSchema, saveState } from '../../../src/steering/plan/saved.ts';
import { emptyState } from '../../../src/steering/plan/state.ts';
import { plan } from '../../../src/steering/plan/index.ts';
import { withoutPause } from '../../../src/model/steps.ts';
import { whatIf } from '../../../src/steering/plan/what-if.ts';
import { BALANCE, configOf } from './support.ts';

const ALL = [0, 1, 2, 3, 4];
const base = configOf(BALANCE);
const region = fc.constantFrom(...ALL);
const someRegions = fc.shuffledSubarray(ALL, { minLength: 1 });

const configs = fc
  .record({
    policy: fc.constantFrom('geolocation', 'weighted', 'failover'),
    spill: fc.constantFrom(undefined, undefined, true, false),
    strategy: fc.constantFrom('balance', 'balance', 'halve'),
    weights: fc.array(
      fc.array(fc.constantFrom(0, 6, 40, 100, 100), { minLength: 5, maxLength: 5 }),
      {
        minLength: 1,
        maxLength: 2,
      },
    ),
    orders: fc.array(someRegions, { maxLength: 3 }),
    fences: fc.array(someRegions, { maxLength: 2 }),
    slowStartMs: fc.constantFrom(0, 60_000),
    tier: fc.constantFrom(undefined, { forwardAddress: { host: '127.0.0.1', port: 9 } }),
  })
  .map(({ policy, spill, strategy, weights, orders, fences, slowStartMs, tier }): Config => {
    const routing: Routing = {
      policy,
      regions: ALL,
      failoverOrder: new Map(orders.map(([home, ...rest]) => [home, rest])),
      rules: fences.map((regions, asn) => ({
        match: { kind: 'asn', asn },
        regions,
        source: { file: '' },
      })),
    };
    return {
      ...base,
      slowStartMs,
      capacity: { ...base.capacity, strategy },
      regions: ALL.map((at) => ({
        name: `r${at}`,
        coordinates: { latitude: 0, longitude: at * at * 9 },
        tier,
      })),
      routings: [routing],
      names: weights.map((list, name) => ({
        ...base.names[0],
        spill,
        records: list.map((weight, at) => ({
          value: '',
          region: at,
          weight,
          check: `${name} ${at}`,
        })),
      })),
    };
  });

const report = fc.record({
  ratio: fc.oneof(
    { weight: 5, arbitrary: fc.integer({ min: 0, max: 150 }).map((each) => each / 100) },
    { weight: 1, arbitrary: fc.constantFrom(1000, 1e300, 1e-300, NaN, -1) },
  ),
  capacity: fc.constantFrom(undefined, undefined, 0, 1e-300, 1e-9, 100, 400, 1e15, 1e300),
  errorRatio: fc.constantFrom(undefined, 0, 0, 0, 0.5),
});
const step = fc.record({
  waitMs: fc.constantFrom(0, 1, 10_000, 10_000, 130_000, 400_000),
  reports: fc.array(fc.tuple(region, report), { maxLength: 5 }),
  down: fc.array(fc.tuple(fc.nat(1), region), { maxLength: 4 }),
  drains: fc.array(fc.tuple(region, fc.constantFrom(0, 0.5, 0.99, 1, 1)), { maxLength: 3 }),
  drilled: fc.array(region, { maxLength: 1 }),
  restart: fc.constantFrom(false, false, false, true),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

/** Plays the steps, and hands over each plan. */
function play(
  config: Config,
  steps: Step[],
  check: (plan: Plan, facts: Facts, groups: Groups) => void,
) {
  const [routing] = config.routings;
  const groups = [
    [
      ...config.regions.map(({ coordinates }) => groupAt(config, routing, coordinates)),
      groupAt(config, routing),
      ...routing.rules.map((rule) => groupOfRule(routing, rule)),
    ],
  ];
  const loads = new Map<string, LoadFact>();
  let state = emptyState();
  let nowMs = 0;
  for (const { waitMs, reports, down, drains, drilled, restart } of steps) {
    nowMs += waitMs;
    for (const [at, each] of reports) loads.set(`r${at}`, { ...each, arrivedMs: nowMs });
    const facts = {
      loads,
      down: new Set(down.map((pair) => pair.join(' '))),
      drains: new Map(drains.map(([at, progress]) => [`r${at}`, progress])),
      drilled: new Set(drilled.map((at) => `r${at}`)),
    };
    const saved = savedStateSchema.parse(JSON.parse(JSON.stringify(saveState(state, nowMs))));
    const next = plan(config, groups, facts, restart ? adoptState(saved, nowMs) : state, nowMs);
    state = next.state;
    check(next.plan, facts, groups);
    for (const { predictedLoad = 0 } of withoutPause(
      whatIf(config, groups, facts, state, nowMs, ['r0']),
    ).regions) {
      expect(Number.isFinite(predictedLoad)).toBe(true);
    }
  }
}

function sharesOf({ steering }: Plan, name: number, group: number) {
  const { starts, regions, shares } = steering.splits[steering.names[name].split];
  const [from, to] = [starts[group], starts[group + 1]];
  return new Map([...regions.slice(from, to)].map((each, at) => [each, shares[from + at]]));
}

const RUNS = { seed: 1, numRuns: 80 };
const steps = fc.array(step, { minLength: 4, maxLength: 12 });

test('shares sum to 1, fences hold, and nothing goes to a drained or failed region', () => {
  const holds = (config: Config) => (result: Plan, facts: Facts, groups: Groups) => {
    const isDrained = (at: number) => facts.drains.get(`r${at}`) === 1;
    config.names.forEach((_, name) =>
      groups[0].forEach(({ order }, group) => {
        const shares = sharesOf(result, name, group);
        const used = [...shares.keys()];
        expect(sum(shares.values())).toBeCloseTo(1, 9);
        expect(Math.min(...shares.values())).toBeGreaterThan(0);
        expect(used).toEqual(order.filter((at) => shares.has(at)));
        if (!order.every(isDrained)) expect(used.filter(isDrained)).toEqual([]);
        const isOut = (at: number) => isDrained(at) || facts.down.has(`${name} ${at}`);
        if (!order.every(isOut)) expect(used.filter(isOut)).toEqual([]);
      }),
    );
    result.regions.forEach(({ feed, effectiveWeight, weight, reasons }, from) => {
      const parts = [feed.keep, feed.shed, ...feed.forward.map(({ share }) => share)];
      expect(sum(parts)).toBeCloseTo(1, 9);
      expect(Math.min(...parts, effectiveWeight, weight - effectiveWeight)).toBeGreaterThanOrEqual(
        0,
      );
      expect(reasons.join()).not.toMatch(/NaN|undefined|Infinity/);
      const targets = feed.forward.map((each) => Number(each.region.slice(1)));
      expect(targets.filter(isDrained)).toEqual([]);
      for (const { regions } of config.routings[0].rules) {
        if (regions.includes(from)) expect(regions).toEqual(expect.arrayContaining(targets));
      }
    });
  };
  fc.assert(
    fc.property(configs, steps, (config, list) => play(config, list, holds(config))),
    RUNS,
  );
});

test('load alone never takes a region below its minimum weight', () => {
  const onlyLoad = (each: Step): Step => ({
    ...each,
    reports: each.reports.map(([at, load]) => [at, { ...load, errorRatio: undefined }]),
    ...{ down: [], drains: [], drilled: [] },
  });
  let atFloor = 0;
  const holds = (config: Config) => (result: Plan, _: Facts, groups: Groups) =>
    config.names.forEach(({ records }, name) =>
      groups[0].forEach(({ order, spread }, group) => {
        const weighted = order.filter((at) => records[at].weight > 0);
        const total = sum(weighted.map((at) => records[at].weight));
        for (const home of spread ? weighted : weighted.slice(0, 1)) {
          const floor = config.capacity.minWeight / (spread ? total : records[home].weight);
          expect(sharesOf(result, name, group).get(home)).toBeGreaterThan(floor - 1e-9);
          if (sharesOf(result, name, group).get(home)! < floor + 1e-9) atFloor++;
        }
      }),
    );
  fc.assert(
    fc.property(configs, steps, (config, list) => play(config, list.map(onlyLoad), holds(config))),
    RUNS,
  );
  expect(atFloor).toBeGreaterThan(0);
});

test('a name that shares its work with a twin gets the answers that it would alone', () => {
  let divided = 0;
  function answersOf(config: Config, list: Step[]) {
    const shares: number[] = [];
    play(config, list, (result, _, groups) => {
      for (const group of groups[0].keys())
        shares.push(...ALL.map((at) => sharesOf(result, 0, group).get(at) ?? 0));
    });
    return shares;
  }
  fc.assert(
    fc.property(configs, steps, (config, list) => {
      const [name] = config.names;
      const twin = { ...name, records: name.records.map((each) => ({ ...each, value: 'twin' })) };
      const alone = answersOf({ ...config, names: [name] }, list);
      divided += alone.filter((share) => share > 0 && share < 1).length;
      expect(answersOf({ ...config, names: [name, twin] }, list)).toEqual(
        alone.map((share) => expect.closeTo(share, 6)),
      );
    }),
    RUNS,
  );
  expect(divided).toBeGreaterThan(0);
});
