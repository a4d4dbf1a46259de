import type { Logger } from 'pino';
import { Metrics, type Node } from '../api/index.ts';
import {
  HELD_KEYS,
  MANIFEST_TOPICS,
  requireFleetKeys,
  type Loaded,
} from '../catalog/sources/index.ts';
import { LIFTS, POOL_DRILLS, SERIALS, VALUE_TOPICS } from '../control/index.ts';
import type { Workers } from '../dns/serve/index.ts';
import { INTENT_TOPICS, TICK_MS } from '../fleet/index.ts';
import { formatEndpoint, type Endpoint } from '../model/address.ts';
import type { Token } from '../model/config.ts';
import type { Supervision } from '../model/supervision.ts';
import type { Clock } from '../model/time.ts';
import { createQueue } from '../model/queue.ts';
import {
  createActions,
  createDrillRunner,
  DRILL_PROGRESS,
  DRILL_WITNESSES,
  createEvents,
  createManifests,
  EVENT_PAGES,
  keepHistory,
  startReporting,
  type Ask,
} from '../operations/index.ts';
import { LATENCY_TOPICS } from '../signals/latency/index.ts';
import { LOAD_TOPICS, pullLoad } from '../signals/load/index.ts';
import { TRAFFIC } from '../signals/traffic/index.ts';
import type { Handle } from '../system/calls.ts';
import { systemClock } from '../system/clock.ts';
import { handleOf } from '../system/handles.ts';
import { VERSION } from '../system/package.ts';
import { ensureAdminToken } from './admin-token.ts';
import { askerOf } from './ask.ts';
import { wireCatalog } from './catalog.ts';
import { listenForApi } from './listen.ts';
import { wireLoop } from './loop.ts';
import { becomeMember } from './member.ts';
import { wireMetrics } from './metrics.ts';
import { dialable, type ServerOptions } from './options.ts';
import type { Service } from './signals.ts';

const TOPICS = [
  ...INTENT_TOPICS,
  ...MANIFEST_TOPICS,
  ...VALUE_TOPICS,
  LIFTS,
  POOL_DRILLS,
  DRILL_PROGRESS,
  DRILL_WITNESSES,
  SERIALS,
  HELD_KEYS,
  ...LOAD_TOPICS,
  ...LATENCY_TOPICS,
  TRAFFIC,
  EVENT_PAGES,
];

export interface RunOptions extends ServerOptions {
  config: string;
  /** Where drains and other facts are kept, if not in the state folder itself. */
  storeDirectory?: string;
  extraTokens?: Token[];
  supervision?: () => Supervision;
}

export interface RunningNode extends Service {
  node: Node;
  ask: Ask;
  dns: Endpoint;
  apiUrl: string;
  apiSocket(): Handle;
}

/** Wires the parts of a name server together, and brings it up. */
export async function startNode(
  options: RunOptions,
  loaded: Loaded,
  workers: Workers,
  log: Logger,
  clock: Clock = systemClock,
): Promise<RunningNode> {
  const { nodeId, stateDir, storeDirectory = stateDir } = options;
  const membership = await becomeMember(
    {
      ...options,
      stateDir: storeDirectory,
      zones: loaded.config.zones.map(({ name }) => name),
      watchedUntil: options.supervision?.().watchedUntil,
    },
    'server',
    TOPICS,
    log,
    clock,
  );
  const { store, fleet, saved } = membership;
  try {
    requireFleetKeys({ store, fleet, clock }, loaded, storeDirectory);
  } catch (error) {
    await store.close();
    throw error;
  }
  const { supervision = () => ({ controlRestarts: 0, upgrades: 0 }) } = options;
  const dns = dialable(options.dns[0]!);
  const ask = askerOf(options.dns.map(dialable));
  let config = loaded.config;
  let listening = false;
  const ready = (): boolean => listening;

  const events = createEvents({ store, clock, log, nodeId });
  const ground = { ...membership, options, storeDirectory, workers, events, clock, log, ready };
  const loop = wireLoop(ground);
  const { controller, prober, loads, traffic, transfers } = loop;
  controller.onTurn((now) => (config = now.config));
  const reporting = startReporting({
    events,
    controller,
    fleet,
    config,
    directory: storeDirectory,
    nodeId,
    clock,
    log,
  });
  const { live, ...catalog } = wireCatalog(ground, loop, () => config);
  const { reloader, values, members, leaseKeeper, latency } = catalog;
  const puller = pullLoad({
    config: () => config,
    report: (region, report, origin) => loads.report(region, report, origin),
    log,
  });
  const drillRunner = createDrillRunner({
    ...{ store, controller, events, clock, log, nodeId },
    // A drill that goes on through a restart must not fail for ports that are not open yet.
    ask: (...question) => answering.then(() => ask(...question)),
  });

  const operating = { store, controller, events, clock, nodeId, losses: createQueue() };
  const manifests = createManifests({ ...operating, live, reloader });

  const node: Node = {
    ready,
    controller,
    ...catalog,
    drillRunner,
    events,
    webhooks: reporting.webhooks,
    fleet,
    loads,
    traffic,
    store,
    metrics: new Metrics(),
    clock,
    supervision,
    transfers,
    ownTokens: [
      { name: 'admin', role: 'admin', secret: await ensureAdminToken(stateDir, log) },
      ...(options.extraTokens ?? []),
    ],
    actions: createActions({ ...operating, drillRunner, manifests }),
    manifests,
    history: keepHistory(controller, clock),
  };
  wireMetrics(node, { workers, prober, puller, config: () => config });
  // Until the first answer the ports stay closed, so resolvers move on to another name server at once.
  const answering: Promise<void> = reloader.start(loaded).then(() => workers.listen(options.dns));
  const [{ api, url, reloadCertificate }] = await Promise.all([
    listenForApi(node, options, log, answering),
    answering,
  ]);
  listening = true;
  const ticker = setInterval(() => {
    values.tick();
    members.tick();
    void leaseKeeper.tick();
  }, TICK_MS);
  const { transport } = workers;
  log.info(
    {
      version: VERSION,
      node: nodeId,
      dns: options.dns.map(formatEndpoint),
      api: url,
      transport,
      workers: options.workers,
    },
    `Answering DNS with the ${transport} transport`,
  );

  return {
    node,
    ask,
    dns,
    apiUrl: url,
    apiSocket: () => handleOf(api.server),
    reload() {
      reloadCertificate();
      return reloader.reload('SIGHUP');
    },
    async stop() {
      listening = false;
      clearInterval(ticker);
      members.tick();
      for (const part of [
        values,
        reloader,
        controller,
        puller,
        prober,
        transfers,
        latency,
        traffic,
      ])
        part.stop();
      await Promise.all([reporting.stop(), api.close(), workers.stop()]);
      await controller.signer.stop();
      await saved.close();
      await store.close();
    },
  };
}
