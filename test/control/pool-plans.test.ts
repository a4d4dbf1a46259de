import { expect, test } from 'vitest';
import type { Config } from '../../src/model/config.ts';
import type { Facts } from '../../src/model/facts.ts';
import { seededRandom } from '../../src/model/random.ts';
import { emptyState, type PlannerState } from '../../src/steering/plan/index.ts';
import { joinSteering, planPools, type PlannedPools } from '../../src/control/index.ts';
import { viewPools } from '../../src/catalog/index.ts';
import { load } from '../catalog/support.ts';

type Random = () => number;
const REGIONS = ['a', 'b', 'c', 'd', 'e', 'f'];
const pick = <Item>(random: Random, items: Item[]) => items[Math.floor(random() * items.length)]!;

function drawPool(random: Random, network: number) {
  const regions = REGIONS.filter(() => random() < 0.6);
  return {
    routing_policy: pick(random, ['weighted', 'failover']),
    spill: true,
    ttl: pick(random, [5, 60, 86_400]),
    capacity_aware_reweight: { strategy: pick(random, ['balance', 'halve']) },
    records: [...new Set([...regions, 'b', 'e'])].map((region, at) => ({
      value: `192.0.${network}.${at}`,
      region,
      weight: 10 + Math.floor(random() * 90),
      health_check: { type: 'TCP', endpoint: `127.0.${network}.${at}:80` },
    })),
  };
}

function estate(pools: Record<string, object>): Config {
  const names = Object.keys(pools).map((pool) => ({ name: `${pool}.example.com`, pool }));
  return load(`pools: ${JSON.stringify(pools)}\ndns_records: ${JSON.stringify(names)}\n`);
}

const groupsOf = ({ routings }: Config) =>
  routings.map(({ regions, policy }) => [
    { order: regions, spread: policy === 'weighted', fenced: false, size: 1 },
  ]);

/** Load, errors, a failure, a drain and a drill, each now and then. */
function drawFacts(random: Random, { regions, checks }: Config, nowMs: number): Facts {
  const some = (chance: number) => regions.map(({ name }) => name).filter(() => random() < chance);
  const report = () => ({
    ratio: random() * 1.2,
    errorRatio: random() < 0.2 ? 0.5 : 0,
    arrivedMs: nowMs,
  });
  return {
    down: new Set(checks.filter(() => random() < 0.05).map(({ key }) => key)),
    loads: new Map(some(0.9).map((region) => [region, report()])),
    drains: new Map(some(0.05).map((region) => [region, Math.min(1, 2 * random())])),
    drilled: new Set(some(0.03)),
  };
}

/** The answers of `watched` at each step, while the estate goes through `configs`. */
function answersOf(configs: Config[], seed: number): string[] {
  const [own, others] = [seededRandom(seed), seededRandom(-seed)];
  let pools: PlannedPools | undefined;
  let views: ReturnType<typeof viewPools> = [];
  return Array.from({ length: 30 }, (_, step) => {
    const config = configs[Math.floor(step / 5) % configs.length]!;
    const nowMs = step * 10_000;
    views = viewPools(config, groupsOf(config), views);
    const facts = new Map(
      views.map(({ name, config }) => [
        name,
        drawFacts(name === 'watched' ? own : others, config, nowMs),
      ]),
    );
    const down = new Set([...facts.values()].flatMap((each) => [...each.down]));
    pools = planPools(
      views,
      {
        factsOf: ({ name }) => ({ ...facts.get(name)!, down }),
        recall: (_, state) => state ?? emptyState(),
        hasTime: () => true,
      },
      pools,
      nowMs,
    );
    const { names, splits } = joinSteering(pools);
    const { split, serving } = names[config.names.findIndex(({ pool }) => pool === 'watched')]!;
    const { regions, shares } = splits[split]!;
    return JSON.stringify([
      serving,
      [...regions].map((at) => config.regions[at]!.name),
      [...shares],
    ]);
  });
}

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  "nothing done to other pools changes a pool's answers: seed %i",
  (seed) => {
    const random = seededRandom(seed);
    const watched = drawPool(random, 1);
    const crowded = [
      estate({ first: drawPool(random, 2), watched, default: drawPool(random, 3) }),
      estate({ watched, first: drawPool(random, 2) }),
      estate({ last: drawPool(random, 4), first: drawPool(random, 2), watched }),
    ];
    const alone = answersOf([estate({ watched })], seed);
    expect(new Set(alone).size).toBeGreaterThan(3);
    expect(answersOf(crowded, seed)).toEqual(alone);
  },
);

test('only a pool with news is planned, and without time to spare load waits its turn but a failure does not', () => {
  const random = seededRandom(1);
  const config = estate({ x: drawPool(random, 1), y: drawPool(random, 2), z: drawPool(random, 3) });
  const views = viewPools(config, groupsOf(config));
  const quiet: Facts = { down: new Set(), loads: new Map(), drains: new Map(), drilled: new Set() };
  let pools: PlannedPools | undefined;
  function replanned(facts: Record<string, Facts>, nowMs: number) {
    const before = pools;
    pools = planPools(
      views,
      {
        factsOf: ({ name }) => facts[name] ?? quiet,
        recall: (_, state) => state ?? emptyState(),
        hasTime: () => false,
      },
      before,
      nowMs,
    );
    return [...pools.values()]
      .filter(({ name, state }) => state !== before?.get(name)!.state)
      .map(({ name }) => name);
  }
  replanned({}, 0);
  expect(replanned({}, 1)).toEqual([]);
  const loaded = { ...quiet, loads: new Map([['b', { ratio: 0.9, arrivedMs: 2 }]]) };
  const facts = {
    x: loaded,
    y: loaded,
    z: { ...quiet, down: new Set(config.checks.map(({ key }) => key)) },
  };
  expect(replanned(facts, 2)).toEqual(['x', 'z']);
  expect(replanned(facts, 3)).toEqual(['y']);
  expect(replanned(facts, 4)).toEqual([]);
});

test('a failure in many pools reaches all their answers at once, and each is then planned in full', () => {
  const drawn = Array.from({ length: 12 }, (_, at) => [
    `p${at}`,
    drawPool(seededRandom(at + 1), 1),
  ]);
  const config = estate(Object.fromEntries(drawn));
  const views = viewPools(config, groupsOf(config));
  const loads = new Map(REGIONS.map((region) => [region, { ratio: 0.5, arrivedMs: 0 }]));
  const calm: Facts = { down: new Set(), loads, drains: new Map(), drilled: new Set() };
  const turn = (facts: Facts, before: PlannedPools | undefined, hasTime: boolean) =>
    planPools(
      views,
      { factsOf: () => facts, recall: (_, state) => state ?? emptyState(), hasTime: () => hasTime },
      before,
      before ? 1000 : 0,
    );
  const serving = (pools: PlannedPools) =>
    joinSteering(pools).splits.flatMap(({ regions }) =>
      [...regions].map((at) => config.regions[at]!.name),
    );
  const behind = (pools: PlannedPools) =>
    [...pools.values()].filter((it) => it.reroutedMs !== undefined);
  const first = turn(calm, undefined, true);
  expect(serving(first)).toContain('b');

  const lost = { ...calm, drilled: new Set(['b']) };
  let pools = turn(lost, first, false);
  expect(serving(pools)).not.toContain('b');
  // The default pool, which has no names, makes thirteen.
  for (let left = 12; left > 0; left--) {
    expect(behind(pools)).toHaveLength(left);
    pools = turn(lost, pools, false);
  }
  expect(behind(pools)).toEqual([]);
  const plans = (pools: PlannedPools) => [...pools.values()].map(({ plan }) => plan);
  expect(plans(pools)).toEqual(plans(turn(lost, first, true)));

  // A failure that ends before a pool's turn comes leaves nothing behind.
  expect(serving(turn(calm, turn(lost, first, false), false))).toContain('b');

  // Between two steps of a ramp, nothing is urgent.
  const ramp = (progress: number) => ({ ...calm, drains: new Map([['b', progress]]) });
  expect(behind(turn(ramp(0.12), turn(ramp(0.11), first, true), false))).toEqual([]);
});

function widePool() {
  const regions = Array.from({ length: 70 }, (_, at) => `r${at}`);
  const records = regions.map((region, at) => ({ value: `192.0.2.${at}`, region, weight: 50 }));
  const capacity_aware_reweight = { enabled: true };
  const config = estate({
    default: { routing_policy: 'weighted', capacity_aware_reweight, records },
  });
  const views = viewPools(config, groupsOf(config));
  const calm: Facts = { down: new Set(), loads: new Map(), drains: new Map(), drilled: new Set() };
  const loads = regions.map(
    (region, at) => [region, { ratio: at < 9 ? 0.95 : 0.3, arrivedMs: 1 }] as const,
  );
  const turn = (
    facts: Facts,
    before?: PlannedPools,
    hasTime = false,
    recall = (_: string, state?: PlannerState) => state ?? emptyState(),
  ) =>
    planPools(
      views,
      { factsOf: () => facts, recall, hasTime: () => hasTime },
      before,
      before ? 1000 : 0,
    );
  const only = (pools: PlannedPools) => pools.get('default')!;
  const serves = (pools: PlannedPools, region: string) =>
    only(pools).plan.steering.splits[0].regions.includes(
      config.regions.findIndex(({ name }) => name === region),
    );
  function finish(facts: Facts, pools: PlannedPools) {
    for (let turns = 0; turns < 100; turns++) pools = turn(facts, pools);
    expect(only(pools).waitingMs).toBeUndefined();
    return pools;
  }
  return { first: turn(calm), hot: { ...calm, loads: new Map(loads) }, turn, only, serves, finish };
}

test('a round over many regions takes several turns, and ends as it would have in one', () => {
  const { first, hot, turn, only, finish } = widePool();
  const begun = turn(hot, turn(hot, first));
  expect(only(begun).plan).toBe(only(first).plan);
  const whole = only(turn(hot, first, true)).plan;
  expect(whole.steering).not.toEqual(only(first).plan.steering);
  expect(only(finish(hot, begun)).plan).toEqual(whole);
});

test('a failure during such a round reaches the answers at once, and its end does not undo that', () => {
  const { first, hot, turn, only, serves } = widePool();
  const lost = { ...hot, drilled: new Set(['r20']) };
  let pools = turn(hot, first);
  expect(serves(pools, 'r20')).toBe(true);
  const states = new Set();
  do {
    pools = turn(lost, pools);
    expect(serves(pools, 'r20')).toBe(false);
    states.add(only(pools).state);
  } while (only(pools).reroutedMs !== undefined);
  expect(states.size).toBe(3);
  expect(only(pools).plan.regions.find(({ name }) => name === 'r20')!.effectiveWeight).toBe(0);
});

test('a failure that comes and goes at every turn does not keep load from being steered', () => {
  const { first, hot, turn, only, serves } = widePool();
  let pools = first;
  for (let at = 0; at < 100; at++) {
    pools = turn({ ...hot, drilled: new Set(at % 2 ? [] : ['r20']) }, pools);
    expect(serves(pools, 'r20')).toBe(at % 2 === 1);
  }
  const { effectiveWeight, weight } = only(pools).plan.regions.find(({ name }) => name === 'r0')!;
  expect(effectiveWeight).toBeLessThan(weight);
});

test('a round is made again if the turn that ended it was thrown away', () => {
  const { first, hot, turn, only, finish } = widePool();
  const begun = turn(hot, first);
  const { plan } = only(turn(hot, begun, true));
  expect(only(finish(hot, begun)).plan).toEqual(plan);
});

test("a peer's state for many regions is planned from in turns, once the round before has ended", () => {
  const { first, hot, turn, only } = widePool();
  let taken: PlannerState | undefined;
  const recall = (_: string, state?: PlannerState) => (taken ? state! : (taken = { ...state! }));
  let pools = turn(hot, first);
  while (only(pools).underway) {
    pools = turn(hot, pools, false, recall);
    expect(taken).toBeUndefined();
  }
  const later = { ...hot, loads: new Map(hot.loads).set('r20', { ratio: 0.9, arrivedMs: 2 }) };
  pools = turn(later, pools, false, recall);
  expect(only(pools).state).toBe(taken);
  expect(only(pools).underway).toBeDefined();
});
