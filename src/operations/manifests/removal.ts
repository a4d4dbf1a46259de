import type { Item, Snapshot } from '../../control/index.ts';
import type { Prediction } from '../../model/plan.ts';
import { groupBy } from '../../model/lists.ts';
import { predictWithout } from '../drain-safety.ts';
import { predictEach, withDrainsBegun } from '../safety.ts';

export interface Removal {
  /** By pool: the addresses that stop taking load, with no new one in their region to take it. */
  addresses: Map<string, Set<string>>;
  /** The names that lose a region or change their rules. */
  rerouted: Set<string>;
  /** The pools of those addresses and names. */
  narrowed: Set<string>;
  /** Some pool gains a region, whose capacity nobody has reported yet. */
  gainsRegion: boolean;
}

function servingByRegion({ records }: Item): Map<string, string[]> {
  const serving = [...records.values()].filter(({ weight }) => weight > 0);
  const regions = [...groupBy(serving, ({ region }) => region)];
  return new Map(regions.map(([region, own]) => [region, own.map(({ value }) => value)]));
}

/** A name that goes takes its load with it, so only those that stay count. */
export function removalOf(pairs: [Item?, Item?][]): Removal {
  const removal: Removal = {
    addresses: new Map(),
    rerouted: new Set(),
    narrowed: new Set(),
    gainsRegion: false,
  };
  for (const [old, next] of pairs) {
    if (old?.kind !== 'name' || !next || old.pool !== next.pool) continue;
    const kept = new Set([...next.records.values()].map(({ region }) => region));
    if (
      old.rules !== next.rules ||
      [...old.records.values()].some(({ region }) => !kept.has(region))
    ) {
      removal.rerouted.add(old.name);
      removal.narrowed.add(old.pool!);
    }
    const [before, after] = [servingByRegion(old), servingByRegion(next)];
    if ([...after.keys()].some((region) => !before.has(region))) removal.gainsRegion = true;
    for (const [region, values] of before) {
      const left = new Set(after.get(region));
      const gone = values.filter((value) => !left.has(value));
      for (const value of gone.slice(0, Math.max(0, values.length - left.size)))
        removal.addresses.set(
          old.pool!,
          (removal.addresses.get(old.pool!) ?? new Set()).add(value),
        );
    }
  }
  for (const pool of removal.addresses.keys()) removal.narrowed.add(pool);
  return removal;
}

export function withRemovalBegun(snapshot: Snapshot, { addresses }: Removal): Snapshot {
  const pools = new Map(snapshot.pools);
  for (const [name, gone] of addresses) {
    const pool = pools.get(name);
    const targets = [...gone].map((address) => ({ address }));
    if (pool) pools.set(name, { ...pool, facts: withDrainsBegun(pool.facts, targets) });
  }
  return { ...snapshot, pools };
}

/** A pool that reports no load has none to move, which only a dry run troubles to show. */
export function needsPrediction(
  { pools }: Snapshot,
  { addresses }: Removal,
  dryRun: boolean,
): boolean {
  return [...addresses.keys()].some(
    (pool) => pools.has(pool) && (dryRun || pools.get(pool)!.facts.loads.size > 0),
  );
}

/** Whether the rest could carry the load. */
export function predictRemoval(snapshot: Snapshot, { addresses }: Removal): Promise<Prediction> {
  return predictEach(
    snapshot,
    [...addresses.keys()].flatMap((pool) => snapshot.pools.get(pool) ?? []),
    (pool) => predictWithout(pool, [...addresses.get(pool.name)!], snapshot.nowMs),
  );
}
