import { remember } from '../../../model/carry-over.ts';
import { sum } from '../../../model/numbers.ts';
import type { Steps } from '../../../model/steps.ts';
import { leftByBreaker, withDrained } from '../eligibility/index.ts';
import { MAX_LOAD } from '../reports.ts';
import type { Topology } from '../topology.ts';
import { divideTraffic, type Sample } from '../traffic.ts';
import { balance, demandOf, loadsUnder } from './balance.ts';
import { expectLoad } from './estimate.ts';
import { findFlows, findStreams, type Flows } from './flows.ts';
import type { CapacityRound, CapacityState, SteeredRegion } from './state.ts';

/** One region's load ratios. */
export interface PredictedLoad {
  reported: number;
  /** Once caches have followed the loss: the likeliest, and the ends of its range. */
  predicted: number;
  low: number;
  high: number;
  /** The high end without the loss. */
  otherwise: number;
}

/** Bounds the work: only so many routings, those with the least room left, are each tried alone. */
const MAX_EXTREMES = 4;
/** In a region's usual scatter, which is about one standard deviation of its reports. */
const MARGIN = 2;

/**
 * By region, with no figure where no report supports one. `state` must come from a round. Anybody
 * can send queries, so counts give the likeliest figure, and can only widen the range.
 */
export function* predictLoads(
  state: CapacityState,
  gone: boolean[],
): Steps<(PredictedLoad | undefined)[]> {
  const round = state.last!;
  const { current, delayed } = state.caches!;
  const { topology, prices, traffic } = round;
  const { enabled, strategy } = topology.config.capacity;
  // Ramps end by themselves, but a breaker may never close.
  const rampWeights = round.regions.map((region) => leftByBreaker(region) || 1);
  const rankings = withDrained(topology, round.rankings, gone, rampWeights);
  const demand = countAllLoad(round, delayed);
  const otherwise = loadsUnder(current, { regions: round.regions, demand });
  const shrinkage = worstSizes(round, gone);
  const regions = round.regions.map((region): SteeredRegion => {
    const { index, capacity, estimate } = region;
    const moved = gone[index] ? (estimate.unmoved ?? 0) : 0;
    demand[index] = (demand[index]! + moved * capacity) * shrinkage[index]!;
    const unmoved = (estimate.unmoved ?? 0) - moved;
    const learnt = { unmoved, lumps: estimate.lumps, isMisled: estimate.isMisled };
    return { ...region, capacity: capacity * shrinkage[index]!, estimate: learnt };
  });

  function* loadsWith(samples: Sample[]): Steps<number[]> {
    yield;
    const streams = findStreams(topology, samples, (family) => rankings[family]!);
    let flows = findFlows(topology, streams, prices);
    const situation = {
      topology,
      regions,
      streams,
      prices,
      flows,
      demand,
      nowMs: 0,
      lagMs: 0,
      shedding: traffic.shedding,
    };
    // By then, each region reports what it is sent.
    loadsUnder(flows, situation).forEach((load, at) => (regions[at]!.estimate.arrivals = load));
    if (enabled && strategy === 'balance')
      flows = findFlows(topology, streams, (yield* balance(situation, true))?.prices ?? prices);
    for (const { index } of regions) {
      if (!gone[index] || streams.some(({ home }) => home === index)) continue;
      // It is nobody's home, yet its load has to land somewhere: where its proxies would send it.
      const heir = topology.targets[index]!.find((at) => !gone[at] && !regions[at]!.out) ?? index;
      flows[index * regions.length + index] = 0;
      flows[index * regions.length + heir] = 1;
    }
    return loadsUnder(flows, situation);
  }
  const outcomes: number[][] = [];
  for (const samples of [traffic.samples, ...(yield* extremesOf(round, gone))])
    outcomes.push(yield* loadsWith(samples));
  return round.regions.map(({ index, trusted, report, estimate: { scatter = 0 } }) => {
    if (!trusted) return undefined;
    const loads = outcomes.map((each) => each[index]!);
    const margin = gone[index] ? 0 : MARGIN * scatter;
    return {
      reported: report!.ratio,
      predicted: loads[0]!,
      low: Math.max(0, Math.min(...loads) - margin),
      high: Math.max(...loads) + margin,
      otherwise: otherwise[index]! + margin,
    };
  });
}

/** Samples drawn without counts: for each routing alone, and last for all of them. */
const uncounted = new WeakMap<Topology, Sample[][]>();

/** Whatever the counts say, a lost region's traffic may all be for the names of one routing. */
function* extremesOf(
  { topology, regions, traffic }: CapacityRound,
  gone: boolean[],
): Steps<Sample[][]> {
  const { routings } = topology.config;
  if (routings.length === 1 && !traffic.queries) return [];
  const known = remember(uncounted, topology, () => []);
  const usual = (known[routings.length] ??= divideTraffic(topology, undefined).samples);
  const rooms = routings.map((routing) =>
    sum(routing.regions.map((at) => (gone[at] || regions[at]!.out ? 0 : regions[at]!.capacity))),
  );
  const tightest = [...routings.keys()]
    .filter((routing) => rooms[routing]! > 0 && routings[routing]!.regions.some((at) => gone[at]))
    .sort((one, other) => rooms[one]! - rooms[other]!)
    .slice(0, MAX_EXTREMES);
  for (const routing of tightest) {
    yield;
    known[routing] ??= divideTraffic(topology, undefined, routing).samples;
  }
  return tightest.map((routing) => [
    ...usual.filter(({ home }) => !gone[home]),
    ...known[routing]!.filter(({ home }) => gone[home]),
  ]);
}

/**
 * Where weights stand in for capacity and names disagree on them: how much smaller each region is,
 * beside the lost ones, in the name that gives it least.
 */
function worstSizes({ topology, regions }: CapacityRound, gone: boolean[]): number[] {
  const factors = regions.map(() => 1);
  for (const { weights } of topology.families) {
    const lost = regions.filter(({ index }) => gone[index] && weights[index]! > 0);
    const perWeight =
      sum(lost.map(({ capacity }) => capacity)) / sum(lost.map(({ index }) => weights[index]!));
    for (const { index, capacity, measured } of lost.length > 0 ? regions : []) {
      if (gone[index] || weights[index] === 0 || (measured && lost.every((each) => each.measured)))
        continue;
      factors[index] = Math.min(factors[index]!, (weights[index]! * perWeight) / capacity);
    }
  }
  return factors;
}

/**
 * Each home's demand, made to add up to what the regions report. Steering can afford to be slow to
 * believe a report, and a safety check cannot.
 */
function countAllLoad({ topology, regions, belief }: CapacityRound, delayed: Flows[]): number[] {
  const missed = regions.map((region) => {
    const { trusted, fresh, out, down, report, estimate, capacity } = region;
    // The last report of a region that has left service is soon in its hosts' reports too.
    if (out ? down || !fresh : !trusted) return [0, 0];
    const { load } = expectLoad(belief, regions, delayed, region);
    const reported = Math.min(report!.ratio, MAX_LOAD) - load;
    const both = out ? [Math.max(0, reported), 0] : [reported, (estimate.arrivals ?? 0) - load];
    return both.map((miss) => miss * capacity);
  });
  // Reports leave out what proxies shed, and arrivals are an estimate that may run low.
  const [byReports, byArrivals] = [missed.map(([miss]) => miss!), missed.map(([, miss]) => miss!)];
  const misses = sum(byArrivals) > sum(byReports) ? byArrivals : byReports;
  const total = sum(misses);
  const shown = sum(misses.filter((miss) => miss * total > 0));
  return demandOf(topology, regions, belief.mean).map((amount, at) =>
    misses[at]! * total > 0 ? Math.max(0, amount + (total * misses[at]!) / shown) : amount,
  );
}
