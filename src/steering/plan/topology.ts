import type { Config, RegionIndex } from '../../model/config.ts';
import type { ClientGroup, Groups } from '../../model/group.ts';
import { median } from '../../model/numbers.ts';
import { distanceKm, type Coordinates } from '../../model/place.ts';
import { BLEND_MS } from './choice.ts';
import { findFamilies, type Family } from './families.ts';
import { forwardingTargets } from './targets.ts';

/** The price of a move: a region turns guests away before its own clients, and few clients make way. */
const LEAVING_MS = 30;
/** Light in fibre, there and back, on a path half again as long as the shortest. */
const MS_PER_KM = 0.015;
/** Between regions that have no coordinates: an ocean. */
const UNKNOWN_MS = 70;

export interface Order extends Pick<ClientGroup, 'order' | 'centre'> {
  /** Filled in by `costsOf`. */
  costsMs?: number[];
}

export interface RoutedGroup extends ClientGroup, Order {
  /** In a spread group, by region: that region, then its `failover_order` within the group. */
  detours?: Map<RegionIndex, Order>;
}

/** Everything that follows from a configuration and its groups alone. */
export interface Topology {
  config: Config;
  /** As they were given, to tell when they change. */
  clientGroups: Groups;
  /** By routing, then by group. */
  groups: RoutedGroup[][];
  /** By routing: the fewest regions that any of its groups may use. */
  shortestOrders: number[];
  families: Family[];
  /** By position in `Config.names`. */
  familyOfName: number[];
  /** By region: its largest weight in any name. */
  weights: number[];
  /** By region: its usual weight among the names, which stands in for its capacity. */
  sizes: number[];
  /** By region: what its clients lose by going to the nearest other one. */
  leavingMs: number[];
  /** By region: whether load or a ramp may split its clients for any name. */
  spills: boolean[];
  /** By region: the keys of its records' checks. */
  checks: string[][];
  /** By region: where its proxies may forward, best first. */
  targets: RegionIndex[][];
  /** The longest that a health check can take to notice a failure. */
  detectionMs: number;
}

export function findTopology(config: Config, groups: Groups): Topology {
  const { families, familyOfName } = findFamilies(config);
  const routed = groups.map((list, routing) =>
    list.map((group) => withDetours(group, config.routings[routing]!.failoverOrder)),
  );
  const weights = config.regions.map(() => 0);
  const spills = config.regions.map(() => false);
  const checks = config.regions.map(() => [] as string[]);
  const shared = config.regions.map(() => [] as number[]);
  for (const family of families) {
    for (const { region, check } of family.records) {
      if (check !== undefined) checks[region]!.push(check);
    }
    for (const { 0: region } of family.byRegion) {
      const weight = family.weights[region]!;
      weights[region] = Math.max(weights[region]!, weight);
      spills[region] ||= family.spill;
      // A name that has one region says nothing of its size beside the others.
      if (weight > 0 && config.routings[family.routing]!.regions.length > 1)
        shared[region]!.push(weight);
    }
  }
  return {
    config,
    clientGroups: groups,
    groups: routed,
    shortestOrders: groups.map((list) =>
      list.reduce((fewest, { order }) => Math.min(fewest, order.length), Infinity),
    ),
    families,
    familyOfName,
    weights,
    sizes: weights.map((largest, region) => median(shared[region]!) ?? largest),
    leavingMs: weights.map((_, home) =>
      Math.min(...weights.map((_, to) => (to === home ? Infinity : lossMs(config, home, to)))),
    ),
    spills,
    checks,
    targets: forwardingTargets(config, groups),
    detectionMs: config.checks.reduce(
      (longest, check) =>
        Math.max(longest, check.intervalMs * check.failureThreshold + check.timeoutMs),
      0,
    ),
  };
}

function withDetours(group: ClientGroup, orders: Map<RegionIndex, RegionIndex[]>): RoutedGroup {
  const { order, spread, fenced, size, centre } = group;
  const entries = spread ? [...orders] : [];
  const detours = entries.map(([home, list]): [RegionIndex, Order] => [
    home,
    { order: [home, ...list.filter((region) => order.includes(region))] },
  ]);
  return {
    order,
    spread,
    fenced,
    size,
    centre,
    costsMs: undefined,
    detours: spread ? new Map(detours) : undefined,
  };
}

/** What clients lose by using another region than their home. They are there, unless a centre is given. */
function lossMs(
  { regions }: Config,
  home: RegionIndex,
  to: RegionIndex,
  centre?: Coordinates,
): number {
  const [one, other] = [regions[home]!.coordinates, regions[to]!.coordinates];
  if (!one || !other) return LEAVING_MS + UNKNOWN_MS;
  const furtherKm = distanceKm(centre ?? one, other) - distanceKm(centre ?? one, one);
  return LEAVING_MS + MS_PER_KM * Math.max(0, furtherKm);
}

/**
 * What a group's clients lose at each place in its order. Costs rise along it by a whole blend, so
 * that nobody passes a region that has room.
 */
export function costsOf({ config }: Topology, group: Order): number[] {
  if (group.costsMs) return group.costsMs;
  const costsMs = group.order.map((to) => lossMs(config, group.order[0]!, to, group.centre));
  // A region is no worse for them than any that they rank after it.
  for (let at = costsMs.length - 2; at > 0; at--)
    costsMs[at] = Math.min(costsMs[at]!, costsMs[at + 1]!);
  costsMs[0] = 0;
  for (let at = 2; at < costsMs.length; at++)
    costsMs[at] = Math.max(costsMs[at]!, costsMs[at - 1]! + BLEND_MS);
  return (group.costsMs = costsMs);
}
