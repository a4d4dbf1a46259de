import type { Controller, PlannedPool, Snapshot } from '../../control/index.ts';
import type { Drill } from '../../model/drill.ts';
import type { Prediction, RegionStatus } from '../../model/plan.ts';
import { findPlace, findPool, placeName } from '../../model/pools.ts';
import { Refusal } from '../../model/refusal.ts';
import { judgeOnPresent } from '../present.ts';
import { requireSafeLoss } from '../safety.ts';
import { poolsOf, troubledRegions } from './danger.ts';

const ALREADY_OUT: Partial<Record<RegionStatus, string>> = {
  drained: 'drained',
  draining: 'being drained',
  down: 'down',
};

export interface DrillScope extends Pick<Drill, 'pool' | 'regions'> {
  loadLimit?: number;
  force: boolean;
}

function sendsClientsTo({ config, plan }: PlannedPool, regions: string[]): boolean {
  const isDrilled = config.regions.map(({ name }) => regions.includes(name));
  return plan.steering.splits.some(
    (split) => !split.withdrawn && split.regions.some((region) => isDrilled[region]),
  );
}

/** A drill that moves nobody would pass without having tested anything. */
export function whyNotDrill(
  scope: Pick<Drill, 'pool' | 'regions'>,
  snapshot: Snapshot,
): string | undefined {
  const { pool, regions } = scope;
  const pools = poolsOf(scope, snapshot).filter(({ config }) => config.names.length > 0);
  const { facts } = pool === undefined ? snapshot : snapshot.pools.get(pool)!;
  for (const region of regions) {
    if (facts.drilled.has(region)) return `${placeName(pool, region)} is already in a drill.`;
    const states = pools.flatMap(({ config, plan }) => {
      const index = plan.regions.findIndex(({ name }) => name === region);
      const isUsed = config.routings.some((routing) => routing.regions.includes(index));
      return isUsed ? [ALREADY_OUT[plan.regions[index]!.status]] : [];
    });
    if (states.length > 0 && states.every(Boolean)) {
      return `${placeName(pool, region)} is already ${[...new Set(states)].join(' or ')}, so a drill would show nothing.`;
    }
  }
  if (pools.some((each) => sendsClientsTo(each, regions))) return undefined;
  return `No client is sent to ${placeName(pool, regions.join(' or '))} now, so a drill would show nothing.`;
}

/** The report follows each region's fullest pool, which need not be the same before and after. */
function fullestOf({ regions, pools = [] }: Prediction): Drill['predicted'] {
  const fullest = new Map(
    regions.map(({ name, load, predictedLoad }) => [name, { name, load, predictedLoad }]),
  );
  for (const region of pools.flatMap((pool) => pool.regions)) {
    const most = fullest.get(region.name)!;
    for (const figure of ['load', 'predictedLoad'] as const) {
      if ((region[figure] ?? -1) > (most[figure] ?? -1)) most[figure] = region[figure];
    }
  }
  return [...fullest.values()];
}

type Prepared = Omit<Drill, 'durationMs' | 'by' | 'node' | 'startedAt'>;

async function judgeDrill(
  snapshot: Snapshot,
  { loadLimit, force, ...given }: DrillScope,
): Promise<Prepared> {
  const planned = given.pool === undefined ? undefined : findPool(snapshot.pools, given.pool);
  const pool = planned?.name;
  const named = given.regions.map((region) => findPlace(snapshot, { pool, region }).region);
  const scope = { pool, regions: [...new Set(named)] };
  const objection = whyNotDrill(scope, snapshot);
  if (objection) throw new Refusal('conflict', objection);
  const prediction = await requireSafeLoss(snapshot, scope.regions, force, pool, loadLimit);
  return {
    ...scope,
    ownCeilings: loadLimit === undefined,
    forced: force,
    failing: troubledRegions(scope, snapshot),
    loadLimit: loadLimit ?? (planned ?? snapshot).config.capacity.ceiling,
    predicted: fullestOf(prediction),
  };
}

/** What a drill takes from the moment of its start. It refuses one that is pointless or unsafe. */
export async function prepareDrill(
  controller: Pick<Controller, 'snapshot'>,
  scope: DrillScope,
): Promise<Prepared> {
  const { result, isOutdated } = await judgeOnPresent(
    controller,
    (snapshot) => judgeDrill(snapshot, scope),
    (drill, snapshot) => poolsOf(drill, snapshot).map(({ name }) => name),
  );
  if (!isOutdated) return result;
  throw new Refusal(
    'conflict',
    'Its pools kept changing while the drill was being judged. Try again once they are steady.',
  );
}
