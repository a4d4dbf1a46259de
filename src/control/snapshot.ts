import type { Tables } from '../dns/tables/index.ts';
import type { CompiledMap } from '../steering/geo/index.ts';
import type { Config } from '../model/config.ts';
import type { Facts } from '../model/facts.ts';
import type { Plan } from '../model/plan.ts';
import type { PlannedPools } from './pools.ts';
import type { FleetHealth } from '../signals/health/index.ts';
import type { MatchedDrain } from './drains.ts';

/** What comes from files. It is slow to build, and replaced in one step. */
export interface CompiledConfig {
  config: Config;
  zones: Tables['zones'];
  clientMap: CompiledMap;
}

/** One turn of the loop: what it knew, and what it decided. */
export interface Snapshot extends CompiledConfig {
  health: FleetHealth;
  /** Every check's verdict, the drills of whole regions, and the default pool's load and drains. */
  facts: Facts;
  /** Of every width, widest first. */
  drains: MatchedDrain[];
  /** The answers of every name, and the regions as the default pool has them. */
  plan: Plan;
  tables: Tables;
  pools: PlannedPools;
  nowMs: number;
}
