import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'vitest';

/** Plays each seed. A play gives how often it met each case, and every case must have been common. */
export async function playSeeds(seeds: number, play: (seed: number) => Record<string, number>) {
  const totals: Record<string, number> = {};
  for (let seed = 0; seed < seeds; seed++) {
    try {
      for (const [name, count] of Object.entries(play(seed)))
        totals[name] = (totals[name] ?? 0) + count;
    } catch (cause) {
      throw new Error(`Seed ${seed} failed`, { cause });
    }
    await nextTurn();
  }
  for (const [name, count] of Object.entries(totals)) expect(count, name).toBeGreaterThan(seeds);
}
