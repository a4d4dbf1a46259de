// The values that come and go by themselves: pools' members, and the addresses of host names.
import { fillCatalog, type Declarations, type Filled, type Root } from '../catalog/index.ts';
import { followHostNames, HOST_ADDRESSES, type HostStatus } from '../catalog/sources/index.ts';
import { LEASE_TOPICS, trackLeases, type Fleet, type Leases } from '../fleet/index.ts';
import type { Config } from '../model/config.ts';
import type { EventSink } from '../model/event.ts';
import { sameItems } from '../model/lists.ts';
import type { Store, Topic } from '../model/store.ts';
import type { Clock } from '../model/time.ts';
import type { FleetHealth, Prober } from '../signals/health/index.ts';
import { SERVED, trackServed } from './served.ts';

export const VALUE_TOPICS: Topic[] = [...LEASE_TOPICS, HOST_ADDRESSES, SERVED];

export interface ValueParts {
  store: Store;
  fleet: Fleet;
  prober: Pick<Prober, 'results'>;
  events: Pick<EventSink, 'emit'>;
  clock: Clock;
  /** The configuration should be built again. */
  onChange(): void;
}

export interface Values {
  leases: Leases;
  /** The catalog of these declarations, with the values known now. It has no effects. */
  complete(root: Root, admitted: Declarations[]): Config;
  /** By part: what the first answers of its names still wait for. */
  pendingIn(config: Config): ReadonlyMap<string, 'hosts' | 'checks'>;
  /** Resolves the host names of these configurations, and no others. */
  watch(configs: Config[]): void;
  /** This is now served. */
  commit(config: Config): void;
  inForce(): Filled;
  hosts(): HostStatus[];
  /** Why the last look-up of a host name failed. */
  failureOf(host: string): string | undefined;
  /** To be called when probe results or verdicts may have changed. */
  look(health?: FleetHealth): void;
  /** To be called every `TICK_MS`. */
  tick(): void;
  stop(): void;
}

export function trackValues(parts: ValueParts): Values {
  const { store, fleet, prober, events, clock } = parts;
  const leases = trackLeases({ store, fleet, clock });
  const served = trackServed(store, fleet, clock);
  const fillings = new WeakMap<Config, { filled: Filled; seen: unknown[] }>();
  let watched: Config[] = [];
  let current: Filled | undefined;
  let health: FleetHealth | undefined;

  const hostNames = followHostNames({
    store,
    events,
    clock,
    onChange: () => parts.onChange(),
    isSteered: (name) =>
      watched.some((config) => {
        const { layout } = fillings.get(config)!.filled;
        return layout.isOurs(name) && layout.space().step(name).steered.length > 0;
      }),
  });

  function passes(check: string): boolean | undefined {
    const state = prober.results().get(check)?.state;
    if (state === 'up' || (health?.verdicts.get(check)?.up && !health.unknown.has(check)))
      return true;
    return state === 'down' ? false : undefined;
  }

  function awaitedBy({ gathered }: Filled): unknown[] {
    const awaited = [...gathered.values()].flatMap((each) => each.awaited);
    const states = awaited.map(({ check, slot, address }) =>
      served.isVouchedFor(slot, address) ? `${passes(check)}` : passes(check),
    );
    return [leases.members(), ...states];
  }

  function look(): void {
    const isStale = (config: Config): boolean => {
      const { filled, seen } = fillings.get(config)!;
      return !sameItems(seen, awaitedBy(filled));
    };
    if (watched.some(isStale)) parts.onChange();
  }

  store.onChange(
    (topic) => void (topic.kind === 'intent' && VALUE_TOPICS.includes(topic) && parts.onChange()),
  );
  return {
    leases,
    complete(root, admitted) {
      const filled = fillCatalog(root, admitted, {
        ...served,
        passes,
        members: leases.members(),
        resolve: (name) => hostNames.addressesOf(name),
      });
      fillings.set(filled.config, { filled, seen: awaitedBy(filled) });
      return filled.config;
    },
    pendingIn(config) {
      const pending = new Map<string, 'hosts' | 'checks'>();
      for (const [{ part }, each] of fillings.get(config)!.filled.gathered) {
        if (each.pending && pending.get(part) !== 'hosts') pending.set(part, each.pending);
      }
      return pending;
    },
    watch(configs) {
      watched = configs;
      const names = configs.flatMap((config) => [...fillings.get(config)!.filled.hosts]);
      hostNames.follow(new Set(names), configs.at(-1)!.resolvers);
    },
    commit(config) {
      current = fillings.get(config)!.filled;
      served.set([...current.gathered.values()].map((each) => each.served));
    },
    inForce: () => current!,
    hosts: () => hostNames.list(),
    failureOf: (host) => hostNames.failureOf(host),
    look(latest) {
      health = latest;
      look();
    },
    tick() {
      leases.tick();
      served.exchange();
      look();
    },
    stop() {
      hostNames.stop();
      served.close();
    },
  };
}
