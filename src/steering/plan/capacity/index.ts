/**
 * Capacity steering: how many of its own clients each eligible region keeps, and how many of the
 * others' it admits. It estimates demand from the reports, through the lag of caches and proxies,
 * and then allocates by the configured strategy. Other steps use only what this file exports.
 */
import { sameItems } from '../../../model/lists.ts';
import { sum } from '../../../model/numbers.ts';
import type { Steps } from '../../../model/steps.ts';
import type { Eligibility, Ranking } from '../eligibility/index.ts';
import type { Reports } from '../reports.ts';
import { freePrices, samePrices, type Prices } from '../route.ts';
import type { Timer } from '../timer.ts';
import type { Topology } from '../topology.ts';
import type { Traffic } from '../traffic.ts';
import { balance, demandOf, loadsUnder, pricesOf, type Proposal } from './balance.ts';
import { cacheDelaysMs, doubtMove } from './estimate.ts';
import { advanceLag, alignLag, candidatesOf, findFlows, findStreams, guestsOf } from './flows.ts';
import {
  sameFlows,
  sharedStayingHome,
  type Flows,
  type LaggedFlows,
  type Stream,
} from './flows.ts';
import { easeBack, halve } from './halve.ts';
import { learn } from './learn.ts';
import type { Allocation, CapacityState, SteeredRegion } from './state.ts';

export { sharedStayingHome, stayingHome, type Flows, type LaggedFlows } from './flows.ts';
export { predictLoads } from './predict.ts';
export { burstyRegions } from './bursts.ts';
export { NO_CAPACITY_STATE, standingTraffic, type CapacityState } from './state.ts';

export interface CapacityInput {
  topology: Topology;
  traffic: Traffic;
  reports: Reports;
  bursty: ReadonlySet<string>;
  eligibility: Pick<Eligibility, 'regions' | 'rankings'>;
  /** Where the last round's feeds told the proxies to send their arrivals. */
  proxyFlows: Flows | undefined;
}

/** Lists are by region. */
export interface Capacity {
  prices: Prices;
  allocations: Allocation[];
  /** Where those prices send each home's clients. */
  flows: Flows;
  /** What reaches each region's proxies, in units of capacity. */
  arrivals: number[];
  /** The load ratio that other regions' proxies forward to it. */
  forwarded: number[];
  state: CapacityState;
}

export function* steerCapacity(
  input: CapacityInput,
  before: CapacityState,
  timer: Timer,
): Steps<Capacity> {
  const { topology, traffic, reports } = input;
  const { rankings } = input.eligibility;
  const { nowMs } = timer;
  const { enabled, strategy } = topology.config.capacity;
  const last = before.last?.topology === topology ? before.last : undefined;
  const regions = input.eligibility.regions.map((region): SteeredRegion => ({
    bursty: input.bursty.has(region.name),
    estimate: { lumps: 0, ...before.estimates.get(region.name) },
    allocation: { keep: 1, admit: 1, ...(enabled && before.allocations.get(region.name)) },
    ...region,
  }));
  const rankingOf = (family: number): Ranking =>
    rankings.distinct[rankings.families[family]!.split]!;
  const isSame = last?.rankings === rankings && last.traffic === traffic;
  const streams = isSame ? last.streams : findStreams(topology, traffic.samples, rankingOf);

  const names = regions.map(({ name }) => name);
  const follow = (lagged: LaggedFlows, delaysMs: number[]): LaggedFlows =>
    advanceLag(last ? lagged : alignLag(lagged, names), nowMs, delaysMs);
  const start = (current: Flows): LaggedFlows => ({ names, atMs: nowMs, current, delayed: [] });
  const caches = follow(
    before.caches ?? start(guessFlows(topology, regions, streams)),
    cacheDelaysMs(reports),
  );
  const current = input.proxyFlows ?? sharedStayingHome(names.length);
  // Proxies act at once, but a report may be an average over the last few intervals.
  const proxies = follow({ ...(before.proxies ?? start(current)), current }, [
    3 * reports.intervalMs,
  ]);
  const isRenamed = !last && !sameItems(before.caches?.names ?? [], names);
  const lags = { caches, proxies, reports };
  const { arrivals, ...learnt } = learn(
    topology,
    regions,
    lags,
    isRenamed ? undefined : before.last,
  );

  for (const region of enabled ? regions : []) {
    easeBack(region, reports.ttlMs, timer);
    if (strategy === 'halve') halve(topology, region, reports.ttlMs, nowMs);
  }
  const standing = pricesOf(topology, regions);
  let flows =
    isSame && samePrices(standing, last.prices)
      ? caches.current
      : findFlows(topology, streams, standing);
  let wanted: Proposal | undefined;
  if (enabled && strategy === 'balance') {
    const isRecounted = last?.rankings === rankings && last.traffic !== traffic;
    const serviceChanged =
      (!isRecounted && !sameFlows(flows, caches.current)) ||
      regions.some(({ index, trusted }) => !trusted && last?.regions[index]!.trusted);
    const demand = demandOf(topology, regions, learnt.belief.mean);
    const [slow, due] = [caches.delayed[2]!, flows].map((each) =>
      loadsUnder(each, { regions, demand }),
    );
    const isEasing =
      serviceChanged &&
      regions.some(({ out, warmth }) => !out && warmth < 1) &&
      loadsUnder(caches.current, { regions, demand }).every(
        (was, at) => regions[at]!.warmth < 1 || due![at]! <= was + 1e-6,
      );
    const lingering = slow!.map((load, at) => (load - due![at]!) * learnt.belief.mean.at(-1)!);
    const situation = {
      topology,
      regions,
      streams,
      prices: standing,
      flows,
      demand,
      nowMs,
      lagMs: reports.lagMs,
      lingering,
      isEasing,
      shedding: traffic.shedding,
    };
    wanted = yield* balance(situation, serviceChanged);
  }
  const prices = wanted?.prices ?? standing;
  flows = wanted?.flows ?? flows;
  wanted?.allocations?.forEach((allocation, at) =>
    Object.assign(regions[at]!.allocation, allocation),
  );
  if (flows !== caches.current) doubtMove(learnt.belief, regions, caches.current, flows);

  const holding =
    !wanted && regions.some(({ index }) => flows[index * (names.length + 1)]! < 0.999);
  const state: CapacityState = {
    estimates: new Map(regions.map(({ name, estimate }) => [name, estimate])),
    allocations: new Map(regions.map(({ name, allocation }) => [name, allocation])),
    caches: { ...caches, current: flows },
    proxies,
    last: { topology, traffic, rankings, streams, regions, prices, holding, ...learnt },
  };
  const forwarded = regions.map(
    ({ index, capacity }) => guestsOf(proxies.current, arrivals, index) / capacity,
  );
  const allocations = regions.map(({ allocation }) => allocation);
  return { prices, allocations, flows, arrivals, forwarded, state };
}

/** With no state, assume that whoever answered before had spread an absent region's clients. */
function guessFlows(topology: Topology, regions: SteeredRegion[], streams: Stream[]): Flows {
  const flows = findFlows(topology, streams, freePrices(regions.length));
  const { enabled, strategy } = topology.config.capacity;
  for (const { index } of regions.filter(({ out }) => out && enabled && strategy === 'balance')) {
    const hosts = new Set(
      streams.flatMap((each) => (each.home === index ? candidatesOf(each) : [])),
    );
    const row = regions.map((host) => (hosts.has(host.index) ? host.capacity : 0));
    const total = sum(row);
    if (total > 0)
      flows.set(
        row.map((part) => part / total),
        index * regions.length,
      );
  }
  return flows;
}
