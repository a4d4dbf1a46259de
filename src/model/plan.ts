/** What was overruled so that some clients still get an answer, mildest first. */
export type FailingOpen = 'drill' | 'health' | 'drain';

/**
 * Where each client group of one routing goes. Group `g` owns the entries from `starts[g]` up to
 * `starts[g + 1]`: at least one, in the group's order, with shares above 0 that sum to 1.
 */
export interface Split {
  routing: number;
  starts: Uint32Array;
  regions: Uint16Array;
  shares: Float64Array;
  /** The gravest that any group needed. */
  failingOpen?: FailingOpen;
  /** Some group has only a fence's sink. Nothing is overruled for it. */
  reachesSink?: boolean;
  /** An AAAA with no region left, which is denied to everyone while the name's A is in service. */
  withdrawn?: boolean;
}

/** Names share a `serving` list only if their records have the same regions and weights. */
export interface NamePlan {
  /** A position in `Steering.splits`. Names with the same weights and health share one. */
  split: number;
  /** By record: whether it is given out when its region is picked. Each region has at least one. */
  serving: boolean[];
  // These two are by record, and absent where all are 1.
  /** The part of its weight that a drain of its address, or the slow start after one, leaves it. */
  left?: number[];
  /** The part of its clients that `min_healthy` leaves its region, if they have a better one. */
  kept?: number[];
}

/** The part of a plan that answers depend on. It stays the same object until they change. */
export interface Steering {
  splits: Split[];
  /** By position in `Config.names`. */
  names: NamePlan[];
}

export const REGION_STATUSES = [
  'active',
  'spilling',
  'warming',
  'draining',
  'drained',
  'drilled',
  'ejected',
  'down',
] as const;
export type RegionStatus = (typeof REGION_STATUSES)[number];

/** What a region's proxies should do with the traffic that reaches them. The fractions sum to 1. */
export interface Feed {
  keep: number;
  forward: { region: string; share: number }[];
  shed: number;
}

export const BREAKER_STATES = ['closed', 'open', 'half-open'] as const;
type BreakerState = (typeof BREAKER_STATES)[number];

export interface RegionPlan {
  name: string;
  status: RegionStatus;
  /** Where names weigh the region differently, the largest. */
  weight: number;
  effectiveWeight: number;
  breaker: BreakerState;
  /** It has reported load, but not lately. */
  stale: boolean;
  feed: Feed;
  /** Plain sentences for the operator. */
  reasons: string[];
  /** Those of the reasons that hold for each of its names, and for each that may spill. */
  causes: { outage: string[]; load: string[] };
}

export interface Plan {
  /** By position in `Config.regions`. */
  regions: RegionPlan[];
  steering: Steering;
}

/** What would follow if some regions were lost. */
export interface Prediction {
  /** Load ratios, undefined where no report supports a figure. */
  regions: {
    name: string;
    load?: number;
    /** The likeliest figure, and the ends of its range. */
    predictedLoad?: number;
    predictedLow?: number;
    predictedHigh?: number;
  }[];
  /** Regions that the loss could push above the ceiling, by the high end of their range. */
  overloaded: string[];
  /** Names with clients that would have no allowed region left. */
  stranded: string[];
  /** Where several pools are judged, each one's own. The rest is then the worst of them. */
  pools?: (Prediction & { pool: string })[];
}
