// A pool's members are decisions, and their renewals are observations. That a lease has run out is
// a decision too, or a restart would bring the member back. It is not a tombstone: a renewal that
// its writer could not hear of overrules it.
import { z } from 'zod';
import { groupBy, sameItems } from '../model/lists.ts';
import { contentOf, memberKey, type MembersByPool, type PoolMember } from '../model/member.ts';
import type { Intent, IntentTopic, Store } from '../model/store.ts';
import { DAY_MS, HOUR_MS, type Clock } from '../model/time.ts';
import { isLive } from './members.ts';
import type { Fleet } from './membership.ts';
import { RENEWALS, shareRenewals } from './renewals.ts';

/** A renewal leaves its node within this of the next heartbeat. */
const RENEWAL_LAG_MS = 300;
/** A process that did not run for this long could take no renewal. */
const STALL_MS = 5000;
const TIDY_MS = 60_000;
const RETIRED_LIFE_MS = 30 * DAY_MS;

export const POOL_MEMBERS: IntentTopic<PoolMember> = {
  kind: 'intent',
  name: 'pool-member',
  schema: z.object({
    pool: z.string(),
    id: z.string(),
    serial: z.string(),
    value: z.string(),
    region: z.string(),
    weight: z.number().min(0),
    healthy: z.number().min(0).max(1),
    leaseMs: z.number().positive().optional(),
    by: z.string(),
    confined: z.boolean().optional(),
    retired: z.object({ at: z.number(), manifest: z.string().optional() }).optional(),
  }),
  // Autoscalers never use an id twice.
  tombstoneLifeMs: 30 * DAY_MS,
  bulk: true,
  purpose: (member) => contentOf(member) + (member.retired ? ' retired' : ''),
};

/** The serials of members whose leases ran out together. */
export const LAPSES: IntentTopic<string[]> = {
  kind: 'intent',
  name: 'member-lapse',
  incidental: true,
  schema: z.array(z.string()),
  lifeMs: 7 * DAY_MS,
};

export const LEASE_TOPICS = [POOL_MEMBERS, LAPSES, RENEWALS];

export interface LeaseParts {
  store: Pick<Store, 'intents' | 'observations' | 'observe' | 'status'>;
  fleet: Pick<Fleet, 'peers' | 'isCutOff'>;
  clock: Clock;
}

/** Sets of a pool's members, by id, of which some must stay for its names to have an answer. */
export type Lifelines = (pool: string) => string[][];

export interface Review {
  /** Their leases have run out, and they can go. */
  lapsing: PoolMember[];
  /** The keys of those whose leases have run out, and that cannot. */
  held: ReadonlySet<string>;
  /** They lapsed or lost their pool long ago, and need no longer be stored. */
  forgotten: PoolMember[];
}

/** It has no timer and does no I/O, so it can be simulated. */
export interface Leases {
  /** Those that stand. It is the same object until one changes. */
  members(): MembersByPool;
  /** The member, if a registration that repeats it would be only a renewal. */
  renewable(key: string): PoolMember | undefined;
  renew(key: string): void;
  /** No lease runs here for now, since renewals might not reach us. */
  isPaused(): boolean;
  /** To be called every `TICK_MS`. */
  tick(): void;
  review(lifelines: Lifelines): Review;
}

export function trackLeases({ store, fleet, clock }: LeaseParts): Leases {
  const renewals = shareRenewals(store, clock);
  let tickedMs = clock.monotonicMs();
  let tidiedMs = tickedMs;
  /** Since when every renewal has been able to reach us. */
  let listeningMs = tickedMs;
  let paused = false;
  let lapses = { of: store.intents(LAPSES), seenMs: new Map<string, number>(), read: false };
  let standing = { inputs: [] as unknown[], untilMs: 0, byPool: new Map() as MembersByPool };

  /** By serial: when we heard that it lapsed. */
  function lapsed(): ReadonlyMap<string, number> {
    const of = store.intents(LAPSES);
    if (of === lapses.of && lapses.read) return lapses.seenMs;
    const seenMs = new Map<string, number>();
    for (const lapse of of.values())
      for (const serial of lapse.value) seenMs.set(serial, lapse.seenMs);
    lapses = { of, seenMs, read: true };
    return seenMs;
  }

  const renewedUntilMs = (member: PoolMember): number =>
    renewals.lastOf(memberKey(member)) + (member.leaseMs ?? Infinity);

  function members(): MembersByPool {
    const [stored, gone] = [store.intents(POOL_MEMBERS), lapsed()];
    const nowMs = clock.monotonicMs();
    if (sameItems(standing.inputs, [stored, gone]) && nowMs < standing.untilMs)
      return standing.byPool;
    let untilMs = Infinity;
    const all: PoolMember[] = [];
    for (const { value: member } of stored.values()) {
      if (member.retired) continue;
      const isGone = gone.has(member.serial);
      if (isGone) untilMs = Math.min(untilMs, nowMs + RENEWAL_LAG_MS);
      if (!isGone || renewedUntilMs(member) > nowMs) all.push(member);
    }
    const before = standing.byPool;
    const byPool = new Map<string, readonly PoolMember[]>();
    for (const [pool, list] of groupBy(all, ({ pool }) => pool)) {
      list.sort((a, b) => (a.id < b.id ? -1 : 1));
      byPool.set(pool, sameItems(before.get(pool) ?? [], list) ? before.get(pool)! : list);
    }
    const same =
      byPool.size === before.size && [...byPool].every(([pool, list]) => before.get(pool) === list);
    standing = { inputs: [stored, gone], untilMs, byPool: same ? before : byPool };
    return standing.byPool;
  }

  function deadlineOf({ value: member, seenMs }: Intent<PoolMember>): number {
    if (member.leaseMs === undefined) return Infinity;
    return Math.max(renewals.lastOf(memberKey(member)), seenMs, listeningMs) + member.leaseMs;
  }

  function isApart(): boolean {
    const { redis } = store.status();
    return (redis !== 'none' && redis !== 'connected') || fleet.isCutOff();
  }

  /** We know of every renewal that a live node took before this. */
  function heardMs(): number {
    const nowMs = clock.monotonicMs();
    const peers = fleet
      .peers()
      .filter((peer) => peer.value.role === 'server' && isLive(peer, nowMs));
    return Math.min(nowMs, ...peers.map(({ writtenMs }) => writtenMs - RENEWAL_LAG_MS));
  }

  /** Members that fall silent together run out one by one. The last must not be left with all the load. */
  function findHeld(due: PoolMember[], lifelines: Lifelines, untilMs: number): Set<string> {
    const stored = store.intents(POOL_MEMBERS);
    const deadline = (pool: string, id: string): number => {
      const intent = stored.get(memberKey({ pool, id }));
      return intent && !lapsed().has(intent.value.serial) ? deadlineOf(intent) : -Infinity;
    };
    const held = new Set<string>();
    for (const [pool, own] of groupBy(due, ({ pool }) => pool)) {
      for (const ids of lifelines(pool)) {
        const latestMs = Math.max(...ids.map((id) => deadline(pool, id)));
        const among = new Set(ids);
        for (const member of own.filter(({ id }) => among.has(id))) {
          const outlived =
            latestMs > Math.max(untilMs, deadline(pool, member.id) + member.leaseMs! / 2);
          if (!outlived) held.add(memberKey(member));
        }
      }
    }
    return held;
  }

  return {
    members,
    renewable(key) {
      const member = store.intents(POOL_MEMBERS).get(key)?.value;
      return member && !member.retired && !lapsed().has(member.serial) ? member : undefined;
    },
    renew: (key) => renewals.add(key),
    isPaused: () => paused,
    tick() {
      const nowMs = clock.monotonicMs();
      const wasPaused = paused || nowMs - tickedMs > STALL_MS;
      paused = isApart();
      tickedMs = nowMs;
      if (paused || wasPaused) listeningMs = nowMs;
      renewals.exchange(wasPaused && !paused);
      if (nowMs - tidiedMs < TIDY_MS) return;
      tidiedMs = nowMs;
      renewals.keepOnly(store.intents(POOL_MEMBERS));
    },
    review(lifelines) {
      const [gone, untilMs] = [lapsed(), paused || isApart() ? -Infinity : heardMs()];
      const due: PoolMember[] = [];
      const forgotten: PoolMember[] = [];
      for (const intent of store.intents(POOL_MEMBERS).values()) {
        const { serial, retired } = intent.value;
        if (retired && clock.wallMs() - retired.at > RETIRED_LIFE_MS) forgotten.push(intent.value);
        const lapsedMs = gone.get(serial);
        // A rollback must not bring back one whose lapse has been forgotten.
        if ((retired && lapsedMs === undefined) || deadlineOf(intent) > untilMs) continue;
        if (lapsedMs === undefined) due.push(intent.value);
        else if (untilMs - lapsedMs > HOUR_MS) forgotten.push(intent.value);
      }
      const held = findHeld(due, lifelines, untilMs);
      return { held, forgotten, lapsing: due.filter((member) => !held.has(memberKey(member))) };
    },
  };
}
