/**
 * The loop. Each turn gathers the facts, plans, compiles the tables that changed and hands them to
 * the workers. The reloader puts a new catalog or client map in force between two turns.
 */
export { createController, type Controller } from './controller.ts';
export { createCopyKeeper } from './copy-keeper.ts';
export { allDrills, POOL_DRILLS, topicOfDrill } from './drills.ts';
export { findPlaces, holdsRegion, ownAddresses, type MatchedDrain } from './drains.ts';
export { joinSteering } from './join.ts';
export { planPools, type PlannedPool, type PlannedPools } from './pools.ts';
export { createReloader, type Reloader } from './reloader.ts';
export type { CompiledConfig, Snapshot } from './snapshot.ts';
export { createLive, type Basis, type Build, type Live } from './live.ts';
export { SERIALS } from './transfers/serials.ts';
export { createTransfers, type Transfers } from './transfers/transfers.ts';
export { changesOf, describeChanges, pairItems, type Item } from './catalog-changes.ts';
export { trackValues, VALUE_TOPICS, type Values } from './values.ts';
export { REMOVABLE } from './differences.ts';
export { LIFT_MS, LIFTS } from './lifts.ts';
