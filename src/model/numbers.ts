export function clamp(value: number, lowest: number, highest: number): number {
  return Math.max(lowest, Math.min(highest, value));
}

export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function mean(values: number[]): number | undefined {
  return values.length === 0 ? undefined : sum(values) / values.length;
}

/** The lower of the two middle values where the count is even. */
export function median(values: number[]): number | undefined {
  // A typed array sorts many times faster.
  return new Float64Array(values).sort()[(values.length - 1) >> 1];
}
