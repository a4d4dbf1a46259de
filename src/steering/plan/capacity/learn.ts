import { clamp } from '../../../model/numbers.ts';
import type { Reports } from '../reports.ts';
import type { Topology } from '../topology.ts';
import { noteBursts } from './bursts.ts';
import { drift, expectLoad, forgetUnmoved, observe, recallBelief } from './estimate.ts';
import { guestsOf, type Flows, type LaggedFlows } from './flows.ts';
import type { CapacityRound, SteeredRegion } from './state.ts';

/** With this part of its clients at home, a region's demand is in plain view. */
const AT_HOME = 0.9;
/** Below this part of its arrivals, what a region's backends carry says little of the rest. */
const MIN_KEPT = 0.02;
/** Three probes, ten seconds apart. */
const USUAL_DETECTION_MS = 30_000;
/** A smaller fall in demand is no sign of a dying region. */
const SUDDEN_FALL = 0.03;
/** Sixteen times the first move reaches either end. */
const MAX_STALLS = 4;
/** Even the slowest caches measured close three times this part of a gap in one lag. */
const NO_PROGRESS = 0.05;
/** A region that is well above the band, and this far above its forecast for a lag, was misled. */
const MISLED_BIAS = 0.06;

/** Takes this round's reports into each region's estimate. `arrivals` are in units of capacity. */
export function learn(
  topology: Topology,
  regions: SteeredRegion[],
  { caches, proxies, reports }: { caches: LaggedFlows; proxies: LaggedFlows; reports: Reports },
  last: CapacityRound | undefined,
): Pick<CapacityRound, 'belief' | 'learntMs'> & { arrivals: number[] } {
  const { atMs: nowMs, delayed } = caches;
  const { highWatermark: high, lowWatermark: low } = topology.config.capacity;
  const count = regions.length;
  const belief = recallBelief(regions, last?.belief);
  const { mean } = belief;
  const arrivals = regions.map((region) => {
    const seen = region.trusted && !region.out ? region.estimate.arrivals : undefined;
    return (seen ?? expectLoad(belief, regions, delayed, region).load) * region.capacity;
  });
  const reporters = regions.filter(({ reported, out }) => reported && !out);
  if (reporters.length > 0) drift(belief, regions, nowMs - (last?.learntMs ?? nowMs));
  for (const region of reporters) {
    const { index, estimate, allocation, capacity } = region;
    const load = beforeProxies(region, proxies, arrivals);
    arrivals[index] = load * capacity;
    observe(belief, regions, { delayed, lagMs: reports.lagMs, high }, region, load);
    const isHome = allocation.keep === 1 && delayed[1]![index * (count + 1)]! > AT_HOME;
    if (isHome) forgetUnmoved(belief, count, index);
    noteStall(topology, region, nowMs, reports.lagMs);
    estimate.hotMs = load > high ? (estimate.hotMs ?? nowMs) : undefined;
    const isMissing =
      load > 2 * high - low && (estimate.bias! > MISLED_BIAS || estimate.stalls! > 0);
    estimate.isMisled = allocation.priceMs ? estimate.isMisled || isMissing : undefined;
    // A dying region reports an empty load for a while before its checks fail.
    const heldMs = nowMs - (estimate.peakMs ?? -Infinity);
    if (
      heldMs > Math.max(topology.detectionMs, USUAL_DETECTION_MS) + 3 * reports.intervalMs ||
      mean[index]! > (1 - SUDDEN_FALL) * estimate.peak!
    ) {
      Object.assign(estimate, { peak: mean[index], peakMs: nowMs });
    }
  }
  if (reporters.length > 0) noteBursts(regions, delayed[1]!, nowMs, reports.lagMs);
  for (const { index, estimate, out, down, reported } of regions) {
    if (out) {
      // To be safe, all its load is taken to land elsewhere.
      forgetUnmoved(belief, count, index);
      if (down) mean[index] = Math.max(mean[index]!, estimate.peak ?? 0);
      estimate.peak = estimate.peakMs = undefined;
    }
    if (estimate.demand === undefined && (out || !reported)) continue;
    estimate.demand = mean[index];
    estimate.unmoved = mean[count + index];
  }
  return { belief, arrivals, learntMs: reporters.length > 0 ? nowMs : (last?.learntMs ?? nowMs) };
}

/**
 * The load that reached a region's proxies. A report may or may not show their latest feed yet, so
 * the last figure stands while it lies between the two.
 */
function beforeProxies(region: SteeredRegion, proxies: LaggedFlows, arrivals: number[]): number {
  const { index, capacity, load, estimate } = region;
  const explain = (flows: Flows): number =>
    Math.max(0, load! - guestsOf(flows, arrivals, index) / capacity) /
    Math.max(MIN_KEPT, flows[index * (arrivals.length + 1)]!);
  const both = [explain(proxies.current), explain(proxies.delayed[0]!)];
  return clamp(estimate.arrivals ?? 0, Math.min(...both), Math.max(...both));
}

/** Counts the lags for which a load outside the band has not moved, as under reports sent by hand. */
function noteStall(
  { config: { capacity } }: Topology,
  { estimate, allocation }: SteeredRegion,
  nowMs: number,
  lagMs: number,
): void {
  const { arrivals: load = 0, stuckAt = Infinity, stuckMs = nowMs, stalls = 0 } = estimate;
  const isHeld = allocation.keep < 1;
  const gap = Math.abs(load - (capacity.highWatermark + capacity.lowWatermark) / 2);
  const isOutside = load > capacity.highWatermark || load < capacity.lowWatermark;
  if (
    !isHeld ||
    !isOutside ||
    Math.abs(load - stuckAt) + 2 * estimate.scatter! > NO_PROGRESS * gap
  ) {
    Object.assign(estimate, { stuckAt: load, stuckMs: nowMs, stalls: 0 });
  } else if (nowMs - stuckMs >= lagMs) {
    Object.assign(estimate, { stuckMs: nowMs, stalls: Math.min(stalls + 1, MAX_STALLS) });
  }
}
