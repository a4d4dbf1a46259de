import { isDeepStrictEqual } from 'node:util';
import { sameItems } from '../../model/lists.ts';
import type { NamePlan, Split, Steering } from '../../model/plan.ts';
import type { Steps } from '../../model/steps.ts';
import { createRouter, floorAt, route, samePrices, type Prices, type Router } from './route.ts';
import { failingOpenAt, Priority, type Ranking, type Rankings } from './eligibility/index.ts';
import type { Topology } from './topology.ts';
import { createChooser, isWhole, type Chooser } from './usual.ts';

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

let largest: Entries = { regions: new Uint16Array(), shares: new Float64Array() };

/** One serves all pools, or a failure in hundreds of them would wait for megabytes of fresh memory. */
function scratchFor(length: number): Entries {
  if (largest.regions.length < length)
    largest = { regions: new Uint16Array(length), shares: new Float64Array(length) };
  return largest;
}

/** Works out every group's shares. `before` must have the same topology. */
export function* routeClients(
  topology: Topology,
  rankings: Rankings,
  prices: Prices,
  before: Routed | undefined,
): Steps<Routed> {
  const steering = yield* steer(topology, rankings, prices, before);
  const answers = before && sameAnswers(before.answers, steering) ? before.answers : steering;
  return { rankings, prices, steering, answers };
}

function* steer(
  topology: Topology,
  rankings: Rankings,
  prices: Prices,
  before: Routed | undefined,
): Steps<Steering> {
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
  const scratch = scratchFor(room * topology.weights.length);
  const chooser = createChooser(topology, prices);
  const splits: Split[] = [];
  for (const ranking of rankings.distinct) {
    splits.push(known.get(ranking.key) ?? split(router, chooser, ranking, scratch));
    yield;
  }
  return { splits, names: topology.familyOfName.map((family) => rankings.families[family]!) };
}

function split(
  router: Router,
  chooser: Chooser,
  ranking: Ranking,
  { regions, shares }: Entries,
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
    // Nearly every group simply goes home.
    const isHome = !group.spread && prices.pricesMs[home] === 0 && isWhole(ranking, home);
    const usual = isHome ? undefined : chooser(ranking, index);
    if (isHome) regions[count++] = home;
    else if (usual) {
      const seat = usual.regions[0]!;
      const floor = floorAt(router, ranking, seat, seat === home);
      for (let at = 0; at < usual.regions.length; at++) {
        regions[count] = usual.regions[at]!;
        shares[count] = (at === 0 ? floor : 0) + (1 - floor) * usual.shares[at]!;
        if (shares[count]! > 0) count++;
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
