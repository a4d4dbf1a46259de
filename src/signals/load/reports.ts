import { z } from 'zod';
import { remember } from '../../model/carry-over.ts';
import { DEFAULT_POOL } from '../../model/config.ts';
import type { LoadFact, LoadReport } from '../../model/facts.ts';
import { Refusal } from '../../model/refusal.ts';
import type { Observation, ObservationTopic, Store } from '../../model/store.ts';
import type { Clock } from '../../model/time.ts';
import { reflectTimes, savedRegionSchema, type SavedRegion } from '../../steering/plan/index.ts';
import { combine, hear, lastOf, SILENCE_MS, type Reporter } from './combine.ts';

const MAX_REPORTERS = 200;
const MAX_FLEET_REPORTERS = 100_000;

const sharedReportSchema = z.object({
  ratio: z.number().min(0),
  capacity: z.number().positive().optional(),
  errorRatio: z.number().min(0).optional(),
  sample: z.number().optional(),
  scrapedAt: z.number().optional(),
  /** Makes a report that repeats the last one a change, which is sent at once. */
  serial: z.number(),
  /** How many earlier reports its node knew of, and what they had led to. Times are ages. */
  history: z.object({ reports: z.int(), memory: savedRegionSchema }).optional().catch(undefined),
});

type SharedReport = z.infer<typeof sharedReportSchema>;
type Source = Observation<SharedReport>;

/** The default pool's unnamed reports, by region. */
export const LOADS: ObservationTopic<SharedReport> = {
  kind: 'observation',
  name: 'load',
  schema: sharedReportSchema,
  lifeMs: 86_400_000,
};

/**
 * All others, by `pool/region/reporter`. They are apart so that no node takes one for a region's
 * whole load. There are too many to write to disk, where the capacity state has their sum.
 */
export const POOL_LOADS: ObservationTopic<SharedReport> = {
  kind: 'observation',
  name: 'pool-load',
  schema: sharedReportSchema,
  lifeMs: SILENCE_MS,
  volatile: true,
};

/** Whose load a report gives. */
export interface ReportOrigin {
  pool?: string;
  reporter?: string;
}

export interface Reports {
  /** `memory` is the region's state as it was last saved, with times as clock readings. */
  report: (
    region: string,
    report: LoadReport,
    origin: ReportOrigin,
    memory: SavedRegion | undefined,
  ) => void;
  /** A pool's load in each region, wherever its reports arrived. The same map until one does. */
  latest: (pool?: string) => ReadonlyMap<string, LoadFact>;
  /** Gives, once, the state that led up to a region's last report, where we missed some before it. */
  takeMissed: (pool?: string) => [string, SavedRegion][];
}

/** What is known of one pool in one region. */
interface Tally {
  pool: string;
  region: string;
  reporters: Map<string, Reporter>;
  reports: number;
}

const NO_LOADS: ReadonlyMap<string, LoadFact> = new Map();

/**
 * Only a reporter's last report is shared, but a region's weight depends on those before: 0.75 and
 * then 0.65 leave it halved, and 0.65 alone does not. So each report carries its history, for nodes
 * that were out of touch.
 */
export function trackReports(
  store: Pick<Store, 'observations' | 'observe' | 'onChange'>,
  clock: Clock,
): Reports {
  const tallies = new Map<string, Tally>();
  const facts = new Map<string, ReadonlyMap<string, LoadFact>>();
  const missed = new Map<string, Map<string, SavedRegion>>();
  const listed = new Map<ObservationTopic<SharedReport>, Source[]>();
  const changed = new Set([LOADS, POOL_LOADS]);
  const taken = new WeakSet<Source>();
  /** Reporters whose first reports are yet to be read back, and which count towards the limits. */
  const joining = { byTally: new Map<Tally, Set<string>>(), total: 0 };
  let serial = 0;
  store.onChange((topic) => {
    for (const own of [LOADS, POOL_LOADS]) if (topic.name === own.name) changed.add(own);
  });

  function tallyOf(pool: string, region: string): Tally {
    const key = `${pool}/${region}`;
    if (!tallies.has(key)) tallies.set(key, { pool, region, reporters: new Map(), reports: 0 });
    return tallies.get(key)!;
  }

  // Every node pulls the same measurement, and it counts once.
  const isRepeat = (known: Reporter | undefined, { sample }: LoadReport): boolean =>
    sample !== undefined && known !== undefined && sample === lastOf(known).sample;

  function readNew(topic: ObservationTopic<SharedReport>): Source[] {
    const before = listed.get(topic) ?? [];
    const sources = store.observations(topic);
    listed.set(topic, sources);
    return sources.filter((source, at) => source !== before[at] && !taken.has(source));
  }

  /** Gives the tally if the report is news to it. */
  function take(source: Source): Tally | undefined {
    const { key, value, writtenMs: arrivedMs } = source;
    taken.add(source);
    const [, pool = DEFAULT_POOL, region = key, name = ''] = /^(.*?)\/(.*?)\/(.*)$/.exec(key) ?? [];
    const tally = tallyOf(pool, region);
    const known = tally.reporters.get(name);
    // A Redis that was rolled back cannot bring back an older report.
    if ((known && arrivedMs < lastOf(known).arrivedMs) || isRepeat(known, value)) return undefined;
    const { ratio, capacity, errorRatio, sample, scrapedAt } = value;
    tally.reporters.set(
      name,
      hear(known, { ratio, capacity, errorRatio, sample, scrapedAt, arrivedMs }),
    );
    return tally;
  }

  /** Several reporters' reports may be read together, and none of those was missed. */
  function count(tally: Tally, sources: Source[]): void {
    const { pool, region } = tally;
    const {
      value: { history },
      writtenMs,
    } = sources.at(-1)!;
    const known = tally.reports + sources.length - 1;
    tally.reports = Math.max(known, history?.reports ?? 0) + 1;
    if (!history || history.reports <= known) return;
    const regions = missed.get(pool) ?? new Map<string, SavedRegion>();
    missed.set(pool, regions.set(region, reflectTimes(history.memory, writtenMs)));
  }

  function forgetSilent({ reporters }: Tally, nowMs: number): void {
    for (const [name, reporter] of reporters) {
      if (nowMs - lastOf(reporter).arrivedMs >= SILENCE_MS) reporters.delete(name);
    }
  }

  function catchUp(): void {
    const fresh = [...changed].flatMap(readNew).sort((a, b) => a.writtenMs - b.writtenMs);
    changed.clear();
    joining.byTally.clear();
    joining.total = 0;
    const arrivals = new Map<Tally, Source[]>();
    for (const source of fresh) {
      const tally = take(source);
      if (tally) remember(arrivals, tally, (): Source[] => []).push(source);
    }
    const renewed = new Map<string, Map<string, LoadFact>>();
    for (const [tally, sources] of arrivals) {
      const { pool, region, reporters } = tally;
      const lastMs = Math.max(...[...reporters.values()].map((each) => lastOf(each).arrivedMs));
      count(tally, sources);
      forgetSilent(tally, lastMs);
      const loads = renewed.get(pool) ?? new Map(facts.get(pool));
      renewed.set(pool, loads.set(region, combine(reporters, lastMs)));
      facts.set(pool, loads);
    }
  }

  function admit(tally: Tally, reporter: string): void {
    const { reporters, pool, region } = tally;
    const joiners = joining.byTally.get(tally) ?? new Set();
    if (joiners.has(reporter)) return;
    const nowMs = clock.monotonicMs();
    const heard = [...reporters.values()].filter(
      (each) => nowMs - lastOf(each).arrivedMs < SILENCE_MS,
    );
    const excess =
      heard.length + joiners.size >= MAX_REPORTERS
        ? `Pool ${pool} has ${MAX_REPORTERS} reporters in ${region}`
        : (listed.get(POOL_LOADS)?.length ?? 0) + joining.total >= MAX_FLEET_REPORTERS &&
          `The fleet has ${MAX_FLEET_REPORTERS} reporters`;
    if (!excess) {
      joining.byTally.set(tally, joiners.add(reporter));
      joining.total++;
      return;
    }
    const remedy = 'Give each a name that lasts; one that is silent for 5 minutes frees its place.';
    throw new Refusal('conflict', `${excess}, which is the limit. ${remedy}`);
  }

  return {
    latest(pool = DEFAULT_POOL) {
      if (changed.size > 0) catchUp();
      return facts.get(pool) ?? NO_LOADS;
    },
    report(region, report, { pool = DEFAULT_POOL, reporter = '' }, memory) {
      const tally = tallyOf(pool, region);
      const known = tally.reporters.get(reporter);
      if (reporter !== '' && !known) admit(tally, reporter);
      const { reports } = tally;
      // A pool that waits its turn to be saved may have a state from before its last report.
      const lastMs = facts.get(pool)?.get(region)?.arrivedMs ?? 0;
      const isCurrent = memory && (memory.reportMs ?? lastMs) >= lastMs - 1;
      const history =
        reports && isCurrent && !isRepeat(known, report)
          ? { reports, memory: reflectTimes(memory, clock.monotonicMs(), 0) }
          : undefined;
      const [topic, key] =
        pool === DEFAULT_POOL && reporter === ''
          ? [LOADS, region]
          : [POOL_LOADS, `${pool}/${region}/${reporter}`];
      // The spread comes last: V8 is slow to add fields to a copy.
      store.observe(topic, key, { serial: ++serial, history, ...report });
      changed.add(topic);
    },
    takeMissed(pool = DEFAULT_POOL) {
      const regions = [...(missed.get(pool) ?? [])];
      missed.delete(pool);
      return regions;
    },
  };
}
