import { expect, test } from 'vitest';
import { none } from '../../../bench/worlds/baselines.ts';
import { generate } from '../../../bench/worlds/generate.ts';
import { play } from '../../../bench/worlds/play.ts';
import balance from '../../../bench/worlds/spillway.ts';

// Each of these worlds passes its bound only with the rule that names it.
test.each([
  ['above capacity, no slow cache is waited for', 76, 'over', 2.6],
  ['nor is one for more than a few lags', 308, 'over', 0.12],
  ['a missed move is made again blindly, whatever the model expects', 375, 'over', 0.39],
  ['hosts fill up though a move has missed', 29, 'over', 5.7],
  ['a move must gain more than its price', 42, 'churn', 2.8],
  ['and more than the noise', 51, 'churn', 0.45],
] as const)('%s', (_, seed, figure, most) => {
  const world = generate(seed);
  const result = play(world, balance);
  expect(result[figure]).toBeLessThan(most);
  expect(result.over).toBeLessThan(play(world, none).over);
});
