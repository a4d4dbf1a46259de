import { expect, test } from 'vitest';
import type { LoadReport } from '../../../src/model/facts.ts';
import { combine, hear, type Reporter } from '../../../src/signals/load/combine.ts';

function region() {
  const reporters = new Map<string, Reporter>();
  return (name: string, seconds: number, report: LoadReport) => {
    const arrivedMs = seconds * 1000;
    reporters.set(name, hear(reporters.get(name), { ...report, arrivedMs }));
    return combine(reporters, arrivedMs);
  };
}

test('loads and capacities add up, and errors count by the requests behind them', () => {
  const report = region();
  report('a', 0, { ratio: 0.9, capacity: 100, errorRatio: 0.5 });
  expect(report('b', 1, { ratio: 0.1, capacity: 300, errorRatio: 0.1 })).toMatchObject({
    ratio: 0.3,
    capacity: 400,
    errorRatio: 0.4,
    reporters: 2,
  });
});

test('a busy reporter that falls silent fades out, with no step down', () => {
  const report = region();
  report('busy', 0, { ratio: 1, capacity: 100 });
  const ratios = Array.from(
    { length: 31 },
    (_, step) => report('idle', step * 10, { ratio: 0.2, capacity: 100 }).ratio,
  );
  expect(ratios.slice(0, 4)).toEqual([0.6, 0.6, 0.6, 0.6]);
  expect(Math.max(...ratios.slice(1).map((ratio, at) => ratios[at]! - ratio))).toBeLessThan(0.03);
  expect(ratios.at(-1)).toBe(0.2);
});

test("a dead reporter's capacity does not hide the overload of the one that took its clients", () => {
  const report = region();
  report('dead', 0, { ratio: 0.6, capacity: 100 });
  expect(report('left', 40, { ratio: 1.2, capacity: 100 })).toMatchObject({
    ratio: 1.2,
    capacity: 100,
    silentReporters: 1,
    silentNames: ['dead'],
  });
});

test('results that are computed from one scrape are as old as the first of them', () => {
  const report = region();
  const oldest = [100, 100, 100, 160].map((scrapedAt, poll) => {
    const { arrivedMs, oldestMs = arrivedMs } = report('', poll * 10, { ratio: 0.5, scrapedAt });
    return oldestMs;
  });
  expect(oldest).toEqual([0, 0, 0, 30_000]);
});

test.each([
  [
    [0.95, 0.2, 0.95, 0.2, 0.9, 0.25],
    [0.95, 0.2, 0.95, 0.95, 0.95, 0.95],
  ],
  [
    [0.95, 0.2, 0.2, 0.95, 0.2, 0.2],
    [0.95, 0.2, 0.2, 0.95, 0.95, 0.95],
  ],
  [
    [0.9, 0.3, 0.9, 0.3, 0.3, 0.3, 0.3],
    [0.9, 0.3, 0.9, 0.9, 0.9, 0.9, 0.3],
  ],
  [
    [0.5, 0.9, 0.5, 0.45, 0.2],
    [0.5, 0.9, 0.5, 0.45, 0.2],
  ],
])('unnamed reports %j are taken as %j', (given, taken) => {
  const report = region();
  expect(given.map((ratio, at) => report('', at * 5, { ratio }).ratio)).toEqual(taken);
});
