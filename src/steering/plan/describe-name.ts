// A region's own reasons speak of its whole pool. These are those that bear on one name.
import type { SteeredRecord } from '../../model/config.ts';
import type { FailingOpen } from '../../model/plan.ts';
import { describeDraining, describeWarming } from './describe.ts';
import { failingOpenAt, Priority, rankingOf } from './eligibility/index.ts';
import type { Planned } from './state.ts';

/** A name, in one region. */
interface NameThere {
  spill: boolean;
  isStandby: boolean;
  /** The records that it gives when the region is picked. */
  given: SteeredRecord[];
}

/** `region` is a position in the pool's own configuration. */
export function describeForName(
  { config, facts, plan, state }: Planned,
  region: number,
  { spill, isStandby, given }: NameThere,
): string[] {
  if (given[0]?.sink) return [];
  const { name, status, breaker, causes } = plan.regions[region]!;
  const { regionRamps, checkRamps } = state.eligibility;
  const { priorities, rampWeights } = state.round!.routed.rankings.base;
  const isWorking = ({ check = '', healthy }: SteeredRecord): boolean =>
    healthy !== 0 && !facts.down.has(check);
  const isUp = priorities[region] === Priority.available && given.some(isWorking);
  const isDraining = (facts.drains.get(name) ?? 1) < 1;
  const warmest = Math.max(...given.map(({ check = '' }) => checkRamps.levels.get(check) ?? 1));
  const warmth = Math.min(warmest, regionRamps.levels.get(name) ?? 1);
  const isHeld = isDraining || breaker === 'half-open';
  const whereSplit = [
    isDraining && describeDraining(rampWeights[region]!),
    warmth < 1 && describeWarming(warmth, config),
    ...causes.load,
  ];
  const whereWhole = [
    isDraining && 'It is being drained.',
    isHeld && 'This name does not spill, so it leaves all at once.',
    status === 'spilling' && 'This name does not spill, so load moves none of its clients.',
  ];
  return [
    ...causes.outage,
    isStandby && 'It is a standby, used only when no other region is left.',
    ...(isUp ? (spill ? whereSplit : whereWhole) : []),
  ].filter((reason) => reason !== false);
}

/** What is overruled where a name's clients are sent to this region. Positions are the pool's own. */
export function overruledIn(
  { state }: Planned,
  name: number,
  region: number,
): FailingOpen | undefined {
  const { topology, routed } = state.round!;
  const priority = rankingOf(routed.rankings, topology.familyOfName[name]!).priorities[region]!;
  return priority < Priority.empty ? failingOpenAt(priority) : undefined;
}
