import { clamp, median, sum } from '../../../model/numbers.ts';
import type { Steps } from '../../../model/steps.ts';
import { floorOf, type Prices } from '../route.ts';
import type { Topology } from '../topology.ts';
import { candidatesOf, findFlows, guestsOf, type Flows } from './flows.ts';
import { findPrices, limitOf } from './market.ts';
import type { Allocation, SteeredRegion } from './state.ts';
import { judge, SLIGHT, type Situation, type Verdict } from './verdict.ts';

/** A move must relieve this part of the band. Just under half, which is what the least hot region has to lose. */
const PRICE_OF_MOVING = 0.45;
/** And this many times the reports' usual scatter, or it would chase noise. */
const NOISE_MARGIN = 1.5;
/** The parts of a home's clients add up to 1 only within this. */
const ROUNDING = 1e-9;

export interface Proposal extends Pick<Situation, 'prices' | 'flows'> {
  /** By region. Absent where the present prices stand. */
  allocations?: Allocation[];
}

/** A region that is held without a price is charged the most. */
export function pricesOf({ config }: Topology, regions: SteeredRegion[]): Prices {
  const limitMs = limitOf(config.capacity);
  const isHalving = config.capacity.strategy === 'halve';
  const pricesMs = new Float64Array(regions.length);
  const floors = new Float64Array(regions.length);
  for (const { index, allocation } of regions) {
    const { keep, admit, priceMs, floor = 0 } = allocation;
    pricesMs[index] = priceMs ?? limitMs * Number(keep < 1 || (isHalving && admit === 0));
    floors[index] = priceMs === undefined ? keep : floor;
  }
  // A lost region's clients must land somewhere, and then the best that can be done is to even out.
  const isUnlimited = isHalving || regions.some(({ out }) => out);
  return {
    pricesMs,
    floors,
    limitMs: isUnlimited ? Infinity : limitMs,
    sheddings: regions.map(({ allocation }) => allocation.shedding ?? 'alike'),
    admits: isHalving
      ? Float64Array.from(regions, ({ allocation }) => allocation.admit)
      : undefined,
  };
}

/** A missing report is not zero load: such a region is as busy as the rest, up to the low mark. */
export function demandOf(
  { config }: Topology,
  regions: SteeredRegion[],
  means: Float64Array,
): number[] {
  const assumed = (index: number): number => Math.min(means[index]!, config.capacity.lowWatermark);
  return regions.map(
    ({ index, estimate, capacity }) => (estimate.demand ?? assumed(index)) * capacity,
  );
}

/** Each region's load ratio once caches have followed some flows. */
export function loadsUnder(
  flows: Flows,
  { regions, demand }: Pick<Situation, 'regions' | 'demand'>,
): number[] {
  return regions.map(({ index, capacity, estimate: { unmoved = 0 } }) => {
    const own = demand[index]! * flows[index * (regions.length + 1)]!;
    return unmoved + (own + guestsOf(flows, demand, index)) / capacity;
  });
}

/**
 * The prices that `balance` wants, or nothing while no region calls for a change. The present ones
 * stand unless new ones gain enough to be worth the churn.
 */
export function* balance(
  situation: Situation,
  serviceChanged: boolean,
): Steps<Proposal | undefined> {
  const { topology, regions, streams, prices, flows, demand } = situation;
  const { highWatermark: high, lowWatermark: low } = topology.config.capacity;
  const isAlone = regions.filter(({ trusted }) => trusted).length < 2;
  const before = loadsUnder(flows, situation);
  const verdicts = regions.map((region, at) =>
    judge(situation, region, before[at]!, isAlone, serviceChanged),
  );
  if (!serviceChanged && !verdicts.some(({ isHot, isCool }) => isHot || isCool)) return undefined;

  const wanted = yield* findPrices(topology, verdicts, streams, prices);
  if (!wanted) return { prices, flows };
  const proposal = propose(situation, wanted);
  if (serviceChanged) return proposal;
  const isUndoing = regions.some(
    ({ index, allocation, estimate: { stalls, arrivals } }) =>
      stalls && arrivals! > high && proposal.allocations[index]!.keep > allocation.keep,
  );
  // While a load stays high whatever is done, its region takes nobody back.
  if (isUndoing) return { prices, flows };
  // The model is no judge of a move where reports have shown it to be wrong.
  const isMisjudged = ({ isStalled, isHot, shedding }: Verdict, at: number): boolean =>
    isStalled || (isHot && shedding === 'blind' && prices.sheddings[at] !== 'blind');
  if (verdicts.some(isMisjudged)) return proposal;

  const after = loadsUnder(proposal.flows, situation);
  const strain = (load: number): number => Math.max(0, load - (high + low) / 2) ** 2;
  const gain = sum(
    verdicts.map(({ capacity, level, load, isCool }, at) => {
      const change = after[at]! - before[at]!;
      const relief = level < Infinity ? strain(load) - strain(load + change) : 0;
      // Bringing a client back is worth two moves.
      return capacity * (relief + (isCool ? (high - low) * Math.max(0, change) : 0));
    }),
  );
  const moved = flows.reduce(
    (all, part, at) =>
      all + Math.max(0, part - proposal.flows[at]!) * demand[Math.floor(at / regions.length)]!,
    0,
  );
  const noise = median(regions.map(({ estimate }) => estimate.scatter ?? 0))!;
  const least = SLIGHT * Math.min(...verdicts.map(({ capacity }) => capacity));
  const isReleased = verdicts.some(({ isCool }, at) => isCool && wanted.pricesMs[at] === 0);
  const isWorthIt =
    moved < least
      ? isReleased
      : gain >= (PRICE_OF_MOVING * (high - low) + NOISE_MARGIN * noise) * moved;
  return isWorthIt ? proposal : { prices, flows };
}

/** Works out what some prices come to. */
function propose(
  { topology, regions, streams, demand }: Situation,
  prices: Prices,
): Required<Proposal> {
  const zeros = (): Float64Array => new Float64Array(regions.length);
  const [own, kept, passedTo] = [zeros(), zeros(), zeros()];
  const flows = findFlows(
    topology,
    streams,
    prices,
    ({ regions, shares }, amount, isHome, _inUse, floor) => {
      if (!isHome) return;
      own[regions[0]!]! += amount;
      kept[regions[0]!]! += amount * (floor + (1 - floor) * shares[0]!);
    },
  );
  for (const stream of streams) {
    const { home, part } = stream;
    const leaving = 1 - flows[home * (regions.length + 1)]!;
    const next = leaving > ROUNDING ? candidatesOf(stream).find((at) => at !== home) : undefined;
    if (next !== undefined) passedTo[next]! += part * demand[home]! * leaving;
  }
  const allocations = regions.map(({ index, trusted, allocation }) => {
    if (!trusted && allocation.keep < 1) return allocation;
    const [priceMs, floor] = [prices.pricesMs[index]!, prices.floors[index]!];
    const least = floorOf(topology.config.capacity.minWeight, topology.weights[index]!);
    const keep = own[index]! > 0 ? kept[index]! / own[index]! : 1;
    const admit =
      priceMs === 0 ? 1 : clamp(guestsOf(flows, demand, index) / passedTo[index]! || 0, 0, 1);
    const shedding = prices.sheddings[index]!;
    return {
      keep: Math.max(least, thousandths(keep)),
      admit: thousandths(admit),
      priceMs,
      floor,
      shedding,
    };
  });
  return { prices, flows, allocations };
}

const thousandths = (part: number): number => Math.round(part * 1000) / 1000;
