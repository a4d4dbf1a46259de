import type { Drill } from '../../model/drill.ts';
import type { RegionIndex, SteeredName } from '../../model/config.ts';
import { placeName, poolLabel } from '../../model/pools.ts';
import type { PlannedPool, Snapshot } from '../../control/index.ts';

/** The pools that a drill takes regions from. What happens to the others is none of its doing. */
export function poolsOf(
  { pool, regions }: Pick<Drill, 'pool' | 'regions'>,
  now: Snapshot,
): PlannedPool[] {
  if (pool !== undefined) return [now.pools.get(pool) ?? []].flat();
  return [...now.pools.values()].filter(({ config }) =>
    config.regions.some(({ name }) => regions.includes(name)),
  );
}

/** Each failure or ejection as a sentence, with its region. */
function troubles({ name: pool, config, facts, plan }: PlannedPool): Map<string, string> {
  const found = new Map<string, string>();
  for (const { name, breaker } of plan.regions) {
    if (breaker !== 'closed')
      found.set(
        `${placeName(poolLabel(pool), name)} was ejected for its errors during the drill.`,
        name,
      );
  }
  for (const name of facts.down.size > 0 ? config.names : []) {
    for (const index of failedRegions(name, facts.down)) {
      const region = config.regions[index]!.name;
      found.set(`${region} failed for ${name.name} ${name.type} during the drill.`, region);
    }
  }
  return found;
}

export function troubledRegions(drill: Pick<Drill, 'pool' | 'regions'>, now: Snapshot): string[] {
  return [...new Set(poolsOf(drill, now).flatMap((pool) => [...troubles(pool).values()]))];
}

/** Why a drill must stop, if it must. Without `before`, this node has not been watching it. */
export function findDanger(
  drill: Drill,
  sinceMs: number,
  now: Snapshot,
  before: Snapshot | undefined,
): string | undefined {
  for (const pool of poolsOf(drill, now)) {
    const danger = dangerTo(drill, sinceMs, pool, before?.pools.get(pool.name));
    if (danger) return danger;
  }
  return undefined;
}

function dangerTo(
  drill: Drill,
  sinceMs: number,
  now: PlannedPool,
  before: PlannedPool | undefined,
): string | undefined {
  if (now === before) return undefined;
  const limit = drill.ownCeilings ? now.config.capacity.ceiling : drill.loadLimit;
  for (const { name } of now.plan.regions) {
    const load = drill.regions.includes(name) ? undefined : now.facts.loads.get(name);
    if (load && load.arrivedMs > sinceMs && load.ratio > limit) {
      return `${placeName(poolLabel(now.name), name)} reached a load of ${load.ratio.toFixed(2)}, above the limit of ${limit}.`;
    }
  }
  if (now.plan === before?.plan) return undefined;
  const earlier = before && troubles(before);
  for (const [sentence, region] of troubles(now)) {
    const known = earlier ? earlier.has(sentence) : drill.failing?.includes(region);
    if (!known && !drill.regions.includes(region)) return sentence;
  }
  return undefined;
}

/** The regions where every record of a name is down. */
function failedRegions({ records }: SteeredName, down: ReadonlySet<string>): RegionIndex[] {
  const regions = new Set(records.map(({ region }) => region));
  for (const { region, check } of records) {
    if (check === undefined || !down.has(check)) regions.delete(region);
  }
  return [...regions];
}
