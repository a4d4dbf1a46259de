/**
 * How clients divide among the regions that they could use. Each region has a cost to them, and they
 * go to the cheapest. Regions within `BLEND_MS` of each other share them, so shares follow prices
 * without jumps. The shares minimise Σ (cost × share + BLEND_MS × share² / 2 weight): water-filling.
 */
import type { RegionIndex } from '../../model/config.ts';

/** Costs are guesses, so a smaller difference should not move a whole group. */
export const BLEND_MS = 10;

/** Scratch lists that run along the options. The first option is where the clients are now. */
export interface Options {
  count: number;
  regions: Uint16Array;
  costsMs: Float64Array;
  /** How it shares with others of the same cost. */
  weights: Float64Array;
  shares: Float64Array;
}

export function createOptions(regionCount: number): Options {
  const zeros = (): Float64Array => new Float64Array(regionCount);
  const regions = new Uint16Array(regionCount);
  return { count: 0, regions, costsMs: zeros(), weights: zeros(), shares: zeros() };
}

export function addOption(
  options: Options,
  region: RegionIndex,
  costMs: number,
  weight: number,
): void {
  const at = options.count++;
  options.regions[at] = region;
  options.costsMs[at] = costMs;
  options.weights[at] = weight;
}

/** Sets the shares, and gives the weight of the options in use. */
export function choose({ count, costsMs, weights, shares }: Options): number {
  let levelMs = Infinity;
  let inUse = 0;
  // Dropping the options above the level lowers it, until none is left to drop.
  for (let before = -1; inUse !== before;) {
    // Starting from an exported constant would make V8 box every sum.
    let filled = 0;
    before = inUse;
    inUse = 0;
    for (let at = 0; at < count; at++) {
      if (costsMs[at]! > levelMs) continue;
      inUse += weights[at]!;
      filled += weights[at]! * costsMs[at]!;
    }
    levelMs = Math.min(levelMs, (BLEND_MS + filled) / inUse);
  }
  for (let at = 0; at < count; at++)
    shares[at] = Math.max(0, (weights[at]! * (levelMs - costsMs[at]!)) / BLEND_MS);
  return inUse;
}
