/**
 * The client map: from an address to its client group and scope. It follows places, rules and
 * latency, and never health or load.
 */
export { carriedAddress, carriedNetwork, carriedOffset } from './blocks.ts';
export { buildMap, type BuiltMap } from './build.ts';
export { findGroup, warmGroups, type ClientMap } from './client-map.ts';
export { explainDecision, type ClientExplanation } from './explain.ts';
export { extendMap } from './extend.ts';
export { emptyGeoIndex, type Area, type GeoIndex, type Location } from './geo-index.ts';
export { settle } from './hold.ts';
export { dependsOnLocation, groupAt, groupOfRule, usesLatency } from './order.ts';
export {
  byFamily,
  overlay,
  PartitionWriter,
  stepOver,
  uniformPartition,
  type ByFamily,
  type Partition,
} from './partition.ts';
export {
  buildRoundTripTable,
  firmRoundTrips,
  MAX_RTT_MS,
  networkKey,
  type LatencyTable,
  type Measurements,
  type NeighbourTimes,
  type RoundTrip,
  type RoundTripTable,
} from './round-trips.ts';
export { routingKeys } from './routing-keys.ts';
export { checkRules } from './rules.ts';
export { borrowMap } from './borrow.ts';
