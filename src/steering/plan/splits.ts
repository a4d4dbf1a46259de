import { isDeepStrictEqual } from 'node:util';
import { sameItems } from '../../model/numbers.ts';
import type { NamePlan, Split, Steering } from '../../model/plan.ts';
import { createRouter, floorAt, route, samePrices, type Prices, type Router } from './route.ts';
import { failingOpenAt, Priority, type Ranking, type Rankings } from './eligibility/index.ts';
import type { Topology } from './topology.ts';

/** The answers, with what they were worked out from. */
export interface Routed {
  /** The same object for as long as it gives the same answers. */
  answers: Steering;
  /** The same answers, with a split for each of `rankings.distinct`. */
  steering: Steering;
  rankings: Rankings;
  prices: Prices;
}

type Entries = Pick<Split, 'regions' | 'shares'>;

/** Works out every group's shares. `before` must have the same topology. */
export function routeClients(
  topology: Topology,
  rankings: Rankings,
  prices: Prices,
  before: Routed | undefined,
): Routed {
  const steering = steer(topology, rankings, prices, before);
  const answers = before && sameAnswers(before.answers, steering) ? before.answers : steering;
  return { rankings, prices, steering, answers };
}

function steer(
  topology: Topology,
  rankings: Rankings,
  prices: Prices,
  before: Routed | undefined,
): Steering {
  const known = new Map<string, Split>();
  if (before && samePrices(before.prices, prices)) {
    if (before.rankings === rankings) return before.steering;
    if (before.rankings.base === rankings.base) {
      before.rankings.distinct.forEach(({ key }, at) =>
        known.set(key, before.steering.splits[at]!),
      );
    }
  }

  const router = createRouter(topology, prices);
  const room = topology.groups.reduce((most, list) => Math.max(most, list.length), 0);
  const scratch = {
    regions: new Uint16Array(room * topology.weights.length),
    shares: new Float64Array(room * topology.weights.length),
  };
  const usual = new Map<number, Split | undefined>();
  /** Worked out at a routing's second ranking, since it saves the first nothing. */
  function usualOf({ routing }: Ranking): Split | undefined {
    if (prices.admits) return undefined;
    if (!usual.has(routing)) return void usual.set(routing, undefined);
    const found = usual.get(routing) ?? splitUsually(router, rankings.base, routing, scratch);
    usual.set(routing, found);
    return found;
  }
  return {
    splits: rankings.distinct.map(
      (ranking) => known.get(ranking.key) ?? split(router, ranking, scratch, usualOf(ranking)),
    ),
    names: topology.familyOfName.map((family) => rankings.families[family]!),
  };
}

/** Where a routing's clients would go if no record had anything amiss, and no region a floor. */
function splitUsually(
  { topology, prices }: Router,
  { priorities, rampWeights }: Rankings['base'],
  routing: number,
  scratch: Entries,
): Split {
  const ones = topology.weights.map(() => 1);
  return split(
    createRouter(topology, { ...prices, floors: new Float64Array(ones.length) }),
    {
      key: '',
      routing,
      spill: true,
      withdrawn: false,
      priorities,
      rampWeights,
      keptParts: ones,
      weights: ones.map(() => Number.MAX_SAFE_INTEGER),
      liveParts: ones,
    },
    scratch,
  );
}

function isWhole({ priorities, rampWeights }: Ranking, region: number): boolean {
  return priorities[region] === 0 && rampWeights[region] === 1;
}

function usesOnlyWhole(ranking: Ranking, { starts, regions }: Split, group: number): boolean {
  for (let at = starts[group]!; at < starts[group + 1]!; at++)
    if (!isWhole(ranking, regions[at]!)) return false;
  return true;
}

function split(
  router: Router,
  ranking: Ranking,
  { regions, shares }: Entries,
  usual?: Split,
): Split {
  const { placed, prices, topology } = router;
  const groups = topology.groups[ranking.routing]!;
  const starts = new Uint32Array(groups.length + 1);
  let count = 0;
  let gravest = 0;
  let reachesSink: true | undefined;

  for (let index = 0; index < groups.length; starts[++index] = count) {
    const group = groups[index]!;
    const home = group.order[0]!;
    const isHomed = !group.spread && isWhole(ranking, home);
    if (isHomed && (prices.pricesMs[home] === 0 || !ranking.spill)) {
      // Nearly every group simply goes home.
      regions[count++] = home;
    } else if (isHomed && usual && usesOnlyWhole(ranking, usual, index)) {
      // The loss of a region that a group would not have used changes nothing for it.
      const floor = floorAt(router, ranking, home, true);
      let at = usual.starts[index]!;
      const staying = usual.regions[at] === home ? usual.shares[at++]! : 0;
      regions[count] = home;
      shares[count] = floor + (1 - floor) * staying;
      if (shares[count]! > 0) count++;
      for (; floor < 1 && at < usual.starts[index + 1]!; at++) {
        regions[count] = usual.regions[at]!;
        shares[count++] = (1 - floor) * usual.shares[at]!;
      }
    } else {
      const reach = route(router, ranking, group, 1);
      for (let at = 0; at < reach; at++) {
        const region = group.order[at]!;
        if (placed[region] === 0) continue;
        regions[count] = region;
        shares[count++] = placed[region]!;
        placed[region] = 0;
      }
      if (router.priority >= Priority.empty) reachesSink = true;
      else gravest = Math.max(gravest, router.priority);
    }
    if (count === starts[index]! + 1) shares[count - 1] = 1;
  }
  return {
    routing: ranking.routing,
    starts,
    regions: regions.slice(0, count),
    shares: shares.slice(0, count),
    failingOpen: ranking.withdrawn ? undefined : failingOpenAt(gravest),
    reachesSink,
    withdrawn: ranking.withdrawn,
  };
}

/** Whether two steerings of one topology give the same answers. */
function sameAnswers(left: Steering, right: Steering): boolean {
  if (left === right) return true;
  const matched = new Map<number, number>();
  return left.names.every((plan, name) => {
    const { split } = plan;
    const other = right.names[name]!;
    if (!sameRecords(plan, other)) return false;
    if (matched.get(split) === other.split) return true;
    matched.set(split, other.split);
    return isDeepStrictEqual(left.splits[split]!, right.splits[other.split]!);
  });
}

function sameRecords(one: NamePlan, other: NamePlan): boolean {
  return (
    sameItems(one.serving, other.serving) &&
    sameItems(one.left ?? [], other.left ?? []) &&
    sameItems(one.kept ?? [], other.kept ?? [])
  );
}
