/**
 * The planner's state as it is stored, and shared between nodes. Its field names are a format that
 * other versions read, so they stay as they are whatever the steps call them.
 */
import { z } from 'zod';
import { BREAKER_STATES } from '../../model/plan.ts';
import { sharedStayingHome, stayingHome, type LaggedFlows } from './capacity/index.ts';
import { NO_RAMPS, type Ramps } from './eligibility/index.ts';
import { SHEDDINGS } from './route.ts';
import { emptyState, type PlannerState } from './state.ts';

const fraction = z.number().min(0).max(1);
const ratio = z.number().min(-1000).max(1000);
/** Once saved, an age. */
const time = z.number().min(0);

/** Every step's state for one region. The steps' own types say what each field means. */
export const savedRegionSchema = z.object({
  report: z
    .object({
      ratio: z.number().min(0),
      capacity: z.number().optional(),
      errorRatio: z.number().optional(),
    })
    .optional(),
  reportMs: time.optional(),
  intervalMs: time.optional(),
  load: ratio.optional(),
  capacity: z.number().positive().optional(),
  arrivals: ratio.optional(),
  demand: ratio.optional(),
  unmoved: ratio.optional(),
  surprise: ratio.optional(),
  bias: ratio.optional(),
  scatter: ratio.optional(),
  peak: ratio.optional(),
  peakMs: time.optional(),
  stuckAt: ratio.optional(),
  stuckMs: time.optional(),
  stalls: z.number().int().min(0).max(10).optional(),
  hotMs: time.optional(),
  isMisled: z.boolean().optional(),
  lumps: z.number().int().min(0),
  lumpMs: time.optional(),
  lumpHarm: ratio.optional(),
  keep: fraction,
  admit: fraction,
  priceMs: z.number().min(0).optional(),
  floor: fraction.optional(),
  shedding: z.enum(SHEDDINGS).optional(),
  easedFrom: fraction.optional(),
  halvedMs: time.optional(),
  shedCalls: z.number().int().min(0),
  breaker: z.enum(BREAKER_STATES),
  breakerMs: time.optional(),
  ejections: z.number().int().min(0),
  ejectedFor: fraction.optional(),
  strikes: z.number().int().min(0).optional(),
  struckMs: time.optional(),
  tried: fraction.optional(),
});

export type SavedRegion = z.infer<typeof savedRegionSchema>;

const position = z.number().int().min(0);

/** Each slow start under way, with how long ago it would have started from nothing. */
const rampsSchema = z.array(z.tuple([z.string(), time]));

/** Times are ages. */
export const savedStateSchema = z.object({
  version: z.literal(1),
  regions: z.array(z.tuple([z.string(), savedRegionSchema])).max(1000),
  /** From, to (positions in `regions`), and the share now and in each kind of cache. */
  flows: z.array(z.tuple([position, position, fraction, fraction, fraction, fraction])).optional(),
  ramps: z.object({ regions: rampsSchema, checks: rampsSchema, addresses: rampsSchema }).optional(),
});

export type SavedState = z.infer<typeof savedStateSchema>;

const CLOCK_READINGS = [
  'reportMs',
  'peakMs',
  'stuckMs',
  'hotMs',
  'lumpMs',
  'halvedMs',
  'breakerMs',
  'struckMs',
] as const;

/** Turns clock readings into ages, or ages into clock readings. */
export function reflectTimes(region: SavedRegion, nowMs: number, least = -Infinity): SavedRegion {
  const reflected = { ...region };
  for (const key of CLOCK_READINGS) {
    if (region[key] !== undefined) reflected[key] = Math.max(least, nowMs - region[key]);
  }
  return reflected;
}

export function saveState(state: PlannerState, nowMs: number): SavedState {
  const { reports, capacity, eligibility } = state;
  const agesOf = ({ startsMs }: Ramps): [string, number][] =>
    [...startsMs].map(([key, startMs]) => [key, Math.max(0, Math.round(nowMs - startMs))]);
  const ramps = {
    regions: agesOf(eligibility.regionRamps),
    checks: agesOf(eligibility.checkRamps),
    addresses: agesOf(eligibility.addressRamps),
  };
  return {
    version: 1,
    regions: [...reports.keys()].map((name) => [
      name,
      reflectTimes(saveRegion(state, name), nowMs, 0),
    ]),
    flows: capacity.caches && saveFlows(capacity.caches),
    ramps: Object.values(ramps).some(({ length }) => length > 0) ? ramps : undefined,
  };
}

function saveRegion(
  { reports, eligibility, capacity, feeds }: PlannerState,
  name: string,
): SavedRegion {
  return {
    // First, since V8 is slow to add fields to a copy.
    shedCalls: feeds.shedCalls.get(name)!,
    ...reports.get(name),
    ...eligibility.breakers.get(name)!,
    ...capacity.estimates.get(name)!,
    ...capacity.allocations.get(name)!,
  };
}

function saveFlows({ names, current, delayed }: LaggedFlows): SavedState['flows'] {
  const saved: SavedState['flows'] = [];
  const all = [current, ...delayed];
  sharedStayingHome(names.length).forEach((usual, at) => {
    // The last lag lets go of a flow last.
    if (current[at] === usual && all.at(-1)![at] === usual && all[1]?.[at] === usual) return;
    const [now = 0, quick = 0, late = 0, tail = 0] = all.map(
      (flows) => Math.round(flows[at]! * 1000) / 1000,
    );
    if ([now, quick, late, tail].every((part) => part === usual)) return;
    saved.push([Math.floor(at / names.length), at % names.length, now, quick, late, tail]);
  });
  return saved;
}

export function adoptState(saved: SavedState, nowMs: number): PlannerState {
  const names = saved.regions.map(([name]) => name);
  const [current, ...delayed] = ([2, 3, 4, 5] as const).map((column) => {
    const flows = stayingHome(names.length);
    for (const row of saved.flows ?? []) flows[row[0] * names.length + row[1]] = row[column];
    return flows;
  });
  const state = adoptRegions(
    emptyState(),
    saved.regions.map(([name, region]) => [name, reflectTimes(region, nowMs)]),
  );
  const caches = saved.flows && { names, atMs: nowMs, current: current!, delayed };
  const rampsOf = (ages: [string, number][] = []): Ramps => ({
    ...NO_RAMPS,
    startsMs: new Map(ages.map(([key, ageMs]) => [key, nowMs - ageMs])),
  });
  const eligibility = {
    ...state.eligibility,
    regionRamps: rampsOf(saved.ramps?.regions),
    checkRamps: rampsOf(saved.ramps?.checks),
    addressRamps: rampsOf(saved.ramps?.addresses),
  };
  return { ...state, eligibility, capacity: { ...state.capacity, caches } };
}

/** Replaces what every step knows of some regions. Times are clock readings. */
export function adoptRegions(state: PlannerState, regions: [string, SavedRegion][]): PlannerState {
  if (regions.length === 0) return state;
  const reports = new Map(state.reports);
  const breakers = new Map(state.eligibility.breakers);
  const estimates = new Map(state.capacity.estimates);
  const allocations = new Map(state.capacity.allocations);
  const shedCalls = new Map(state.feeds.shedCalls);
  for (const [name, saved] of regions) {
    const { report, reportMs, intervalMs, load, capacity, ...afterReports } = saved;
    const { breaker, breakerMs, ejections, ejectedFor, strikes, struckMs, tried, ...afterBreaker } =
      afterReports;
    const {
      keep,
      admit,
      priceMs,
      floor,
      shedding,
      easedFrom,
      halvedMs,
      shedCalls: calls,
      ...estimate
    } = afterBreaker;
    reports.set(name, { report, reportMs, intervalMs, load, capacity });
    breakers.set(name, { breaker, breakerMs, ejections, ejectedFor, strikes, struckMs, tried });
    estimates.set(name, estimate);
    allocations.set(name, { keep, admit, priceMs, floor, shedding, easedFrom, halvedMs });
    shedCalls.set(name, calls);
  }
  return {
    ...state,
    reports,
    eligibility: { ...state.eligibility, breakers },
    capacity: { ...state.capacity, estimates, allocations },
    feeds: { ...state.feeds, shedCalls },
  };
}
