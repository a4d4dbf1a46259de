import { remember } from '../../../model/carry-over.ts';
import type { RegionIndex } from '../../../model/config.ts';
import { bestOf, type Ranking } from '../eligibility/index.ts';
import { createRouter, route, type Prices, type Router } from '../route.ts';
import type { RoutedGroup, Topology } from '../topology.ts';
import type { Sample } from '../traffic.ts';

/** For each pair of regions, the part of the first's traffic that goes to the second, row by row. */
export type Flows = Float64Array;

/** A sample of the traffic, once health has said where it may go. */
export interface Stream extends Pick<Sample, 'home' | 'part'> {
  ranking: Ranking;
  group: RoutedGroup;
}

/** Flows as they are now, and as caches of several speeds still hold them. */
export interface LaggedFlows {
  names: string[];
  atMs: number;
  current: Flows;
  delayed: Flows[];
}

/** Saved flows are rounded to less than this. */
const NOTICEABLE = 0.001;

export function findStreams(
  topology: Topology,
  samples: Sample[],
  rankingOf: (family: number) => Ranking,
): Stream[] {
  // The clients of a withdrawn AAAA use the A.
  const served = samples.filter(({ family }) => !rankingOf(family).withdrawn);
  const totals = topology.weights.map(() => 0);
  for (const { home, part } of served) totals[home]! += part;
  // Families with the same ranking go the same ways, so their samples are routed once.
  const byRanking = new Map<Ranking, Map<number, Stream>>();
  const streams: Stream[] = [];
  for (const { family, group: position, home, part } of served) {
    const ranking = rankingOf(family);
    const known = remember(byRanking, ranking, () => new Map<number, Stream>());
    const stream = remember(known, position * totals.length + home, () => {
      const group = topology.groups[ranking.routing]![position]!;
      return streams[streams.push({ ranking, group, home, part: 0 }) - 1]!;
    });
    stream.part += part / totals[home]!;
  }
  return streams;
}

/** The regions that can serve a stream now, best first. */
export function candidatesOf({ ranking, group, home }: Stream): RegionIndex[] {
  const best = bestOf(ranking, group.order);
  const serves = (region: RegionIndex): boolean => ranking.priorities[region] === best;
  const detour = group.detours?.get(home)?.order.filter(serves);
  return detour?.length ? detour : group.order.filter(serves);
}

const unmoving: Flows[] = [];

/** The same flows each time, which must not be changed. */
export const sharedStayingHome = (regionCount: number): Flows =>
  (unmoving[regionCount] ??= stayingHome(regionCount));

export function stayingHome(regionCount: number): Flows {
  const flows = new Float64Array(regionCount * regionCount);
  for (let region = 0; region < regionCount; region++) flows[region * regionCount + region] = 1;
  return flows;
}

/** Where each home's clients go. Load on a region that is nobody's home stays where it is. */
export function findFlows(
  topology: Topology,
  streams: Stream[],
  prices: Prices,
  watch?: Router['watch'],
): Flows {
  const count = topology.weights.length;
  const flows = stayingHome(count);
  const router = createRouter(topology, prices, watch);
  for (const { home } of streams) flows[home * count + home] = 0;
  const rows = topology.weights.map((_, home) => flows.subarray(home * count, (home + 1) * count));
  for (const { ranking, group, home, part } of streams) {
    router.placed = rows[home]!;
    route(router, ranking, group, part, home);
  }
  return flows;
}

/** What reaches one region from the others, given what each of them has to send. */
export function guestsOf(flows: Flows, amounts: number[], region: RegionIndex): number {
  let total = 0;
  for (let from = 0; from < amounts.length; from++) {
    if (from !== region) total += amounts[from]! * flows[from * amounts.length + region]!;
  }
  return total;
}

export function sameFlows(one: Flows, other: Flows): boolean {
  for (let at = 0; one !== other && at < one.length; at++) {
    if (Math.abs(one[at]! - other[at]!) > NOTICEABLE) return false;
  }
  return true;
}

/** First-order lags: the first copy closes in on the current flows, and the others on the first. */
export function advanceLag(lagged: LaggedFlows, nowMs: number, delaysMs: number[]): LaggedFlows {
  const delayed: Flows[] = [];
  delaysMs.forEach((delayMs, at) => {
    const goal = delayed[0] ?? lagged.current;
    const held = lagged.delayed[at] ?? goal;
    const left = Math.exp(Math.min(0, lagged.atMs - nowMs) / Math.max(1, delayMs));
    const next = sameFlows(held, goal) ? goal : goal.slice();
    for (let to = 0; next !== goal && to < next.length; to++)
      next[to]! += (held[to]! - goal[to]!) * left;
    delayed.push(next);
  });
  return { ...lagged, atMs: nowMs, delayed };
}

/** Carries lagged flows over to another list of regions. */
export function alignLag(lagged: LaggedFlows, names: string[]): LaggedFlows {
  const positions = names.map((name) => lagged.names.indexOf(name));
  const align = (flows: Flows): Flows =>
    stayingHome(names.length).map((unknown, at) => {
      const from = positions[Math.floor(at / names.length)]!;
      const to = positions[at % names.length]!;
      return from < 0 || to < 0 ? unknown : flows[from * lagged.names.length + to]!;
    });
  return { ...lagged, names, current: align(lagged.current), delayed: lagged.delayed.map(align) };
}
