import type { Logger } from 'pino';
import { pause } from '../../client/index.ts';
import { ClusterError, type Cluster } from './api.ts';
import { resize, type Size } from './growth.ts';
import { keyOf, startMirror, type ClusterObject, type MirrorOptions } from './mirror.ts';
import { KINDS, readEntrance, readSlice, SLICES_PATH } from './objects.ts';
import type { Entrance, RawEntrance, Readiness } from './objects.ts';
import type { Troubles } from './troubles.ts';

const RETRY_MS = 1000;
/** Ingresses and Gateways have no endpoints of their own. */
const WHOLE = { ready: 1, total: 1 };

export interface ViewParts {
  cluster: Cluster;
  troubles: Troubles;
  log: Logger;
  signal: AbortSignal;
}

/** What the agent knows of the cluster. */
export interface View {
  entrances(): { entrance: Entrance; readiness: Omit<Readiness, 'service'> | undefined }[];
  /** The kinds that have been listed, so that an object which is not here does not exist. */
  knownKinds(): string[];
  doubt(): void;
}

/** Every cluster has this Service, so its uid tells two clusters of a region apart with no further permission. */
export async function identifyCluster({ cluster, troubles, signal }: ViewParts): Promise<string> {
  const query = { fieldSelector: 'metadata.name=kubernetes' };
  for (;;) {
    try {
      const body = await cluster('/api/v1/namespaces/default/services', { query, signal });
      const uid = ((await body.json()) as { items?: ClusterObject[] }).items?.[0]?.metadata.uid;
      if (uid) return uid.slice(0, 8);
      throw new Error('There is no Service default/kubernetes to know it by: give --cluster');
    } catch (error) {
      signal.throwIfAborted();
      troubles.raise('Service', 'Cannot read the cluster: its members stay as they are', error);
      await pause(RETRY_MS, signal);
    }
  }
}

export function startView(parts: ViewParts, onChange: () => void): View {
  const { cluster, troubles, log, signal } = parts;
  let toldOfGateways = false;

  const optionsFor = (
    kind: string,
    path: string,
  ): Omit<MirrorOptions<never, never>, 'reduce' | 'onChange'> => ({
    cluster,
    path,
    signal,
    onWatching: () => troubles.clear(kind),
    onFailure(error: unknown) {
      if (kind !== 'Gateway' || !(error instanceof ClusterError) || error.status !== 404) {
        return troubles.raise(kind, 'Cannot follow this kind: its members stay as they are', error);
      }
      troubles.clear(kind);
      if (!toldOfGateways) log.info('There is no Gateway API; it is followed once it is installed');
      toldOfGateways = true;
    },
  });

  const mirrors = KINDS.map((kind) => ({
    kind: kind.kind,
    ...startMirror({
      ...optionsFor(kind.kind, kind.path),
      reduce: (raw: RawEntrance) => readEntrance(kind, raw),
      onChange,
    }),
  }));
  const services = mirrors.find(({ kind }) => kind === 'Service')!;
  const slices = startMirror({
    ...optionsFor('EndpointSlice', SLICES_PATH),
    query: { labelSelector: '!service.kubernetes.io/headless' },
    reduce: readSlice,
    onChange: (slice) => (!slice || services.items()?.has(slice.service)) && onChange(),
  });

  let sizes = new Map<string, Size>();

  function countEndpoints(): Map<string, Size> | undefined {
    const all = slices.items();
    if (!all) return undefined;
    const keys = [...(services.items()?.keys() ?? [])];
    const counts = new Map(keys.map((key) => [key, { ready: 0, total: 0 }]));
    for (const { service, ready, total } of all.values()) {
      const count = counts.get(service);
      if (!count) continue;
      count.ready += ready;
      count.total += total;
    }
    const nowMs = performance.now();
    sizes = new Map([...counts].map(([key, now]) => [key, resize(sizes.get(key), now, nowMs)]));
    return sizes;
  }

  return {
    entrances() {
      const counts = countEndpoints();
      return mirrors.flatMap((mirror) =>
        [...(mirror.items()?.values() ?? [])].map((entrance) => ({
          entrance,
          readiness: mirror === services ? counts?.get(keyOf(entrance.object)) : WHOLE,
        })),
      );
    },
    knownKinds: () => mirrors.filter((mirror) => mirror.items()).map(({ kind }) => kind),
    doubt: () => [...mirrors, slices].forEach((mirror) => mirror.doubt()),
  };
}
