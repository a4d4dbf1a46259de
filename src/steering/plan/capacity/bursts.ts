/**
 * A big resolver gives all its clients one answer, so a spill moves them in one burst: the sender's
 * load drops while a host's jumps, and a TTL later both swing back. The filter would take each swing
 * for a jump in demand, and chasing those makes them worse.
 */
import type { Flows } from './flows.ts';
import type { CapacityState, SteeredRegion } from './state.ts';

/** As a load ratio of the sender. The filter's own allowance for noise covers smaller ones. */
const MIN_BURST = 0.25;
/** So many are no coincidence. One that takes its host past capacity counts for half of them. */
const SIGHTINGS = 6;
/** Trying again costs an overload, so it is seldom done. */
const FORGETTING_LAGS = 100;

/** Looks for a burst in how far each region's latest report lay from what was expected. */
export function noteBursts(
  regions: SteeredRegion[],
  flows: Flows,
  nowMs: number,
  lagMs: number,
): void {
  for (const { index, estimate, capacity, fresh } of regions) {
    const sinceMs = nowMs - (estimate.lumpMs ?? -Infinity);
    if (sinceMs > FORGETTING_LAGS * lagMs) estimate.lumps = estimate.lumpHarm = 0;
    const missing = -(estimate.surprise ?? 0) * capacity;
    if (!fresh || sinceMs < lagMs || missing < MIN_BURST * capacity) continue;
    const landed = regions.find(
      (host) =>
        host.fresh &&
        (host.estimate.surprise ?? 0) * host.capacity > missing / 2 &&
        flows[index * regions.length + host.index]! > 0,
    );
    if (!landed) continue;
    estimate.lumpMs = nowMs;
    estimate.lumps += landed.load! > 1 ? SIGHTINGS / 2 : 1;
    const harm = ((landed.load! - 1) * landed.capacity) / capacity;
    const withBurst = estimate.arrivals! + missing / capacity;
    if (harm > Math.max(0, withBurst - 1) + MIN_BURST) {
      estimate.lumps += SIGHTINGS;
      estimate.lumpHarm = Math.max(Math.min(harm, 2), estimate.lumpHarm ?? 0);
    }
  }
}

/** The names of the regions that bursts leave or land on. */
export function burstyRegions({
  estimates,
  caches,
}: Pick<CapacityState, 'estimates' | 'caches'>): Set<string> {
  const { names = [], delayed = [] } = caches ?? {};
  const hostsOf = (sender: string, from: number): string[] =>
    (estimates.get(sender)?.lumps ?? 0) < SIGHTINGS
      ? []
      : names.filter((_, to) => delayed[1]![from * names.length + to]! > 0.01);
  return new Set(names.flatMap(hostsOf));
}
