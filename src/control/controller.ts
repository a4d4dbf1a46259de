import { DEFAULT_POOL } from '../model/config.ts';
import type { Logger } from 'pino';
import type { Drill } from '../model/drill.ts';
import type { DeclaredRecord } from '../model/zone.ts';
import { joinSteering } from './join.ts';
import { hasManyRegions, planPools, type PlannedPool } from './pools.ts';
import { viewPools, type PoolView } from '../catalog/index.ts';
import { VOTES, type Prober, type Votes } from '../signals/health/index.ts';
import type { Workers } from '../dns/serve/index.ts';
import { isManifestTopic, withChallenges } from '../catalog/sources/index.ts';
import { DRAIN_TOPICS, POOL_MEMBERS, TICK_MS } from '../fleet/index.ts';
import { followDrains, isRunning, type Fleet } from '../fleet/index.ts';
import { coalesce, createQueue } from '../model/queue.ts';
import { Refusal } from '../model/refusal.ts';
import { favourSpeedAwhile } from '../system/memory.ts';
import { digestOfKeys, digestOfTokens } from './differences.ts';
import { allDrills } from './drills.ts';
import { gatherFacts, type FactSources } from './facts.ts';
import { createHandover } from './handover.ts';
import { createPacer, type Urgency } from './pacer.ts';
import { matchDrains } from './drains.ts';
import { createSigner, signsAny, type Signer } from './signer.ts';
import type { CompiledConfig, Snapshot } from './snapshot.ts';
import { createTableBuilder } from './tables.ts';
import type { Transfers } from './transfers/transfers.ts';

/** Up to so many pools of few regions, a turn is too short to hold up a reporter. */
const FEW_POOLS = 16;

const isLargeEstate = (views: PoolView[]): boolean =>
  views.length > FEW_POOLS || views.some(hasManyRegions);

/**
 * How long a turn goes on planning pools whose answers already follow their health. In a large
 * estate it does only what it was taken for, so that no verdict or drain waits on load.
 */
const PLANNING_MS: Record<Urgency, number> = {
  health: 0,
  change: 0,
  measurement: 15,
  rebalancing: 40,
};

export interface ControllerParts extends FactSources {
  fleet: Fleet;
  votes: Votes;
  prober: Pick<Prober, 'results'>;
  workers: Pick<Workers, 'install'>;
  transfers: Transfers;
  nodeId: string;
  /** Where signatures are kept through a restart. */
  signatureFolder?: string;
  log: Logger;
}

export interface Controller {
  /** Puts a configuration in force, and resolves once answers follow it. The first one starts the loop. */
  adopt(compiled: CompiledConfig): Promise<void>;
  /** Plans again, and resolves once answers follow every fact known at the call. */
  refresh(urgency?: Urgency): Promise<void>;
  /** The same, and then until every pool that those facts touched has been planned in full. */
  settle(): Promise<void>;
  /** Plans again after a load report. A large estate that is busy does not make the reporter wait. */
  noteReport(): Promise<void>;
  /** Stops a drill on this node alone, for when its end cannot be stored. */
  abandonDrill(id: string): void;
  /** Tells the fleet whether the last good files stand in for the present ones. */
  noteLastGood(inUse: boolean): void;
  /** The latest turn. It refuses before the first. */
  snapshot(): Snapshot;
  /** Calls back after every turn, changed or not. Returns a function that unsubscribes. */
  onTurn(listener: (now: Snapshot, before: Snapshot | undefined) => void): () => void;
  statistics: { failedTurns: number; planSeconds: number };
  signer: Pick<Signer, 'periods' | 'statistics' | 'stop'>;
  stop(): void;
}

/** The loop: facts in, tables out. */
export function createController(parts: ControllerParts): Controller {
  const { store, fleet, votes, loads, prober, transfers, clock, log } = parts;
  const signer = createSigner({ folder: parts.signatureFolder, clock, log });
  const buildTables = createTableBuilder(parts.nodeId, signer);
  const adoptions = createQueue();
  const recordsOf = withChallenges(store, clock);
  const handover = createHandover(loads);
  const listDrains = followDrains(store, clock);
  const listeners = new Set<Parameters<Controller['onTurn']>[0]>();
  const statistics = { failedTurns: 0, planSeconds: 0 };
  const abandoned = new Set<string>();
  let current: Snapshot | undefined;
  let views: PoolView[] = [];
  let installed = Promise.resolve();
  let stopped = false;
  let lastGood = false;
  const pacer = createPacer(clock, takeTurn);
  const refresh = (urgency: Urgency = 'change'): Promise<void> => pacer.request(urgency);
  const rebalance = (): Promise<void> => refresh('rebalancing');

  function runningDrills(): Drill[] {
    return [...allDrills(store)].flatMap(([id, drill]) =>
      isRunning(drill, clock) && !abandoned.has(id) ? drill.value : [],
    );
  }

  function turn({ config, zones, clientMap }: CompiledConfig, urgency: Urgency = 'change'): void {
    const before = current;
    votes.cast(config, prober.results());
    const health = votes.count(config);
    const drains = matchDrains(config, listDrains);
    const gathered = gatherFacts(parts, health.down, drains, runningDrills());
    const facts = gathered.shared;
    const nowMs = clock.monotonicMs();
    const sameCatalog = before?.config === config && before.clientMap.groups === clientMap.groups;
    const viewed = sameCatalog ? views : viewPools(config, clientMap.groups, views);
    const isLarge = isLargeEstate(viewed);
    const planningMs = PLANNING_MS[isLarge ? urgency : 'rebalancing'];
    const pools = planPools(
      viewed,
      {
        factsOf: ({ name }) => gathered.of(name),
        recall: (pool, state) => handover.recall(pool, state, nowMs),
        hasTime: () => clock.monotonicMs() - nowMs < planningMs,
        isHurried: planningMs === 0,
      },
      before?.pools,
      nowMs,
    );
    const { regions } = pools.get(DEFAULT_POOL)!.plan;
    const planned = { pools, plan: { regions, steering: joinSteering(pools, before) } };
    const turned = { config, zones, clientMap, health, facts, drains, nowMs, ...planned };
    const offer = transfers.offer(turned, recordsOf(config, zones), signer.periods());
    const tables = buildTables(turned, offer.records, offer.compile);
    const now = { ...turned, tables };
    const changed = tables !== before?.tables;
    if (changed) installed = parts.workers.install(tables);
    transfers.announce(tables.transfers ?? [], installed);
    current = now;
    views = viewed;
    statistics.planSeconds += (clock.monotonicMs() - nowMs) / 1000;

    // New tables leave only once this turn has ended.
    if (!changed || planningMs > 0) handover.share(pools, nowMs);
    for (const listener of listeners) listener(now, before);
    const isNew = ({ name, state }: PlannedPool): boolean =>
      state !== before?.pools.get(name)?.state;
    if (isLarge && [...pools.values()].some(isNew)) favourSpeedAwhile();
    const served: Urgency[] = isLarge ? [urgency] : ['change', 'measurement'];
    pacer.rest(nowMs, pools.size, health === before?.health ? served : [...served, 'health']);
    // Large tables leave in many writes, and one such turn would come between any two.
    if (isRebalancing()) void installed.then(rebalance, rebalance);
    else if ([...pools.values()].some(({ underway }) => underway)) void refresh('measurement');
  }

  function describe({ config, clientMap }: CompiledConfig): void {
    fleet.describe(
      {
        configDigest: config.digest,
        geoDigest: clientMap.geoDigest,
        tokensDigest: digestOfTokens(config),
        keysDigest: digestOfKeys(config),
        lastGood,
      },
      config.zones.map(({ name }) => name),
    );
  }

  async function takeTurn(urgency: Urgency): Promise<void> {
    try {
      if (current && !stopped) turn(current, urgency);
      await installed;
    } catch (error) {
      statistics.failedTurns++;
      log.error({ err: error }, 'Could not plan; the last answers stay in force');
    }
  }

  function isRebalancing(sinceMs = Infinity): boolean {
    return [...(current?.pools.values() ?? [])].some(
      ({ reroutedMs = Infinity }) => reroutedMs < sinceMs,
    );
  }

  async function settle(): Promise<void> {
    const { failedTurns } = statistics;
    await refresh();
    const nowMs = clock.monotonicMs() + 1;
    while (!stopped && statistics.failedTurns === failedTurns && isRebalancing(nowMs))
      await refresh('rebalancing');
  }

  async function noteReport(): Promise<void> {
    if (!isLargeEstate(views)) return refresh();
    const isBusy = pacer.isResting('measurement');
    const planned = refresh('measurement');
    if (!isBusy) await planned;
  }

  /** What is in force keeps being planned until the new answers are signed. Call it in `adoptions`. */
  async function signAndTurn(compiled: CompiledConfig): Promise<void> {
    const { config } = compiled;
    const zones = await transfers.prepare(config, compiled.zones, current?.zones ?? []);
    const records = (): DeclaredRecord[] => transfers.asOffered(zones, recordsOf(config, zones));
    if (signsAny(config)) await signer.prepare({ config, zones }, records());
    turn({ ...compiled, zones });
  }

  function logUnsigned(error: unknown): void {
    if (!stopped) log.error({ err: error }, 'Could not sign; the last signatures stay in force');
  }

  const signAgain = coalesce(adoptions, async () => {
    if (stopped || !current) return;
    const hasNewCopy = transfers.withCopies(current.config, current.zones) !== current.zones;
    if (!hasNewCopy && !signer.isDue()) return;
    await signAndTurn(current).catch(logUnsigned);
  });

  store.onChange((topic) => {
    // These come with a catalog, whose adoption is a turn.
    if (topic === POOL_MEMBERS || isManifestTopic(topic)) return;
    const isUrgent = [VOTES, ...DRAIN_TOPICS].some(({ name }) => name === topic.name);
    void refresh(isUrgent ? 'health' : topic.kind === 'intent' ? 'change' : 'measurement');
  });
  const ticker = setInterval(() => {
    fleet.tick();
    votes.renew();
    // Ramps, drills and the age of votes cannot wait out a long rest.
    void refresh(pacer.isResting('measurement', TICK_MS) ? 'change' : 'measurement');
    void signAgain();
    signer.renew().catch(logUnsigned);
  }, TICK_MS);

  return {
    statistics,
    signer,
    refresh,
    settle,
    noteReport,
    abandonDrill: (id) => void abandoned.add(id),
    async adopt(compiled) {
      await adoptions(() => signAndTurn(compiled));
      describe(compiled);
      await installed;
    },
    noteLastGood(inUse) {
      lastGood = inUse;
      describe(current!);
    },
    snapshot() {
      if (!current) throw new Refusal('not-ready', 'This node is still starting.');
      return current;
    },
    onTurn(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    stop() {
      stopped = true;
      clearInterval(ticker);
    },
  };
}
