import { remember } from '../../model/carry-over.ts';
import type { Config, RegionIndex, Routing, Rule } from '../../model/config.ts';
import type { ClientGroup } from '../../model/group.ts';
import { distanceKm, type Coordinates } from '../../model/place.ts';

type Regions = Pick<Config, 'regions'>;

/**
 * Later regions are ranked from the home, or 30 regions would make tens of thousands of groups.
 * `nearestFinder` has room for exactly this many.
 */
export const RANKED_BY_CLIENT = 3;

/** It ranks last. With it, no client is left to the policy. */
export function defaultRule({ rules }: Routing): Rule | undefined {
  const last = rules.at(-1);
  return last?.match.kind === 'default' ? last : undefined;
}

export function usesDistance(routing: Routing): boolean {
  const { policy, regions } = routing;
  return (
    regions.length > 1 && policy !== 'weighted' && policy !== 'failover' && !defaultRule(routing)
  );
}

export function usesLatency(routing: Routing): boolean {
  return usesDistance(routing) && routing.policy === 'latency-based-with-failover';
}

export function dependsOnClient(routing: Routing): boolean {
  return usesDistance(routing) || routing.rules.some(({ match }) => match.kind !== 'default');
}

export function dependsOnLocation(routing: Routing): boolean {
  return (
    usesDistance(routing) ||
    routing.rules.some(({ match }) => match.kind !== 'network' && match.kind !== 'default')
  );
}

function nearestFirst(config: Regions, regions: RegionIndex[], from: Coordinates): RegionIndex[] {
  return regions
    .map((region) => ({ region, km: distanceKm(from, config.regions[region]!.coordinates!) }))
    .sort((one, other) => one.km - other.km || one.region - other.region)
    .map(({ region }) => region);
}

/** By home: every region that has coordinates, nearest first. Thousands of groups share a home. */
const neighbours = new WeakMap<Config['regions'], RegionIndex[][]>();

function nearestToHome(config: Regions, regions: RegionIndex[], home: RegionIndex): RegionIndex[] {
  const known = remember(neighbours, config.regions, () => []);
  known[home] ??= nearestFirst(
    config,
    config.regions.flatMap(({ coordinates }, region) => (coordinates ? [region] : [])),
    config.regions[home]!.coordinates!,
  );
  const isWanted = new Uint8Array(config.regions.length);
  for (const region of regions) isWanted[region] = 1;
  return known[home].filter((region) => isWanted[region] === 1);
}

/** The group whose order starts with `leaders`, unless the first has a `failover_order` entry. */
export function groupLedBy(config: Regions, routing: Routing, leaders: RegionIndex[]): ClientGroup {
  const home = leaders[0]!;
  const others = routing.regions.filter((region) => !leaders.includes(region));
  const rest = routing.failoverOrder.get(home) ?? [
    ...leaders.slice(1),
    ...(usesDistance(routing) ? nearestToHome(config, others, home) : others),
  ];
  return { order: [home, ...rest], spread: false, fenced: false, size: 1 };
}

export function groupOfRule(routing: Routing, rule: Rule): ClientGroup {
  const spread = routing.policy === 'weighted';
  const order = spread ? rule.regions.toSorted((one, other) => one - other) : rule.regions;
  return { order, spread, fenced: true, size: 1 };
}

/** The group of a client that no rule of its own or measurement covers. Without coordinates it is unlocated. */
export function groupAt(config: Regions, routing: Routing, client?: Coordinates): ClientGroup {
  const rule = defaultRule(routing);
  if (rule) return groupOfRule(routing, rule);
  if (routing.policy === 'failover' || routing.regions.length === 1) {
    return groupLedBy(config, routing, routing.regions.slice(0, 1));
  }
  if (!client || routing.policy === 'weighted') {
    return { order: routing.regions, spread: true, fenced: false, size: 1 };
  }
  const nearest = nearestFirst(config, routing.regions, client);
  return groupLedBy(config, routing, nearest.slice(0, RANKED_BY_CLIENT));
}
