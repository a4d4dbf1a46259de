// Names differ in their weights and checks, but a client group's choice among whole regions does
// not: weights only set the floor, and the loss of a region that it would not use changes nothing.
// So each choice is worked out once for all names.
import type { RegionIndex } from '../../model/config.ts';
import { Priority, type Ranking } from './eligibility/index.ts';
import { createRouter, route, type Prices } from './route.ts';
import type { RoutedGroup, Topology } from './topology.ts';

/** Few names have lost more of one group's choices than this, and fewer still the same ones. */
const MAX_LOST = 3;

/** Where a group goes while some regions are lost, all others are whole, and none has a floor. */
export interface Choice {
  lost: RegionIndex[];
  /** In the group's order. The first is where its clients are seated, even if all move on. */
  regions: RegionIndex[];
  shares: number[];
  /** By region: the choice once that is lost too. */
  without: Choice[];
}

/** Gives nothing where the group meets a ramp, a standby or a last resort, or no other family has it. */
export type Chooser = (ranking: Ranking, group: number) => Choice | undefined;

export function isWhole({ priorities, rampWeights }: Ranking, region: RegionIndex): boolean {
  return priorities[region] === Priority.available && rampWeights[region] === 1;
}

export function createChooser(topology: Topology, prices: Prices): Chooser {
  const ones = topology.weights.map(() => 1);
  const router = createRouter(topology, { ...prices, floors: new Float64Array(ones.length) });
  const supposed: Ranking = {
    key: '',
    routing: 0,
    spill: true,
    withdrawn: false,
    priorities: new Uint8Array(ones.length),
    rampWeights: ones,
    keptParts: ones,
    weights: ones.map(() => Infinity),
    liveParts: ones,
  };
  const users = topology.groups.map(() => 0);
  for (const { routing } of topology.families) users[routing]!++;
  const known = topology.groups.map(({ length }, routing) =>
    users[routing]! > 1 ? new Array<Choice | undefined>(length) : undefined,
  );

  function choose(group: RoutedGroup, lost: RegionIndex[]): Choice {
    for (const region of lost) supposed.priorities[region] = Priority.down;
    const reach = route(router, supposed, group, 1);
    const left = group.order.slice(0, reach).filter((region) => !lost.includes(region));
    const regions = left.filter((region, at) => at === 0 || router.placed[region]! > 0);
    const shares = regions.map((region) => router.placed[region]!);
    for (const region of regions) router.placed[region] = 0;
    for (const region of lost) supposed.priorities[region] = Priority.available;
    return { lost, regions, shares, without: [] };
  }

  return (ranking, position) => {
    const group = topology.groups[ranking.routing]![position]!;
    const choices = known[ranking.routing];
    if (!choices || group.spread || !ranking.spill || ranking.weights[group.order[0]!] === 0)
      return undefined;
    let choice = (choices[position] ??= choose(group, []));
    for (let at = 0; at < choice.regions.length; at++) {
      const region = choice.regions[at]!;
      if (isWhole(ranking, region)) continue;
      const isLast = choice.lost.length === Math.min(MAX_LOST, group.order.length - 1);
      if (isLast || ranking.priorities[region] === Priority.available) return undefined;
      choice = choice.without[region] ??= choose(group, [...choice.lost, region]);
      at = -1;
    }
    return choice;
  };
}
