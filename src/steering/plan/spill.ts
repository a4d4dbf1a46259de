// Where each region's own clients go, for people to read. It is read off the answers themselves,
// since the flows that capacity steers by are a sample, and stand still while a region spills.
import { queryKey, type QueryCounts } from '../../model/facts.ts';
import { sum } from '../../model/numbers.ts';
import type { Split, Steering } from '../../model/plan.ts';
import { homeOf } from './route.ts';
import type { Planned } from './state.ts';
import type { RoutedGroup } from './topology.ts';
import { HEARD_QUERIES_PER_SECOND } from './traffic.ts';

export interface MeanSpill {
  shares: { region: string; share: number }[];
  /** What each client group counts by: its queries, or else its number of networks. */
  weighedBy: 'traffic' | 'networks';
}

/** Shares add up to a region's part only within this. */
const ROUNDING = 1e-12;

/** By home: how many clients it has, and by region how many of them go there instead. Most have no such row. */
interface Tally {
  totals: number[];
  away: (number[] | undefined)[];
}

const zeros = (count: number): number[] => new Array<number>(count).fill(0);

const known = new WeakMap<Steering, { queries: QueryCounts | undefined; spills: MeanSpill[] }>();

/** By region of the pool. */
export function meanSpills({
  facts,
  plan,
  state,
}: Omit<Planned, 'config' | 'groups'>): MeanSpill[] {
  const { steering } = plan;
  const { queries } = facts;
  const last = known.get(steering);
  if (last && last.queries === queries) return last.spills;

  const { config, groups, families } = state.round!.topology;
  const tally = (): Tally => ({ totals: zeros(config.regions.length), away: [] });
  const [byTraffic, byNetworks] = [tally(), tally()];
  families.forEach(({ names, routing, weights }) => {
    const split = steering.splits[steering.names[names[0]!]!.split]!;
    if (split.withdrawn) return;
    const list = groups[routing]!;
    const counted = names
      .map((name) => queries?.get(queryKey(config.names[name]!)))
      .filter((counts) => counts?.length === list.length);
    for (let at = 0; at < list.length; at++) {
      const group = list[at]!;
      addGroup(byNetworks, split, at, group, weights, group.size * names.length);
      let rate = 0;
      for (const counts of counted) rate += counts![at]!;
      if (rate > 0) addGroup(byTraffic, split, at, group, weights, rate);
    }
  });

  const spills = byTraffic.totals.map((counted, home): MeanSpill => {
    const isTelling = counted >= HEARD_QUERIES_PER_SECOND;
    const { totals, away } = isTelling ? byTraffic : byNetworks;
    const shares: MeanSpill['shares'] = [];
    away[home]?.forEach((amount, to) => {
      const share = Math.round((amount / totals[home]!) * 10_000) / 10_000;
      if (share > 0) shares.push({ region: config.regions[to]!.name, share });
    });
    shares.sort((one, other) => other.share - one.share);
    return { shares, weighedBy: isTelling ? 'traffic' : 'networks' };
  });
  known.set(steering, { queries, spills });
  return spills;
}

function add({ totals, away }: Tally, home: number, to: number, amount: number): void {
  totals[home]! += amount;
  if (to !== home) (away[home] ??= zeros(totals.length))[to]! += amount;
}

/** Adds a group's clients to their home. */
function addGroup(
  tally: Tally,
  split: Split,
  at: number,
  { order, spread }: RoutedGroup,
  weights: number[],
  amount: number,
): void {
  if (spread && order.some((region) => weights[region]! > 0))
    return addSpread(tally, split, at, order, weights, amount);
  const { starts, regions, shares } = split;
  const home = homeOf(order, weights);
  for (let entry = starts[at]!; entry < starts[at + 1]!; entry++)
    add(tally, home, regions[entry]!, amount * shares[entry]!);
}

/** A region's own are its weight's part. What some lack of that, the others have gained. */
function addSpread(
  tally: Tally,
  { starts, regions, shares }: Split,
  at: number,
  order: RoutedGroup['order'],
  weights: number[],
  amount: number,
): void {
  const total = sum(order.map((region) => weights[region]!));
  const given = zeros(tally.totals.length);
  for (let entry = starts[at]!; entry < starts[at + 1]!; entry++)
    given[regions[entry]!]! += amount * shares[entry]!;
  const ownOf = (region: number): number => (amount * weights[region]!) / total;
  const gains = order.map((region) => Math.max(0, given[region]! - ownOf(region)));
  const gained = sum(gains);
  for (const home of order) {
    const staying = Math.min(ownOf(home), given[home]!);
    const leaving = ownOf(home) - staying;
    add(tally, home, home, staying);
    if (leaving > ROUNDING * amount && gained > 0)
      order.forEach((to, place) => add(tally, home, to, (leaving * gains[place]!) / gained));
  }
}
