/**
 * The prices at which every region's load fits. They are the dual of a convex min-cost flow, so the
 * clients' own choices under them give the least latency that the regions' levels allow. The dual is
 * concave, and is climbed by Newton's method with Levenberg's damping.
 */
import type { Config } from '../../../model/config.ts';
import { clamp } from '../../../model/numbers.ts';
import { BLEND_MS } from '../choice.ts';
import { createRouter, ownLimitOf, route, spanOf, type Prices, type Shedding } from '../route.ts';
import type { Topology } from '../topology.ts';
import type { Stream } from './flows.ts';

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

/** By region: its load above what its price allows, and how each price lowers that, row by row. */
interface Excess {
  prices: Prices;
  amounts: Float64Array;
  slopes: Float64Array;
}

/** Gives nothing if it does not converge. */
export function findPrices(
  topology: Topology,
  rooms: Room[],
  streams: Stream[],
  start: Prices,
): Prices | undefined {
  const floors = Float64Array.from(rooms, ({ floor }) => floor);
  const sheddings = rooms.map(({ shedding }) => shedding);
  const measure = (pricesMs: Float64Array): Excess =>
    measureExcess(topology, rooms, streams, { ...start, floors, sheddings, pricesMs });
  let best = measure(
    start.pricesMs.map((price, at) =>
      rooms[at]!.level < Infinity || rooms[at]!.isPinned ? price : 0,
    ),
  );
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
    const rows = open.map((at) => [
      ...open.map(
        (by) =>
          best.slopes[at * rooms.length + by]! +
          (by === at ? (damping * rooms[at]!.capacity) / STEEP_MS : 0),
      ),
      amounts[at]!,
    ]);
    const nextMs = pricesMs.slice();
    solve(rows).forEach(
      (change, at) => (nextMs[open[at]!] = Math.max(0, pricesMs[open[at]!]! + change)),
    );
    const next = measure(nextMs);
    // The excess is the dual's gradient. A step that ends still uphill has gone uphill all the way.
    const gain = open.reduce(
      (all, at) => all + (nextMs[at]! - pricesMs[at]!) * next.amounts[at]!,
      0,
    );
    if (gain >= 0) best = next;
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
  const slopes = new Float64Array(rooms.length ** 2);
  const router = createRouter(
    topology,
    prices,
    ({ count, regions, weights, shares }, amount, isHome, inUse, floor) => {
      for (let by = 0; by < count; by++) {
        // Past the limit, a price no longer moves the region's own clients.
        if (
          shares[by] === 0 ||
          (by === 0 && isHome && pricesMs[regions[0]!]! > ownLimitOf(topology, prices, regions[0]!))
        )
          continue;
        const leaving = ((1 - floor) * amount * weights[by]!) / BLEND_MS;
        slopes[regions[by]! * (rooms.length + 1)]! += leaving;
        for (let at = 0; at < count; at++) {
          if (shares[at]! > 0)
            slopes[regions[at]! * rooms.length + regions[by]!]! -= (leaving * weights[at]!) / inUse;
        }
      }
    },
  );
  for (const { ranking, group, home, part } of streams)
    route(router, ranking, group, part * rooms[home]!.demand, home);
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
    if (raised > level)
      slopes[at * (rooms.length + 1)]! += capacity / (raised === gentle ? GENTLE_MS : STEEP_MS);
    return fixed + placed - capacity * Math.max(level, raised);
  });
  return { prices, amounts, slopes };
}

/** Gaussian elimination, on rows that end in their right side. The diagonal dominates, so no pivots. */
function solve(rows: number[][]): number[] {
  rows.forEach((pivot, at) => {
    for (const row of rows) {
      if (row === pivot || row[at] === 0) continue;
      const factor = row[at]! / pivot[at]!;
      for (let column = at; column < row.length; column++) row[column]! -= factor * pivot[column]!;
    }
  });
  return rows.map((row, at) => row.at(-1)! / row[at]!);
}
