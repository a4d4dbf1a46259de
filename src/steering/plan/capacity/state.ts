import type { QueryCounts } from '../../../model/facts.ts';
import type { JudgedRegion, Rankings } from '../eligibility/index.ts';
import type { Prices, Shedding } from '../route.ts';
import type { Topology } from '../topology.ts';
import type { Traffic } from '../traffic.ts';
import type { LaggedFlows, Stream } from './flows.ts';
import type { Belief } from './kalman.ts';

/** What has been learnt of one region. Loads are ratios of the region's own capacity. */
export interface Estimate {
  /** The load that last reached its proxies, before they forwarded or shed any. */
  arrivals?: number;
  /** The load of the clients whose home it is. */
  demand?: number;
  /** Load that stays when its clients are sent away. */
  unmoved?: number;
  /** How far the last report lay from what was expected, and a running mean of that. */
  surprise?: number;
  bias?: number;
  /** The usual difference between one report and the next. */
  scatter?: number;
  /** Its demand before any sudden fall, and when it last had that. */
  peak?: number;
  peakMs?: number;
  /** A load outside the band, since when it has not changed, and for how many lags before that. */
  stuckAt?: number;
  stuckMs?: number;
  stalls?: number;
  /** Since when its load has been above the band. */
  hotMs?: number;
  /** A move missed by far, so its clients may not be in the groups that they seem to be in. */
  isMisled?: boolean;
  /** How often a big resolver was seen to take its clients away all at once, and when last. */
  lumps: number;
  lumpMs?: number;
  /** How far past capacity that took a host, where this was worse than keeping them. */
  lumpHarm?: number;
}

/** What a strategy has decided for one region. */
export interface Allocation {
  /** The part of its own clients that it keeps, and of others' that it admits. */
  keep: number;
  admit: number;
  /** What brings that about under `balance`. Without a price, all its clients are held to `keep`. */
  priceMs?: number;
  floor?: number;
  shedding?: Shedding;
  /** What `keep` was when the region fell silent. */
  easedFrom?: number;
  halvedMs?: number;
}

/** A round changes its own copies of the estimate and the allocation. */
export interface SteeredRegion extends JudgedRegion {
  readonly estimate: Estimate;
  readonly allocation: Allocation;
  /** A big resolver's clients leave it or land on it all at once. */
  readonly bursty: boolean;
}

/** The workings of a round, which save the next one work and which predictions start from. */
export interface CapacityRound {
  topology: Topology;
  traffic: Traffic;
  rankings: Rankings;
  streams: Stream[];
  regions: SteeredRegion[];
  prices: Prices;
  belief: Belief;
  /** When the belief last took a report. */
  learntMs: number;
  /** Clients are away from home, and no report calls for a change. */
  holding: boolean;
}

export interface CapacityState {
  /** By region name. */
  estimates: ReadonlyMap<string, Estimate>;
  allocations: ReadonlyMap<string, Allocation>;
  /** Where DNS has been sending each home's clients. */
  caches?: LaggedFlows;
  /** Where the proxies have been sending each region's arrivals. */
  proxies?: LaggedFlows;
  last?: CapacityRound;
}

export const NO_CAPACITY_STATE: CapacityState = { estimates: new Map(), allocations: new Map() };

/**
 * The last round's division of traffic, unless it is time to take in new counts. They wait while
 * clients are held away from home, where they would change the forecast and so move load alone.
 */
export function standingTraffic(
  { last }: CapacityState,
  topology: Topology,
  queries: QueryCounts | undefined,
): Traffic | undefined {
  const stands = last?.topology === topology && (last.holding || last.traffic.queries === queries);
  return stands ? last.traffic : undefined;
}
