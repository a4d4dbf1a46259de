import { expect, test } from 'vitest';
import { queryKey } from '../../../src/model/facts.ts';
import { ABC, BALANCE, name, planner } from './support.ts';

/** The group at `b` becomes a second one of a's, nearly half way to c. */
function withBorder(rate: number) {
  const world = planner(BALANCE);
  const [list] = world.groups;
  list[1] = { ...list[0], centre: { latitude: 0, longitude: 9 } };
  list[0].centre = { latitude: 0, longitude: -30 };
  world.config = { ...world.config };
  world.facts.queries = new Map([[queryKey(world.config.names[0]), [rate, rate, rate, 0]]]);
  world.report({ b: 0.2, c: 0.2, a: 0.85 });
  return { inland: world.shares('a').a, border: world.shares('b').a };
}

test('with real traffic, the clients who lose least latency leave first', () => {
  const { inland, border } = withBorder(100);
  expect(inland).toBe(100);
  expect(border).toBeLessThan(60);
});

test('with only a few digs, every group leaves alike, so any one of them shows the move', () => {
  expect(withBorder(1)).toEqual({ inland: 76.5, border: 76.5 });
});

test('while a region warms up, the rest of its clients stay with their hosts', () => {
  const world = planner(BALANCE, { slowStart: '60s' });
  world.report({ a: 0.5, b: 0.3, c: 0.45 });
  world.facts.drains.set('a', 1);
  const before = world.shares('a');
  world.facts.drains.clear();
  for (let step = 0; step < 5; step++) world.wait(6);
  const { a, b, c } = world.shares('a');
  expect(a).toBeGreaterThan(40);
  expect(b / c).toBeCloseTo(before.b / before.c, 1);
});

test('dead addresses count for no capacity', () => {
  const names = name('www', [...ABC.slice(0, 2), ['c', 15], ['c', 10]]);
  const toC = (dead: number) => {
    const world = planner(BALANCE, { names });
    for (const check of world.checksOf('c').slice(2 - dead)) world.facts.down.add(check);
    world.report({ b: 0.1, c: 0.45, a: 0.5 });
    world.fail('a');
    return world.shares('a').c;
  };
  expect(toC(1) / toC(0)).toBeCloseTo(15 / 25, 1);
});

test('a drain elsewhere brings no clients back to a region inside the band', () => {
  const world = planner(BALANCE);
  world.report({ b: 0.05, c: 0.1, a: 0.85 });
  world.repeat({ a: 0.63, b: 0.05, c: 0.42 }, 900);
  world.facts.drains.set('b', 1);
  expect(world.region('a').effectiveWeight).toBeCloseTo(30.6, 1);
});

test('a region whose traffic has ended is let go, though nothing is left to bring back', () => {
  const world = planner(BALANCE);
  world.report({ a: 0.85 });
  world.report({ a: 0 });
  expect(world.region('a').status).toBe('active');
});

test('load that once would not move is not held against a later spill', () => {
  const world = planner(BALANCE);
  world.repeat({ a: 0.9 }, 1200);
  world.repeat({ a: 0.55 }, 3600);
  world.report({ a: 0.85 });
  expect(world.shares('a').a).toBe(76.5);
});

test('clients that a fence holds are not expected elsewhere, but a drain is judged as if they were', () => {
  const names = name('www', ABC, 'rules: [{ network: 10.1.0.0/16, regions: [a] }]');
  const world = planner(BALANCE, { names });
  world.facts.queries = new Map([[queryKey(world.config.names[0]), [100, 100, 100, 0, 100]]]);
  world.report({ b: 0.1, c: 0.1, a: 0.3 });
  const { predictedLoad, predictedHigh } = world.whatIf('a').regions[2];
  expect(predictedLoad).toBeCloseTo(0.34, 1);
  expect(predictedHigh).toBeGreaterThan(0.5);
});
