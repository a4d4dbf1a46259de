import { isManifestTopic, shareHeldKeys } from '../catalog/sources/index.ts';
import { createLive, createReloader, trackValues } from '../control/index.ts';
import type { Live, Reloader, Values } from '../control/index.ts';
import type { Config } from '../model/config.ts';
import { coalesce, createQueue } from '../model/queue.ts';
import { createMemberDesk, keepLeases, watchForOrphans } from '../operations/index.ts';
import type { LeaseKeeper, MemberDesk } from '../operations/index.ts';
import { trackLatency, type LatencyTracker } from '../signals/latency/index.ts';
import { compileMap, watchMapFiles } from '../steering/geo/index.ts';
import type { Ground, Loop } from './loop.ts';
import { cacheDirectoryOf } from './options.ts';

export interface CatalogParts {
  reloader: Reloader;
  live: Live;
  values: Values;
  members: MemberDesk;
  leaseKeeper: LeaseKeeper;
  latency: LatencyTracker;
}

/** Wires all that changes the catalog or its client map: files, manifests, members and latency. */
export function wireCatalog(
  { options, storeDirectory, store, fleet, events, clock, log }: Ground,
  { controller, prober }: Loop,
  config: () => Config,
): CatalogParts {
  const latency = trackLatency({
    store,
    clock,
    log,
    config,
    onChange: () => reloader.remeasure(),
  });
  const cacheDirectory = cacheDirectoryOf(options);
  const values = trackValues({
    store,
    fleet,
    prober,
    events,
    clock,
    onChange: () => void reloader.rebuild(),
  });
  controller.onTurn(({ health }) => values.look(health));
  const members = createMemberDesk({
    store,
    values,
    events,
    clock,
    rebuild: () => reloader.rebuild(),
  });
  const leaseKeeper = keepLeases({ store, values, events, log });
  const live = createLive({ values, store, prober, events, stateDirectory: storeDirectory });
  const reloader = createReloader({
    live,
    prober,
    controller,
    events,
    log,
    watchMapFiles,
    file: options.config,
    stateDirectory: storeDirectory,
    async compileMap(config, earlier) {
      const measurements = latency.measurements();
      const clientMap = await compileMap({ config, cacheDirectory, measurements, ...earlier });
      // A map that was only kept must not pass its old figures to the fleet as the latest.
      const isKept = earlier.keepsSamples && clientMap.map === earlier.inUse?.map;
      if (!isKept) latency.hold(clientMap.neighbours);
      return clientMap;
    },
  });
  const retireOrphans = watchForOrphans({ store, values, fleet, reloader, events, clock });
  // The store tells of a disk that fails, and a later turn tries again.
  const sweep = coalesce(createQueue(), () => retireOrphans(config()).catch(() => {}));
  controller.onTurn(() => void sweep());
  const tellOfKeys = shareHeldKeys({ store, fleet, clock });
  controller.onTurn(() => tellOfKeys(reloader.inForce().basis.loaded));
  store.onChange((topic) => void (isManifestTopic(topic) && reloader.rebuild()));
  return { reloader, live, values, members, leaseKeeper, latency };
}
