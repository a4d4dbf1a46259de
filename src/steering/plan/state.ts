import type { Config } from '../../model/config.ts';
import type { Facts } from '../../model/facts.ts';
import type { Groups } from '../../model/group.ts';
import type { Plan } from '../../model/plan.ts';
import { NO_CAPACITY_STATE, type CapacityState } from './capacity/index.ts';
import { NO_ELIGIBILITY_STATE, type EligibilityState } from './eligibility/index.ts';
import { NO_FEEDS_STATE, type FeedsState } from './feed.ts';
import type { ReportsState } from './reports.ts';
import type { Routed } from './splits.ts';
import type { Topology } from './topology.ts';

/** What one call of `plan` hands to the next: a part for each step. It is never changed in place. */
export interface PlannerState {
  reports: ReportsState;
  eligibility: EligibilityState;
  capacity: CapacityState;
  feeds: FeedsState;
  round?: Round;
}

/** A plan, with what it was made from. */
export interface Planned {
  config: Config;
  groups: Groups;
  facts: Facts;
  plan: Plan;
  state: PlannerState;
}

/** The last round's inputs and results, kept so that the next can skip what has not changed. */
export interface Round {
  topology: Topology;
  /** Of the facts: see `essenceOf`. */
  essence: Facts;
  routed: Routed;
  plan: Plan;
  /** Until then, the same facts give the same plan. */
  wakeMs: number;
}

export function emptyState(): PlannerState {
  return {
    reports: new Map(),
    eligibility: NO_ELIGIBILITY_STATE,
    capacity: NO_CAPACITY_STATE,
    feeds: NO_FEEDS_STATE,
  };
}

/** The part of its own clients that load has left a region. */
export function keptFraction({ capacity }: PlannerState, region: string): number | undefined {
  return capacity.allocations.get(region)?.keep;
}
