import type { Config, RegionIndex } from '../../model/config.ts';
import type { ClientGroup, Groups } from '../../model/group.ts';
import { median } from '../../model/numbers.ts';
import { distanceKm } from '../../model/place.ts';
import { BLEND_MS } from './choice.ts';
import { findFamilies, type Family } from './families.ts';
import { forwardingTargets } from './targets.ts';

/** Leaving home must gain this much, so that a region turns guests away before its own clients. */
const LEAVING_MS = 15;
/** A round trip in fibre takes 1.5 ms for 100 km, and few clients lie right behind their home. */
const MS_PER_KM = 0.012;
/** Between regions that have no coordinates: an ocean. */
const UNKNOWN_MS = 70;

export interface Order {
  order: RegionIndex[];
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
      Math.min(...weights.map((_, to) => (to === home ? Infinity : wayMs(config, home, to)))),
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
  const { order, spread, fenced, size } = group;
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
    costsMs: undefined,
    detours: spread ? new Map(detours) : undefined,
  };
}

function wayMs({ regions }: Config, home: RegionIndex, to: RegionIndex): number {
  const [one, other] = [regions[home]!.coordinates, regions[to]!.coordinates];
  return LEAVING_MS + (one && other ? MS_PER_KM * distanceKm(one, other) : UNKNOWN_MS);
}

/**
 * What a group's clients lose at each place in its order. A region is no worse for them than any
 * that they rank after it, and that one adds at most its distance from their home. The first step
 * costs all of a home's clients the same, so they leave alike while their next choices have room, and
 * a wrong idea of which names carry the traffic does little harm.
 */
export function costsOf({ config, leavingMs }: Topology, group: Order): number[] {
  if (group.costsMs) return group.costsMs;
  const home = group.order[0]!;
  const costsMs = group.order.map((to) => wayMs(config, home, to));
  for (let at = costsMs.length - 2; at > 0; at--)
    costsMs[at] = Math.min(costsMs[at]!, costsMs[at + 1]!);
  costsMs.splice(0, 2, 0, leavingMs[home]!);
  for (let at = 2; at < costsMs.length; at++)
    costsMs[at] = Math.max(costsMs[at]!, costsMs[at - 1]! + BLEND_MS);
  return (group.costsMs = costsMs);
}
