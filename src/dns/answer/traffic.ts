import { sameItems } from '../../model/lists.ts';
import { clamp, sum } from '../../model/numbers.ts';
import { combine, type Tables } from '../tables/index.ts';

/** Half a megabyte for all sets' samples, and more only past 32,768 sets. */
const SAMPLE_SLOTS = 2 ** 18;
const MIN_DEPTH = 8;
const MAX_DEPTH = 4096;

type Layout = Pick<Tables['steering'], 'positions' | 'poolNames' | 'regionKeys'>;

/** Steered answers by the pool's name, and then by the region's key in the steering tables. */
export type PoolAnswers = Map<string, Map<number, number>>;

/**
 * Each steered set has an exact count of its queries, and a reservoir: a fair sample of the client
 * groups that they came from. So memory is fixed, and a busy name takes nothing from a quiet one.
 */
export interface TrafficCounters {
  layout: Layout;
  /** By set. */
  totals: Float64Array;
  /** `depth` for each set. */
  groups: Uint16Array;
  depth: number;
  salt: number;
  /** By pool and then region, since the layout last changed. */
  answers: Float64Array;
  banked: PoolAnswers;
}

/** The queries since the last sample was taken. */
export interface TrafficSample {
  /** By set. */
  totals: Float64Array;
  /** Set after set, each one's first `depth` or `totals`, whichever is less. */
  groups: Uint16Array;
  depth: number;
}

export function createTrafficCounters(salt: number): TrafficCounters {
  return {
    layout: { positions: new Int32Array(0), poolNames: [], regionKeys: new Int32Array(0) },
    totals: new Float64Array(0),
    groups: new Uint16Array(0),
    depth: MIN_DEPTH,
    salt,
    answers: new Float64Array(0),
    banked: new Map(),
  };
}

/** Vitter's Algorithm R. It allocates only when the catalog has changed. */
export function countQuery(
  traffic: TrafficCounters,
  layout: Layout,
  set: number,
  group: number,
): void {
  if (traffic.layout !== layout) fit(traffic, layout);
  const { depth } = traffic;
  const earlier = traffic.totals[set]!++;
  const slot =
    earlier < depth
      ? earlier
      : (combine(traffic.salt, earlier | 0) >>> 0) * 2 ** -32 * (earlier + 1);
  if (slot < depth) traffic.groups[set * depth + (slot | 0)] = group;
}

export function countAnswer(traffic: TrafficCounters, pool: number, region: number): void {
  traffic.answers[pool * traffic.layout.regionKeys.length + region]!++;
}

function fit(traffic: TrafficCounters, layout: Layout): void {
  const { positions, poolNames, regionKeys } = layout;
  if (
    !sameItems(poolNames, traffic.layout.poolNames) ||
    !sameItems(regionKeys, traffic.layout.regionKeys)
  ) {
    readPoolAnswers(traffic);
    traffic.answers = new Float64Array(poolNames.length * regionKeys.length);
  }
  if (positions.length !== traffic.totals.length) {
    traffic.depth = clamp(Math.floor(SAMPLE_SLOTS / positions.length), MIN_DEPTH, MAX_DEPTH);
    traffic.totals = new Float64Array(positions.length);
    traffic.groups = new Uint16Array(positions.length * traffic.depth);
    // Until it first changes, V8 takes the salt for a constant, and must then compile the path again.
    beginSample(traffic);
  }
  traffic.layout = layout;
}

export function addPoolAnswer(to: PoolAnswers, pool: string, region: number, count: number): void {
  const regions = to.get(pool) ?? new Map<number, number>();
  to.set(pool, regions.set(region, (regions.get(region) ?? 0) + count));
}

/** Since the worker started. Positions last only until the next reload, so it goes by names. */
export function readPoolAnswers({ answers, banked, layout }: TrafficCounters): PoolAnswers {
  const { poolNames, regionKeys } = layout;
  for (let slot = 0; slot < answers.length; slot++) {
    if (answers[slot] === 0) continue;
    const pool = poolNames[Math.floor(slot / regionKeys.length)]!;
    addPoolAnswer(banked, pool, regionKeys[slot % regionKeys.length]!, answers[slot]!);
  }
  answers.fill(0);
  return banked;
}

export function takeSample(traffic: TrafficCounters): TrafficSample {
  const { depth } = traffic;
  const totals = traffic.totals.slice();
  const lengths = totals.map((total) => Math.min(total, depth));
  const groups = new Uint16Array(sum(lengths));
  let end = 0;
  lengths.forEach((length, set) => {
    for (let slot = 0; slot < length; slot++) groups[end++] = traffic.groups[set * depth + slot]!;
  });
  beginSample(traffic);
  return { totals, groups, depth };
}

function beginSample(traffic: TrafficCounters): void {
  traffic.totals.fill(0);
  traffic.salt = combine(traffic.salt, 1);
}
