import { DEFAULT_POOL } from '../model/config.ts';
import type { DrainTarget } from '../model/drain.ts';
import type { Facts } from '../model/facts.ts';
import { listFirst } from '../model/text.ts';
import type { Prediction } from '../model/plan.ts';
import type { Steps } from '../model/steps.ts';
import { planInSteps, whatIf } from '../steering/plan/index.ts';
import { createBreather, inSlices } from '../system/breathe.ts';
import { listNames } from './changes.ts';
import { Refusal } from '../model/refusal.ts';
import type { PlannedPool, Snapshot } from '../control/index.ts';

const POOLS_SHOWN = 3;

/** A drain that is still ramping counts as complete, since it will be. */
function withDrainsEnded(facts: Facts): Facts {
  const ended = (drains?: Facts['drains']): Facts['drains'] =>
    new Map([...(drains?.keys() ?? [])].map((key) => [key, 1]));
  return { ...facts, drains: ended(facts.drains), drainedAddresses: ended(facts.drainedAddresses) };
}

/** As if drains had just begun, so that no report shows them yet. One that has begun stays as it is. */
export function withDrainsBegun(facts: Facts, targets: DrainTarget[]): Facts {
  const [drains, drainedAddresses] = [new Map(facts.drains), new Map(facts.drainedAddresses)];
  for (const { region, address } of targets) {
    const [held, key] = address === undefined ? [drains, region] : [drainedAddresses, address];
    if (!held.has(key)) held.set(key, 0);
  }
  return { ...facts, drains, drainedAddresses };
}

export type Predictable = Pick<PlannedPool, 'config' | 'groups' | 'facts' | 'state'>;

/** Predictions that start from what this gives need no round of their own. */
export function* afterDrains(pool: Predictable, nowMs: number): Steps<Predictable> {
  const { config, groups } = pool;
  const facts = withDrainsEnded(pool.facts);
  const { state } = yield* planInSteps(config, groups, facts, pool.state, nowMs);
  return { config, groups, facts, state };
}

export function predictRegionLoss(
  { config, groups, facts, state }: Predictable,
  nowMs: number,
  without: string[],
): Steps<Prediction> {
  return whatIf(config, groups, withDrainsEnded(facts), state, nowMs, without);
}

/** Each region shows the pool that would be fullest there. */
export function worstOf({ config }: Snapshot, pools: NonNullable<Prediction['pools']>): Prediction {
  const regions = new Map<string, Prediction['regions'][number]>(
    config.regions.map(({ name }) => [name, { name }]),
  );
  for (const region of pools.flatMap((pool) => pool.regions)) {
    const worst = regions.get(region.name)!.predictedHigh ?? -1;
    if ((region.predictedHigh ?? -1) > worst) regions.set(region.name, region);
  }
  return {
    regions: [...regions.values()],
    overloaded: [...new Set(pools.flatMap((pool) => pool.overloaded))],
    stranded: [...new Set(pools.flatMap((pool) => pool.stranded))],
    pools,
  };
}

/** Hundreds of predictions take seconds, so probes and planning go on meanwhile. */
export async function predictEach(
  snapshot: Snapshot,
  pools: PlannedPool[],
  predict: (pool: PlannedPool) => Steps<Prediction>,
): Promise<Prediction> {
  const breathe = createBreather();
  const parts: NonNullable<Prediction['pools']> = [];
  for (const pool of pools)
    parts.push({ pool: pool.name, ...(await inSlices(predict(pool), breathe)) });
  return worstOf(snapshot, parts);
}

/** For one pool, or else for each that has names in one of the regions. */
export async function predictLoss(
  snapshot: Snapshot,
  without: string[],
  pool?: string,
): Promise<Prediction> {
  const predict = (each: PlannedPool): Steps<Prediction> =>
    predictRegionLoss(each, snapshot.nowMs, without);
  if (pool !== undefined || snapshot.pools.size === 1) {
    return inSlices(predict(snapshot.pools.get(pool ?? DEFAULT_POOL)!));
  }
  const touched = [...snapshot.pools.values()].filter(
    ({ config: { names, regions } }) =>
      names.length > 0 &&
      (without.length === 0 || regions.some(({ name }) => without.includes(name))),
  );
  return predictEach(snapshot, touched, predict);
}

/** A drill stops itself above its load limit, so it is judged by that as well as by the ceiling. */
export function underLimit<Part extends Prediction>(prediction: Part, loadLimit?: number): Part {
  if (loadLimit === undefined) return prediction;
  const { regions, overloaded, pools } = prediction;
  const above = regions.filter(({ predictedHigh = 0 }) => predictedHigh > loadLimit);
  return {
    ...prediction,
    overloaded: [...new Set([...overloaded, ...above.map(({ name }) => name)])],
    pools: pools?.map((pool) => underLimit(pool, loadLimit)),
  };
}

export function isSurvivable({ overloaded, stranded }: Prediction): boolean {
  return overloaded.length === 0 && stranded.length === 0;
}

function describeRange({ predictedLoad, predictedHigh }: Prediction['regions'][number]): string {
  const [likely, high] = [predictedLoad?.toFixed(2), predictedHigh?.toFixed(2)];
  return likely === high ? `${likely}` : `${likely} or up to ${high}`;
}

function describeOverload(
  { pools }: Snapshot,
  { pool, regions, overloaded }: Prediction & { pool: string },
  loadLimit = Infinity,
): string | undefined {
  if (overloaded.length === 0) return undefined;
  const owner = pools.size > 1 ? `${pool} in ` : '';
  const loads = regions
    .filter(({ name }) => overloaded.includes(name))
    .map((region) => `${owner}${region.name} would reach ${describeRange(region)}`);
  const { ceiling } = pools.get(pool)!.config.capacity;
  const bound =
    loadLimit < ceiling ? `the drill's load limit of ${loadLimit}` : `the ceiling of ${ceiling}`;
  return `${loads.join(' and ')}, above ${bound}`;
}

/** Refuses to take regions out where that would strand clients or, unless forced, overload others. */
export async function requireSafeLoss(
  snapshot: Snapshot,
  regions: string[],
  force: boolean,
  pool?: string,
  loadLimit?: number,
): Promise<Prediction> {
  const prediction = underLimit(await predictLoss(snapshot, regions, pool), loadLimit);
  const { stranded } = prediction;
  const loss = `Without ${regions.join(' and ')}`;
  if (stranded.length > 0) {
    const message = `${loss}, some clients of ${listNames(stranded)} would have no allowed region. This cannot be forced.`;
    throw new Refusal('conflict', message, prediction);
  }
  if (!force) requireRoom(snapshot, prediction, loss, pool, loadLimit);
  return prediction;
}

export function requireRoom(
  snapshot: Snapshot,
  prediction: Prediction,
  loss: string,
  pool?: string,
  loadLimit?: number,
): void {
  if (prediction.overloaded.length === 0) return;
  const parts = prediction.pools ?? [{ pool: pool ?? DEFAULT_POOL, ...prediction }];
  const causes = parts.flatMap((part) => describeOverload(snapshot, part, loadLimit) ?? []);
  const message = `${loss}, ${listFirst(POOLS_SHOWN, causes)}. Force it to go on.`;
  throw new Refusal('conflict', message, prediction);
}
