/**
 * What the process that works out survivability is sent. A large pool takes a second to serialize,
 * so its long lists go item by item, and probes and planning go on in between.
 */
import { deserialize, serialize } from 'node:v8';
import type { PlannedPool } from '../control/index.ts';
import type { Steps } from '../model/steps.ts';
import { adoptState, saveState, type SavedState } from '../steering/plan/index.ts';
import type { Predictable } from './safety.ts';

/** With the pool's `config` and `facts`, which are small without their lists. */
interface PackedPool extends Pick<PlannedPool, 'config' | 'facts'> {
  names: Buffer[];
  groups: Buffer[];
  saved: SavedState;
}

export interface SurveyInput {
  pools: PackedPool[];
  nowMs: number;
}

function* serializeEach(items: readonly unknown[]): Steps<Buffer[]> {
  const parts: Buffer[] = [];
  for (const item of items) {
    parts.push(serialize(item));
    yield;
  }
  return parts;
}

export function* packPools(pools: Predictable[], nowMs: number): Steps<SurveyInput> {
  const packed: PackedPool[] = [];
  for (const { config, groups, facts, state } of pools) {
    packed.push({
      config: { ...config, zones: [], records: [], emptyNames: [], names: [] },
      facts,
      names: yield* serializeEach(config.names),
      groups: yield* serializeEach(groups),
      saved: saveState(state, nowMs),
    });
  }
  return { pools: packed, nowMs };
}

export function unpackPool(pool: PackedPool, nowMs: number): Predictable {
  const read = <Item>(parts: Buffer[]): Item[] => parts.map((part) => deserialize(part) as Item);
  return {
    config: { ...pool.config, names: read(pool.names) },
    groups: read(pool.groups),
    facts: pool.facts,
    state: adoptState(pool.saved, nowMs),
  };
}
