import { stepsPassed, type Timer } from '../timer.ts';

/** Each step is a new table. The first is a trickle, which wakes a cold region without a shock. */
const WARMING_STEPS = 10;
const FIRST_STEP = 0.05;

/** Slow start for a set of things that can be held back: regions, checks or addresses. */
export interface Ramps {
  /** What is held back, with the part of its clients that it may have. */
  limits: ReadonlyMap<string, number>;
  /** When the ramp of each returning thing would have started from nothing. */
  startsMs: ReadonlyMap<string, number>;
  /** How far each returning thing has come. */
  levels: ReadonlyMap<string, number>;
}

export const NO_RAMPS: Ramps = { limits: new Map(), startsMs: new Map(), levels: new Map() };

export function advanceRamps(
  before: Ramps,
  limits: ReadonlyMap<string, number>,
  slowStartMs: number,
  timer: Timer,
): Ramps {
  const startsMs = new Map(before.startsMs);
  for (const [key, limit] of before.limits) {
    if ((limits.get(key) ?? 1) <= limit) continue;
    // A drain that is lifted half way goes up from where it was.
    const startMs = timer.nowMs - limit * slowStartMs;
    startsMs.set(key, Math.max(startMs, startsMs.get(key) ?? startMs));
  }
  const levels = new Map<string, number>();
  for (const [key, startMs] of startsMs) {
    const steps = stepsPassed(timer, startMs, slowStartMs / WARMING_STEPS, WARMING_STEPS);
    if (steps === WARMING_STEPS || limits.get(key) === 0) startsMs.delete(key);
    else levels.set(key, Math.max(FIRST_STEP, steps / WARMING_STEPS));
  }
  return { limits, startsMs, levels };
}
