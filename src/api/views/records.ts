import { z } from 'zod';
import type { Snapshot } from '../../control/index.ts';
import { DEFAULT_POOL, STEERED_TYPES, type SteeredRecord } from '../../model/config.ts';
import { CHECK_STATES } from '../../model/facts.ts';
import type { RegionPlan } from '../../model/plan.ts';
import { maySpill, recordsByRegion } from '../../model/steered.ts';
import { describeForName } from '../../steering/plan/index.ts';
import { rounded } from '../fields.ts';
import { failuresOf } from './failures.ts';

export const recordSchema = z.object({
  name: z.string(),
  type: z.enum(STEERED_TYPES),
  pool: z.string().optional().describe('Absent for the default pool'),
  manifest: z.string().optional().describe('The one that declares it'),
  routing_policy: z.string(),
  ttl: z.number(),
  health_check_id: z.string().nullable(),
  giving_way: z
    .enum(['drill', 'health', 'drain'])
    .nullable()
    .describe('What is overruled because some clients have no region left'),
  spill: z.boolean().describe('Whether load, slow start or a ramp may split its clients'),
  withdrawn: z
    .boolean()
    .describe("An AAAA with no region left, which is NODATA while the name's A is in service"),
  below_min_healthy: z.array(z.string()).describe('The regions with too few healthy records'),
  records: z.array(
    z.object({
      value: z.string(),
      host: z.string().optional().describe('The host name that this is an address of'),
      member: z.string().optional().describe('The id of the member that it comes from'),
      sink: z
        .boolean()
        .optional()
        .describe('It leads nowhere: a rule has no other address to give'),
      region: z.string(),
      weight: z.number(),
      effective_weight: z.number(),
      healthy: z.boolean().describe('The verdict in force'),
      health: z
        .enum(CHECK_STATES)
        .describe('Unknown while nobody can vote: the last verdict stands'),
      votes: z.array(
        z.object({
          vantage: z.string(),
          state: z.enum(CHECK_STATES),
          counted: z.boolean(),
          detail: z.string().optional(),
          last: z.enum(['up', 'down']).optional().describe('What an unknown vote was before'),
        }),
      ),
      reasons: z.array(z.string()),
    }),
  ),
});

export type RecordView = z.infer<typeof recordSchema>;

/** What bears on one name in one region. `own` are the positions of its records there. */
export function regionReasons(
  { config, plan, pools }: Snapshot,
  index: number,
  own: number[],
): string[] {
  const name = config.names[index]!;
  const { serving, kept } = plan.steering.names[index]!;
  const pool = pools.get(name.pool ?? DEFAULT_POOL)!;
  const region = pool.positions.regions.indexOf(name.records[own[0]!]!.region);
  const given = own.filter((at) => serving[at]).map((at) => name.records[at]!);
  return [
    ...describeKept(kept?.[own[0]!]),
    ...describeForName(pool, region, {
      spill: maySpill(config, name),
      isStandby: own.every((at) => name.records[at]!.weight === 0),
      given,
    }),
  ];
}

/** What keeps a record out of its region's answers, or lets a standby in. `own` is as above. */
export function describeRecord(
  snapshot: Snapshot,
  index: number,
  at: number,
  own: number[],
): string {
  const { config, plan, facts, health, pools } = snapshot;
  const name = config.names[index]!;
  const record = name.records[at]!;
  const { value, weight, check, healthy } = record;
  if (healthy === 0) return describeDown(record);
  if (check !== undefined && facts.down.has(check)) {
    const words = failuresOf(health, [check]).map(({ detail }) => detail);
    return words.length > 0
      ? `Its health check is down: ${words.join('; ')}.`
      : describeDown(record);
  }
  const drain = pools.get(name.pool ?? DEFAULT_POOL)!.facts.drainedAddresses?.get(value);
  if (drain !== undefined) return drain < 1 ? 'It is being drained.' : 'It is drained.';
  const { serving, left } = plan.steering.names[index]!;
  if (weight === 0 && own.some((other) => name.records[other]!.weight > 0)) {
    return serving[at]
      ? "It is a standby, and stands in for the region's other records."
      : "It is a standby, given only when the region's other records are out.";
  }
  if ((left?.[at] ?? 1) === 1) return '';
  return (healthy ?? 1) < 1
    ? 'It reports that only some of its servers work, and draws that much less.'
    : 'It is warming up after a drain.';
}

export function recordView(snapshot: Snapshot, index: number): RecordView {
  const { config, plan, pools, health, facts } = snapshot;
  const { name, type, ttl, routing, healthCheckId, records, pool } = config.names[index]!;
  const planned = pools.get(pool ?? DEFAULT_POOL)!;
  const { split, left, kept } = plan.steering.names[index]!;
  const { failingOpen, withdrawn = false } = plan.steering.splits[split]!;
  const spill = maySpill(config, config.names[index]!);
  const short = records.filter((_, at) => kept !== undefined && kept[at]! < 1);
  const reasons = new Map<number, string[]>();
  const byRegion = recordsByRegion(records);
  for (const [region, own] of byRegion) reasons.set(region, regionReasons(snapshot, index, own));
  return {
    name,
    type,
    pool,
    routing_policy: config.routings[routing]!.policy,
    ttl,
    health_check_id: healthCheckId ?? null,
    giving_way: failingOpen ?? null,
    spill,
    withdrawn,
    below_min_healthy: [...new Set(short.map(({ region }) => config.regions[region]!.name))],
    records: records.map(
      ({ value, region, weight, check, host, member, sink, healthy: working }, at) => {
        const regionPlan = planned.plan.regions[planned.positions.regions.indexOf(region)]!;
        const healthy = working !== 0 && (check === undefined || !facts.down.has(check));
        const part = healthy
          ? partOf(regionPlan, spill) * (left?.[at] ?? 1) * (kept?.[at] ?? 1)
          : 0;
        return {
          value,
          host,
          member,
          sink,
          region: regionPlan.name,
          weight,
          effective_weight: rounded(weight * part),
          healthy,
          health:
            check !== undefined && health.unknown.has(check) ? 'unknown' : healthy ? 'up' : 'down',
          votes: (check !== undefined && health.verdicts.get(check)?.votes) || [],
          reasons: healthy
            ? [
                describeRecord(snapshot, index, at, byRegion.get(region)!) || [],
                reasons.get(region)!,
              ].flat()
            : [describeDown(records[at]!)],
        };
      },
    ),
  };
}

/** The part of its weight that a region has. Without `spill` that is all or nothing. */
function partOf({ status, weight, effectiveWeight }: RegionPlan, spill: boolean): number {
  if (!spill) return Number(['active', 'spilling', 'warming'].includes(status));
  return weight > 0 ? effectiveWeight / weight : 0;
}

function describeKept(kept = 1): string[] {
  if (kept === 1) return [];
  const part = kept === 0 ? 'none' : `${Number((kept * 100).toPrecision(3))}%`;
  return [
    `Too few of its records are healthy: it keeps ${part} of the clients that have a healthier region.`,
  ];
}

function describeDown({ sink, healthy }: SteeredRecord): string {
  if (sink) return 'It leads nowhere, and stands in for a rule whose regions have no address.';
  return healthy === 0 ? 'It reports that none of its servers work.' : 'Its health check is down.';
}
