/**
 * Pools are planned apart. Each has a planner state of its own, and `plan` sees only its view of the
 * catalog and its own facts, so nothing that happens to one pool can move another's clients.
 */
import { isDeepStrictEqual } from 'node:util';
import type { PoolView } from '../catalog/index.ts';
import { usesOfChecks } from '../model/checks.ts';
import type { Facts } from '../model/facts.ts';
import { sum } from '../model/numbers.ts';
import type { Steps } from '../model/steps.ts';
import {
  plan,
  planInSteps,
  reroute,
  stepsOf,
  type Planned,
  type PlannerState,
} from '../steering/plan/index.ts';

/** It stays the same object until its view, facts or plan change. */
export interface PlannedPool extends PoolView, Planned {
  /** Since when reports or a deadline have waited for a turn with time to spare. */
  waitingMs?: number;
  /** Since when its answers have run ahead of its state and of the rest of its plan. */
  reroutedMs?: number;
  /** A round that goes on in the next turn, with the facts and the time that it began with. */
  underway?: {
    steps: Steps<Pick<Planned, 'plan' | 'state'> | undefined>;
    facts: Facts;
    startMs: number;
  };
}

/** By name, with the default pool first. */
export type PlannedPools = ReadonlyMap<string, PlannedPool>;

export interface PoolInputs {
  /** `down` may hold the checks of every pool. */
  factsOf(pool: PoolView): Facts;
  /** The state to plan from, given the last one. */
  recall(pool: string, state: PlannerState | undefined): PlannerState;
  /** Once this is false, pools whose answers already follow their health wait for a later turn. */
  hasTime(): boolean;
  /** They all do. */
  isHurried?: boolean;
}

/** Facts that come all the time, and take longer than a turn to matter. */
const MEASUREMENTS: (keyof Facts)[] = ['loads', 'queries'];

/** When more pools than this have news in one turn, they are rerouted first and planned later. */
const PLANNED_AT_ONCE = 8;
/** The same for their regions, added up. */
const PLACES_AT_ONCE = 240;

/** With more regions than this, one round can outlast the time in which a failure must reach the answers. */
const FEW_REGIONS = 64;

export const hasManyRegions = ({ config }: PoolView): boolean =>
  config.regions.length > FEW_REGIONS;

const ownDown = new WeakMap<PoolView['config'], { all: Facts['down']; own: Facts['down'] }>();

function narrowDown({ config }: PoolView, all: Facts['down']): Facts['down'] {
  const known = ownDown.get(config);
  if (known?.all === all) return known.own;
  const own = new Set([...usesOfChecks(config).keys()].filter((key) => all.has(key)));
  const kept = known && isDeepStrictEqual(known.own, own) ? known.own : own;
  ownDown.set(config, { all, own: kept });
  return kept;
}

function changedFacts(before: Facts, now: Facts): (keyof Facts)[] {
  return (Object.keys({ ...before, ...now }) as (keyof Facts)[]).filter(
    (key) =>
      before[key] !== now[key] &&
      (MEASUREMENTS.includes(key) || !isDeepStrictEqual(before[key], now[key])),
  );
}

/** A drain's progress changes at every turn, and matters only at its steps. */
function isUrgent(key: keyof Facts, before: Facts, now: Facts): boolean {
  if (key === 'drains' || key === 'drainedAddresses')
    return !isDeepStrictEqual(stepsOf(before[key]), stepsOf(now[key]));
  return !MEASUREMENTS.includes(key);
}

/** A plan stands while other pools' names only move this one's in the catalog. */
function moveTo(view: PoolView, last: PlannedPool | undefined): PlannedPool | undefined {
  const isMoved =
    last?.config === view.config &&
    last.groups === view.groups &&
    last.positions !== view.positions;
  return isMoved ? { ...last, positions: view.positions } : last;
}

const CAUGHT_UP = { waitingMs: undefined, reroutedMs: undefined, underway: undefined };

function planWhole(view: PoolView, facts: Facts, state: PlannerState, nowMs: number): PlannedPool {
  return { ...view, facts, ...plan(view.config, view.groups, facts, state, nowMs), ...CAUGHT_UP };
}

function rerouted(pool: PlannedPool, nowMs: number, sinceMs = nowMs): PlannedPool {
  const { facts, state, waitingMs = sinceMs, reroutedMs = sinceMs } = pool;
  const steering = reroute(facts, state, nowMs);
  return { ...pool, plan: { ...pool.plan, steering }, waitingMs, reroutedMs };
}

/** News does not restart a round, or a check that flaps would keep it from ever ending. */
function planAwhile(pool: PlannedPool, hasTime: () => boolean, nowMs: number): PlannedPool {
  const { config, groups, facts, state } = pool;
  const underway = pool.underway ?? {
    steps: planInSteps(config, groups, facts, state, nowMs),
    facts,
    startMs: nowMs,
  };
  let step = underway.steps.next();
  while (!step.done && hasTime()) step = underway.steps.next();
  if (!step.done) return pool.underway ? pool : { ...pool, underway };
  // A turn that then failed has used the steps up.
  if (!step.value) return { ...pool, underway: undefined };
  const planned = { ...pool, ...step.value, ...CAUGHT_UP };
  const missed = changedFacts(underway.facts, facts);
  if (missed.some((key) => isUrgent(key, underway.facts, facts)))
    return rerouted(planned, nowMs, underway.startMs);
  return missed.length > 0 ? { ...planned, waitingMs: nowMs } : planned;
}

/** Plans each pool whose own view or facts changed, or whose deadline has passed. */
export function planPools(
  views: PoolView[],
  inputs: PoolInputs,
  before: PlannedPools | undefined,
  nowMs: number,
): PlannedPools {
  const pools = new Map<string, PlannedPool>();
  const waiting: PlannedPool[] = [];
  const urgent: PlannedPool[] = [];

  for (const view of views) {
    const last = moveTo(view, before?.get(view.name));
    const given = inputs.factsOf(view);
    const facts = { ...given, down: narrowDown(view, given.down) };
    const changed = last?.positions === view.positions && changedFacts(last.facts, facts);
    // What peers know better keeps until a round has ended, which would overwrite it.
    const state = changed && last.underway ? last.state : inputs.recall(view.name, last?.state);
    const hasNews = changed && (changed.length > 0 || state !== last.state);
    if (!changed || (state !== last.state && !hasManyRegions(view))) {
      pools.set(view.name, planWhole(view, facts, state, nowMs));
    } else if (changed.some((key) => isUrgent(key, last.facts, facts))) {
      // Holds its place in the order.
      pools.set(view.name, last);
      urgent.push({ ...last, facts, state });
    } else if (hasNews || last.waitingMs !== undefined || nowMs >= state.round!.wakeMs) {
      const unmoved = !hasNews && last.waitingMs !== undefined;
      const pool = unmoved ? last : { ...last, facts, state, waitingMs: last.waitingMs ?? nowMs };
      pools.set(view.name, pool);
      waiting.push(pool);
    } else pools.set(view.name, last);
  }
  const places = sum(urgent.map(({ config }) => config.regions.length));
  const isBrief =
    urgent.length <= PLANNED_AT_ONCE && places <= PLACES_AT_ONCE && !urgent.some(hasManyRegions);
  for (const pool of urgent) {
    const next = isBrief ? planWhole(pool, pool.facts, pool.state, nowMs) : rerouted(pool, nowMs);
    pools.set(pool.name, next);
    if (!isBrief) waiting.push(next);
  }
  if (inputs.isHurried) return pools;
  // The first is always served, so that every pool's turn comes.
  const place = ({ reroutedMs }: PlannedPool): number => reroutedMs ?? Number.MAX_VALUE;
  waiting.sort((left, right) => place(left) - place(right) || left.waitingMs! - right.waitingMs!);
  for (const pool of waiting) {
    if (pool !== waiting[0] && !inputs.hasTime()) break;
    pools.set(
      pool.name,
      planAwhile(pool, () => !hasManyRegions(pool) || inputs.hasTime(), nowMs),
    );
  }
  return pools;
}
