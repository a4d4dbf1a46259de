import { expect, test } from 'vitest';
import { seededRandom } from '../../../src/model/random.ts';
import type { Cell } from '../../../src/steering/map/cells.ts';
import { nearestFinder } from '../../../src/steering/map/nearest.ts';

test.each([2, 5, 40, 250])('finds the three nearest of few or most of %i regions', (count) => {
  const random = seededRandom(count);
  const all = [...Array(count).keys()];
  const shuffled = () =>
    all
      .map((at) => [random(), at])
      .sort(([a], [b]) => a - b)
      .map(([, at]) => at);
  const rankings = [undefined, ...Array.from({ length: 50 }, () => Uint16Array.from(shuffled()))];
  const find = nearestFinder(
    rankings.map((ranks) => ({ client: { ranks } }) as Cell),
    count,
  );
  for (const part of [0, 0.5, 0.02, 0.2, 0.9, 0.1, 1]) {
    const regions = shuffled().slice(0, Math.ceil(part * count));
    const found = [...find(regions)].map((packed) =>
      [0, 8, 16].map((shift) => (packed >> shift) & 255).filter((region) => region < 255),
    );
    expect(found).toEqual(
      rankings.map((ranks) =>
        ranks ? regions.toSorted((a, b) => ranks[a] - ranks[b]).slice(0, 3) : [],
      ),
    );
  }
});
