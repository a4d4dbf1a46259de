/**
 * Pools are planned apart. Each has a planner state of its own, and `plan` sees only its view of the
 * catalog and its own facts, so nothing that happens to one pool can move another's clients.
 */
import { isDeepStrictEqual } from 'node:util';
import type { PoolView } from '../catalog/index.ts';
import { usesOfChecks } from '../model/checks.ts';
import type { Facts } from '../model/facts.ts';
import { sum } from '../model/numbers.ts';
import { plan, reroute, stepsOf, type Planned, type PlannerState } from '../steering/plan/index.ts';

/** It stays the same object until its view, facts or plan change. */
export interface PlannedPool extends PoolView, Planned {
  /** Since when reports or a deadline have waited for a turn with time to spare. */
  waitingMs?: number;
  /** Since when its answers have run ahead of its state and of the rest of its plan. */
  reroutedMs?: number;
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
  function planOne(view: PoolView, facts: Facts, state: PlannerState): void {
    const planned = plan(view.config, view.groups, facts, state, nowMs);
    pools.set(view.name, {
      ...view,
      facts,
      ...planned,
      waitingMs: undefined,
      reroutedMs: undefined,
    });
  }

  for (const view of views) {
    const last = moveTo(view, before?.get(view.name));
    const given = inputs.factsOf(view);
    const facts = { ...given, down: narrowDown(view, given.down) };
    const state = inputs.recall(view.name, last?.state);
    const changed = last?.positions === view.positions && changedFacts(last.facts, facts);
    if (!changed || state !== last.state) {
      planOne(view, facts, state);
    } else if (changed.some((key) => isUrgent(key, last.facts, facts))) {
      // Holds its place in the order.
      pools.set(view.name, last);
      urgent.push({ ...last, facts });
    } else if (changed.length > 0 || last.waitingMs !== undefined || nowMs >= state.round!.wakeMs) {
      const unmoved = changed.length === 0 && last.waitingMs !== undefined;
      const pool = unmoved ? last : { ...last, facts, waitingMs: last.waitingMs ?? nowMs };
      pools.set(view.name, pool);
      waiting.push(pool);
    } else pools.set(view.name, last);
  }
  const places = sum(urgent.map(({ config }) => config.regions.length));
  for (const pool of urgent) {
    const { name, facts, state, waitingMs = nowMs, reroutedMs = nowMs } = pool;
    if (urgent.length <= PLANNED_AT_ONCE && places <= PLACES_AT_ONCE) {
      planOne(pool, facts, state);
      continue;
    }
    const plan = { ...pool.plan, steering: reroute(facts, state, nowMs) };
    const rerouted = { ...pool, plan, waitingMs, reroutedMs };
    pools.set(name, rerouted);
    waiting.push(rerouted);
  }
  if (inputs.isHurried) return pools;
  // The first is always served, so that every pool's turn comes.
  const place = ({ reroutedMs }: PlannedPool): number => reroutedMs ?? Number.MAX_VALUE;
  waiting.sort((left, right) => place(left) - place(right) || left.waitingMs! - right.waitingMs!);
  for (const pool of waiting) {
    if (pool !== waiting[0] && !inputs.hasTime()) break;
    planOne(pool, pool.facts, pool.state);
  }
  return pools;
}
