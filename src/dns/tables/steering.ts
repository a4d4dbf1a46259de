import { findEarlier } from '../../model/carry-over.ts';
import { DEFAULT_POOL, type Config, type SteeredName } from '../../model/config.ts';
import type { Groups } from '../../model/group.ts';
import { sameItems } from '../../model/lists.ts';
import type { NamePlan, Split, Steering } from '../../model/plan.ts';
import { choicesKey, compileChoices } from './choices.ts';
import { combine, hashBytes } from './hash.ts';
import { reuse } from './reuse.ts';

/** Positions in `Tables.splits`, and in the `choices` and `poolNames` of the `SteeringTable`. */
export const SetField = { SPLIT: 0, CHOICES: 1, POOL: 2, WORDS: 3 } as const;

/** What a plan says of each steered set. Sets are numbered overlay by overlay. */
export interface SteeringTable {
  /** By overlay: the number of its first set. */
  firstNames: Int32Array;
  /** By set: its position in `Config.names`. */
  positions: Int32Array;
  /** By set: its `SetField`s. */
  sets: Int32Array;
  /** The answer lists of every set. */
  choices: Int32Array;
  /** By region: a hash of its name, which unlike its index is the same in any configuration. */
  regionKeys: Int32Array;
  poolNames: string[];
}

/** Where each client group of one routing goes. */
export interface SplitTable {
  routing: number;
  /** The set is denied to everyone. */
  withdrawn: boolean;
  /** Group `g` owns the entries from `starts[g]` up to `starts[g + 1]`. */
  starts: Int32Array;
  /** By group: 1 if its clients have no home. */
  spread: Uint8Array;
  /** By entry. */
  regions: Uint16Array;
  /** By entry: where its region stands among the name's own, in ascending order. */
  ranks: Uint16Array;
  shares: Float32Array;
}

/** The parts that come from a plan. */
export interface PlanTables {
  steering: SteeringTable;
  splits: SplitTable[];
}

export interface PlanSources {
  config: Pick<Config, 'regions' | 'routings' | 'names'>;
  groups: Groups;
  steering: Steering;
  /** See `CompiledNames.order`. */
  order: number[][];
}

/** What the table holds for a name. Neighbours that are alike share one. */
interface SetPlan {
  split: number;
  pool: string;
  /** Its `choicesKey`. Names with equal ones have the same `choices`. */
  key: string;
  choices: Int32Array;
}

export interface CompiledPlan {
  sources: PlanSources;
  tables: PlanTables;
  bySplit: Map<Split, SplitTable>;
  /** By position in `Config.names`. */
  byName: SetPlan[];
  /** The choices in use, by `choicesKey`. */
  byKey: Map<string, Int32Array>;
}

/** Each part of `earlier` whose content is unchanged stays the same object. */
export function compilePlan(sources: PlanSources, earlier?: CompiledPlan): CompiledPlan {
  const { config, groups, steering } = sources;
  const isKept = ({ routing }: Split, before: PlanSources): boolean =>
    before.groups[routing] === groups[routing] &&
    sameItems(before.config.routings[routing]!.regions, config.routings[routing]!.regions);
  // A split can change places from one plan to the next, so an earlier one is found by content.
  const byContent = new Map(earlier?.tables.splits.map((table) => [fingerprint(table), table]));
  const bySplit = new Map<Split, SplitTable>();
  const splits = steering.splits.map((split) => {
    let table = earlier?.bySplit.get(split);
    if (!table || !isKept(split, earlier!.sources)) {
      const compiled = compileSplit(config, groups, split);
      table = reuse(byContent.get(fingerprint(compiled)), compiled);
    }
    bySplit.set(split, table);
    return table;
  });
  const { byName, byKey } = planSets(sources, earlier);
  const table = { ...compileSets(sources.order, byName), regionKeys: regionKeys(config) };
  const tables = { steering: reuse(earlier?.tables.steering, table), splits };
  return { sources, bySplit, byName, byKey, tables };
}

function compileSplit(
  config: Pick<Config, 'regions' | 'routings'>,
  groups: Groups,
  { routing, starts, regions, shares, withdrawn = false }: Split,
): SplitTable {
  const rankOf = new Uint16Array(config.regions.length);
  new Uint16Array(config.routings[routing]!.regions).sort().forEach((region, rank) => {
    rankOf[region] = rank;
  });
  return {
    routing,
    withdrawn,
    starts: new Int32Array(starts),
    spread: new Uint8Array(groups[routing]!.map(({ spread }) => Number(spread))),
    regions: regions.slice(),
    ranks: regions.map((region) => rankOf[region]!),
    shares: new Float32Array(shares),
  };
}

const fingerprints = new WeakMap<SplitTable, number>();

function fingerprint(table: SplitTable): number {
  let hash = fingerprints.get(table);
  if (hash !== undefined) return hash;
  hash = table.withdrawn ? ~table.routing : table.routing;
  for (const { buffer } of [table.starts, table.regions, table.shares]) {
    hash = hashBytes(hash, new Uint8Array(buffer), 0, buffer.byteLength);
  }
  fingerprints.set(table, hash);
  return hash;
}

export function regionKeys({ regions }: Pick<Config, 'regions'>): Int32Array {
  return Int32Array.from(regions, ({ name }) => {
    const bytes = Buffer.from(name);
    return combine(hashBytes(1, bytes, 0, bytes.length), bytes.length);
  });
}

/** It looks only at the names that are new, or whose plans are. */
function planSets(
  { config, steering }: PlanSources,
  earlier: CompiledPlan | undefined,
): Pick<CompiledPlan, 'byName' | 'byKey'> {
  const byKey = new Map<string, Int32Array>();
  const keys = new Map<boolean[], { name: SteeredName; plan: NamePlan; key: string }>();
  let last: SetPlan | undefined;

  function planSet(name: SteeredName, plan: NamePlan): SetPlan {
    let known = keys.get(plan.serving);
    const isAlike =
      known?.plan.left === plan.left &&
      known?.name.type === name.type &&
      known.name.maxAnswers === name.maxAnswers;
    if (!isAlike) keys.set(plan.serving, (known = { name, plan, key: choicesKey(name, plan) }));
    const [{ key }, { split }, { pool = DEFAULT_POOL }] = [known!, plan, name];
    if (last?.key === key && last.split === split && last.pool === pool) return last;
    const choices = byKey.get(key) ?? earlier?.byKey.get(key) ?? compileChoices(name, plan);
    return { split, pool, key, choices };
  }

  const before = findEarlier(earlier?.sources.config.names ?? [], config.names);
  const earlierPlans = earlier?.sources.steering.names ?? [];
  const byName = config.names.map((name, position) => {
    const plan = steering.names[position]!;
    const was = before[position]!;
    const set =
      was >= 0 && earlierPlans[was] === plan ? earlier!.byName[was]! : planSet(name, plan);
    if (set !== last) byKey.set(set.key, set.choices);
    return (last = set);
  });
  return { byName, byKey };
}

function compileSets(order: number[][], byName: SetPlan[]): Omit<SteeringTable, 'regionKeys'> {
  const firstNames = new Int32Array(order.length);
  const positions = new Int32Array(order.reduce((sum, { length }) => sum + length, 0));
  let first = 0;
  order.forEach((held, overlay) => {
    firstNames[overlay] = first;
    positions.set(held, first);
    first += held.length;
  });

  const sets = new Int32Array(positions.length * SetField.WORDS);
  const starts = new Map<Int32Array, number>();
  const pools = new Map<string, number>();
  let [size, start, pool] = [0, 0, 0];
  let last: SetPlan | undefined;
  for (let at = 0; at < positions.length; at++) {
    const set = byName[positions[at]!]!;
    if (set !== last) {
      if (!starts.has(set.choices)) {
        starts.set(set.choices, size);
        size += set.choices.length;
      }
      if (!pools.has(set.pool)) pools.set(set.pool, pools.size);
      start = starts.get(set.choices)!;
      pool = pools.get(set.pool)!;
      last = set;
    }
    sets[at * SetField.WORDS + SetField.SPLIT] = set.split;
    sets[at * SetField.WORDS + SetField.CHOICES] = start;
    sets[at * SetField.WORDS + SetField.POOL] = pool;
  }
  const choices = new Int32Array(size);
  for (const [words, offset] of starts) choices.set(words, offset);
  return { firstNames, positions, sets, choices, poolNames: [...pools.keys()] };
}
