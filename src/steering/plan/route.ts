import type { RegionIndex } from '../../model/config.ts';
import { sameItems } from '../../model/lists.ts';
import { addOption, BLEND_MS, choose, createOptions, type Options } from './choice.ts';
import { bestOf, Priority, type Ranking } from './eligibility/index.ts';
import { costsOf, type Order, type RoutedGroup, type Topology } from './topology.ts';

/**
 * Which of a region's own clients leave first. By `loss`, those with the least latency to lose.
 * `alike`, all those whose next choice has room. `blind`, all of them, wherever they have to go.
 */
export const SHEDDINGS = ['loss', 'alike', 'blind'] as const;
export type Shedding = (typeof SHEDDINGS)[number];

/** Blind clients leave over a span of prices so wide that no difference between them matters. */
export const spanOf = (shedding: Shedding): number => (shedding === 'blind' ? 1500 : BLEND_MS);

/** All that load has to say about where clients go. Lists are by region. */
export interface Prices {
  /** What using it costs on top of the way there. It is 0 where there is room. */
  pricesMs: Float64Array;
  /** The part of its own clients that it keeps at any price. */
  floors: Float64Array;
  /** The most that its own clients are charged, so that they push no other region past that. */
  limitMs: number;
  sheddings: Shedding[];
  /**
   * Under `halve`: the part that it admits of the clients passed on to it, whatever they would
   * choose. The floors then also hold for clients whose home is out of service.
   */
  admits?: Float64Array;
}

/** Sends clients down their orders, and adds up by region what became of them. */
export interface Router {
  topology: Topology;
  prices: Prices;
  placed: Float64Array;
  /** Is shown each choice that a price brought about, with the weight of the options in use and the part that had none. */
  watch?: (options: Options, amount: number, isHome: boolean, inUse: number, floor: number) => void;
  /** The priority of the regions that served the last call, and the best ramp weight among them. */
  priority: number;
  fullWeight: number;
  options: Options;
  /** By region, and added up: the weight with which it draws a spread group's guests. */
  draws: Float64Array;
  drawn: number;
}

export function freePrices(regionCount: number): Prices {
  const zeros = new Float64Array(regionCount);
  return {
    pricesMs: zeros,
    floors: zeros,
    limitMs: Infinity,
    sheddings: Array<Shedding>(regionCount).fill('alike'),
  };
}

export function samePrices(left: Prices, right: Prices): boolean {
  return (
    sameItems(left.pricesMs, right.pricesMs) &&
    sameItems(left.floors, right.floors) &&
    sameItems(left.sheddings, right.sheddings) &&
    sameItems(left.admits ?? [], right.admits ?? [])
  );
}

/** The least part of its own clients that load alone can leave a region. */
export function floorOf(minWeight: number, weight: number): number {
  return weight > minWeight ? minWeight / weight : 1;
}

/** A standby is nobody's home, unless there is nothing else. */
export function homeOf(order: RegionIndex[], weights: number[]): RegionIndex {
  for (let at = 0; at < order.length; at++) if (weights[order[at]!]! > 0) return order[at]!;
  return order[0]!;
}

/** By number of regions. Nothing in them outlasts a call to `route`, so all routers share them. */
const scratches: Pick<Router, 'options' | 'draws'>[] = [];

export function createRouter(topology: Topology, prices: Prices, watch?: Router['watch']): Router {
  const count = topology.weights.length;
  const { options, draws } = (scratches[count] ??= {
    options: createOptions(count),
    draws: new Float64Array(count),
  });
  const placed = new Float64Array(count);
  return { topology, prices, placed, watch, priority: 0, fullWeight: 1, options, draws, drawn: 0 };
}

/**
 * Places `amount` clients of one group, or of a spread group's part whose home is `only`. Returns
 * how many leading regions of the group's order had a say.
 */
export function route(
  router: Router,
  ranking: Ranking,
  group: RoutedGroup,
  amount: number,
  only?: RegionIndex,
): number {
  findBest(router, ranking, group.order);
  if (!group.spread) return walk(router, ranking, group, amount);
  spread(router, ranking, group, amount, only);
  return group.order.length;
}

// Ramp weights count against the best in the order, so a ramp never leaves clients with no region.
function findBest(
  router: Router,
  { priorities, rampWeights }: Ranking,
  order: RegionIndex[],
): void {
  let priority = 255;
  let full = 0;
  for (let at = 0; at < order.length && (priority > 0 || full < 1); at++) {
    const region = order[at]!;
    if (
      priorities[region]! < priority ||
      (priorities[region] === priority && rampWeights[region]! > full)
    ) {
      priority = priorities[region]!;
      full = rampWeights[region]!;
    }
  }
  router.priority = priority;
  router.fullWeight = full;
}

/** The part of the clients that reach a region which its ramp weight lets in. */
function presenceOf(router: Router, { rampWeights, spill }: Ranking, region: RegionIndex): number {
  const part = rampWeights[region]! / router.fullWeight;
  // Among last resorts, a name that may not spill uses only the best.
  return spill || router.priority < Priority.short ? part : Math.floor(part);
}

/** A region on a ramp looks empty, but takes no spill: it has yet to take its own clients. */
function isHost(
  router: Router,
  { priorities, rampWeights }: Ranking,
  region: RegionIndex,
): boolean {
  return priorities[region] === router.priority && rampWeights[region] === router.fullWeight;
}

/** Seats clients at a region. If its price may send them on, it becomes their first option. */
function seat(router: Router, ranking: Ranking, region: RegionIndex, amount: number): boolean {
  const isPriced = ranking.spill && router.prices.pricesMs[region]! > 0;
  if (!isPriced) router.placed[region]! += amount;
  router.options.count = 0;
  return isPriced;
}

/** Their way out and their host's are on top, or no host would fill up to the limit. */
export function ownLimitOf(
  { leavingMs }: Topology,
  { limitMs }: Prices,
  region: RegionIndex,
): number {
  return limitMs + 2 * leavingMs[region]!;
}

/** Makes staying the first option. Gives the cost above which no other is taken. */
function stay(
  { prices, topology, options }: Router,
  region: RegionIndex,
  isHome: boolean,
  wayMs: number,
): number {
  const costMs =
    wayMs +
    Math.min(prices.pricesMs[region]!, isHome ? ownLimitOf(topology, prices, region) : Infinity);
  const spanMs = isHome ? spanOf(prices.sheddings[region]!) : BLEND_MS;
  addOption(options, region, costMs + BLEND_MS - spanMs, BLEND_MS / spanMs);
  return costMs + BLEND_MS;
}

export function floorAt(
  { prices, topology }: Router,
  ranking: Ranking,
  region: RegionIndex,
  isHome: boolean,
): number {
  const least = floorOf(topology.config.capacity.minWeight, ranking.weights[region]!);
  return isHome || prices.admits ? Math.max(least, prices.floors[region]!) : 0;
}

function settle(router: Router, ranking: Ranking, isHome: boolean, amount: number): void {
  const { options, placed } = router;
  const region = options.regions[0]!;
  const floor = floorAt(router, ranking, region, isHome);
  const inUse = choose(options);
  placed[region]! += amount * floor;
  for (let at = 0; at < options.count; at++)
    placed[options.regions[at]!]! += amount * (1 - floor) * options.shares[at]!;
  router.watch?.(options, amount, isHome, inUse, floor);
}

function walk(router: Router, ranking: Ranking, group: Order, amount: number): number {
  const { priorities, keptParts } = ranking;
  const { priority, options } = router;
  const { order } = group;
  const home = homeOf(order, ranking.weights);
  let bestPassed = 0;
  let reach = 0;
  for (let at = 0, unseated = amount; at < order.length && unseated > 0; at++) {
    const region = order[at]!;
    if (priorities[region] !== priority) continue;
    const present = presenceOf(router, ranking, region);
    // A region that is short of addresses relieves only one that is worse off.
    if (keptParts[region]! < 1 && present <= bestPassed) continue;
    bestPassed = Math.max(bestPassed, present);
    let seated = unseated * present;
    unseated *= 1 - present;
    let next = at + 1;
    if (seat(router, ranking, region, seated)) {
      const costsMs = costsOf(router.topology, group);
      // Otherwise the first step costs every group of the home the same.
      const isByLoss = at > 0 || router.prices.sheddings[region] === 'loss';
      const wayMs = isByLoss
        ? costsMs[at]!
        : (costsMs[1] ?? 0) - router.topology.leavingMs[region]!;
      let bestMs = stay(router, region, region === home, wayMs);
      let moving = seated * (1 - floorAt(router, ranking, region, region === home));
      // Costs rise along the order, so nothing far past the cheapest region needs a look.
      for (; next < order.length && moving > 0 && costsMs[next]! < bestMs; next++) {
        const host = order[next]!;
        if (!isHost(router, ranking, host)) continue;
        if (router.prices.admits) {
          const admitted = moving * router.prices.admits[host]!;
          router.placed[host]! += admitted;
          seated -= admitted;
          moving -= admitted;
          continue;
        }
        const costMs = costsMs[next]! + router.prices.pricesMs[host]!;
        if (costMs < bestMs) addOption(options, host, costMs, 1);
        bestMs = Math.min(bestMs, costMs + BLEND_MS);
      }
      settle(router, ranking, region === home, seated);
    }
    reach = Math.max(reach, next);
  }
  return reach;
}

function spread(
  router: Router,
  ranking: Ranking,
  { order, detours }: RoutedGroup,
  amount: number,
  only: RegionIndex | undefined,
): void {
  const { priorities, weights, liveParts } = ranking;
  const { priority, draws } = router;
  // Most homes simply keep their part, and then the other regions need no look.
  if (only !== undefined && weights[only]! > 0 && liveParts[only] === 1 && !detours!.has(only)) {
    if (isHost(router, ranking, only) && !seat(router, ranking, only, amount)) return;
  }
  let drawn = 0;
  let total = 0;
  for (let at = 0; at < order.length; at++) {
    const region = order[at]!;
    // Standbys share alike.
    draws[region] = isHost(router, ranking, region)
      ? weights[region]! * liveParts[region]! || 1
      : 0;
    drawn += draws[region];
    if (region === (only ?? region)) total += weights[region]!;
  }
  router.drawn = drawn;

  let unseated = 0;
  for (const home of only === undefined ? order : [only]) {
    const evenly = only === undefined ? 1 / order.length : 1;
    const part = amount * (total > 0 ? weights[home]! / total : evenly);
    const detour = detours!.get(home);
    let seated = part * liveParts[home]!;
    if (detour && bestOf(ranking, detour.order) === priority) {
      findBest(router, ranking, detour.order);
      walk(router, ranking, detour, seated);
      findBest(router, ranking, order);
    } else {
      seated *= priorities[home] === priority ? presenceOf(router, ranking, home) : 0;
      scatter(router, ranking, order, home, true, seated);
    }
    unseated += part - seated;
  }
  for (let at = 0; unseated > 0 && at < order.length; at++)
    scatter(router, ranking, order, order[at]!, false, (unseated * draws[order[at]!]!) / drawn);
}

/** Seats some of a spread group. Those whom a price sends on divide among the other hosts by weight. */
function scatter(
  router: Router,
  ranking: Ranking,
  order: RegionIndex[],
  region: RegionIndex,
  isHome: boolean,
  amount: number,
): void {
  if (amount === 0 || !seat(router, ranking, region, amount)) return;
  const wayMs = isHome ? router.topology.leavingMs[region]! : BLEND_MS;
  addHosts(router, order, wayMs, stay(router, region, isHome, 0) - wayMs);
  settle(router, ranking, isHome, amount);
}

// In a function of its own, V8 inlines `addOption`, and need not box the numbers that it passes.
function addHosts(router: Router, order: RegionIndex[], wayMs: number, mostMs: number): void {
  const { draws, options, prices } = router;
  const region = options.regions[0]!;
  const others = router.drawn - draws[region]!;
  for (let at = 0; at < order.length; at++) {
    const host = order[at]!;
    if (prices.pricesMs[host]! < mostMs && draws[host]! > 0 && host !== region)
      addOption(options, host, wayMs + prices.pricesMs[host]!, draws[host]! / others);
  }
}
