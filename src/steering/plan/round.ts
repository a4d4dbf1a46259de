import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../../model/config.ts';
import type { Facts } from '../../model/facts.ts';
import type { Groups } from '../../model/group.ts';
import type { Steering } from '../../model/plan.ts';
import { withoutPause, type Steps } from '../../model/steps.ts';
import { burstyRegions, standingTraffic, steerCapacity } from './capacity/index.ts';
import { describeRegion } from './describe.ts';
import { judgeEligibility, stepsOf } from './eligibility/index.ts';
import { planFeeds } from './feed.ts';
import { partThatFits } from './relief.ts';
import { readReports } from './reports.ts';
import { routeClients } from './splits.ts';
import type { Planned, PlannerState, Round } from './state.ts';
import { findTopology, type Topology } from './topology.ts';
import { divideTraffic } from './traffic.ts';

/** Gives back the same plan and state until a fact changes or a deadline passes. */
export function plan(...given: Parameters<typeof planInSteps>): Pick<Planned, 'plan' | 'state'> {
  return withoutPause(planInSteps(...given));
}

export function* planInSteps(
  config: Config,
  groups: Groups,
  facts: Facts,
  state: PlannerState,
  nowMs: number,
): Steps<Pick<Planned, 'plan' | 'state'>> {
  const { round } = state;
  const last =
    round?.topology.config === config && round.topology.clientGroups === groups ? round : undefined;
  const essence = essenceOf(facts);
  if (last && nowMs < last.wakeMs && isDeepStrictEqual(last.essence, essence))
    return { plan: last.plan, state };
  const topology = last?.topology ?? findTopology(config, groups);
  const next = yield* planRound(topology, facts, essence, { ...state, round: last }, nowMs);
  return { plan: next.round.plan, state: next };
}

/**
 * The answers under new health, drains or drills, with load steered as it last was. It is far
 * quicker than a round, and changes no state: a round must follow.
 */
export function reroute(facts: Facts, before: PlannerState, nowMs: number): Steering {
  const { topology, routed } = before.round!;
  const { loads } = before.round!.essence;
  const timer = { nowMs, wakeMs: Infinity };
  const { ttlMs } = before.capacity.last!.traffic;
  const reports = readReports(topology, ttlMs, loads, before.reports, timer);
  const bursty = burstyRegions(before.capacity);
  const { rankings } = judgeEligibility(
    // With no new report, no breaker asks what would fit.
    { topology, facts: { ...facts, loads }, reports, bursty, partThatFits: () => 0 },
    before.eligibility,
    timer,
  );
  return withoutPause(routeClients(topology, rankings, routed.prices, routed)).answers;
}

function* planRound(
  topology: Topology,
  facts: Facts,
  essence: Facts,
  before: PlannerState,
  nowMs: number,
): Steps<PlannerState & { round: Round }> {
  const timer = { nowMs, wakeMs: Infinity };
  const bursty = burstyRegions(before.capacity);
  const { proxyFlows } = before.feeds;

  const traffic =
    standingTraffic(before.capacity, topology, facts.queries) ??
    divideTraffic(topology, facts.queries);
  const reports = readReports(topology, traffic.ttlMs, facts.loads, before.reports, timer);
  const eligibility = judgeEligibility(
    {
      topology,
      facts,
      reports,
      bursty,
      partThatFits: (region) => partThatFits(before.capacity, facts.drains, region),
    },
    before.eligibility,
    timer,
  );
  const { regions, rankings } = eligibility;
  yield;
  const capacity = yield* steerCapacity(
    { topology, traffic, reports, eligibility, bursty, proxyFlows },
    before.capacity,
    timer,
  );
  yield;
  const routed = yield* routeClients(topology, rankings, capacity.prices, before.round?.routed);
  const { feeds, state: feedsState } = planFeeds({ topology, regions, capacity }, before.feeds);
  const decisions = { topology, facts, rankings, capacity, bursty, feeds };
  const described = regions.map((region) => describeRegion(region, decisions));

  const plan = { regions: described, steering: routed.answers };
  return {
    reports: reports.state,
    eligibility: eligibility.state,
    capacity: capacity.state,
    feeds: feedsState,
    round: { topology, essence, routed, plan, wakeMs: timer.wakeMs },
  };
}

/** All that makes a round due. It is a copy, since the caller may go on to change its collections. */
function essenceOf({ down, loads, drains, drainedAddresses, drilled, lifted }: Facts): Facts {
  return {
    down: new Set(down),
    loads: new Map(loads),
    drains: stepsOf(drains),
    drainedAddresses: stepsOf(drainedAddresses),
    drilled: new Set(drilled),
    lifted: new Set(lifted),
  };
}
