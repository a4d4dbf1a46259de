import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { DrainsView, HistoryView, NodesView, PoolView, RegionsView } from '../../api/index.ts';
import type { TokenView, ValuesView } from '../../api/index.ts';
import type { Event } from '../../model/event.ts';
import type { ManifestSummary } from '../../model/manifest.ts';
import { inUse } from '../../model/pools.ts';
import type { Concern } from '../concerns.ts';
import { NO_HISTORY, readHistory } from './history.ts';
import type { Request } from './request.ts';

/** A large estate's pools are megabytes, so each place in them adds this to the wait for the next reading. */
const POOLS_WAIT_MS_PER_PLACE = 5;
/** Less, once some pool's status has changed. */
const NEWS_WAIT_MS_PER_PLACE = 1;

export interface Snapshot extends RegionsView, DrainsView {
  /** Those that have names, each with the regions of its records. Empty where none is declared. */
  pools: PoolView[];
  poolsRead?: { atMs: number; statuses: string };
  manifests: ManifestSummary[];
  values: ValuesView;
  /** A reload can change its role. */
  token: TokenView;
  fleet: NodesView;
  /** Empty where pools are declared, since each has its own. */
  history: HistoryView;
  /** By the browser's wall clock, which unlike its monotonic one runs on while a laptop sleeps. */
  takenMs: number;
}

/** A dialog that the operator has opened. */
export interface Task {
  kind: 'drain' | 'undrain' | 'drill' | 'what-if';
  regions: string[];
  /** Without it, the regions are lost to every pool. */
  pool?: string;
  /** In place of regions. */
  address?: string;
}

/** What every view may read and do. */
export interface Live extends Snapshot {
  /** Set where `regions` and `capacity` are one pool's. */
  pool?: string;
  events: Event[];
  concerns: Concern[];
  stale: boolean;
  request: Request;
  refresh: () => void;
  open: (task: Task) => void;
}

export const LiveContext = createContext<Live | undefined>(undefined);

export function useLive(): Live {
  return useContext(LiveContext)!;
}

/** What the parts of a page or dialog about one pool are given. */
export function narrowed(live: Live, { name, regions, capacity }: PoolView): Live {
  return { ...live, pool: name, regions, capacity };
}

const hasPools = ({ regions }: RegionsView): boolean => regions.some(({ pools }) => pools);

async function readPools(
  request: Request,
  view: RegionsView,
  last?: Snapshot,
): Promise<Pick<Snapshot, 'pools' | 'poolsRead'>> {
  if (!hasPools(view)) return { pools: [] };
  const places = view.regions.flatMap(({ pools = [] }) => pools);
  const statuses = JSON.stringify(places);
  if (last?.poolsRead) {
    const { pools, poolsRead } = last;
    const waitMs =
      poolsRead.statuses === statuses ? POOLS_WAIT_MS_PER_PLACE : NEWS_WAIT_MS_PER_PLACE;
    if (Date.now() < poolsRead.atMs + places.length * waitMs) return { pools, poolsRead };
  }
  const { pools } = await request<{ pools: PoolView[] }>('GET', 'v1/pools');
  return {
    pools: pools.filter(({ names }) => names.length > 0).map((pool) => inUse(pool, view)),
    poolsRead: { atMs: Date.now(), statuses },
  };
}

export async function takeSnapshot(request: Request, last?: Snapshot): Promise<Snapshot> {
  // First and alone, so that a revoked token counts as one failed login.
  const regions = await request<RegionsView>('GET', 'v1/regions');
  const [pools, drains, fleet, history, { manifests }, values, token] = await Promise.all([
    readPools(request, regions, last),
    request<DrainsView>('GET', 'v1/drains'),
    request<NodesView>('GET', 'v1/nodes'),
    hasPools(regions) ? NO_HISTORY : readHistory(request, 'v1/history', last?.history),
    request<{ manifests: ManifestSummary[] }>('GET', 'v1/manifests'),
    request<ValuesView>('GET', 'v1/values'),
    request<TokenView>('GET', 'v1/token'),
  ]);
  return {
    ...regions,
    ...pools,
    ...drains,
    fleet,
    manifests,
    values,
    token,
    history,
    takenMs: Date.now(),
  };
}
