// A Redis that is full, and set to evict, takes a write and drops it before any other node can read it.
import type { ExchangeReply } from './exchange.ts';

/** One loss is a flush or a failover, and the nodes put it right. */
const LOSSES = 3;
const WINDOW_MS = 10_000;

/** Gives the function that tells from each reply whether Redis keeps what it is given. */
export function watchRetention(): (
  reply: ExchangeReply,
  expected: number,
  nowMs: number,
) => boolean {
  let lossesMs: number[] = [];
  let before = 0;
  return ({ complete, size }, expected, nowMs) => {
    // Entries that nodes remove are in the log, and so are expected.
    if (size < (complete ? before / 2 : expected)) lossesMs.push(nowMs);
    before = size;
    lossesMs = lossesMs.filter((ms) => nowMs - ms < WINDOW_MS);
    return lossesMs.length < LOSSES;
  };
}
