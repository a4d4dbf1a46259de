import { findPlaces, type PlannedPool, type Snapshot } from '../control/index.ts';
import { DEFAULT_POOL, type SteeredName } from '../model/config.ts';
import { describeTarget, type DrainTarget } from '../model/drain.ts';
import { sum } from '../model/numbers.ts';
import type { Prediction } from '../model/plan.ts';
import { Refusal } from '../model/refusal.ts';
import type { Steps } from '../model/steps.ts';
import { newlyStranded } from '../steering/plan/index.ts';
import { listNames } from './changes.ts';
import { afterDrains, predictEach, predictLoss, predictRegionLoss, requireRoom } from './safety.ts';

/** By region: how many times its present part of the load falls on each address that is left. */
function crowding({ config, facts }: PlannedPool, after: PlannedPool['facts']): number[] {
  const factors = config.regions.map(() => 1);
  for (const { records } of config.names) {
    const drained = records.filter(({ value }) => after.drainedAddresses?.has(value));
    for (const region of new Set(drained.map(({ region }) => region))) {
      const live = records.filter((it) => it.region === region && !facts.down.has(it.check ?? ''));
      const left = ({ drainedAddresses }: typeof facts): number =>
        sum(live.map(({ value, weight }) => weight * (1 - (drainedAddresses?.get(value) ?? 0))));
      if (left(after) > 0) factors[region] = Math.max(factors[region]!, left(facts) / left(after));
    }
  }
  return factors;
}

export function* predictWithout(
  pool: PlannedPool,
  addresses: string[],
  nowMs: number,
): Steps<Prediction> {
  const drainedAddresses = new Map(pool.facts.drainedAddresses);
  for (const address of addresses) drainedAddresses.set(address, 1);
  const before = yield* afterDrains(pool, nowMs);
  const after = yield* afterDrains({ ...pool, facts: { ...pool.facts, drainedAddresses } }, nowMs);
  const factors = crowding(pool, after.facts);
  const regions = (yield* predictRegionLoss(after, nowMs, [])).regions.map(
    ({ name, load, predictedLoad, predictedLow, predictedHigh }, at) => ({
      name,
      load,
      predictedLoad: predictedLoad && predictedLoad * factors[at]!,
      predictedLow: predictedLow && predictedLow * factors[at]!,
      predictedHigh: predictedHigh && predictedHigh * factors[at]!,
    }),
  );
  const overloaded = regions.filter(
    ({ predictedHigh = 0 }) => predictedHigh > pool.config.capacity.ceiling,
  );
  return {
    regions,
    overloaded: overloaded.map(({ name }) => name),
    stranded: newlyStranded(before.state, after.state),
  };
}

export async function predictDrain(
  snapshot: Snapshot,
  target: DrainTarget,
  within?: string[],
): Promise<Prediction> {
  const { address, region, pool } = target;
  if (address === undefined) return predictLoss(snapshot, [region], pool);
  const names = new Set(findPlaces(snapshot.config, target, within).map(({ pool }) => pool));
  const worst = await predictEach(
    snapshot,
    [...names].map((name) => snapshot.pools.get(name)!),
    (each) => predictWithout(each, [address], snapshot.nowMs),
  );
  return snapshot.pools.size > 1 ? worst : { ...worst, pools: undefined };
}

/** One name with nowhere else to go must not keep all the others from leaving. */
export async function requireSafeDrain(
  snapshot: Snapshot,
  target: DrainTarget,
  force: boolean,
  within?: string[],
): Promise<Prediction> {
  const prediction = await predictDrain(snapshot, target, within);
  const loss = `Without ${describeTarget(target)}`;
  if (prediction.stranded.length > 0) {
    const forcible = canForce(snapshot, target, prediction, within);
    const advice = forcible
      ? 'Force it to move the rest, and leave those where they are.'
      : 'This cannot be forced.';
    if (!force || !forcible) {
      const message = `${loss}, some clients of ${listNames(prediction.stranded)} would have no allowed region. ${advice}`;
      throw new Refusal('conflict', message, prediction);
    }
  }
  if (!force) requireRoom(snapshot, prediction, loss, target.pool);
  return prediction;
}

/** Whether some name would get wholly clear of the target. */
function canForce(
  { config }: Snapshot,
  target: DrainTarget,
  { stranded }: Prediction,
  within?: string[],
): boolean {
  const staying = new Set(stranded);
  const isThere = ({ pool = DEFAULT_POOL, records }: SteeredName): boolean =>
    (target.pool ?? pool) === pool &&
    (within?.includes(pool) ?? true) &&
    records.some(
      ({ value, region }) =>
        value === target.address || config.regions[region]!.name === target.region,
    );
  return config.names.some((name) => !staying.has(name.name) && isThere(name));
}
