import { setImmediate as nextTurn, setTimeout as pause } from 'node:timers/promises';
import type { Logger } from 'pino';
import { partIdOf, type Manifest, type Standing } from '../catalog/sources/index.ts';
import type { Config } from '../model/config.ts';
import { coalesce, type Queue } from '../model/queue.ts';
import { isProbed, type Prober } from '../signals/health/index.ts';
import { borrowMap, routingKeys } from '../steering/map/index.ts';
import type { Controller } from './controller.ts';
import type { Basis, Build, Live } from './live.ts';
import type { CompiledConfig } from './snapshot.ts';
import { favourSpeedAwhile } from '../system/memory.ts';

type ClientMap = CompiledConfig['clientMap'];

/** Below this, a change is quick enough on a small heap, which saves some 60 MB. */
const MANY_RECORDS = 2000;

function isLarge({ names }: Config): boolean {
  let records = 0;
  return names.some((name) => (records += name.records.length) >= MANY_RECORDS);
}

export type MapMaker = (config: Config) => Promise<ClientMap>;

/** How long a manifest waits for the first results of its new checks. */
const FIRST_ROUND_LIMIT_MS = 10_000;
const LOOK_EVERY_MS = 10;
const MAX_REST_MS = 250;
/** A drain waits for a build that has begun, and members come by the thousand. */
const REST_PER_MEMBER_WORK = 3;
const RETRY_MAP_MS = 5000;

export interface RolloutParts {
  live: Live;
  controller: Pick<Controller, 'adopt' | 'snapshot'>;
  prober: Pick<Prober, 'results'>;
  /** Client maps are built in it, one at a time. */
  queue: Queue;
  extendMap: MapMaker;
  onMapFailure(error: unknown): void;
  log: Logger;
}

/**
 * Puts changes in force as they come. A manifest waits for its own new checks and for its part of
 * the client map; meanwhile its old version serves, and all other changes go ahead.
 */
export interface Rollout {
  inForce(): Build;
  /** Those in force, which before the first build are none. */
  standings(): Build['standings'];
  /** Resolves once answers follow all that was known at the call, but for manifests that wait. */
  rebuild(): Promise<void>;
  /** Resolves once this manifest waits no more, or with false if it has waited for too long. */
  settled(id: string): Promise<boolean>;
  /** Builds a client map, and serves the files with it. To be called in the queue. */
  replace(basis: Basis, makeMap: MapMaker): Promise<void>;
  /** Whether the client map in use serves this configuration too. */
  fits(config: Config): boolean;
  /** The client map as it was built. The one in use may only borrow from it. */
  builtMap(): ClientMap;
  /** The configuration that it was built for. */
  builtFor(): Config;
  stop(): void;
}

/** A manifest that differs from the one in force. `unready` is for its host names and members. */
interface Change {
  manifest?: Manifest;
  checks: string[];
  unready: boolean;
  sinceMs: number;
  /** It was not ready when last looked at. If it was, it waits for nothing but a client map. */
  probing?: boolean;
}

type Changes = Map<string, Change>;

const mapKeyOf = (config: Config): string =>
  [...config.regions.map(({ name }) => name), ...routingKeys(config)].join();

export function createRollout(parts: RolloutParts): Rollout {
  const { live, controller, prober, log } = parts;
  let current: { build: Build; clientMap: ClientMap } | undefined;
  let built: { config: Config; clientMap: ClientMap; mapKey: string } | undefined;
  let borrowed: { from: unknown; mapKey: string; clientMap?: ClientMap } | undefined;
  let zones: CompiledConfig['zones'] = [];
  /** A reload's, whose checks run already. */
  let coming: Config | undefined;
  /** The manifests that are not yet in force. */
  let waiting: Changes = new Map();
  /** `current` is in the answers only once it is signed and installed. */
  let adopted = Promise.resolve();
  let pending: Promise<void> | undefined;
  let timer: NodeJS.Timeout | undefined;
  let restedMs = 0;
  let stopped = false;

  const fits = (config: Config): boolean => mapKeyOf(config) === built?.mapKey;

  /** A member's new region is served from the map that there is, while its own is built. */
  function mapFor(config: Config): ClientMap | undefined {
    const mapKey = mapKeyOf(config);
    if (mapKey === built!.mapKey) return built!.clientMap;
    if (borrowed?.mapKey !== mapKey || borrowed.from !== built) {
      const parts = borrowMap(config, built!.config, built!.clientMap);
      borrowed = { from: built, mapKey, clientMap: parts && { ...built!.clientMap, ...parts } };
    }
    return borrowed.clientMap;
  }

  function isReady({ checks, unready, sinceMs }: Change): boolean {
    if (performance.now() - sinceMs > FIRST_ROUND_LIMIT_MS) return true;
    if (unready || checks.length === 0) return !unready;
    const results = prober.results();
    return checks.every((key) => isProbed(results.get(key)));
  }

  /** The manifests that differ from those in force, with the checks that each would add. */
  function changesOf({ standings, pending }: Build): Changes {
    const old = current!.build.standings;
    const changes: Changes = new Map();
    for (const id of new Set([...standings.keys(), ...old.keys()])) {
      const [next, before] = [standings.get(id), old.get(id)];
      if (next?.manifest === before?.manifest) continue;
      const known = new Set(before?.declarations?.checks.map(({ key }) => key));
      const keys = next?.declarations?.checks.map(({ key }) => key) ?? [];
      changes.set(id, {
        manifest: before?.manifest,
        checks: keys.filter((key) => !known.has(key)),
        unready: pending.has(id),
        sinceMs: waiting.get(id)?.sinceMs ?? performance.now(),
      });
    }
    return changes;
  }

  function without(wanted: Build, isHeld: (change: Change, id: string) => unknown): Build {
    const held = new Map([...waiting].filter(([id, change]) => isHeld(change, id)));
    if (held.size === 0) return wanted;
    const ahead = live.manifestsOf(wanted.basis).filter((it) => !held.has(partIdOf(it)));
    const old = [...held.values()].flatMap(({ manifest }) => manifest ?? []);
    return live.build(wanted.basis, [...ahead, ...old]);
  }

  function choose(basis: Basis): { wanted: Build; build: Build } {
    const wanted = live.build(basis);
    // New files are put in force with all manifests at once.
    if (basis !== current?.build.basis) return { wanted, build: wanted };
    waiting = changesOf(wanted);
    const running = new Set(waiting.size > 0 ? wanted.config.checks.map(({ key }) => key) : []);
    for (const change of waiting.values()) {
      change.checks = change.checks.filter((key) => running.has(key));
      change.probing = !isReady(change);
    }
    return { wanted, build: without(wanted, ({ probing }) => probing) };
  }

  /** The routings of open names are not known from the manifest alone. */
  function needsMap({ declarations }: Partial<Standing> = {}): boolean {
    if (!declarations) return false;
    const mapped = new Set(built!.clientMap.keys);
    return declarations.open.length > 0 || routingKeys(declarations).some((it) => !mapped.has(it));
  }

  function lookAgain(): void {
    clearTimeout(timer);
    const probing = [...waiting.values()].filter((change) => change.probing);
    if (stopped || probing.length === 0) return;
    timer = setTimeout(() => {
      if (probing.some(isReady)) void rebuild();
      else lookAgain();
    }, LOOK_EVERY_MS);
  }

  async function adopt(build: Build, clientMap: ClientMap, wanted: Build): Promise<void> {
    const { config, basis } = build;
    void live.watch(config, wanted.config, coming);
    for (const id of waiting.keys()) {
      if (build.standings.get(id)?.manifest === wanted.standings.get(id)?.manifest)
        waiting.delete(id);
    }
    lookAgain();
    if (current?.build.config === config && current.clientMap === clientMap) return adopted;
    if (current?.build.basis !== basis) zones = basis.root.zones.map(({ table }) => table);
    if (current && current.build.config !== config && isLarge(config)) favourSpeedAwhile();
    current = { build, clientMap };
    const adopting = Promise.all([
      controller.adopt({ config, zones, clientMap }),
      live.commit(build),
    ]);
    adopted = Promise.allSettled([adopting]).then(() => undefined);
    await adopting;
  }

  async function replace(basis: Basis, makeMap: MapMaker): Promise<void> {
    const isNew = basis !== current?.build.basis;
    let made: { clientMap: ClientMap; mapKey: string } | undefined;
    const startMs = performance.now();
    try {
      // Changes go on while a map is built, so the choice is made again afterwards.
      while (!stopped) {
        const { wanted, build } = choose(basis);
        const mapKey = mapKeyOf(build.config);
        if (made?.mapKey === mapKey) {
          built = { ...made, config: build.config };
          return await adopt(build, made.clientMap, wanted);
        }
        if (isNew) coming = build.config;
        // The old checks run until the swap, or a target that is down would be served in between.
        const round = live.watch(current?.build.config, wanted.config);
        const resolving = isNew && [...build.pending.values()].includes('hosts');
        if (resolving && performance.now() - startMs < FIRST_ROUND_LIMIT_MS) {
          await pause(LOOK_EVERY_MS);
          continue;
        }
        const clientMap = await makeMap(build.config).catch((it: unknown) => live.bar(build, it));
        if (isNew) await round;
        made = clientMap ? { clientMap, mapKey } : undefined;
      }
    } finally {
      coming = undefined;
      if (current) void rebuild();
    }
  }

  let mapFailedMs = -Infinity;
  const extendMap = coalesce(parts.queue, async () => {
    if (performance.now() - mapFailedMs < RETRY_MAP_MS) return;
    if (fits(choose(current!.build.basis).build.config)) return void rebuild();
    await replace(current!.build.basis, parts.extendMap).catch((error: unknown) => {
      mapFailedMs = performance.now();
      parts.onMapFailure(error);
      setTimeout(() => void rebuild(), RETRY_MAP_MS + LOOK_EVERY_MS).unref();
    });
  });

  function advance(): Promise<void> | undefined {
    if (!current || stopped) return undefined;
    const { wanted, build } = choose(current.build.basis);
    if (fits(build.config)) return adopt(build, built!.clientMap, wanted);
    const mapped = extendMap();
    const rest = without(
      wanted,
      ({ probing }, id) => probing || needsMap(wanted.standings.get(id)),
    );
    const clientMap = mapFor(rest.config);
    return clientMap ? adopt(rest, clientMap, wanted) : mapped;
  }

  /** Changes that come in one rest share one build, so a flood of them leaves time for probes. */
  async function rest(): Promise<void> {
    await nextTurn();
    const restMs = restedMs - performance.now();
    if (restMs >= 1) await pause(restMs);
  }

  function rebuild(): Promise<void> {
    return (pending ??= rest()
      .then(() => {
        pending = undefined;
        const startMs = performance.now();
        const admitted = current?.build.admitted;
        // Most of the work is the plan and the tables, which follow after `advance` returns.
        setImmediate(() => {
          const restPerWork = current?.build.admitted === admitted ? REST_PER_MEMBER_WORK : 1;
          const restMs = restPerWork * (performance.now() - startMs);
          restedMs = performance.now() + Math.min(MAX_REST_MS, restMs);
        });
        return advance();
      })
      .catch((error: unknown) => {
        log.error({ err: error }, 'Could not put a change in force; the last answers stay');
      }));
  }

  return {
    rebuild,
    replace,
    fits,
    builtMap: () => built!.clientMap,
    builtFor: () => built!.config,
    inForce: () => current!.build,
    standings: () => current?.build.standings ?? new Map<string, never>(),
    async settled(id) {
      await rebuild();
      const endMs = performance.now() + 2 * FIRST_ROUND_LIMIT_MS;
      if (!waiting.has(id)) return true;
      while (waiting.has(id) && !stopped && performance.now() < endMs) await pause(LOOK_EVERY_MS);
      const isServed = !waiting.has(id);
      await rebuild();
      return isServed || !waiting.has(id);
    },
    stop() {
      stopped = true;
      clearTimeout(timer);
    },
  };
}
