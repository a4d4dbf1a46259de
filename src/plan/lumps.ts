import type { Region } from './region.ts';
import type { Flows } from './trail.ts';

/**
 * A big resolver gives all its clients one answer, so a spill moves them as one lump: the sender's
 * load drops while a host's jumps, and a TTL later both swing back. Chasing those
 * swings makes them worse.
 */

/** As a load ratio of the sender. */
const MIN_LUMP = 0.15;
/** One that takes the host past capacity counts for three. */
const SIGHTINGS = 6;
const HARMFUL = 3;
/** In lags. */
const MEMORY_LAGS = 100;
const AVERAGING_LAGS = 10;
const SOME_FLOW = 0.01;
const MIN_VISIBLE = 0.5;

export function isLumpy({ memory }: Region): boolean {
  return memory.lumps >= SIGHTINGS;
}

/** Looks for a lump in the regions' latest surprises, and forgets the ones seen long ago. */
export function noteLumps(regions: Region[], flows: Flows, nowMs: number, lagMs: number): void {
  for (const sender of regions) {
    const { memory, capacity, fresh } = sender;
    const sinceMs = nowMs - (memory.lumpMs ?? -Infinity);
    if (sinceMs > MEMORY_LAGS * lagMs) memory.lumps = 0;
    const missing = -(memory.surprise ?? 0) * capacity;
    if (!fresh || sinceMs < lagMs || missing < MIN_LUMP * capacity) continue;
    const landed = regions.find(
      (host) =>
        host.fresh &&
        (host.memory.surprise ?? 0) * host.capacity > missing / 2 &&
        sendsTo(sender, host, flows, regions),
    );
    if (!landed) continue;
    const wasLumpy = isLumpy(sender);
    memory.lumps += landed.memory.load! > 1 ? HARMFUL : 1;
    memory.lumpMs = nowMs;
    if (wasLumpy || !isLumpy(sender)) continue;
    // The averages start from what was believed before this swing.
    for (const { index, memory } of [sender, landed]) {
      const visible = Math.max(MIN_VISIBLE, flows[index * (regions.length + 1)]!);
      memory.demand = Math.max(0, memory.demand! - memory.surprise! / visible);
    }
  }
}

/** How much of one report to believe: little, where lumps come and go. */
export function beliefIn(region: Region, regions: Region[], flows: Flows, lagMs: number): number {
  const isShaken = regions.some(
    (sender) => isLumpy(sender) && sendsTo(sender, region, flows, regions),
  );
  return isShaken ? Math.min(1, (region.memory.intervalMs ?? lagMs) / (AVERAGING_LAGS * lagMs)) : 1;
}

function sendsTo(sender: Region, host: Region, flows: Flows, regions: Region[]): boolean {
  return flows[sender.index * regions.length + host.index]! > SOME_FLOW;
}
