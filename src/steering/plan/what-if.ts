import type { Config, RegionIndex } from '../../model/config.ts';
import type { Facts } from '../../model/facts.ts';
import type { Groups } from '../../model/group.ts';
import type { FailingOpen, Prediction } from '../../model/plan.ts';
import type { Steps } from '../../model/steps.ts';
import { predictLoads } from './capacity/index.ts';
import { bestOf, failingOpenAt, rankingOf, strandedOrders } from './eligibility/index.ts';
import { withDrained, type Ranking } from './eligibility/index.ts';
import { planInSteps } from './round.ts';
import type { PlannerState, Round } from './state.ts';
import type { Topology } from './topology.ts';

/** The load once the named regions are gone, running drains have ended and caches have followed. */
export function* whatIf(
  config: Config,
  groups: Groups,
  facts: Facts,
  state: PlannerState,
  nowMs: number,
  without: string[],
): Steps<Prediction> {
  const { state: now } = yield* planInSteps(config, groups, facts, state, nowMs);
  const lost = config.regions.map(({ name }) => without.includes(name));
  const gone = config.regions.map(({ name }, index) => lost[index]! || facts.drains.has(name));
  const loads = yield* predictLoads(now.capacity, gone);
  const overloaded: string[] = [];
  const regions = config.regions.map(({ name }, index) => {
    const load = loads[index];
    if (!load) return { name };
    const { reported, predicted, low, high } = load;
    if (high > config.capacity.ceiling && !gone[index]) overloaded.push(name);
    const [predictedLoad, predictedLow, predictedHigh] = [predicted, low, high].map((ratio) =>
      Number(ratio.toFixed(4)),
    );
    return { name, load: reported, predictedLoad, predictedLow, predictedHigh };
  });
  return { regions, overloaded, stranded: findStranded(now.round!, lost, gone) };
}

function findStranded({ topology, routed }: Round, lost: boolean[], gone: boolean[]): string[] {
  const after = withDrained(topology, routed.rankings, gone, routed.rankings.base.rampWeights);
  return namesStranded(topology, after, (order) => order.some((region) => lost[region]));
}

/**
 * The names with clients that fail open in one round and did not, or not for that cause, in another.
 * Each group is judged alone, since one that fails open in both would hide the rest.
 */
export function newlyStranded(before: PlannerState, after: PlannerState): string[] {
  const rankingsOf = ({ topology, routed }: Round): Ranking[] =>
    topology.families.map((_, family) => rankingOf(routed.rankings, family));
  const [was, is] = [rankingsOf(before.round!), rankingsOf(after.round!)];
  const causeOf = (ranking: Ranking, order: RegionIndex[]): FailingOpen | undefined =>
    ranking.withdrawn ? undefined : failingOpenAt(bestOf(ranking, order));
  return namesStranded(
    after.round!.topology,
    is,
    (order, family) => causeOf(is[family]!, order) !== causeOf(was[family]!, order),
  );
}

/** The names with a client group that has no region in service, and that `counts`. */
function namesStranded(
  topology: Topology,
  byFamily: Ranking[],
  counts: (order: RegionIndex[], family: number) => boolean,
): string[] {
  const served = [...new Set(byFamily)].filter(({ withdrawn }) => !withdrawn);
  const orders = new Map(served.map((ranking) => [ranking, strandedOrders(topology, ranking)]));
  const names = topology.families.flatMap(({ names }, family) =>
    orders.get(byFamily[family]!)?.some((order) => counts(order, family)) ? names : [],
  );
  return [...new Set(names.map((name) => topology.config.names[name]!.name))];
}
