import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import { deflateRaw, inflateRaw } from 'node:zlib';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { TrafficSample } from '../../dns/answer/index.ts';
import type { QueryCounts } from '../../model/facts.ts';
import { groupBy, sameItems } from '../../model/lists.ts';
import { clamp, sum } from '../../model/numbers.ts';
import type { ObservationTopic, Store } from '../../model/store.ts';
import type { Clock } from '../../model/time.ts';
import { createBreather } from '../../system/breathe.ts';
import { describeSets, type Catalog, type CountedSet } from './layout.ts';
import { addRate, thin } from './rates.ts';

/** Longer than most TTLs, so that every busy resolver has asked. */
const SMOOTHING_MS = 120_000;
/** Rounds grow rarer as they grow larger, which bounds the cost to Redis and to every node. */
const MIN_ROUND_MS = 5000;
const MAX_ROUND_MS = 60_000;
const ROUND_MS_PER_RATE = 1;
/** Rates that a node keeps beyond one for each name. Pools get equal parts, whatever their traffic. */
const RATES = 16_384;
const MAX_SHARED_NAMES = 50_000;
const MAX_UNPACKED_BYTES = 32 * 2 ** 20;
/** The planner gets a figure for every group of a name, so of many names a few stand for all. */
const PLANNER_CELLS = 2 ** 19;
const MIN_PLANNER_NAMES = 16;
/** Less than one query an hour is none. */
const IDLE_RATE = 1 / 3600;

/** A node's smoothed rates, as deflated JSON. */
export const TRAFFIC: ObservationTopic<{ format: 1; rates: string }> = {
  kind: 'observation',
  name: 'traffic',
  schema: z.object({ format: z.literal(1), rates: z.string() }),
  lifeMs: 2.5 * MAX_ROUND_MS,
  volatile: true,
};

const sharedSchema = z.array(
  z.tuple([z.string(), z.array(z.tuple([z.number(), z.number().positive().max(1e12)]))]),
);

/** Queries a second, by `queryKey` and then by the key of a client group. */
type Rates = Map<string, Map<number, number>>;

export interface TrafficParts {
  store: Pick<Store, 'observations' | 'observe'>;
  takeSamples(): Promise<TrafficSample[]>;
  /** What the workers serve. Nothing while the node starts. */
  catalog(): Catalog | undefined;
  clock: Clock;
  log: Logger;
}

export interface Traffic {
  /** The same map until the next round. Nothing while nobody asks for the pool's names. */
  queries(pool: string): QueryCounts | undefined;
  /** The fleet's queries a second, by `queryKey`. */
  rateOf(key: string): number;
  /** Takes the workers' samples, shares this node's rates and adds up the fleet's. */
  count(): Promise<void>;
  stop(): void;
}

const totalOf = (rates?: Map<number, number>): number => sum(rates?.values() ?? []);

export function trackTraffic(parts: TrafficParts): Traffic {
  const { store, clock, log } = parts;
  const breathe = createBreather();
  const startMs = clock.monotonicMs();
  let last: { catalog?: Catalog; sets?: CountedSet[]; atMs: number } = { atMs: startMs };
  let own: Rates = new Map();
  let byPool = new Map<string, QueryCounts>();
  let totals = new Map<string, number>();
  let roundMs = MIN_ROUND_MS;
  let stopped = false;

  async function setsOf(catalog: Catalog): Promise<CountedSet[]> {
    const isSame =
      last.catalog?.config === catalog.config &&
      last.catalog.groups === catalog.groups &&
      sameItems(last.catalog.positions, catalog.positions);
    return isSame ? last.sets! : describeSets(catalog, breathe);
  }

  /** An exponential moving average, which is a plain one until the node has run for long enough. */
  async function smooth(
    sets: CountedSet[],
    samples: TrafficSample[],
    nowMs: number,
  ): Promise<Rates> {
    const elapsedMs = Math.max(1, nowMs - last.atMs);
    const weight = Math.min(1, elapsedMs / clamp(nowMs - startMs, 1, SMOOTHING_MS));
    const before = last.sets ?? sets;
    const readers = samples
      .filter(({ totals }) => totals.length === sets.length)
      .map((sample) => ({ ...sample, next: 0 }));
    const next: Rates = new Map();
    for (const [set, { key, groups }] of sets.entries()) {
      // Where a reload has changed what the numbers mean, the rates stand for a round.
      const isValid =
        before.length === sets.length &&
        before[set]!.key === key &&
        before[set]!.groups.digest === groups.digest;
      const rates = new Map<number, number>();
      own
        .get(key)
        ?.forEach((rate, group) => rates.set(group, isValid ? rate * (1 - weight) : rate));
      for (const reader of readers) {
        const total = reader.totals[set]!;
        const length = Math.min(total, reader.depth);
        const each = (weight * total * 1000) / (length * elapsedMs);
        for (let slot = 0; isValid && slot < length; slot++) {
          const group = groups.keys[reader.groups[reader.next + slot]!];
          if (group !== undefined) addRate(rates, group, each);
        }
        reader.next += length;
      }
      if (totalOf(rates) > IDLE_RATE) next.set(key, rates);
      if (breathe.isDue()) await breathe();
    }
    return next;
  }

  async function bound(rates: Rates, pools: CountedSet[][]): Promise<void> {
    for (const sets of pools) {
      const perRate = RATES / pools.length / sum(sets.map(({ key }) => totalOf(rates.get(key))));
      for (const { key } of sets) {
        const groups = rates.get(key);
        if (groups)
          rates.set(key, thin(groups, Math.ceil(totalOf(groups) * perRate), Math.random()));
        if (breathe.isDue()) await breathe();
      }
    }
  }

  async function share(): Promise<void> {
    const names = [...own]
      .map(([key, groups]) => ({ key, groups, total: totalOf(groups) }))
      .sort((left, right) => right.total - left.total)
      .slice(0, MAX_SHARED_NAMES)
      .map(({ key, groups }) => [
        key,
        Array.from(groups, ([group, rate]) => [group, Number(rate.toPrecision(3))]).filter(
          ([, rate]) => rate! > 0,
        ),
      ]);
    const packed = await promisify(deflateRaw)(JSON.stringify(names));
    if (!stopped) store.observe(TRAFFIC, '', { format: 1, rates: packed.toString('base64') });
  }

  /** Our own are read back like any other node's, so that every node gets the same sums. */
  async function addUpFleet(): Promise<Rates> {
    const fleet: Rates = new Map();
    let read = 0;
    for (const { node, value } of store.observations(TRAFFIC)) {
      const names = await unpack(value.rates).catch((error: unknown) => {
        log.warn({ err: error, peer: node }, "Could not read a node's query counts");
        return [];
      });
      for (const [key, groups] of names) {
        const rates = fleet.get(key) ?? new Map<number, number>();
        for (const [group, rate] of groups) addRate(rates, group, rate);
        fleet.set(key, rates);
        read += groups.length;
        if (breathe.isDue()) await breathe();
      }
    }
    roundMs = clamp(read * ROUND_MS_PER_RATE, MIN_ROUND_MS, MAX_ROUND_MS);
    return fleet;
  }

  async function count(): Promise<void> {
    const samples = await parts.takeSamples();
    const nowMs = clock.monotonicMs();
    const catalog = parts.catalog();
    if (!catalog) return;
    const sets = await setsOf(catalog);
    const pools = groupBy(sets, ({ pool }) => pool);
    const wasIdle = own.size === 0;
    own = await smooth(sets, samples, nowMs);
    last = { catalog, sets, atMs: nowMs };
    await bound(own, [...pools.values()]);
    if (!wasIdle || own.size > 0) await share();

    const fleet = await addUpFleet();
    const counted = new Map<string, QueryCounts>();
    for (const [pool, members] of pools) {
      const counts = forPlanner(members, fleet, PLANNER_CELLS / pools.size);
      if (counts.size > 0) counted.set(pool, counts);
      await breathe();
    }
    byPool = counted;
    totals = new Map(Array.from(fleet, ([key, groups]) => [key, totalOf(groups)]));
  }

  async function run(): Promise<void> {
    for (;;) {
      await pause(roundMs, undefined, { ref: false });
      if (stopped) return;
      await count().catch((error: unknown) => {
        log.error({ err: error }, 'Could not count queries; the last counts stay in force');
      });
    }
  }

  void run();
  return {
    count,
    queries: (pool) => byPool.get(pool),
    rateOf: (key) => totals.get(key) ?? 0,
    stop: () => void (stopped = true),
  };
}

async function unpack(packed: string): Promise<z.infer<typeof sharedSchema>> {
  const limits = { maxOutputLength: MAX_UNPACKED_BYTES };
  const text = await promisify(inflateRaw)(Buffer.from(packed, 'base64'), limits);
  return sharedSchema.parse(JSON.parse(text.toString()));
}

function forPlanner(sets: CountedSet[], fleet: Rates, cells: number): QueryCounts {
  const asked = sets.filter(({ key }) => totalOf(fleet.get(key)) > 0);
  const totals = new Map(asked.map((set) => [set, totalOf(fleet.get(set.key))]));
  const width = asked.reduce((most, { groups }) => Math.max(most, groups.keys.length), 1);
  const kept = thin(totals, Math.max(MIN_PLANNER_NAMES, Math.floor(cells / width)), 0.5);
  return new Map(
    Array.from(kept, ([set, total]) => {
      const counts = new Float64Array(set.groups.keys.length);
      for (const [group, rate] of fleet.get(set.key)!) {
        const position = set.groups.positions.get(group);
        if (position !== undefined) counts[position] = (rate * total) / totals.get(set)!;
      }
      return [set.key, counts];
    }),
  );
}
