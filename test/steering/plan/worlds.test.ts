import { expect, test } from 'vitest';
import { none } from '../../../bench/worlds/baselines.ts';
import { generate } from '../../../bench/worlds/generate.ts';
import { play } from '../../../bench/worlds/play.ts';
import balance from '../../../bench/worlds/spillway.ts';

// Each of these worlds passes its bound only with the rule that names it.
test.each([
  ['above capacity, no slow cache is waited for', 76, 'over', 2.6],
  ['nor is one for more than a few lags', 375, 'over', 0.44],
  ['hosts fill up though a move has missed', 29, 'over', 5.7],
  ['a move must gain more than its price and the noise', 42, 'churn', 2.8],
] as const)('%s', (_, seed, figure, most) => {
  const world = generate(seed);
  const result = play(world, balance);
  expect(result[figure]).toBeLessThan(most);
  expect(result.over).toBeLessThan(play(world, none).over);
});
