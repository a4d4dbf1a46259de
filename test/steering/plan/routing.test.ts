import { describe, expect, test } from 'vitest';
import { adoptState, saveState } from '../../../src/steering/plan/saved.ts';
import { ABC, HALVE, name, planner } from './support.ts';

const www = (more: string, records = ABC) => ({ names: name('www', records, more) });
const FENCE = 'rules: [{ network: 10.1.0.0/16, regions: [a, b] }]';

describe('order', () => {
  test('clients go home, then to the next nearest, and unlocated ones are split by weight', () => {
    const world = planner();
    expect(world.shares('a')).toEqual({ a: 100 });
    expect(world.shares('unlocated')).toEqual({ a: 40, b: 35, c: 25 });
    world.fail('a');
    expect(world.shares('a')).toEqual({ c: 100 });
    expect(world.shares('unlocated')).toEqual({ b: 58.3, c: 41.7 });
    expect(world.region('a')).toMatchObject({ status: 'down', weight: 40, effectiveWeight: 0 });
    world.fail('c');
    expect(world.shares('a')).toEqual({ b: 100 });
  });

  test('a failover_order list is complete', () => {
    const world = planner('', www('failover_order: { a: [b] }'));
    world.fail('a');
    expect(world.shares('a')).toEqual({ b: 100 });
    world.fail('b');
    expect(world.shares('a')).toEqual({ a: 100 });
    expect(world.split().failingOpen).toBe('health');
  });

  test("under weighted, an unavailable region's part follows its failover_order", () => {
    const world = planner('', www('routing_policy: weighted\nfailover_order: { a: [c] }'));
    world.fail('a');
    expect(world.shares('a')).toEqual({ b: 35, c: 65 });
    world.fail('c');
    expect(world.shares('a')).toEqual({ b: 100 });
  });

  test('a standby serves only when no other region is left', () => {
    const world = planner(HALVE, www('', [...ABC.slice(0, 2), ['c', 0]]));
    expect(world.shares('c')).toEqual({ a: 100 });
    world.report({ a: 0.9, b: 0.9 });
    expect(world.shares('a')).toEqual({ a: 100 });
    world.fail('a', 'b');
    expect([world.shares('a'), world.shares('unlocated')]).toEqual([{ c: 100 }, { c: 100 }]);
    expect(world.split().failingOpen).toBeUndefined();
  });
});

describe('health', () => {
  test("a region weighs the sum of its records, and is out when they're all down", () => {
    const world = planner('', www('min_healthy: 1', [['a', 60], ...ABC.slice(0, 1), ['b', 100]]));
    const [first, second] = world.checksOf('a');
    world.facts.down.add(first);
    expect(world.shares('unlocated')).toEqual({ a: 50, b: 50 });
    expect(world.plan().steering.names[0].serving).toEqual([false, true, true]);
    world.facts.down.add(second);
    expect(world.shares('a')).toEqual({ b: 100 });
  });

  test('is per name', () => {
    const world = planner('', { names: name('www', ABC) + name('api', ABC, '', 2000) });
    world.facts.down.add(world.checksOf('a')[1]);
    expect([world.shares('a', 0), world.shares('a', 1)]).toEqual([{ a: 100 }, { c: 100 }]);
    expect(world.region('a').reasons).toContain('Its health checks fail for 1 name.');
  });

  test('a region that is down says so while records with no check are served there', () => {
    const unchecked = name('api', ABC).replace(/, health_check.*/, ' }');
    const world = planner('', { names: name('www', ABC) + unchecked });
    const stillServed = expect.stringContaining('no check are still served');
    world.facts.down.add(world.checksOf('a')[0]);
    expect([world.shares('a', 0), world.shares('a', 1)]).toEqual([{ c: 100 }, { a: 100 }]);
    expect(world.region('a').reasons).toContainEqual(stillServed);
    world.facts.drains.set('a', 1);
    expect(world.region('a').reasons).not.toContainEqual(stillServed);
    world.fail('b');
    expect(world.region('b').reasons).not.toContainEqual(stillServed);
  });
});

test('with nothing left, it fails open past drills, then health, then drains, and never fences', () => {
  const world = planner('', www(FENCE));
  const state = () => [world.shares('ruled'), world.split().failingOpen];
  world.facts.drains.set('a', 1);
  expect(state()).toEqual([{ b: 100 }, undefined]);
  world.facts.drilled.add('b');
  expect(state()).toEqual([{ b: 100 }, 'drill']);
  world.fail('b');
  expect(state()).toEqual([{ b: 100 }, 'health']);
  expect(world.plan().steering.names[0].serving).toEqual([true, true, true]);
  world.facts.drains.set('b', 1);
  expect(state()).toEqual([{ a: 100 }, 'drain']);
  expect(world.shares('a')).toEqual({ c: 100 });
});

describe('ramps', () => {
  test('a drain moves in twenty steps', () => {
    const world = planner();
    const seen = new Set();
    for (let step = 0; step <= 1000; step++) {
      world.facts.drains.set('a', step / 1000);
      seen.add(world.plan().steering);
      if (step === 0) expect(world.region('a').reasons[0]).toContain('no clients have left yet');
      if (step === 250) expect(world.shares('a')).toEqual({ a: 75, c: 25 });
      if (step === 250) expect(world.region('a').reasons[0]).toContain('down to 75%');
    }
    expect(seen.size).toBe(21);
    expect(world.region('a').status).toBe('drained');
  });

  test.each(['down', 'drains', 'drilled'] as const)('slow start follows %s', (kind) => {
    const world = planner('', { slowStart: '60s' });
    expect(world.shares('a')).toEqual({ a: 100 });
    if (kind === 'down') world.fail('a');
    else if (kind === 'drains') world.facts.drains.set('a', 1);
    else world.facts.drilled.add('a');
    world.wait(100);
    world.facts[kind].clear();
    expect(world.shares('a')).toEqual({ a: 5, c: 95 });
    world.wait(30);
    expect(world.shares('a')).toEqual({ a: 50, c: 50 });
    expect(world.region('a')).toMatchObject({ status: 'warming', effectiveWeight: 20 });
    world.wait(30);
    expect(world.shares('a')).toEqual({ a: 100 });
  });

  test('a drain lifted half way goes up from there', () => {
    const world = planner('', { slowStart: '60s' });
    world.facts.drains.set('a', 0.5);
    world.plan();
    world.facts.drains.clear();
    expect(world.shares('a')).toEqual({ a: 50, c: 50 });
  });

  test('regions that return together, or alone, take all their clients at once', () => {
    const world = planner('', { slowStart: '60s' });
    world.fail('a', 'b', 'c');
    world.facts.down.clear();
    expect([world.shares('a'), world.shares('b')]).toEqual([{ a: 100 }, { b: 100 }]);
    world.fail('a', 'c');
    expect(world.shares('a')).toEqual({ b: 100 });
  });

  test('a process start never ramps', () => {
    const world = planner('', { slowStart: '60s' });
    world.fail('a');
    expect(world.shares('a')).toEqual({ c: 100 });
    world.state = adoptState(saveState(world.state, world.nowMs), world.nowMs);
    world.facts.down.clear();
    expect(world.shares('a')).toEqual({ a: 100 });
  });
});

describe('halve', () => {
  test('0.75, 0.65 and 0.55 leave 50%, 50% and 100%, whatever slow_start is', () => {
    const world = planner(HALVE, { slowStart: '60s' });
    const kept = [0.75, 0.65, 0.55].map((a) => (world.report({ a }), world.shares('a').a));
    expect(kept).toEqual([50, 50, 100]);
  });

  test('halves again every two TTLs, down to the minimum weight', () => {
    const world = planner(HALVE);
    world.report({ a: 0.9 });
    const weights = [110, 10, 120, 600].map((seconds) => {
      world.repeat({ a: 0.9 }, seconds);
      return world.region('a').effectiveWeight;
    });
    expect(weights).toEqual([20, 10, 5, 5]);
    expect(world.shares('a')).toEqual({ a: 12.5, c: 87.5 });
  });

  test('nothing spills onto a region above the high watermark', () => {
    const world = planner(HALVE);
    world.report({ a: 0.8, c: 0.8 });
    expect(world.shares('a')).toEqual({ a: 50, b: 50 });
    expect(world.shares('unlocated')).toEqual({ a: 20, b: 67.5, c: 12.5 });
    world.report({ b: 0.8 });
    expect(world.shares('a')).toEqual({ a: 100 });
  });

  test('each name has its own floor', () => {
    const small = name('api', [['a', 10], ...ABC.slice(1)]);
    const world = planner(HALVE, { names: name('www', ABC) + small });
    world.repeat({ a: 0.9 }, 600);
    expect([world.shares('a', 0).a, world.shares('a', 1).a]).toEqual([12.5, 50]);
  });
});

test('steering keeps its identity while answers are unchanged', () => {
  const world = planner(HALVE);
  const { steering } = world.plan();
  world.repeat({ a: 0.5, b: 0.65 }, 60);
  world.facts.down.add('a check of another configuration');
  expect(world.plan().steering).toBe(steering);
  const { state } = world;
  expect(world.wait(1)).toBe(world.wait(1));
  expect(world.state).toBe(state);
  world.report({ a: 0.8 });
  expect(world.plan().steering).not.toBe(steering);
});
