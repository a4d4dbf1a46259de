import type { Config, RegionIndex, Routing, Rule } from '../../model/config.ts';
import type { ClientGroup } from '../../model/group.ts';
import { unitVector, type Coordinates } from '../../model/place.ts';
import { clearlyFaster, type RoundTrip } from './round-trips.ts';
import { groupAt, groupLedBy, groupOfRule, RANKED_BY_CLIENT } from './order.ts';
import { usesDistance, usesLatency } from './order.ts';

/** Counted in sets that have every region. */
const FEW_SETS = 8;

export interface Evidence {
  source: 'table-country' | 'neighbours' | 'table-network' | 'samples';
  roundTrips: RoundTrip[];
}

/** All that decides a client's group. The map and `explain` both decide from this. */
export interface Client {
  /** Rule keys, the most specific first. */
  keys: string[];
  /** By region, its place when the nearest comes first. Absent if the client has no coordinates. */
  ranks: Uint16Array | undefined;
  /** The least specific first. */
  evidence: Evidence[];
}

export type Decision =
  | { by: 'rule'; rule: Rule }
  | { by: 'latency'; leaders: RegionIndex[]; evidence: Evidence }
  | { by: 'distance'; leaders: RegionIndex[] }
  | { by: 'default' };

/** Gives, by region, a figure that grows with its distance. It runs for every place on earth, so it takes no arc. */
function remotenessFinder(config: Config): (client: Coordinates) => Float64Array {
  const vectors = Float64Array.from(
    config.regions.flatMap(({ coordinates }) =>
      coordinates ? unitVector(coordinates) : [0, 0, 0],
    ),
  );
  const remoteness = new Float64Array(config.regions.length);
  return (client) => {
    const [x, y, z] = unitVector(client);
    for (let region = 0, at = 0; region < remoteness.length; region++, at += 3)
      remoteness[region] = -(x * vectors[at]! + y * vectors[at + 1]! + z * vectors[at + 2]!);
    return remoteness;
  };
}

/** Gives `Client.ranks`. */
export function regionRanker(config: Config): (client: Coordinates) => Uint16Array {
  const ranked = [
    ...new Set(config.routings.filter(usesDistance).flatMap(({ regions }) => regions)),
  ];
  const findRemoteness = remotenessFinder(config);
  const lastOrders = new Map<number, Uint8Array>();
  return (client) => {
    const remoteness = findRemoteness(client);
    // An insertion sort from the order of the last client nearby, which is almost right.
    const square = (client.latitude >> 2) * 360 + (client.longitude >> 2);
    const order = lastOrders.get(square) ?? Uint8Array.from(ranked);
    lastOrders.set(square, order);
    for (let end = 1; end < order.length; end++) {
      const region = order[end]!;
      let at = end;
      for (; at > 0; at--) {
        const ahead = order[at - 1]!;
        if ((remoteness[region]! - remoteness[ahead]! || region - ahead) > 0) break;
        order[at] = ahead;
      }
      order[at] = region;
    }
    const ranks = new Uint16Array(config.regions.length);
    for (let rank = 0; rank < order.length; rank++) ranks[order[rank]!] = rank;
    return ranks;
  };
}

/**
 * Gives a text that is equal only for clients whose nearest regions are the same in every routing.
 * Hardly two places rank hundreds of regions alike, so it leaves out the rest of the order, unless
 * there are so many sets of regions that the whole order is less work.
 */
export function rankingKeyer(config: Config): (client: Coordinates) => string {
  const lists = config.routings
    .filter(usesDistance)
    .map(({ regions }) => regions.toSorted((a, b) => a - b));
  const sets = [...new Map(lists.map((regions) => [regions.join(), regions])).values()];
  const textOf = (codes: ArrayLike<number>): string =>
    Reflect.apply(String.fromCharCode, null, codes) as string;
  if (sets.flat().length > FEW_SETS * config.regions.length) {
    const rank = regionRanker(config);
    return (client) => textOf(rank(client));
  }
  const findRemoteness = remotenessFinder(config);
  return (client) => {
    const remoteness = findRemoteness(client);
    return sets.reduce((key, regions) => key + textOf(nearestRegions(regions, remoteness)), '.');
  };
}

function nearestRegions(regions: RegionIndex[], ranks: Uint16Array | Float64Array): RegionIndex[] {
  const nearest: RegionIndex[] = [];
  for (const region of regions) {
    let at = nearest.length;
    for (; at > 0 && ranks[nearest[at - 1]!]! > ranks[region]!; at--) {
      if (at < RANKED_BY_CLIENT) nearest[at] = nearest[at - 1]!;
    }
    if (at < RANKED_BY_CLIENT) nearest[at] = region;
  }
  return nearest;
}

/**
 * The region that should replace `home`, if any. Times are compared only within one source: a
 * phone's own 120 ms says nothing against the 40 ms of its neighbours on fibre.
 */
function challenger(
  regions: RegionIndex[],
  home: RegionIndex | undefined,
  roundTrips: RoundTrip[],
): RegionIndex | undefined {
  let best: RoundTrip | undefined;
  let held: RoundTrip | undefined;
  let measured = 0;
  for (const roundTrip of roundTrips) {
    if (!regions.includes(roundTrip.region)) continue;
    measured++;
    if (roundTrip.region === home) held = roundTrip;
    if (!best || (roundTrip.rttMs - best.rttMs || roundTrip.region - best.region) < 0)
      best = roundTrip;
  }
  // A client without a home is served by every region, so every region must have been measured.
  if (home === undefined) return measured === regions.length ? best?.region : undefined;
  return best && held && clearlyFaster(best.rttMs, held.rttMs) ? best.region : undefined;
}

/** The decision for a client that no rule covers. */
export function decideHome(routing: Routing, client: Client): Decision {
  if (!usesDistance(routing)) return { by: 'default' };
  const nearest = client.ranks ? nearestRegions(routing.regions, client.ranks) : [];
  let home = nearest[0];
  let decisive: Evidence | undefined;
  if (usesLatency(routing)) {
    for (const evidence of client.evidence) {
      const better = challenger(routing.regions, home, evidence.roundTrips);
      if (better !== undefined) [home, decisive] = [better, evidence];
    }
  }
  if (home === undefined) return { by: 'default' };
  if (!decisive) return { by: 'distance', leaders: nearest };
  const leaders = [home, ...nearest.filter((region) => region !== home)];
  return { by: 'latency', leaders: leaders.slice(0, RANKED_BY_CLIENT), evidence: decisive };
}

export function decide(routing: Routing, rules: Map<string, Rule>, client: Client): Decision {
  for (const key of client.keys) {
    const rule = rules.get(key);
    if (rule) return { by: 'rule', rule };
  }
  return decideHome(routing, client);
}

export function groupOfDecision(config: Config, routing: Routing, decision: Decision): ClientGroup {
  if (decision.by === 'rule') return groupOfRule(routing, decision.rule);
  if (decision.by === 'default') return groupAt(config, routing);
  return groupLedBy(config, routing, decision.leaders);
}
