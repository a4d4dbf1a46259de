import { describe, expect, test } from 'vitest';
import { describeSpill } from '../../../src/steering/plan/index.ts';
import { adoptState, savedStateSchema, saveState } from '../../../src/steering/plan/saved.ts';
import { emptyState } from '../../../src/steering/plan/state.ts';
import { seededRandom } from '../../../src/model/random.ts';
import { ABC, BALANCE, configOf, HALVE, name, planner } from './support.ts';

describe('by hand', () => {
  test('one report above the high watermark moves what the region must lose, at once', () => {
    const world = planner(BALANCE);
    world.report({ a: 0.85 });
    expect(world.shares('a')).toEqual({ a: 76.5, c: 23.5 });
    expect(world.region('a')).toMatchObject({
      status: 'spilling',
      effectiveWeight: 30.6,
      reasons: [
        'Its load is 0.85, above the high watermark of 0.7.',
        'Load holds it to 76.5% of its weight.',
        "It takes none of other regions' spill.",
      ],
    });
    world.report({ a: 0.85 });
    expect(world.shares('a').a).toBe(76.5);
  });

  test('so does one just above it, after a calm spell', () => {
    const world = planner(BALANCE);
    world.repeat({ a: 0.69, b: 0.3, c: 0.3 }, 600);
    expect(world.shares('a')).toEqual({ a: 100 });
    world.report({ a: 0.705 });
    expect(world.shares('a').a).toBe(92.2);
  });

  test.each([0, 5, 600])('a report in the band, %d s later, moves nothing back', (seconds) => {
    const world = planner(BALANCE);
    world.report({ a: 0.85 });
    world.repeat({ a: 0.61 }, seconds);
    world.report({ a: 0.61, c: 0.1, b: 0.75 });
    expect(world.region('a').effectiveWeight).toBe(30.6);
    expect(world.shares('a').a).toBeLessThanOrEqual(76.5);
  });

  test('a report below the low watermark brings it back', () => {
    const world = planner(BALANCE);
    world.report({ a: 0.85 });
    world.wait(2);
    expect(world.shares('a').a).toBe(76.5);
    world.report({ a: 0.55 });
    expect(world.shares('a')).toEqual({ a: 100 });
  });

  test.each([{}, { b: 0.3, c: 0.3 }])(
    'load that DNS cannot move stops at the floor, and low reports undo it (others: %o)',
    (others) => {
      const world = planner(BALANCE);
      world.repeat({ a: 0.9, ...others }, 1200);
      expect(world.region('a').effectiveWeight).toBe(5);
      expect(world.shares('a').a).toBe(12.5);
      world.repeat({ a: 0.5, ...others }, 1200);
      expect(world.shares('a')).toEqual({ a: 100 });
    },
  );

  test.each([
    { ttl: 10, others: {} },
    { ttl: 60, others: {} },
    { ttl: 60, others: { b: 0.3, c: 0.3 } },
  ])('reports that ignore every move reach either end in three lags: %o', ({ ttl, others }) => {
    const world = planner(BALANCE, { names: name('www', ABC, `ttl: ${ttl}`) });
    const weightsUnder = (a: number, seconds: number) =>
      Array.from({ length: seconds / 10 }, () => {
        world.repeat({ ...others, a }, 10);
        return world.region('a').effectiveWeight;
      });
    const threeLags = 3 * (ttl + 10) + 20;
    const falling = weightsUnder(0.9, 10 * threeLags);
    expect(falling[threeLags / 10]).toBe(5);
    expect(falling).toEqual(falling.toSorted((left, right) => right - left));
    expect(weightsUnder(0.5, threeLags).at(-1)).toBe(40);
  });

  test('from the floor, a plainly low report brings back more than a marginal one', () => {
    const [plain, marginal] = [0.2, 0.58].map((a) => {
      const world = planner(BALANCE);
      world.repeat({ a: 0.9 }, 600);
      world.report({ a });
      return world.region('a').effectiveWeight;
    });
    expect(marginal).toBeGreaterThan(5);
    expect(plain).toBeGreaterThan(1.5 * marginal);
  });

  test.each([BALANCE, HALVE])(
    'a silent region holds for five minutes, then eases back',
    (block) => {
      const world = planner(block);
      world.report({ a: 0.9 });
      const held = world.shares('a').a;
      world.wait(299);
      expect([world.shares('a').a, world.region('a').stale]).toEqual([held, true]);
      world.wait(2);
      expect(world.shares('a').a).toBeCloseTo(held + (100 - held) / 5, 0);
      world.wait(240);
      expect(world.shares('a')).toEqual({ a: 100 });
    },
  );

  test('a report that is already old moves nothing', () => {
    const world = planner(BALANCE);
    world.facts.loads.set('a', { ratio: 0.9, arrivedMs: world.nowMs - 400_000 });
    expect(world.shares('a')).toEqual({ a: 100 });
    world.report({ a: 0.9 });
    expect(world.region('a').status).toBe('spilling');
  });
});

describe('room', () => {
  test('a spill fills regions in order, and a region fills further before it sends clients far', () => {
    const world = planner(BALANCE);
    world.report({ b: 0.2, c: 0.55, a: 1 });
    expect(world.whatIf().regions.map((each) => each.predictedLoad)).toEqual([
      expect.closeTo(0.68, 2),
      expect.closeTo(0.5, 2),
      expect.closeTo(0.65, 2),
    ]);
    expect(world.shares('c')).toEqual({ c: 100 });
  });

  test("a failed region's demand is spread at once, and strictly without reports", () => {
    const strict = planner(BALANCE);
    strict.fail('a');
    expect(strict.shares('a')).toEqual({ c: 100 });

    const world = planner(BALANCE);
    world.report({ a: 0.5, b: 110 / 350, c: 0.4 });
    world.fail('a');
    expect(Object.keys(world.shares('a'))).toEqual(['c', 'b']);
    for (const { predictedLoad } of world.whatIf().regions) expect(predictedLoad).toBeLessThan(0.7);
    expect([world.shares('b'), world.shares('c')]).toEqual([{ b: 100 }, { c: 100 }]);
  });

  test('a dying region that reports no load still counts for what it had', () => {
    const world = planner(BALANCE);
    world.repeat({ a: 0.5, b: 0.3, c: 0.4 }, 100);
    world.repeat({ a: 0, b: 0.3, c: 0.4 }, 30);
    world.fail('a');
    expect(world.spill('a').shares[0]).toEqual({ region: 'b', share: expect.closeTo(0.63, 1) });
  });

  test('capacity comes from reports before weights', () => {
    const world = planner(BALANCE);
    const report = (ratio: number, capacity: number) => ({ ratio, capacity });
    world.report({ a: report(0.5, 100), b: report(0.5, 100), c: report(0.5, 1000) });
    world.fail('a');
    expect(world.shares('a')).toEqual({ c: 100 });
  });

  test('with no room anywhere load is evened out, but nobody is pushed over capacity', () => {
    const predicted = (loads: Record<string, number>) => {
      const world = planner(BALANCE);
      world.report(loads);
      return world.whatIf().regions.map((each) => Number(each.predictedLoad!.toFixed(2)));
    };
    expect(predicted({ c: 0.75, b: 0.8, a: 0.96 })).toEqual([0.86, 0.85, 0.85]);
    expect(predicted({ c: 0.9, b: 0.9, a: 1.5 })).toEqual(
      [1.43, 0.95, 0.95].map((each) => expect.closeTo(each, 1)),
    );
  });

  test('a region makes way for guests that have nowhere else to go', () => {
    const names = name('www', ABC, 'failover_order: { a: [c], c: [b], b: [a] }');
    const world = planner(BALANCE, { names });
    world.report({ b: 0.1, c: 0.6, a: 0.95 });
    for (const { predictedLoad } of world.whatIf().regions) expect(predictedLoad).toBeLessThan(0.7);
  });

  test('two names never spend the same headroom', () => {
    const other = name('api', ABC, 'routing_policy: geolocation', 2000);
    const world = planner(BALANCE, { names: name('www', ABC) + other });
    world.report({ b: 0.2, c: 0.55, a: 1 });
    expect(world.shares('a', 0)).toEqual(world.shares('a', 1));
    const toC = world.spill('a').shares.find(({ region }) => region === 'c')!.share;
    expect(0.55 + (toC * 40) / 25).toBeCloseTo(0.65, 1);
  });

  test('clients whose next choice has room leave before those who would have to go further', () => {
    const world = planner(BALANCE);
    world.report({ b: 0.2, c: 0.65, a: 0.8 });
    expect(world.shares('a').a).toBe(100);
    expect(world.shares('unlocated').a).toBeLessThan(40);
    expect(world.whatIf().regions[0].predictedLoad).toBeLessThan(0.7);
  });

  test('a weighted name sheds by weight', () => {
    const world = planner(BALANCE, { names: name('www', ABC, 'routing_policy: weighted') });
    world.report({ b: 0.3, c: 0.3, a: 0.85 });
    expect(world.shares('a')).toEqual({ a: 30.6, b: 40.5, c: 28.9 });
  });
});

test('a tiny share is never described as 0%', () => {
  const records: [string, number][] = [
    ['a', 10_000],
    ['b', 10_000],
    ['c', 3],
  ];
  const world = planner('', { names: name('www', records, 'routing_policy: weighted') });
  world.fail('a');
  expect(describeSpill(world.spill('a'))[0]).toContain(
    'Of its own clients, DNS sends 100% to b, under 0.1% to c.',
  );
});

test('a spike of 1,000 is bounded, and is undone by the next report', () => {
  const world = planner(BALANCE);
  world.repeat({ a: 0.5, b: 0.5, c: 0.5 }, 60);
  world.report({ a: { ratio: 1000, capacity: 0 } });
  expect(world.shares('a').a).toBeGreaterThan(50);
  expect(world.shares('a').a).toBeLessThan(80);
  world.repeat({ a: 0.5, b: 0.5, c: 0.5 }, 10);
  expect(world.shares('a')).toEqual({ a: 100 });
});

describe('state', () => {
  test.each([BALANCE, HALVE])('survives JSON and another clock', (block) => {
    const world = planner(block);
    world.repeat({ a: 0.85, b: 0.3, c: 0.5 }, 30);
    const joiner = planner(block);
    joiner.nowMs = 9e9;
    const text = JSON.stringify(saveState(world.state, world.nowMs));
    joiner.state = adoptState(savedStateSchema.parse(JSON.parse(text)), joiner.nowMs);
    expect(joiner.shares('a')).toEqual(world.shares('a'));
    expect(joiner.region('a').effectiveWeight).toBeLessThan(32);
    expect(text.length).toBeLessThan(2000);
    for (const each of [world, joiner]) each.wait(400);
    expect(joiner.shares('a')).toEqual(world.shares('a'));
  });

  test('keeps every saved field, under its stored name', () => {
    const region = {
      ...{ report: { ratio: 0.9, capacity: 7, errorRatio: 0.2 }, reportMs: 1, intervalMs: 2 },
      ...{ load: 0.9, capacity: 7, arrivals: 0.8, demand: 1.1, unmoved: 0.1, scatter: 0.01 },
      ...{ peak: 1.2, peakMs: 3, stuckAt: 0.8, stuckMs: 4, stalls: 1 },
      ...{ surprise: 0.05, lumps: 6, lumpMs: 5, lumpHarm: 0.4 },
      ...{
        keep: 0.6,
        admit: 0.5,
        priceMs: 80,
        floor: 0.1,
        easedFrom: 0.25,
        halvedMs: 6,
        shedCalls: 2,
      },
      ...{ breaker: 'half-open', breakerMs: 7, ejections: 3, ejectedFor: 0.2 },
    };
    const saved = { version: 1, regions: [['a', region]] };
    expect(saveState(adoptState(savedStateSchema.parse(saved), 5000), 5000)).toEqual(saved);
  });

  test('from a node that stores no prices holds the same clients away, and goes on from there', () => {
    const world = planner(BALANCE);
    world.report({ b: 0.3, c: 0.3, a: 0.85 });
    const saved = saveState(world.state, world.nowMs);
    for (const [, region] of saved.regions) region.priceMs = region.floor = undefined;
    const joiner = planner(BALANCE);
    joiner.state = adoptState(saved, joiner.nowMs);
    expect(joiner.shares('a')).toEqual({ a: 76.5, c: 23.5 });
    joiner.repeat({ a: 0.4, b: 0.3, c: 0.3 }, 10);
    expect(joiner.shares('a')).toEqual({ a: 100 });
  });

  test('a restart without it, during an outage, keeps the load spread', () => {
    const world = planner(BALANCE);
    world.state = emptyState();
    world.fail('a');
    world.report({ c: 0.68, b: 0.68 });
    expect(world.shares('a').b).toBeGreaterThan(40);
    expect(world.shares('a').c).toBeGreaterThan(30);
    expect([world.shares('b'), world.shares('c')]).toEqual([{ b: 100 }, { c: 100 }]);
  });

  test('survives a reload, until steering is turned off', () => {
    const world = planner(BALANCE);
    world.report({ a: 0.85 });
    world.config = configOf(BALANCE);
    expect(world.shares('a').a).toBe(76.5);
    world.config = configOf('');
    expect(world.shares('a')).toEqual({ a: 100 });
  });
});

describe('what-if', () => {
  const loads = { a: 0.5, b: 110 / 350, c: 0.4 };
  const predicted = (world: ReturnType<typeof planner>, ...without: string[]) =>
    world.whatIf(...without).regions.map((each) => each.predictedLoad?.toFixed(2));

  test('predicts what the strategy would do, and changes nothing', () => {
    const world = planner(BALANCE);
    world.report(loads);
    const before = world.plan();
    expect(predicted(world, 'a')).toEqual(['0.00', '0.68', '0.69']);
    expect(world.whatIf('a')).toMatchObject({ overloaded: [], stranded: [] });
    expect(world.whatIf('a', 'b').overloaded).toEqual(['c']);
    expect(world.plan()).toBe(before);
  });

  test('uses reports with steering off, and gives no figure without one', () => {
    const world = planner();
    expect(predicted(world, 'a')).toEqual([undefined, undefined, undefined]);
    world.report(loads);
    expect(world.whatIf('a').regions[2].predictedLoad).toBeGreaterThan(1);
    expect(world.whatIf('a').overloaded).toEqual(['c']);
  });

  test('names the clients that would have no region, counting failures and running drains', () => {
    const names = name('www', ABC, 'rules: [{ network: 10.1.0.0/16, regions: [a, b] }]');
    const world = planner('', { names });
    expect(world.whatIf('a').stranded).toEqual([]);
    world.facts.drains.set('b', 0.1);
    expect(world.whatIf('a').stranded).toEqual(['www.example.com']);
    world.facts.drains.clear();
    world.fail('b');
    expect(world.whatIf('a').stranded).toEqual(['www.example.com']);
    expect(world.whatIf('c').stranded).toEqual([]);
  });
});

test('while a region warms up, the others never swap their own clients', () => {
  const random = seededRandom(7);
  for (let round = 0; round < 60; round++) {
    const world = planner(BALANCE, { slowStart: '60s' });
    const loads = { a: random(), b: random(), c: random() };
    const [drilled, one, other] = [0, 1, 2].map((step) => 'abc'[(round + step) % 3]);
    world.report(loads);
    world.facts.drilled.add(drilled);
    world.wait(3);
    world.facts.drilled.clear();
    expect(world.region(drilled).status).toBe('warming');
    for (let step = 0; step < 12; step++) {
      const swapped = Math.min(world.shares(one)[other] ?? 0, world.shares(other)[one] ?? 0);
      expect(swapped, JSON.stringify({ loads, drilled, step })).toBeLessThan(1);
      world.wait(6);
    }
  }
});
