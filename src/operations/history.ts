import { isDeepStrictEqual } from 'node:util';
import type { Controller } from '../control/index.ts';
import { placeName } from '../model/pools.ts';
import type { Clock } from '../model/time.ts';

const KEPT_MS = 30 * 60_000;
/** A large estate is sampled less often, so that its history stays within a few megabytes. */
const GAP_MS = { least: 2000, most: 10_000, perPlace: 10 };

export interface HistorySample {
  wallMs: number;
  monotonicMs: number;
  /** By `placeName`, the position in the two arrays. Samples share it until the places change. */
  positions: ReadonlyMap<string, number>;
  /** NaN where a place has no fresh report. */
  loads: Float32Array;
  effectiveWeights: Float32Array;
}

/** The last half hour of each pool's load and weight, oldest first, so that a chart is full when it opens. */
export function keepHistory(controller: Controller, clock: Clock): readonly HistorySample[] {
  const samples: HistorySample[] = [];
  let dueMs = -Infinity;
  controller.onTurn(({ pools, nowMs }) => {
    if (nowMs < dueMs) return;
    const places = [...pools.values()].flatMap((pool) =>
      pool.plan.regions.map((region) => ({ pool, region })),
    );
    dueMs = nowMs + Math.min(Math.max(places.length * GAP_MS.perPlace, GAP_MS.least), GAP_MS.most);
    const names = places.map(({ pool, region }) => placeName(pool.name, region.name));
    const known = samples.at(-1)?.positions;
    samples.push({
      wallMs: clock.wallMs(),
      monotonicMs: nowMs,
      positions:
        known && isDeepStrictEqual([...known.keys()], names)
          ? known
          : new Map(names.map((name, position) => [name, position])),
      loads: Float32Array.from(places, ({ pool, region }) =>
        region.stale ? NaN : (pool.facts.loads.get(region.name)?.ratio ?? NaN),
      ),
      effectiveWeights: Float32Array.from(places, ({ region }) => region.effectiveWeight),
    });
    while (samples[0]!.monotonicMs <= nowMs - KEPT_MS) samples.shift();
  });
  return samples;
}
