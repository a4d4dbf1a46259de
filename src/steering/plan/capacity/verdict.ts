/** What the watermarks ask of one region: whether it calls for a new plan, and how full that may make it. */
import { clamp } from '../../../model/numbers.ts';
import { spanOf, type Prices, type Shedding } from '../route.ts';
import type { Topology } from '../topology.ts';
import { guestsOf, type Flows, type Stream } from './flows.ts';
import { FULL, type Room } from './market.ts';
import type { SteeredRegion } from './state.ts';

/** Less than this part of a region's capacity is no load to speak of. */
export const SLIGHT = 0.005;
/** A price that turns guests away may cost a region a few of its own clients too. */
const MOSTLY = 0.9;
/** By then, all but the slowest caches have followed a move. */
const PATIENCE_LAGS = 4;
/** After that, or above the ceiling, this part of what they hold is moved again. Above capacity, all is. */
const IMPATIENCE = 0.5;

/** What `balance` starts from. `flows` are what the present prices give. */
export interface Situation {
  topology: Topology;
  regions: SteeredRegion[];
  streams: Stream[];
  prices: Prices;
  flows: Flows;
  /** By home, in units of capacity. */
  demand: number[];
  nowMs: number;
  lagMs: number;
  /** For new prices. */
  shedding: Shedding;
  /** All that has changed is that a slow start has brought more clients home. */
  isEasing?: boolean;
  /** By region: the load ratio that the slowest caches still hold there, beyond what they should. */
  lingering?: number[];
}

export interface Verdict extends Room {
  /** The load ratio that it is headed for. */
  load: number;
  isHot: boolean;
  isCool: boolean;
  isStalled: boolean;
}

/** `settled` is its load once caches have followed the present answers. */
export function judge(
  situation: Situation,
  region: SteeredRegion,
  settled: number,
  isAlone: boolean,
  serviceChanged: boolean,
): Verdict {
  const { topology, prices, flows, demand, lingering, nowMs, lagMs } = situation;
  const { highWatermark: high, lowWatermark: low, ceiling } = topology.config.capacity;
  const {
    index,
    capacity,
    trusted,
    bursty,
    estimate,
    allocation: { keep },
  } = region;
  const {
    arrivals: seen = 0,
    unmoved = 0,
    stalls = 0,
    stuckMs,
    lumpHarm,
    hotMs = nowMs,
  } = estimate;
  const target = (high + low) / 2;
  const isFlat = stalls > 0 || stuckMs! < region.reportMs!;
  const isUrgent = seen > Math.max(high, ceiling);
  const isImpatient =
    (isUrgent || nowMs - hotMs > PATIENCE_LAGS * lagMs) && !isFlat && !serviceChanged;
  const extra = isImpatient ? (seen > 1 ? 1 : IMPATIENCE) * Math.max(0, lingering![index]!) : 0;
  const load = settled + extra;
  const hosted = guestsOf(flows, demand, index) / capacity;
  const isStalled = stalls > 0 && stuckMs === nowMs;
  // The report and the forecast must agree, or a move still under way would be made twice.
  const isHot = trusted && seen > high && (load > high || isStalled);
  // Guests that would take it well past the band are stopped before its reports show them.
  const isSwamped = hosted > SLIGHT && load > (trusted ? 2 * high - low : high);
  const isCool =
    prices.pricesMs[index]! > 0 &&
    (bursty
      ? load < FULL - (high - target) || !!lumpHarm
      : (!trusted || seen < low) && (load < low || isStalled));

  // A load inside the band is left where it is.
  let level = Math.max(target, [load, load - hosted].find((each) => each <= high) ?? 0);
  if (!isHot && !isCool && hosted < SLIGHT) {
    // Its own clients leave only above the band, and come back only below it.
    const own = unmoved + (keep * demand[index]!) / capacity;
    if (keep < 1 && !serviceChanged) level = load;
    else if (keep < 1 && own >= low) level = Math.min(own, high);
    else level = Math.max(level, load);
  }
  // More guests may come than the model expects, so a host that was too full reopens half way.
  const isHost =
    keep > MOSTLY && situation.regions.some((other) => other.out || other.allocation.keep < keep);
  if (isCool && !serviceChanged && isHost) level = (load + level) / 2;
  // Each move in a row that had no effect doubles the next one.
  if (isStalled) level = load + (target - seen) * 2 ** stalls;
  // One region's reports say nothing of the room elsewhere, so its spill follows the order.
  if (!trusted && isAlone) level = Infinity;

  let floor = trusted ? 0 : keep;
  const carried = (lumpHarm ? 1 + lumpHarm : FULL) - unmoved;
  if (bursty) floor = clamp((carried * capacity) / demand[index]!, 0, 1) || 0;
  // Near the limit, clients who leave blindly would stop before their hosts were full.
  const hasRoom = prices.pricesMs.some(
    (price, at) => at !== index && price < prices.limitMs - spanOf('blind'),
  );
  // A move that missed chose clients who are not there, and a group that is busier than it seems
  // comes and goes as one, like a burst.
  const shedding = (estimate.isMisled || estimate.lumps) && hasRoom ? 'blind' : situation.shedding;
  // Clients that are about to go home are not moved between their hosts first.
  const isPinned = (!trusted && keep < 1) || (situation.isEasing === true && region.warmth === 1);
  return {
    capacity,
    demand: demand[index]!,
    fixed: (unmoved + extra) * capacity,
    level,
    floor,
    shedding: isPinned ? prices.sheddings[index]! : shedding,
    isPinned,
    load,
    isHot: isHot || isSwamped,
    isCool,
    isStalled,
  };
}
