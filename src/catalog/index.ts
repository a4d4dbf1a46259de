/**
 * What is served. `buildCatalog` checks declarations from any source, and refuses a bad part while
 * it keeps the rest. It is pure: errors carry a path, which the source turns into a line and a
 * column.
 */
export { buildCatalog, catalogOf, judgeParts, type BuiltCatalog } from './build.ts';
export type { Declarations } from './declarations.ts';
export { sumOfRecords } from './digest.ts';
export { dropSteeredHints } from './hints.ts';
export { Namespace } from './namespace.ts';
export type { Finding, Part, PartText, Path, Place, Resources } from './part.ts';
export { viewPools, type PoolView } from './pool-views.ts';
export { recordClash } from './placement.ts';
export { MAX_ERRORS, PartReader } from './reader.ts';
export type { CloudRegions } from './regions.ts';
export { MEGABYTE } from './resources.ts';
export { readRoot, type CatalogZone, type Root } from './root.ts';
export { servedTierSchema } from './tier.ts';
export { duration, manifestId, quote, readValue, regionName } from './values.ts';
export { showKey } from './wording.ts';
export { ownQueries, reachOf, strayChecks, trespasses } from './reach.ts';
export { fillCatalog, type Filled } from './fill.ts';
export { isUnwritten, type OpenName } from './open-names.ts';
export { aimsAtUs, memberMistake } from './member-faults.ts';
