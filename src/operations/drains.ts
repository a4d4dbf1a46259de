import { randomUUID } from 'node:crypto';
import { findPlaces, holdsRegion, LIFT_MS, LIFTS, ownAddresses } from '../control/index.ts';
import type { Controller, MatchedDrain, Snapshot } from '../control/index.ts';
import { decideDrain } from '../fleet/index.ts';
import { canonicalAddress } from '../model/address.ts';
import { describeTarget, sameTarget, type DrainTarget } from '../model/drain.ts';
import type { EventSink } from '../model/event.ts';
import type { Prediction } from '../model/plan.ts';
import { Refusal } from '../model/refusal.ts';
import { findPlace, findPool } from '../model/pools.ts';
import type { Store } from '../model/store.ts';
import { formatDuration, type Clock } from '../model/time.ts';
import { listNames } from './changes.ts';
import { predictDrain, requireSafeDrain } from './drain-safety.ts';
import { requireSafeWithComing, type Coming } from './manifests/coming.ts';
import { judgeOnPresent } from './present.ts';

interface DrainParts {
  store: Store;
  controller: Controller;
  events: EventSink;
  clock: Clock;
  manifests: { coming(): Coming };
}

export interface UndrainRequest {
  by: string;
  reason?: string;
  /** The pools of a limited token. An address is drained, or let back, in no other. */
  within?: string[];
}

export interface DrainRequest extends UndrainRequest {
  overMs: number;
  force: boolean;
}

export interface DrainOutcome {
  target: DrainTarget;
  shared: boolean;
  prediction?: Prediction;
}

function spell({ region, pool, address }: DrainTarget): DrainTarget {
  if (address === undefined) return { region: region.toLowerCase(), pool: pool?.toLowerCase() };
  const canonical = canonicalAddress(address.replace(/^\[(.*)\]$/, '$1'));
  return { address: canonical ?? address.toLowerCase().replace(/\.$/, '') };
}

/** The configuration's own spelling of a target that it has. */
export function findTarget({ config, pools }: Snapshot, given: DrainTarget): DrainTarget {
  if (given.address === undefined) {
    const pool = given.pool === undefined ? undefined : findPool(pools, given.pool).name;
    return { region: findPlace({ config, pools }, given).region, pool };
  }
  const target = spell(given);
  if (findPlaces(config, target).length > 0) return target;
  throw new Refusal('unknown', `No steered name has the address ${JSON.stringify(given.address)}.`);
}

/** The drains that take out all of a target: its own, and wider ones. */
export function drainsHolding({ config, drains }: Snapshot, target: DrainTarget): MatchedDrain[] {
  const { address, region, pool } = target;
  if (address === undefined) return drains.filter((drain) => holdsRegion(drain, region, pool));
  const places = findPlaces(config, target);
  return drains.filter(
    (drain) =>
      sameTarget(drain.target, target) ||
      drain.heirs.some(({ addresses }) => addresses.includes(address)) ||
      (places.length > 0 && places.every(({ region, pool }) => holdsRegion(drain, region, pool))),
  );
}

function describeDrain(target: DrainTarget, pools: string[] | undefined): string {
  const where = target.address && pools?.length ? ` in ${pools.join(' and ')}` : '';
  return describeTarget(target) + where;
}

/** A team's drain of an address that has since gone to another pool has moved none of that load. */
function findEarlier(
  { config, drains }: Snapshot,
  target: DrainTarget,
  within?: string[],
): MatchedDrain | undefined {
  const places = findPlaces(config, target, within);
  return drains.find(
    (drain) =>
      sameTarget(drain.target, target) &&
      places.every(({ pool }) => drain.within?.includes(pool) ?? true),
  );
}

async function judgeDrain(
  snapshot: Snapshot,
  coming: Coming,
  given: DrainTarget,
  force: boolean,
  within?: string[],
): Promise<{ target: DrainTarget; prediction: Prediction }> {
  const target = findTarget(snapshot, given);
  // Repeating a finished drain moves no load, so a script's retry needs no force.
  if (findEarlier(snapshot, target, within)?.progress === 1)
    return { target, prediction: await predictDrain(snapshot, target, within) };
  const prediction = await requireSafeDrain(snapshot, target, force, within);
  if (!force) await requireSafeWithComing(snapshot, coming, target, within);
  return { target, prediction };
}

export async function drain(
  { store, controller, events, clock, manifests }: DrainParts,
  given: DrainTarget,
  { overMs, force, by, within, ...request }: DrainRequest,
): Promise<DrainOutcome> {
  const {
    result: { target, prediction },
  } = await judgeOnPresent(
    controller,
    (snapshot) => judgeDrain(snapshot, manifests.coming(), given, force, within),
    ({ target }, { config }) => findPlaces(config, target, within).map(({ pool }) => pool),
  );
  // An earlier ramp has gone on during the prediction, and must not be wound back.
  if (findEarlier(controller.snapshot(), target, within)) await controller.refresh('health');
  const snapshot = controller.snapshot();
  const places = findPlaces(snapshot.config, target, within);
  const earlier = findEarlier(snapshot, target, within);
  const reason = request.reason ?? earlier?.reason;
  const addresses = [...(earlier?.addresses ?? ownAddresses(snapshot.config, target))];
  const { shared } = await decideDrain(store, target, {
    startedAt: clock.wallMs(),
    overMs,
    fromProgress: earlier?.progress ?? 0,
    forced: force,
    reason,
    by,
    within,
    addresses: addresses.length > 0 ? addresses : undefined,
  });
  const subject = describeDrain(target, within && [...new Set(places.map(({ pool }) => pool))]);
  const { stranded } = prediction;
  const message = [
    overMs > 0 ? `Draining ${subject} over ${formatDuration(overMs)}` : `Drained ${subject}`,
    force ? ', by force' : '',
    stranded.length > 0 ? `; clients of ${listNames(stranded)} stay` : '',
  ].join('');
  await events.record({ type: 'drain', ...target, message, reason, by });
  return { target, shared, prediction };
}

function ejectedPools({ pools }: Snapshot, { region, pool }: DrainTarget): string[] {
  return [...pools.values()]
    .filter(({ name }) => (pool ?? name) === name)
    .filter(({ plan }) => plan.regions.some((it) => it.name === region && it.breaker !== 'closed'))
    .map(({ name }) => name);
}

/** A team lifts the drains of an address that hold only its pools, and its own that hold none. */
function mayLift(
  { target, pools, by: maker }: MatchedDrain,
  { by, within }: UndrainRequest,
): boolean {
  if (!within || target.address === undefined) return true;
  return pools.size > 0 ? [...pools].every((pool) => within.includes(pool)) : maker === by;
}

/** Lifts a drain by the name that it was given, or by the one that its region or pool now has, and any ejection. */
export async function undrain(
  { store, controller, events, clock }: DrainParts,
  given: DrainTarget,
  request: UndrainRequest,
): Promise<DrainOutcome> {
  const { reason, by, within } = request;
  const snapshot = controller.snapshot();
  const { drains } = snapshot;
  // A drain outlives the removal of what it names, and can still be lifted.
  const own = drains.filter((it) => sameTarget(it.target, spell(given)) && mayLift(it, request));
  const target = own[0]?.target ?? findTarget(snapshot, given);
  const renamed = drains.filter(
    (drain) =>
      (drain.target.pool === undefined) === (target.pool === undefined) &&
      drain.heirs.some(
        ({ region, pool }) => region === target.region && pool === (target.pool ?? pool),
      ),
  );
  const lifted = [...own, ...renamed];
  let shared = true;
  for (const drain of own.length > 0 ? lifted : [{ target, within }, ...renamed])
    shared = (await decideDrain(store, drain.target, null, drain.within)).shared && shared;
  if (lifted.length > 0) {
    const message = `Undrained ${describeTarget(target)}`;
    await events.record({ type: 'drain', ...target, message, reason, by });
  }
  const pools = ejectedPools(snapshot, target);
  if (pools.length > 0) {
    const lift = { region: target.region!, pools, at: clock.wallMs() };
    shared = (await store.decide(LIFTS, randomUUID(), lift)).shared && shared;
    const message = `Held the breaker of ${describeTarget(target)} closed for ${formatDuration(LIFT_MS)}`;
    await events.record({ type: 'drain', ...target, message, reason, by });
  }
  return { target, shared };
}
