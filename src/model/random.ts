/** Returns a number in [0, 1). */
export type Random = () => number;

/** Spreads every input bit over a 32-bit result. */
export function mixBits(value: number): number {
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return (value ^ (value >>> 16)) >>> 0;
}

export function seededRandom(seed: number): Random {
  let state = mixBits(seed);
  return () => mixBits((state = (state + 0x9e3779b9) | 0)) / 2 ** 32;
}

/** The wait before a retry: it doubles up to a cap, and is spread so that callers fall out of step. */
export function backoffMs(attempt: number, baseMs: number, capMs: number, random: Random): number {
  return Math.min(capMs, baseMs * 2 ** attempt) * (0.5 + random() / 2);
}
