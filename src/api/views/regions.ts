import { z } from 'zod';
import { findingOfLoss, isLossSurvivable, namesFailingOpen } from '../../operations/index.ts';
import { isRunning } from '../../fleet/index.ts';
import { checksOfRegion } from '../../model/checks.ts';
import { allDrills, type PlannedPool, type Snapshot } from '../../control/index.ts';
import { describeSpill, meanSpills } from '../../steering/plan/index.ts';
import { STRATEGIES } from '../../model/config.ts';
import { queryKey } from '../../model/facts.ts';
import { sum } from '../../model/numbers.ts';
import { BREAKER_STATES, REGION_STATUSES } from '../../model/plan.ts';
import type { Node } from '../context.ts';
import { rounded, roundedOrNull } from '../fields.ts';
import { drainSchema, drainView } from './drains.ts';
import { failureSchema, failuresOf } from './failures.ts';

const NAMES_SHOWN = 10;

const overruledSchema = z.enum(['health', 'drain', 'drill']);

export const regionSchema = z.object({
  name: z.string(),
  latitude: z.number().nullable(),
  longitude: z.number().nullable(),
  status: z.enum(REGION_STATUSES),
  weight: z.number(),
  effective_weight: z.number(),
  load: z
    .object({
      ratio: z.number(),
      capacity: z.number().nullable(),
      error_ratio: z.number().nullable(),
      age_seconds: z.number(),
      stale: z.boolean(),
      reporters: z.number().optional().describe('How many named reporters it adds up'),
      silent_reporters: z.number().optional().describe('How many more are fading out of it'),
      silent_names: z.array(z.string()).optional().describe('Which they are'),
      alternating: z
        .boolean()
        .optional()
        .describe('Unnamed reports leap up and down; this is the highest'),
    })
    .nullable(),
  checks: z.object({
    total: z.number(),
    down: z.number(),
    unknown: z
      .number()
      .describe('Nobody can vote on these. One that was last down counts as down too'),
  }),
  failures: z
    .array(failureSchema)
    .describe("The probes' own words for the checks that are down, the commonest first"),
  votes: z
    .array(
      z.object({ vantage: z.string(), up: z.number(), down: z.number(), abstaining: z.number() }),
    )
    .describe("Each vantage's votes, counted over the region's checks"),
  breaker: z.enum(BREAKER_STATES),
  spill: z
    .array(z.object({ region: z.string(), share: z.number() }))
    .describe(
      "Where this region's own clients are sent, as a mean. Explain gives any one's shares",
    ),
  spill_weighed_by: z
    .enum(['traffic', 'networks'])
    .describe(
      'What clients count by in that mean: their queries or, while those are few, their networks',
    ),
  survivable: z
    .boolean()
    .nullable()
    .describe(
      'Whether the others could carry its loss. Null until a large estate has worked it out',
    ),
  after_loss: z
    .object({ region: z.string(), predicted_low: z.number(), predicted_high: z.number() })
    .optional()
    .describe('The region that its loss would fill most, where reports support a figure'),
  drain: drainSchema.nullable(),
  drill_id: z.string().nullable(),
  reasons: z.array(z.string()),
  pools: z
    .array(z.object({ name: z.string(), status: z.enum(REGION_STATUSES) }))
    .optional()
    .describe(
      'Where pools are declared: those that have records here. The other fields are of the first',
    ),
});

export const regionsSchema = z.object({
  regions: z.array(regionSchema),
  giving_way: z
    .array(z.object({ overruled: overruledSchema, names: z.array(z.string()), total: z.number() }))
    .describe('What is overruled because some clients have no region left, and the first names'),
  capacity: z.object({
    enabled: z.boolean(),
    strategy: z.enum(STRATEGIES),
    high_watermark: z.number(),
    low_watermark: z.number(),
    min_weight: z.number(),
    ceiling: z.number(),
  }),
});

export type RegionView = z.infer<typeof regionSchema>;
export const poolSchema = regionsSchema.extend({
  name: z.string(),
  names: z.array(z.string()),
  queries_per_second: z.number().describe('For its names, to the whole fleet'),
});

export type PoolView = z.infer<typeof poolSchema>;
export type RegionsView = z.infer<typeof regionsSchema>;

function checksView(
  { facts, health }: Snapshot,
  config: Snapshot['config'],
  region: string,
): Pick<RegionView, 'checks' | 'failures' | 'votes'> {
  const checks = { total: 0, unknown: 0 };
  const down: string[] = [];
  const votes: RegionView['votes'] = [];
  for (const { key } of checksOfRegion(config, region)) {
    checks.total++;
    if (facts.down.has(key)) down.push(key);
    if (health.unwatched.has(key)) checks.unknown++;
    for (const { vantage, state, counted } of health.verdicts.get(key)?.votes ?? []) {
      let tally = votes.find((each) => each.vantage === vantage);
      if (!tally) votes.push((tally = { vantage, up: 0, down: 0, abstaining: 0 }));
      tally[counted && state !== 'unknown' ? state : 'abstaining']++;
    }
  }
  votes.sort((first, second) => first.vantage.localeCompare(second.vantage));
  return {
    checks: { total: checks.total, down: down.length, unknown: checks.unknown },
    failures: failuresOf(health, down),
    votes,
  };
}

function failingOpenView(planned: Snapshot | PlannedPool): RegionsView['giving_way'] {
  return overruledSchema.options.flatMap((overruled) => {
    const names = namesFailingOpen(planned, overruled);
    const total = names.length;
    return total > 0 ? [{ overruled, names: names.slice(0, NAMES_SHOWN), total }] : [];
  });
}

function stateOfPool(node: Node, pool: PlannedPool): RegionsView {
  const snapshot = node.controller.snapshot();
  const { nowMs } = snapshot;
  const { config, facts, plan } = pool;
  const drills = [...allDrills(node.store)].filter(
    ([, drill]) => isRunning(drill, node.clock) && (drill.value.pool ?? pool.name) === pool.name,
  );
  const { enabled, strategy, highWatermark, lowWatermark, minWeight, ceiling } = config.capacity;

  const spills = meanSpills(pool);
  const regions = plan.regions.map((region, index): RegionView => {
    const { name, status, weight, breaker, stale, reasons } = region;
    const { coordinates } = config.regions[index]!;
    const load = facts.loads.get(name);
    const fullest = findingOfLoss(pool, index)?.fullest;
    const { checks, failures, votes } = checksView(snapshot, config, name);
    return {
      name,
      latitude: coordinates?.latitude ?? null,
      longitude: coordinates?.longitude ?? null,
      status,
      weight,
      effective_weight: rounded(region.effectiveWeight),
      load: load
        ? {
            ratio: rounded(load.ratio),
            capacity: load.capacity ?? null,
            error_ratio: roundedOrNull(load.errorRatio),
            age_seconds: Math.round(nowMs - load.arrivedMs) / 1000,
            stale,
            reporters: load.reporters,
            silent_reporters: load.silentReporters,
            silent_names: load.silentNames,
            alternating: load.alternating,
          }
        : null,
      checks,
      failures,
      votes,
      breaker,
      spill: spills[index]!.shares,
      spill_weighed_by: spills[index]!.weighedBy,
      survivable: isLossSurvivable(pool, index) ?? null,
      after_loss: fullest && {
        region: fullest.region,
        predicted_low: rounded(fullest.low),
        predicted_high: rounded(fullest.high),
      },
      drain: drainView(node, name, pool.name),
      drill_id: drills.find(([, { value }]) => value.regions.includes(name))?.[0] ?? null,
      reasons: [...reasons, ...describeSpill(spills[index]!)],
    };
  });
  return {
    regions,
    giving_way: failingOpenView(pool),
    capacity: {
      enabled,
      strategy,
      ceiling,
      high_watermark: highWatermark,
      low_watermark: lowWatermark,
      min_weight: minWeight,
    },
  };
}

export function poolView(node: Node, pool: PlannedPool): PoolView {
  const names = [...new Set(pool.config.names.map(({ name }) => name))];
  const rate = sum(pool.config.names.map((name) => node.traffic.rateOf(queryKey(name))));
  return { name: pool.name, names, queries_per_second: rounded(rate), ...stateOfPool(node, pool) };
}

/** A region is shown as its first pool has it, with the checks and the survivability of them all. */
export function regionsView(node: Node): RegionsView {
  const snapshot = node.controller.snapshot();
  const { config } = snapshot;
  const pools = [...snapshot.pools.values()];
  const views = new Map<PlannedPool, RegionsView>();
  const viewOf = (pool: PlannedPool): RegionsView =>
    views.get(pool) ?? views.set(pool, stateOfPool(node, pool)).get(pool)!;
  const base = viewOf(pools[0]!);
  if (pools.length === 1) return base;

  const regions = base.regions.map((region, position): RegionView => {
    const present = pools.flatMap((pool) => {
      const index = pool.positions.regions.indexOf(position);
      return pool.config.routings.some((each) => each.regions.includes(index))
        ? { pool, index }
        : [];
    });
    const [first] = present;
    const findings = present.map(({ pool, index }) => isLossSurvivable(pool, index));
    return {
      ...(first ? viewOf(first.pool).regions[first.index]! : region),
      ...checksView(snapshot, config, region.name),
      drain: drainView(node, region.name),
      survivable: !findings.includes(false) && (findings.includes(undefined) ? null : true),
      pools: present.map(({ pool, index }) => ({
        name: pool.name,
        status: pool.plan.regions[index]!.status,
      })),
    };
  });
  return { ...base, regions, giving_way: failingOpenView(snapshot) };
}
