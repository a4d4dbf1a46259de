import { z } from 'zod';
import type { Facts } from '../model/facts.ts';
import type { Plan } from '../model/plan.ts';
import type { Layout } from './layout.ts';
import type { Cohort } from './flows.ts';
import { NO_RAMPS, type Ramps } from './ramps.ts';
import { reflectTimes, regionMemorySchema, type Region, type RegionMemory } from './region.ts';
import type { Steered } from './steering.ts';
import { stayingHome, type Trail } from './trail.ts';

/** The last round's inputs and results, kept so that the next can skip what has not changed. */
export interface Round extends Steered {
  layout: Layout;
  facts: Facts;
  regions: Region[];
  cohorts: Cohort[];
  plan: Plan;
  /** Until then, the same facts give the same plan. */
  wakeMs: number;
}

/** What one call of `plan` hands to the next. It is never changed in place. */
export interface Memory {
  regions: ReadonlyMap<string, RegionMemory>;
  regionRamps: Ramps;
  checkRamps: Ramps;
  /** Where DNS has been sending each home's clients. */
  caches?: Trail;
  /** Where the proxies have been sending each region's arrivals. */
  proxies?: Trail;
  round?: Round;
}

const position = z.number().int().min(0);
const share = z.number().min(0).max(1);

/** Times are ages. Ramps are left out: a start never ramps. */
export const savedMemorySchema = z.object({
  version: z.literal(1),
  regions: z.array(z.tuple([z.string(), regionMemorySchema])).max(1000),
  /** From, to (positions in `regions`), and the share now and in each kind of cache. */
  flows: z.array(z.tuple([position, position, share, share, share, share])).optional(),
});

export type SavedMemory = z.infer<typeof savedMemorySchema>;

export function emptyMemory(): Memory {
  return { regions: new Map(), regionRamps: NO_RAMPS, checkRamps: NO_RAMPS };
}

export function saveMemory({ regions, caches }: Memory, nowMs: number): SavedMemory {
  return {
    version: 1,
    regions: [...regions].map(([name, memory]) => [name, reflectTimes(memory, nowMs, 0)]),
    flows: caches && saveFlows(caches),
  };
}

function saveFlows({ names, current, delayed }: Trail): SavedMemory['flows'] {
  const saved: SavedMemory['flows'] = [];
  stayingHome(names.length).forEach((usual, at) => {
    const [now = 0, quick = 0, late = 0, tail = 0] = [current, ...delayed].map(
      (flows) => Math.round(flows[at]! * 1000) / 1000,
    );
    if ([now, quick, late, tail].every((part) => part === usual)) return;
    saved.push([Math.floor(at / names.length), at % names.length, now, quick, late, tail]);
  });
  return saved;
}

export function adoptMemory(saved: SavedMemory, nowMs: number): Memory {
  const names = saved.regions.map(([name]) => name);
  const [current, ...delayed] = ([2, 3, 4, 5] as const).map((column) => {
    const flows = stayingHome(names.length);
    for (const row of saved.flows ?? []) flows[row[0] * names.length + row[1]] = row[column];
    return flows;
  });
  return {
    ...emptyMemory(),
    regions: new Map(saved.regions.map(([name, memory]) => [name, reflectTimes(memory, nowMs)])),
    caches: saved.flows && { names, atMs: nowMs, current: current!, delayed },
  };
}
