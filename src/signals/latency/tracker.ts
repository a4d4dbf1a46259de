import { randomInt } from 'node:crypto';
import type { Logger } from 'pino';
import {
  networkKey,
  usesLatency,
  type Measurements,
  type NeighbourTimes,
} from '../../steering/map/index.ts';
import { Change, Networks, SHARDS } from './networks.ts';
import { packNeighbours, unpackNeighbours } from './neighbours.ts';
import { addSample, type Sample } from './sample.ts';
import { mergeRows, packRows, packSamples, unpackSamples } from './share.ts';
import { measurementsOf } from './measurements.ts';
import type { Address } from '../../model/address.ts';
import type { Config } from '../../model/config.ts';
import { messageOf } from '../../model/problem.ts';
import type { Observation, Store, Topic } from '../../model/store.ts';
import type { Clock } from '../../model/time.ts';
import { ESTIMATES, pack, NEIGHBOURS, SAMPLES, unpack, type Packed } from './topics.ts';

export const LATENCY_TOPICS: Topic[] = [SAMPLES, ESTIMATES, NEIGHBOURS];

const TICK_MS = 500;
/** By `Change`, the least time between two rebuilds of the map. */
const REMAP_GAP_MS = [Infinity, 120_000, 10_000];
/** By `Change`, the least time between two writes of a shard. */
const PUBLISH_GAP_MS = [Infinity, 60_000, 0];
const PUBLISHED_BYTES_PER_TICK = 256 * 1024;
const MERGED_BYTES_PER_TICK = 2 * 2 ** 20;
const RELAYED_SAMPLES_PER_TICK = 50_000;
const RELAY_SLOTS = 8;

export interface LatencySample {
  client: Address;
  region: string;
  rttMs: number;
}

export interface LatencyStatistics {
  networks: number;
  /** Taken in by this node since it started. */
  samples: number;
  evicted: number;
  /** Entries of the store that could not be read or written. */
  errors: number;
}

export interface LatencyTracker {
  add(samples: LatencySample[]): void;
  measurements(): Measurements;
  /** Takes the neighbours' times of a map just built, for the next one to hold to. */
  hold(neighbours: NeighbourTimes | undefined): void;
  statistics(): LatencyStatistics;
  /** Writes what is left to the store, so call it before the store closes. */
  stop(): void;
}

export interface LatencyParts {
  store: Store;
  clock: Clock;
  log: Logger;
  config: () => Config;
  /** The map may have changed. */
  onChange: () => void;
}

/**
 * From samples to the measurements that the client map is built on. A sample joins the estimate of
 * its network and region (`sample.ts`, `estimates.ts`). The time that the map goes by follows that
 * estimate only for a clear gain (`settle`). Nodes relay samples and publish estimates, so all
 * agree (`share.ts`). Estimates already in the store are in the first `measurements()`.
 */
export function trackLatency({
  store,
  clock,
  log,
  config,
  onChange,
}: LatencyParts): LatencyTracker {
  // Breaks ties between nodes. Their names will not do: two may have been given the same one.
  const self =
    store.observations(ESTIMATES).find(({ own }) => own)?.value.node ?? randomInt(2 ** 32);
  const startedMs = clock.monotonicMs();
  const counts = { samples: 0, evicted: 0, errors: 0 };
  const seen = new WeakSet<Packed>();
  const publishedMs = new Float64Array(SHARDS).fill(-Infinity);
  let networks = new Networks(config().latency.maxNetworks);
  let unrelayed: Sample[] = [];
  let arrived = new WeakSet<Packed>();
  let remappedMs = -Infinity;
  let neighboursInUse: string | undefined;
  let ticks = 0;
  let nextShard = 0;

  const minuteNow = (): number => Math.floor(clock.wallMs() / 60_000);

  function attempt(action: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      counts.errors++;
      log.warn({ reason: messageOf(error) }, `Could not ${action}`);
    }
  }

  function merge({ node, own, value }: Observation<Packed>): void {
    seen.add(value);
    const delivery = { publisher: own ? self : value.node, self, minute: minuteNow() };
    attempt(`read latency estimates from ${node}`, () =>
      mergeRows(networks, unpack(value), delivery),
    );
  }

  /** A shard waits a tick, so that its samples come first and are not counted a second time. */
  function mergeShards(): void {
    const unseen = store.observations(ESTIMATES).filter(({ value }) => !seen.has(value));
    let room = MERGED_BYTES_PER_TICK;
    for (const shard of unseen) {
      if (room <= 0 || !arrived.has(shard.value)) continue;
      room -= shard.value.words.length;
      merge(shard);
    }
    arrived = new WeakSet(unseen.map(({ value }) => value));
  }

  function takeRelayedSamples(): void {
    const batches = store.observations(SAMPLES).filter(({ value }) => !seen.has(value));
    batches.sort((one, other) => (one.value.sequence ?? 0) - (other.value.sequence ?? 0));
    for (const { node, own, value, writtenMs } of batches) {
      seen.add(value);
      // A batch from before this start is in the shards already.
      if (own || writtenMs < startedMs) continue;
      const intake = { node: value.node, here: false, minute: minuteNow() };
      attempt(`read latency samples from ${node}`, () => {
        for (const sample of unpackSamples(unpack(value))) addSample(networks, sample, intake);
      });
    }
  }

  function relaySamples(): void {
    if (unrelayed.length === 0) return;
    const batch = { ...pack(self, packSamples(networks, unrelayed)), sequence: ticks };
    unrelayed = [];
    attempt('share latency samples', () =>
      store.observe(SAMPLES, String(ticks % RELAY_SLOTS), batch),
    );
  }

  function publish(shard: number): number {
    const rows = networks.rowsOf(shard).filter((row) => networks.owned[row]);
    // The store passes on only a value that differs, and the loser of a tie must read the same rows again.
    const packed = { ...pack(self, packRows(networks, rows)), sequence: ticks };
    networks.unpublished[shard] = Change.none;
    publishedMs[shard] = clock.monotonicMs();
    seen.add(packed);
    attempt('save latency estimates', () => store.observe(ESTIMATES, String(shard), packed));
    return packed.words.length;
  }

  function publishShards(): void {
    for (let tried = 0, room = PUBLISHED_BYTES_PER_TICK; tried < SHARDS && room > 0; tried++) {
      const shard = (nextShard = (nextShard + 1) % SHARDS);
      const change = networks.unpublished[shard]!;
      const waitedMs = clock.monotonicMs() - publishedMs[shard]!;
      if (change !== Change.none && waitedMs >= PUBLISH_GAP_MS[change]!) room -= publish(shard);
    }
  }

  function latestNeighbours(): Packed | undefined {
    return store
      .observations(NEIGHBOURS)
      .map(({ value }) => value)
      .sort((one, other) => (one.sequence ?? 0) - (other.sequence ?? 0) || one.node - other.node)
      .at(-1);
  }

  function hold(neighbours: NeighbourTimes | undefined): void {
    if (!neighbours) return;
    const latest = latestNeighbours();
    const packed = pack(self, packNeighbours(neighbours));
    const sequence = (latest?.sequence ?? 0) + 1;
    const value = latest?.words === packed.words ? latest : { ...packed, sequence };
    attempt("save neighbours' latency", () => {
      store.observe(NEIGHBOURS, 'latest', value);
      neighboursInUse = value.words;
    });
  }

  function measurements(): Measurements {
    const measured = measurementsOf(networks);
    const latest = latestNeighbours();
    if (!latest) return measured;
    neighboursInUse = latest.words;
    attempt(
      "read neighbours' latency",
      () => (measured.heldNeighbours = unpackNeighbours(unpack(latest))),
    );
    return measured;
  }

  function resize(capacity: number): void {
    const old = networks;
    networks = new Networks(capacity);
    counts.evicted += old.evicted;
    for (let shard = 0; shard < SHARDS; shard++) {
      for (const owned of [1, 0]) {
        const rows = packRows(
          old,
          old.rowsOf(shard).filter((row) => old.owned[row] === owned),
        );
        mergeRows(networks, rows, { publisher: owned ? self : -1, self, minute: minuteNow() });
      }
    }
    networks.unpublished.fill(Change.firm);
    networks.change = Change.firm;
  }

  function tick(): void {
    const { latency, routings } = config();
    if (latency.maxNetworks !== networks.capacity) resize(latency.maxNetworks);
    mergeShards();
    networks.expire(++ticks % SHARDS, minuteNow());
    relaySamples();
    publishShards();
    const overtaken = (latestNeighbours()?.words ?? neighboursInUse) !== neighboursInUse;
    const change = Math.max(networks.change, overtaken ? Change.slight : Change.none);
    if (change === Change.none || clock.monotonicMs() - remappedMs < REMAP_GAP_MS[change]!) return;
    networks.change = Change.none;
    remappedMs = clock.monotonicMs();
    if (routings.some(usesLatency)) onChange();
  }

  store.observations(ESTIMATES).forEach(merge);
  networks.change = Change.none;
  store.onChange((topic) => topic === SAMPLES && takeRelayedSamples());
  const timer = setInterval(tick, TICK_MS).unref();

  return {
    add(samples) {
      const intake = { node: self, here: true, minute: minuteNow() };
      const inFleet = store.status().redis !== 'none';
      const evicted = networks.evicted;
      for (const { client, region, rttMs } of samples) {
        const sample = { network: networkKey(client), region, rttMs: Math.round(rttMs) };
        addSample(networks, sample, intake);
        if (inFleet && unrelayed.length < RELAYED_SAMPLES_PER_TICK) unrelayed.push(sample);
      }
      counts.samples += samples.length;
      if (evicted === 0 && networks.evicted > 0) {
        log.warn(
          'The latency table is full, so networks are being evicted; see latency.max_networks',
        );
      }
    },
    measurements,
    hold,
    statistics: () => ({
      ...counts,
      networks: networks.count,
      evicted: counts.evicted + networks.evicted,
    }),
    stop() {
      clearInterval(timer);
      relaySamples();
      networks.unpublished.forEach((change, shard) => change !== Change.none && publish(shard));
    },
  };
}
