/**
 * How a pool's demand divides among names and client groups. Query counts are only a hint: they
 * give proportions within each home, and never a size.
 */
import type { RegionIndex } from '../../model/config.ts';
import { queryKey, type QueryCounts } from '../../model/facts.ts';
import { median, sum } from '../../model/numbers.ts';
import { seededRandom } from '../../model/random.ts';
import { homeOf, type Shedding } from './route.ts';
import type { RoutedGroup, Topology } from './topology.ts';

/** The clients of one family and one group that have the same home. */
export interface Sample {
  family: number;
  group: number;
  home: RegionIndex;
  /** Its part of the home's demand. */
  part: number;
}

type Rates = readonly number[] | Float64Array;

export interface Traffic {
  queries: QueryCounts | undefined;
  samples: Sample[];
  /** The TTL of the names that carry the traffic. */
  ttlMs: number;
  /** Only counts that are trusted say enough to single out some clients. */
  shedding: Shedding;
}

/** Past this, a few stand for all of a home's clients, so that the model stays small. */
const SAMPLES_PER_HOME = 32;
/** Counts at this rate say as much as the sizes of the groups do. A few digs say nothing. */
const TELLING_QUERIES_PER_SECOND = 3;
/** Counts and sizes err in different ways, so a name's traffic divides among groups by both. */
const BY_SIZE = 0.3;
/** Fewer queries a second than this from one place are a few digs. More are clients, even beside a flood. */
export const HEARD_QUERIES_PER_SECOND = 0.2;
/** Past this trust, the groups that sent no queries are too small a part to take a whole move. */
const TRUSTED = 0.9;
/** Of a name's queries. The busiest group of a name in three regions seldom has more. */
const MOST_IN_ONE_GROUP = 0.6;
/** Resolvers commonly hold even a TTL of 0 for about this long. */
const MIN_TTL_MS = 1000;
/** A flood on a name with a day's TTL must not make the planner wait for days. */
const MAX_COUNTED_TTL_MS = 300_000;
/** Where two TTLs carry half the traffic each, the shorter counts, whatever rounding says. */
const EVEN = 1e-9;
/** Without counts, clients that have one region only are left to the estimate of load that cannot be moved. */
const CONFINED = 1e-6;

const doubtOf = (rate: number): number =>
  TELLING_QUERIES_PER_SECOND / (rate + TELLING_QUERIES_PER_SECOND);

/** A group with most of a name's queries may be a flood, which must not hide the real clients. */
function withoutFlood(counts: Rates): Rates {
  let [total, busiest] = [0, 0];
  for (let group = 0; group < counts.length; group++) {
    total += counts[group]!;
    if (counts[group]! > counts[busiest]!) busiest = group;
  }
  const rest = total - counts[busiest]!;
  if (rest < TELLING_QUERIES_PER_SECOND || rest > total * (1 - MOST_IN_ONE_GROUP)) return counts;
  return Float64Array.from(counts, (count, group) =>
    group === busiest
      ? total * MOST_IN_ONE_GROUP
      : (count / rest) * total * (1 - MOST_IN_ONE_GROUP),
  );
}

/** With `only`, it supposes that the names of that routing have all the traffic that they could. */
export function divideTraffic(
  topology: Topology,
  queries: QueryCounts | undefined,
  only?: number,
): Traffic {
  const { config, families, groups } = topology;
  const ttlsMs = config.names.map(({ ttl }) => Math.max(MIN_TTL_MS, ttl * 1000));
  const rates = config.names.map((name) => {
    const counts = queries?.get(queryKey(name));
    return counts?.length === groups[name.routing]!.length ? withoutFlood(counts) : undefined;
  });
  // A query stands for more traffic the longer it is cached: between not at all and in proportion.
  const worths = ttlsMs.map(Math.sqrt);
  const totals = rates.map((counts) => sum(counts ?? []));
  const trust = 1 - doubtOf(sum(totals));
  const scale = trust / (sum(totals.map((total, name) => total * worths[name]!)) || 1);
  const unseen = (1 - trust) / config.names.length;

  const partOf = (name: number): number => unseen + totals[name]! * worths[name]! * scale;
  const breadthOf = (routing: number): number => config.routings[routing]!.regions.length;
  const broadest = families.reduce((most, { routing }) => Math.max(most, breadthOf(routing)), 0);
  const broad = families.flatMap(({ routing, names }) =>
    breadthOf(routing) === broadest ? names : [],
  );
  const narrow = families.flatMap(({ routing, names }) =>
    breadthOf(routing) < broadest && breadthOf(routing) > 1 ? names : [],
  );
  // Names that lack some regions leave a home at other prices than the rest. If such a name seems busy
  // and is idle, a price moves the wrong clients. So the broadest names count for at least as much.
  const lacking = Math.max(0, sum(narrow.map(partOf)) - sum(broad.map(partOf)));

  const sizes = groups.map((list) => Float64Array.from(list, ({ size }) => size));
  // Families that sent no queries mostly divide alike, and then share one list.
  const silent = new Map<string, Float64Array>();
  const amounts = families.map(({ routing, names, spill }) => {
    const bySize =
      (unseen + (breadthOf(routing) === broadest ? lacking / broad.length : 0)) * names.length;
    // Unless counts show traffic on a name that may not spill, the others would shed for it too.
    const blend = {
      bySize: bySize * (spill || only !== undefined ? 1 : CONFINED),
      counted: 0,
      rate: 0,
    };
    const key = names.every((name) => totals[name] === 0) && `${routing} ${blend.bySize}`;
    if (key && silent.has(key)) return silent.get(key)!;
    const parts = new Float64Array(sizes[routing]!.length);
    if (key) silent.set(key, parts);
    for (const name of names) {
      const worth = worths[name]! * scale;
      blend.bySize += BY_SIZE * totals[name]! * worth;
      blend.counted += (1 - BY_SIZE) * totals[name]! * worth;
      blend.rate += totals[name]!;
      const counts = rates[name] ?? [];
      for (let group = 0; group < counts.length; group++)
        parts[group]! += (1 - BY_SIZE) * counts[group]! * worth;
    }
    addBySize(parts, sizes[routing]!, blend);
    const list = groups[routing]!;
    // Counts can show how much a fence holds in one region. A name that has no other may be idle.
    const held = breadthOf(routing) > 1 ? Math.max(CONFINED, trust) : CONFINED;
    for (let group = 0; group < list.length; group++)
      if (routing !== (only ?? routing)) parts[group]! *= CONFINED;
      else if (list[group]!.order.length < 2) parts[group]! *= held;
    return parts;
  });

  let left = 0.5;
  const byTtl = [...ttlsMs.keys()].sort((one, other) => ttlsMs[one]! - ttlsMs[other]!);
  const middle = byTtl.find((name) => (left -= partOf(name)) < EVEN);
  const longestMs = Math.max(MAX_COUNTED_TTL_MS, median(ttlsMs) ?? 0);
  const ttlMs = Math.min(ttlsMs[middle ?? 0] ?? MIN_TTL_MS, longestMs);
  return {
    queries,
    samples: sample(topology, amounts),
    ttlMs,
    shedding: trust > TRUSTED && lacking === 0 ? 'loss' : 'alike',
  };
}

/**
 * Adds `bySize` to the `counted` that the groups have, by their sizes. The more queries there are,
 * the less its size speaks for a group that sends none of them.
 */
function addBySize(
  parts: Float64Array,
  sizes: Float64Array,
  { bySize, counted, rate }: { bySize: number; counted: number; rate: number },
): void {
  const [doubt, heardPerPart] = [doubtOf(rate), rate / (counted || 1) / HEARD_QUERIES_PER_SECOND];
  const credible = (group: number): number =>
    sizes[group]! * Math.min(1, doubt + parts[group]! * heardPerPart);
  let total = 0;
  for (let group = 0; group < sizes.length; group++) total += credible(group);
  for (let group = 0; group < sizes.length; group++)
    parts[group]! += (bySize * credible(group)) / total;
}

/** A draw in progress. Lists are by home. */
interface Draw {
  totals: Float64Array;
  counts: Uint32Array;
  /** The slices of its demand that have gone by, and where among them its next sample lies. */
  passed: Float64Array;
  marks: Float64Array;
  random: () => number;
  samples: Sample[];
}

/** Stratified: one from each equal slice of a home's demand. Every node draws the same. */
function sample(topology: Topology, sizes: Float64Array[]): Sample[] {
  const totals = new Float64Array(topology.weights.length);
  const random = seededRandom(1);
  const draw: Draw = {
    totals,
    counts: new Uint32Array(totals.length),
    passed: new Float64Array(totals.length),
    marks: totals.map(() => random()),
    random,
    samples: [],
  };
  const list = createHomeList(topology);
  sizes.forEach((each, family) => addUp(draw, list, list.fill(family, each)));
  sizes.forEach((each, family) => drawFrom(draw, list, list.fill(family, each), family));
  return draw.samples;
}

// As closures within `sample`, these two passes were slower.
function addUp({ totals, counts }: Draw, { homes, amounts }: HomeList, count: number): void {
  for (let at = count - 1; at >= 0; at--) {
    totals[homes[at]!]! += amounts[at]!;
    counts[homes[at]!]!++;
  }
}

function drawFrom(draw: Draw, list: HomeList, count: number, family: number): void {
  const { totals, counts, passed, marks, random, samples } = draw;
  const { homes, groups, amounts } = list;
  for (let at = 0; at < count; at++) {
    const home = homes[at]!;
    let part = amounts[at]! / totals[home]!;
    if (counts[home]! > SAMPLES_PER_HOME) {
      passed[home]! += part * SAMPLES_PER_HOME;
      if (passed[home]! <= marks[home]!) continue;
      for (part = 0; marks[home]! < Math.min(passed[home]!, SAMPLES_PER_HOME);) {
        marks[home] = Math.floor(marks[home]!) + 1 + random();
        part += 1 / SAMPLES_PER_HOME;
      }
    }
    if (part > 0) samples.push({ family, group: groups[at]!, home, part });
  }
}

interface HomeList {
  homes: Uint16Array;
  groups: Uint32Array;
  amounts: Float64Array;
  /** Lists one family's clients by group and home, and says how many entries that took. */
  fill(family: number, sizes: Float64Array): number;
}

function createHomeList({ families, groups: routed }: Topology): HomeList {
  const entriesOf = (list: RoutedGroup[]): number =>
    sum(list.map(({ order, spread }) => (spread ? order.length : 1)));
  const room = routed.reduce((most, list) => Math.max(most, entriesOf(list)), 0);
  const [homes, groups, amounts] = [
    new Uint16Array(room),
    new Uint32Array(room),
    new Float64Array(room),
  ];
  function fill(family: number, sizes: Float64Array): number {
    const { routing, weights } = families[family]!;
    const list = routed[routing]!;
    let count = 0;
    for (let group = 0; group < list.length; group++) {
      const { order, spread } = list[group]!;
      let total = 0;
      for (let at = 0; spread && at < order.length; at++) total += weights[order[at]!]!;
      for (let at = 0; at < (total > 0 ? order.length : 1); at++) {
        groups[count] = group;
        homes[count] = total > 0 ? order[at]! : homeOf(order, weights);
        amounts[count++] = sizes[group]! * (total > 0 ? weights[order[at]!]! / total : 1);
      }
    }
    return count;
  }
  return { homes, groups, amounts, fill };
}
