import { expect, test } from 'vitest';
import { ABC, BALANCE, name, planner } from './support.ts';

const KEEP_ALL = { keep: 1, forward: [], shed: 0 };
const TIER = "{ forward_address: '127.0.0.1:9' }";

test('a healthy region with room keeps everything, even while DNS spills', () => {
  const world = planner(BALANCE);
  world.report({ a: 0.89, b: 0.2, c: 0.2 });
  expect(world.region('a').status).toBe('spilling');
  expect(world.plan().regions.map(({ feed }) => feed)).toEqual([KEEP_ALL, KEEP_ALL, KEEP_ALL]);
});

test.each(['down', 'drains', 'drilled'] as const)('%s forwards everything, by room', (kind) => {
  const world = planner(BALANCE);
  world.report({ a: 0.5, b: 0.1, c: 0.45 });
  if (kind === 'down') world.fail('a');
  else if (kind === 'drains') world.facts.drains.set('a', 1);
  else world.facts.drilled.add('a');
  expect(world.region('a').feed).toEqual({
    keep: 0,
    forward: [
      { region: 'c', share: 0.25 },
      { region: 'b', share: 0.75 },
    ],
    shed: 0,
  });
});

test('with no healthy region to forward to, a region keeps everything', () => {
  const world = planner();
  world.facts.drains.set('a', 1);
  expect(world.region('a').feed.keep).toBe(0);
  world.fail('b', 'c');
  expect(world.plan().regions.map(({ feed }) => feed)).toEqual([KEEP_ALL, KEEP_ALL, KEEP_ALL]);
});

test('a region forwards only where all its fenced clients may go', () => {
  const names = name('www', ABC, 'rules: [{ network: 10.1.0.0/16, regions: [b, a] }]');
  const world = planner('', { names });
  world.fail('a');
  expect(world.region('a').feed.forward).toEqual([{ region: 'b', share: 1 }]);
  world.fail('b');
  expect(world.region('a').feed).toEqual(KEEP_ALL);
});

test('a region forwards only where all the names that it shares are served', () => {
  const [a, b, c] = ABC;
  const names = name('www', ABC) + name('api', [a, b], '', 2000) + name('a', [a], '', 3000);
  const world = planner('', { names: names + name('mail', [b, c], '', 4000), tier: TIER });
  world.fail('a');
  expect(world.region('a').feed.forward).toEqual([{ region: 'b', share: 1 }]);
  world.fail('b');
  expect(world.region('a').feed).toEqual(KEEP_ALL);
  expect(world.region('a').reasons.at(-1)).toMatch(/^Its feed keeps everything/);
});

test('a region with a tier forwards only to a forward address', () => {
  const world = planner('', { tier: TIER });
  const regions = world.config.regions.map((each) =>
    each.name === 'c' ? { ...each, tier: {} } : each,
  );
  world.config = { ...world.config, regions };
  world.fail('a');
  expect(world.region('a').feed.forward).toEqual([{ region: 'b', share: 1 }]);
});

test('above the ceiling it forwards the excess, and noise changes nothing', () => {
  const world = planner(BALANCE);
  world.report({ b: 0.2, c: 0.2, a: 1.2 });
  const { feed } = world.region('a');
  expect(feed).toEqual({ keep: 0.75, forward: [{ region: 'c', share: 0.25 }], shed: 0 });
  world.report({ a: 1.22 });
  expect(world.region('a').feed).toBe(feed);
});

test('shedding takes three reports in a row, and stops when they stop', () => {
  const world = planner(BALANCE);
  world.report({ b: 0.95, c: 0.95 });
  const shed = (a: number) => (
    world.repeat({ a, b: 0.95, c: 0.95 }, 10),
    world.region('a').feed.shed
  );
  expect([1.25, 1.25, 0.99, 1.25, 1.25, 1.25, 0.99].map(shed)).toEqual([0, 0, 0, 0, 0, 0.2, 0]);
  expect([1.25, 1.25, 1.25].map(shed)).toEqual([0, 0, 0.2]);
  world.wait(31);
  expect(world.region('a').feed).toEqual(KEEP_ALL);
  expect(shed(1.25)).toBe(0);
});

test('what the proxies forward still counts as demand, so the two loops do not fight', () => {
  const world = planner(BALANCE, { tier: TIER });
  world.report({ b: 0.2, c: 0.2, a: 1.2 });
  const { steering, regions } = world.plan();
  expect(regions[0]).toMatchObject({ status: 'spilling', feed: { keep: 0.75 } });
  world.wait(1);
  world.report({ a: 0.9, c: 0.2 + (0.3 * 40) / 25 });
  expect(world.region('a').feed).toBe(regions[0].feed);
  expect(world.plan().steering).toBe(steering);
});

test('forwarding that has ended is no reason to doubt that a target is full', () => {
  const world = planner(BALANCE, { tier: TIER });
  world.repeat({ a: 0.5, b: 0.2, c: 0.2 }, 30);
  world.facts.drilled.add('a');
  world.wait(60);
  expect(world.region('a').feed.keep).toBe(0);
  world.facts.drilled.clear();
  world.wait(1);
  world.report({ b: 0.95, c: 0.95, a: 1.3 });
  expect(world.region('a').feed.forward).toEqual([]);
});
