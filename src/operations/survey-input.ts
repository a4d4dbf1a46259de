/**
 * What the process that works out survivability is sent. A large pool takes a second to serialize,
 * so its names and each routing's groups go as pieces.
 */
import type { PlannedPool } from '../control/index.ts';
import { adoptState, saveState, type SavedState } from '../steering/plan/index.ts';
import type { Predictable } from './safety.ts';

interface PackedPool extends Pick<PlannedPool, 'config' | 'facts'> {
  saved: SavedState;
  nameCount: number;
  routingCount: number;
}

export interface SurveyInput {
  pools: PackedPool[];
  nowMs: number;
}

export function packPools(pools: Predictable[], nowMs: number): [SurveyInput, pieces: object[]] {
  const packed = pools.map(({ config, groups, facts, state }) => ({
    config: { ...config, zones: [], records: [], emptyNames: [], names: [] },
    facts,
    saved: saveState(state, nowMs),
    nameCount: config.names.length,
    routingCount: groups.length,
  }));
  return [
    { pools: packed, nowMs },
    pools.flatMap(({ config, groups }) => [...config.names, ...groups]),
  ];
}

export function unpackPools({ pools, nowMs }: SurveyInput, pieces: unknown[]): Predictable[] {
  let taken = 0;
  const take = <Piece>(count: number): Piece[] => pieces.slice(taken, (taken += count)) as Piece[];
  return pools.map(({ config, facts, saved, nameCount, routingCount }) => ({
    config: { ...config, names: take(nameCount) },
    groups: take(routingCount),
    facts,
    state: adoptState(saved, nowMs),
  }));
}
