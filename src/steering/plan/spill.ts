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
  const rows = (): number[][] => config.regions.map(() => zeros(config.regions.length));
  const [byTraffic, byNetworks] = [rows(), rows()];
  families.forEach(({ names, routing, weights }) => {
    const split = steering.splits[steering.names[names[0]!]!.split]!;
    if (split.withdrawn) return;
    const list = groups[routing]!;
    const counted = names
      .map((name) => queries?.get(queryKey(config.names[name]!)))
      .filter((counts) => counts?.length === list.length);
    list.forEach((group, at) => {
      addGroup(byNetworks, split, at, group, weights, group.size * names.length);
      const rate = counted.reduce((total, counts) => total + counts![at]!, 0);
      if (rate > 0) addGroup(byTraffic, split, at, group, weights, rate);
    });
  });

  const spills = byTraffic.map((counted, home): MeanSpill => {
    const isTelling = sum(counted) >= HEARD_QUERIES_PER_SECOND;
    const row = isTelling ? counted : byNetworks[home]!;
    const total = sum(row);
    const shares: MeanSpill['shares'] = [];
    row.forEach((amount, to) => {
      const share = to === home ? 0 : Math.round((amount / total) * 10_000) / 10_000;
      if (share > 0) shares.push({ region: config.regions[to]!.name, share });
    });
    shares.sort((one, other) => other.share - one.share);
    return { shares, weighedBy: isTelling ? 'traffic' : 'networks' };
  });
  known.set(steering, { queries, spills });
  return spills;
}

/** Adds a group's clients to the row of their home. */
function addGroup(
  rows: number[][],
  { starts, regions, shares }: Split,
  at: number,
  { order, spread }: RoutedGroup,
  weights: number[],
  amount: number,
): void {
  const total = spread ? sum(order.map((region) => weights[region]!)) : 0;
  const given = total > 0 ? zeros(rows.length) : rows[homeOf(order, weights)]!;
  for (let entry = starts[at]!; entry < starts[at + 1]!; entry++)
    given[regions[entry]!]! += amount * shares[entry]!;
  if (total === 0) return;

  // A region's own are its weight's part. What some lack of that, the others have gained.
  const ownOf = (region: number): number => (amount * weights[region]!) / total;
  const gains = order.map((region) => Math.max(0, given[region]! - ownOf(region)));
  const gained = sum(gains);
  for (const home of order) {
    const staying = Math.min(ownOf(home), given[home]!);
    const leaving = ownOf(home) - staying;
    rows[home]![home]! += staying;
    if (leaving > 0 && gained > 0)
      order.forEach((to, place) => (rows[home]![to]! += (leaving * gains[place]!) / gained));
  }
}
