/**
 * The prices at which every region's load fits. They are the dual of a convex min-cost flow, so the
 * clients' own choices under them give the least latency that the regions' levels allow. The dual is
 * concave, and is climbed by Newton's method with Levenberg's damping.
 */
import type { Config } from '../../../model/config.ts';
import { clamp } from '../../../model/numbers.ts';
import type { Steps } from '../../../model/steps.ts';
import { BLEND_MS } from '../choice.ts';
import { createRouter, ownLimitOf, route, spanOf, type Prices, type Shedding } from '../route.ts';
import type { Topology } from '../topology.ts';
import type { Stream } from './flows.ts';
import { solve } from './linear.ts';

/** One region as the allocator sees it. */
export interface Room {
  capacity: number;
  /** In units of capacity: the load of the clients whose home it is, and the load that nothing moves. */
  demand: number;
  fixed: number;
  /** The load ratio that it may have while there is room nearby. */
  level: number;
  /** The part of its own clients that it keeps at any price. */
  floor: number;
  shedding: Shedding;
  /** Its price is not for the allocator to set. */
  isPinned: boolean;
}

/** A region that is still in service never pushes another past this. */
export const FULL = 0.97;
/**
 * The latency that a unit of load ratio is worth. Up to a knee inside the band it is little, so a
 * region fills up rather than send clients far. Past the knee it is so much that loads even out.
 */
const GENTLE_MS = 1000;
const STEEP_MS = 9000;
/** As a part of the band. The rest is left for noise, which would otherwise start new moves. */
const KNEE = 0.8;
/** As a load ratio: finer than the tenths of a percent that are shown. */
const TOLERANCE = 0.0002;
/** Most problems take under twenty steps. At the bound, loads this near their levels will do. */
const MAX_STEPS = 200;
const ROUGH = 0.02;
/** The first step is a tenth of what a region's own excess asks for. Later ones adapt. */
const FIRST_DAMPING = 10;

/** The middle of the band, and its knee. */
const kneeOf = ({
  highWatermark: high,
  lowWatermark: low,
}: Config['capacity']): [number, number] => [(high + low) / 2, low + KNEE * (high - low)];

/** The price of a full region. */
export function limitOf(capacity: Config['capacity']): number {
  return Math.max(1 - FULL, FULL - kneeOf(capacity)[1]) * STEEP_MS;
}

/** Some milliseconds of work. A spread group adds to every slope. */
const SUMS_PER_STEP = 2_000_000;

interface Excess {
  prices: Prices;
  /** By region: its load above what its price allows, and how much more a higher price would allow. */
  amounts: Float64Array;
  allowances: Float64Array;
  /** Those that met a price. No others add to the slopes. */
  choosing: Stream[];
}

/** Gives nothing if it does not converge. */
export function* findPrices(
  topology: Topology,
  rooms: Room[],
  streams: Stream[],
  start: Prices,
): Steps<Prices | undefined> {
  const floors = Float64Array.from(rooms, ({ floor }) => floor);
  const sheddings = rooms.map(({ shedding }) => shedding);
  const measure = (pricesMs: Float64Array): Excess =>
    measureExcess(topology, rooms, streams, { ...start, floors, sheddings, pricesMs });
  let best = measure(
    start.pricesMs.map((price, at) =>
      rooms[at]!.level < Infinity || rooms[at]!.isPinned ? price : 0,
    ),
  );
  let slopes: Float64Array | undefined;
  for (let step = 0, damping = FIRST_DAMPING; step <= MAX_STEPS; step++) {
    const {
      amounts,
      prices: { pricesMs },
    } = best;
    const open = [...rooms.keys()].filter(
      (at) => !rooms[at]!.isPinned && (pricesMs[at]! > 0 || amounts[at]! > 0),
    );
    const tolerance = step < MAX_STEPS ? TOLERANCE : ROUGH;
    if (open.every((at) => Math.abs(amounts[at]!) < tolerance * rooms[at]!.capacity))
      return best.prices;
    yield;
    slopes ??= yield* measureSlopes(topology, rooms, best, open);
    const damped = slopes.slice();
    open.forEach(
      (at, row) => (damped[row * (open.length + 1)]! += (damping * rooms[at]!.capacity) / STEEP_MS),
    );
    const excess = Float64Array.from(open, (at) => amounts[at]!);
    const nextMs = pricesMs.slice();
    solve(damped, excess).forEach(
      (change, at) => (nextMs[open[at]!] = Math.max(0, pricesMs[open[at]!]! + change)),
    );
    const next = measure(nextMs);
    // The excess is the dual's gradient. A step that ends still uphill has gone uphill all the way.
    const gain = open.reduce(
      (all, at) => all + (nextMs[at]! - pricesMs[at]!) * next.amounts[at]!,
      0,
    );
    if (gain >= 0) [best, slopes] = [next, undefined];
    damping *= gain >= 0 ? 0.4 : 4;
  }
  return undefined;
}

function measureExcess(
  topology: Topology,
  rooms: Room[],
  streams: Stream[],
  prices: Prices,
): Excess {
  const { pricesMs } = prices;
  const allowances = new Float64Array(rooms.length);
  let choices = 0;
  const router = createRouter(topology, prices, () => void choices++);
  const choosing = streams.filter(({ ranking, group, home, part }) => {
    const before = choices;
    route(router, ranking, group, part * rooms[home]!.demand, home);
    return choices > before;
  });
  const [middle, knee] = kneeOf(topology.config.capacity);
  const amounts = router.placed.map((placed, at) => {
    const { capacity, demand, fixed, level, shedding } = rooms[at]!;
    const shed = clamp((fixed + demand - level * capacity) / demand || 0, 0, 1);
    // A price that sends its clients no further than its nearest neighbour leaves its level alone.
    const overMs = pricesMs[at]! - topology.leavingMs[at]! - BLEND_MS - shed * spanOf(shedding);
    const [gentle, steep] = [
      Math.min(level, middle) + overMs / GENTLE_MS,
      knee + overMs / STEEP_MS,
    ];
    const raised = Math.min(gentle, steep + Math.min(0, level - middle));
    if (raised > level) allowances[at] = capacity / (raised === gentle ? GENTLE_MS : STEEP_MS);
    return fixed + placed - capacity * Math.max(level, raised);
  });
  return { prices, amounts, allowances, choosing };
}

/**
 * How each open region's price lowers the excess of each, row by row. Clients without a location
 * choose among all regions, so counting the others too would cost the cube of their number.
 */
function* measureSlopes(
  topology: Topology,
  rooms: Room[],
  { prices, allowances, choosing }: Excess,
  open: number[],
): Steps<Float64Array> {
  const slopes = new Float64Array(open.length ** 2);
  const rowOf = new Int16Array(rooms.length).fill(-1);
  open.forEach((region, row) => (rowOf[region] = row));
  // Of the open options that are in use.
  const [rows, pulls] = [new Uint16Array(rooms.length), new Float64Array(rooms.length)];
  const router = createRouter(
    topology,
    prices,
    ({ count, regions, weights, shares }, amount, isHome, inUse, floor) => {
      let used = 0;
      for (let at = 0; at < count; at++) {
        if (shares[at] === 0 || rowOf[regions[at]!]! < 0) continue;
        rows[used] = rowOf[regions[at]!]!;
        pulls[used++] = weights[at]!;
      }
      const seat = regions[0]!;
      // Past the limit, a price no longer moves the region's own clients.
      const isCapped = isHome && prices.pricesMs[seat]! > ownLimitOf(topology, prices, seat);
      for (let by = Number(isCapped && rows[0] === rowOf[seat]); by < used; by++) {
        const column = rows[by]!;
        const leaving = ((1 - floor) * amount * pulls[by]!) / BLEND_MS;
        slopes[column * (open.length + 1)]! += leaving;
        for (let at = 0; at < used; at++)
          slopes[rows[at]! * open.length + column]! -= (leaving * pulls[at]!) / inUse;
      }
    },
  );
  let summed = 0;
  for (const { ranking, group, home, part } of choosing) {
    route(router, ranking, group, part * rooms[home]!.demand, home);
    if (group.spread) summed += slopes.length;
    if (summed < SUMS_PER_STEP) continue;
    summed = 0;
    yield;
  }
  open.forEach((region, row) => (slopes[row * (open.length + 1)]! += allowances[region]!));
  return slopes;
}
