/**
 * Eligibility: which regions may serve which names, and how far. Health, drains, drills and the
 * breaker give each region a priority, and ramps give it a weight. Load has no say here.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Facts } from '../../../model/facts.ts';
import type { ReportedRegion, Reports } from '../reports.ts';
import type { Timer } from '../timer.ts';
import type { Topology } from '../topology.ts';
import {
  leftByBreaker,
  moveBreakers,
  NEW_BREAKER,
  type Breaker,
  type BreakerInput,
} from './breaker.ts';
import { advanceRamps, NO_RAMPS, type Ramps } from './ramps.ts';
import { Priority } from './priority.ts';
import type { HealthLevels, RegionLevels } from './rank.ts';
import { findRankings, type Rankings } from './rankings.ts';

export { leftByBreaker, NEW_BREAKER, type Breaker } from './breaker.ts';
export { bestOf, failingOpenAt, Priority } from './priority.ts';
export { NO_RAMPS, type Ramps } from './ramps.ts';
export type { Ranking } from './rank.ts';
export { rankingOf, withDrained, type Rankings } from './rankings.ts';
export { strandedOrders } from './withdrawal.ts';

/** Each step is a new table, and no host notices a twentieth of a region arrive. */
const DRAIN_STEPS = 20;

export interface EligibilityInput extends Pick<BreakerInput, 'partThatFits'> {
  topology: Topology;
  facts: Facts;
  reports: Reports;
  /** Names of the regions whose load comes in bursts, which explains some errors. */
  bursty: ReadonlySet<string>;
}

export interface EligibilityState {
  /** By region name. */
  breakers: ReadonlyMap<string, Breaker>;
  regionRamps: Ramps;
  checkRamps: Ramps;
  addressRamps: Ramps;
  /** Kept only to save work. */
  last?: { topology: Topology; rankings: Rankings };
}

export const NO_ELIGIBILITY_STATE: EligibilityState = {
  breakers: new Map(),
  regionRamps: NO_RAMPS,
  checkRamps: NO_RAMPS,
  addressRamps: NO_RAMPS,
};

export interface JudgedRegion extends Readonly<ReportedRegion>, Readonly<Breaker> {
  /** Every health check that it has is failing. */
  readonly down: boolean;
  /** It is down, drained, drilled or ejected. */
  readonly out: boolean;
  /** How far its slow start has come, up to 1. */
  readonly warmth: number;
}

export interface Eligibility {
  regions: JudgedRegion[];
  /** The same object until a priority, a ramp weight or a check changes. */
  rankings: Rankings;
  state: EligibilityState;
}

export function judgeEligibility(
  { topology, facts, reports: { regions, lagMs }, bursty, partThatFits }: EligibilityInput,
  before: EligibilityState,
  timer: Timer,
): Eligibility {
  const { slowStartMs, capacity } = topology.config;
  const down = topology.checks.map(
    (checks) => checks.length > 0 && checks.every((check) => facts.down.has(check)),
  );
  const isTakenOut = ({ index, name }: ReportedRegion): boolean =>
    down[index]! || facts.drilled.has(name) || isDrained(name, facts);

  const inService = regions.filter(
    (each) => !isTakenOut(each) && topology.weights[each.index]! > 0,
  );
  const earlier = regions.map(({ name }) => before.breakers.get(name) ?? NEW_BREAKER);
  const breakers = capacity.enabled
    ? moveBreakers(
        { facts, partThatFits, regions, inService, bursty, capacity, lagMs },
        earlier,
        timer,
      )
    : earlier.map((each): Breaker => ({ ...each, breaker: 'closed' }));

  const limits = findLimits(regions, breakers, facts);
  const regionRamps = advanceRamps(before.regionRamps, limits, slowStartMs, timer);
  const failing = new Map([...facts.down].map((check) => [check, 0]));
  const checkRamps = advanceRamps(before.checkRamps, failing, slowStartMs, timer);
  const draining = stepsOf(facts.drainedAddresses);
  const addressRamps = advanceRamps(before.addressRamps, draining, slowStartMs, timer);
  const regionLevel = (name: string): number => regionRamps.levels.get(name) ?? 1;

  const base: RegionLevels = {
    priorities: Uint8Array.from(regions, ({ index, name }) =>
      basePriority(name, breakers[index]!, facts),
    ),
    rampWeights: regions.map(({ name }) => Math.min(limits.get(name) ?? 1, regionLevel(name)) || 1),
    held: regions.map(({ name }) => limits.has(name) || facts.drains.has(name)),
  };
  const checks = checkRamps.levels.size > 0 ? new Map([...checkRamps.levels, ...failing]) : failing;
  const health = { checks, draining, returning: addressRamps.levels };
  const rankings = updateRankings(topology, base, health, before.last);
  return {
    regions: regions.map((region) => {
      const { index, name } = region;
      const { breaker, ejections, ejectedFor, tried } = breakers[index]!;
      const out = isTakenOut(region) || breaker === 'open';
      const level = Math.min(warmestOf(topology.checks[index]!, health), regionLevel(name));
      const warmth = topology.spills[index] ? level : 1;
      // Where weights stand in for capacity, the addresses that serve nobody have none.
      const capacity = region.capacity * (region.measured ? 1 : rankings.servingParts[index]!);
      // The spread comes after the new fields: V8 is slow to add them to a copy.
      return {
        breaker,
        ejections,
        ejectedFor,
        tried,
        down: down[index]!,
        out,
        warmth,
        ...region,
        capacity,
      };
    }),
    rankings,
    state: {
      breakers: new Map(regions.map(({ index, name }) => [name, breakers[index]!])),
      regionRamps,
      checkRamps,
      addressRamps,
      last: { topology, rankings },
    },
  };
}

/** The part of its clients that a drain still leaves a region. */
export function leftByDrain(progress = 0): number {
  return Math.max(0, DRAIN_STEPS - Math.floor(progress * DRAIN_STEPS)) / DRAIN_STEPS;
}

/** The same for each of some drains, whose progress matters only at these steps. */
export function stepsOf(drains: Facts['drains'] = new Map()): Map<string, number> {
  return new Map([...drains].map(([key, progress]) => [key, leftByDrain(progress)]));
}

function isDrained(name: string, { drains }: Facts): boolean {
  return (drains.get(name) ?? 0) >= 1;
}

/** The regions that are held back, with the part of its clients that each may have. */
function findLimits(
  regions: ReportedRegion[],
  breakers: Breaker[],
  facts: Facts,
): Map<string, number> {
  const limits = new Map<string, number>();
  for (const { index, name } of regions) {
    const tried = leftByBreaker(breakers[index]!);
    const limit = facts.drilled.has(name)
      ? 0
      : Math.min(tried, leftByDrain(facts.drains.get(name)));
    if (limit < 1) limits.set(name, limit);
  }
  return limits;
}

function basePriority(name: string, { breaker }: Breaker, facts: Facts): number {
  if (isDrained(name, facts)) return Priority.drained;
  if (breaker === 'open') return Priority.ejected;
  return facts.drilled.has(name) ? Priority.drilled : Priority.available;
}

/** A region is as warm as its warmest passing check. */
function warmestOf(checks: string[], health: HealthLevels): number {
  let warmest = 0;
  for (let at = 0; at < checks.length && warmest < 1; at++)
    warmest = Math.max(warmest, health.checks.get(checks[at]!) ?? 1);
  return warmest || 1;
}

/** Keeps the objects that have not changed, so that later steps can skip their work. */
function updateRankings(
  topology: Topology,
  base: RegionLevels,
  health: HealthLevels,
  last: EligibilityState['last'],
): Rankings {
  if (last?.topology !== topology || !isDeepStrictEqual(last.rankings.base, base))
    return findRankings(topology, base, health);
  const { rankings } = last;
  if (isDeepStrictEqual(rankings.health, health)) return rankings;
  return findRankings(topology, rankings.base, health);
}
