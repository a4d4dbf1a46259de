import { setImmediate as nextTurn } from 'node:timers/promises';
import { clamp } from '../model/numbers.ts';
import type { Steps } from '../model/steps.ts';

/** Short beside the quarter of a second in which a failure must reach the answers. */
const SLICE_MS = 5;
/** On a swamped loop, slices grow with the waits between them, or a scrape would time out. */
const SLICE_PER_WAIT = 0.2;
const MAX_SLICE_MS = 50;

export interface Breather {
  /** Lets everything else run, if a slice of work has gone by. */
  (): Promise<void>;
  /** For tight loops, where awaiting every time would cost more than the work. */
  isDue(): boolean;
}

/** For long work that shares the event loop with probes and planning. */
export function createBreather(): Breather {
  let sinceMs = performance.now();
  let sliceMs = SLICE_MS;
  const isDue = (): boolean => performance.now() - sinceMs >= sliceMs;
  async function breathe(): Promise<void> {
    if (!isDue()) return;
    const pausedMs = performance.now();
    await nextTurn();
    sinceMs = performance.now();
    sliceMs = clamp(SLICE_PER_WAIT * (sinceMs - pausedMs), SLICE_MS, MAX_SLICE_MS);
  }
  return Object.assign(breathe, { isDue });
}

export async function inSlices<Result>(
  steps: Steps<Result>,
  breathe = createBreather(),
): Promise<Result> {
  for (;;) {
    const step = steps.next();
    if (breathe.isDue()) await breathe();
    if (step.done) return step.value;
  }
}
