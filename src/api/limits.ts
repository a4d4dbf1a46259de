import type { FastifyRequest } from 'fastify';
import { findPlaces, type MatchedDrain, type Snapshot } from '../control/index.ts';
import { DEFAULT_POOL, type Token } from '../model/config.ts';
import type { DrainTarget } from '../model/drain.ts';
import type { Event } from '../model/event.ts';
import { allowsName, allowsPool, requirePool } from '../model/limits.ts';
import { Refusal } from '../model/refusal.ts';
import { findTarget } from '../operations/index.ts';
import type { RegionsView } from './views/regions.ts';

/** A route is closed to a limited token unless it names a pool, or says how it keeps to limits. */
export function outsideLimits(token: Token, request: FastifyRequest): string | undefined {
  if (!token.limits) return undefined;
  const { limits } = request.routeOptions.config;
  const { pool = limits === 'default-pool' ? DEFAULT_POOL : undefined } = request.params as {
    pool?: string;
  };
  if (pool !== undefined)
    return allowsPool(token, pool) ? undefined : `The pool ${pool} is outside this token's limits.`;
  return limits
    ? undefined
    : 'This concerns every pool, and the token is limited to some pools and names.';
}

/** Leaving the pool out means all of them. */
export function requireNamedPool(token: Token, pool: string | undefined): void {
  if (pool !== undefined) requirePool(token, pool);
  else if (token.limits)
    throw new Refusal('forbidden', 'This token is limited to some pools: name one of them.');
}

/** An address is a team's to drain, in its own pools, whoever else lists it. */
export function requireTarget(token: Token, snapshot: Snapshot, given: DrainTarget): void {
  if (!token.limits) return;
  if (given.address === undefined) return requireNamedPool(token, given.pool);
  // Its own drain outlives the address, and it can still lift that.
  const left = snapshot.drains.some(
    ({ target, by }) => target.address === given.address && by === token.name,
  );
  if (left) return;
  const places = findPlaces(snapshot.config, findTarget(snapshot, given));
  if (!places.some(({ pool }) => allowsPool(token, pool)))
    throw new Refusal('forbidden', "That address is only in pools outside this token's limits.");
}

/** What concerns every pool, such as a region's drain, concerns the team's too. */
export function seesPool(token: Token, pool: string | undefined): boolean {
  return pool === undefined || allowsPool(token, pool);
}

export function seesDrain(token: Token, { target, pools, by }: MatchedDrain): boolean {
  if (!token.limits || target.address === undefined) return seesPool(token, target.pool);
  return by === token.name || [...pools].some((pool) => allowsPool(token, pool));
}

/** An event as a token may see it, if at all. */
export function eventFor(token: Token, event: Event): Event | undefined {
  if (!token.limits || event.by === token.name) return event;
  const names = event.names?.filter((name) => allowsName(token, name.split(' ')[0]!));
  if (event.pool !== undefined) return allowsPool(token, event.pool) ? event : undefined;
  if (event.pools) {
    const pools = event.pools.filter((pool) => allowsPool(token, pool));
    return pools.length > 0 ? { ...event, pools } : undefined;
  }
  if (names?.length) return { ...event, names };
  const isGeneral = !names && !event.address && event.type !== 'config' && event.type !== 'alert';
  return isGeneral ? event : undefined;
}

/** The regions without other teams' pools, names and probes. */
export function regionsFor(token: Token, view: RegionsView): RegionsView {
  if (!token.limits) return view;
  return {
    ...view,
    regions: view.regions.map((region) => ({
      ...region,
      failures: [],
      pools: region.pools?.filter(({ name }) => allowsPool(token, name)),
    })),
    giving_way: view.giving_way.flatMap((each) => {
      const names = each.names.filter((name) => allowsName(token, name));
      return names.length > 0 ? { ...each, names, total: names.length } : [];
    }),
  };
}
