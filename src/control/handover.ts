import { DEFAULT_POOL } from '../model/config.ts';
import type { Loads } from '../signals/load/index.ts';
import {
  adoptRegions,
  adoptState,
  emptyState,
  saveState,
  type PlannerState,
} from '../steering/plan/index.ts';
import type { PlannedPool, PlannedPools } from './pools.ts';

const SHARE_MS = 1000;
/** Well within the life of a shared state. */
const RENEW_MS = 600_000;
/** A state is some kilobytes, for Redis and the disk. Many busy pools take turns at this pace. */
const SHARES_PER_SECOND = 20;

export interface Handover {
  /** The state to plan a pool from: its last, with what peers know better, or else a stored one. */
  recall(pool: string, state: PlannerState | undefined, nowMs: number): PlannerState;
  /** Stores the states that are due, for peers and for our own next start. */
  share(pools: PlannedPools, nowMs: number): void;
}

export function createHandover(loads: Loads): Handover {
  const shared = new Map<string, { pool: PlannedPool; atMs: number }>();
  let allowance = SHARES_PER_SECOND;
  let allowedMs = -Infinity;

  function isDue({ name, state, plan }: PlannedPool, nowMs: number): boolean {
    const last = shared.get(name);
    if (last?.pool.plan.steering !== plan.steering) return true;
    const isMoving = name === DEFAULT_POOL || last.pool.state !== state;
    return nowMs - last.atMs >= (isMoving ? SHARE_MS : RENEW_MS);
  }

  function shareOne(pool: PlannedPool, nowMs: number): void {
    shared.set(pool.name, { pool, atMs: nowMs });
    loads.shareCapacity(saveState(pool.state, nowMs), pool.name);
  }

  return {
    recall(pool, state, nowMs) {
      const missed = loads.missedCapacity(pool);
      const saved = state ? undefined : loads.fleetCapacity(pool);
      return saved ? adoptState(saved, nowMs) : adoptRegions(state ?? emptyState(), missed);
    },
    share(pools, nowMs) {
      const earned = ((nowMs - allowedMs) / 1000) * SHARES_PER_SECOND;
      allowance = Math.min(SHARES_PER_SECOND, allowance + earned);
      allowedMs = nowMs;
      const [first, ...others] = pools.values();
      if (isDue(first!, nowMs)) shareOne(first!, nowMs);
      if (allowance < 1) return;
      for (const name of shared.keys()) if (!pools.has(name)) shared.delete(name);
      const sharedMs = ({ name }: PlannedPool): number => shared.get(name)?.atMs ?? -1;
      const due = others.filter((pool) => isDue(pool, nowMs));
      due.sort((left, right) => sharedMs(left) - sharedMs(right));
      for (const pool of due.slice(0, Math.floor(allowance))) {
        shareOne(pool, nowMs);
        allowance--;
      }
    },
  };
}
