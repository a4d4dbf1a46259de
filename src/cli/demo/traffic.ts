import type { Ask } from '../../operations/index.ts';
import { parseNetwork } from '../../model/address.ts';
import type { StandIn } from './stand-in.ts';

const TICK_MS = 250;
const TICKS_PER_REPORT = 4;
/** A slow swell, so that the charts move. */
const WAVE = { size: 0.04, periodMs: 90_000 };

/** A region of the example, and the clients near it. */
export interface Site {
  city: string;
  subnet: string;
  address: string;
  capacity: number;
  standIn: StandIn;
}

export interface Service {
  name: string;
  pool?: string;
  ttlMs: number;
  sites: Site[];
  resolversPerCity: number;
  /** Steady demand, as a multiple of each site's capacity. Without it, the stand-ins say. */
  demandRatio?: number;
}

export interface TrafficParts extends Service {
  ask: Ask;
  /** Without it, load is reported only when a stand-in is told to change. */
  background: boolean;
  report(site: Site, load: number): Promise<void>;
}

/** Resolvers with caches ask the real name server, and each region reports the load that it gets. */
export async function startTraffic(parts: TrafficParts): Promise<void> {
  const { name, ttlMs, sites, resolversPerCity, ask } = parts;
  const resolvers = sites.flatMap((home) =>
    Array.from({ length: resolversPerCity }, () => ({
      home,
      client: parseNetwork(home.subnet)!,
      address: home.address,
      expiresMs: performance.now() + Math.random() * ttlMs,
    })),
  );

  async function refreshCaches(): Promise<void> {
    const nowMs = performance.now();
    const due = resolvers.filter(({ expiresMs }) => expiresMs <= nowMs);
    // All at once, or on a busy machine every tick would ask again for those that still wait.
    for (const resolver of due) resolver.expiresMs = nowMs + ttlMs;
    for (const resolver of due) {
      const [address] = await ask(name, 'A', resolver.client).catch(() => []);
      resolver.address = address ?? resolver.address;
    }
  }

  function demandOf(home: Site): number {
    const phase = performance.now() / WAVE.periodMs + sites.indexOf(home) / sites.length;
    const ratio = parts.demandRatio ?? home.standIn.demandRatio;
    return home.capacity * ratio * (1 + WAVE.size * Math.sin(2 * Math.PI * phase));
  }

  async function reportLoads(): Promise<void> {
    for (const site of sites.filter(({ standIn }) => standIn.healthy)) {
      const arriving = resolvers.filter(({ address }) => address === site.address);
      await parts.report(
        site,
        arriving.reduce((sum, { home }) => sum + demandOf(home) / resolversPerCity, 0),
      );
    }
  }

  for (const { standIn } of sites) standIn.listeners.push(reportLoads);
  if (!parts.background) return;
  await reportLoads();
  let ticks = 0;
  setInterval(() => {
    void refreshCaches();
    if (++ticks % TICKS_PER_REPORT === 0) void reportLoads();
  }, TICK_MS);
}
