import type { Config } from '../../model/config.ts';
import type { Facts } from '../../model/facts.ts';
import type { Feed, RegionPlan, RegionStatus } from '../../model/plan.ts';
import { percent } from '../../model/text.ts';
import { formatDuration } from '../../model/time.ts';
import type { Capacity } from './capacity/index.ts';
import {
  leftByBreaker,
  leftByDrain,
  Priority,
  type JudgedRegion,
  type Rankings,
} from './eligibility/index.ts';
import { SILENCE_MS } from './reports.ts';
import { floorOf } from './route.ts';
import type { MeanSpill } from './spill.ts';
import type { Topology } from './topology.ts';

/** What the other steps decided. */
export interface Decisions {
  topology: Topology;
  facts: Facts;
  rankings: Rankings;
  capacity: Pick<Capacity, 'allocations'>;
  bursty: ReadonlySet<string>;
  feeds: Feed[];
}

const figure = (ratio: number): string => String(Number(ratio.toPrecision(3)));
const countNames = (count: number): string => `${count} ${count === 1 ? 'name' : 'names'}`;
const listShares = (shares: Feed['forward']): string =>
  shares.map(({ region, share }) => `${percent(share)} to ${region}`).join(', ');

export const describeDraining = (left: number): string =>
  left < 1
    ? `It is being drained, and is down to ${percent(left)} of its clients.`
    : 'It is being drained, and no clients have left yet.';

export const describeWarming = (warmth: number, { slowStartMs }: Config): string =>
  `It is warming up, at ${percent(warmth)} of its clients, over ${formatDuration(slowStartMs)}.`;

export function describeSpill({ shares, weighedBy }: MeanSpill): string[] {
  if (shares.length === 0) return [];
  const by = weighedBy === 'traffic' ? 'traffic' : 'networks, since few queries have been counted';
  return [
    `Of its own clients, DNS sends ${listShares(shares)}. That is a mean, weighed by ${by}; explain gives one client's shares.`,
  ];
}

export function describeRegion(region: JudgedRegion, decisions: Decisions): RegionPlan {
  const { topology } = decisions;
  const { index, name, warmth } = region;
  const keep = keepOf(index, decisions);
  const weight = topology.weights[index]!;
  const addresses = addressesOf(index, decisions);
  const left = addresses.down ? 0 : leftByDrain(addresses.drain);
  const rampWeight = region.out ? 0 : Math.min(warmth, left, rampOf(index, decisions));
  const causes = {
    outage: outageReasons(region, decisions.facts).filter((reason) => reason !== false),
    load: loadReasons(region, decisions).filter((reason) => reason !== false),
  };
  const feed = decisions.feeds[index]!;
  return {
    name,
    status: statusOf(region, addresses, decisions.facts, keep),
    weight,
    effectiveWeight: Number((weight * rampWeight * keep).toPrecision(6)),
    breaker: region.breaker,
    stale: region.report !== undefined && !region.fresh,
    feed,
    causes,
    reasons: [
      ...causes.outage,
      addresses.drain !== undefined &&
        `Every address that it has is ${addresses.drain < 1 ? 'being ' : ''}drained.`,
      ...serviceReasons(region, decisions),
      ...causes.load,
      feed.forward.length > 0 && `Its feed forwards ${listShares(feed.forward)}.`,
      region.out &&
        topology.config.regions[index]!.tier !== undefined &&
        feed.keep === 1 &&
        'Its feed keeps everything: no region in service has a forward address, all its names and the right to serve all its clients.',
      feed.shed > 0 && `Its feed sheds ${percent(feed.shed)}, for which there is no room anywhere.`,
    ].filter((reason) => reason !== false),
  };
}

// Where no name may spill, load moves nobody, and a ramp that holds a region back moves everyone.
function keepOf(index: number, { topology, capacity }: Decisions): number {
  return topology.spills[index] ? capacity.allocations[index]!.keep : 1;
}

function rampOf(index: number, { topology, rankings: { base } }: Decisions): number {
  return topology.spills[index] ? base.rampWeights[index]! : Number(!base.held[index]);
}

/** What holds for every one of a region's addresses, though not for the region itself. */
interface Addresses {
  /** How far the least advanced of their drains has gone. */
  drain?: number;
  /** None can serve, and not all for a drain. */
  down?: boolean;
}

function addressesOf(index: number, { topology, facts, rankings }: Decisions): Addresses {
  if (!facts.drainedAddresses?.size && rankings.namesDown[index] === 0) return {};
  let least = Infinity;
  let down = true;
  for (const { records } of topology.config.names) {
    for (const { region, value, check = '', healthy, sink } of records) {
      if (region !== index || sink) continue;
      const drain = facts.drainedAddresses?.get(value) ?? -1;
      least = Math.min(least, drain);
      down &&= drain >= 1 || healthy === 0 || facts.down.has(check);
      if (least < 0 && !down) return {};
    }
  }
  if (least === Infinity) return {};
  return { drain: least < 0 ? undefined : least, down: down && least < 1 };
}

function statusOf(
  { name, breaker, down, warmth }: JudgedRegion,
  addresses: Addresses,
  facts: Facts,
  keep: number,
): RegionStatus {
  const drain = Math.max(facts.drains.get(name) ?? -1, addresses.drain ?? -1);
  if (drain >= 1) return 'drained';
  if (down || addresses.down) return 'down';
  if (facts.drilled.has(name)) return 'drilled';
  if (breaker !== 'closed') return 'ejected';
  if (drain >= 0) return 'draining';
  if (warmth < 1) return 'warming';
  return keep < 1 ? 'spilling' : 'active';
}

function outageReasons(region: JudgedRegion, facts: Facts): (string | false)[] {
  const { name } = region;
  const errors = `${percent(region.ejectedFor ?? 0)} of its requests failed, far more than elsewhere`;
  return [
    (facts.drains.get(name) ?? 0) >= 1 && 'It is drained.',
    facts.drilled.has(name) && 'A drill treats it as lost.',
    region.breaker === 'open' && `Its breaker is open: ${errors} (ejection ${region.ejections}).`,
    region.breaker === 'half-open' &&
      `Its breaker is half-open, with ${percent(leftByBreaker(region))} of its clients: ${errors}.`,
    region.tried !== undefined && 'The other regions have no room for the rest of its clients.',
  ];
}

function serviceReasons(region: JudgedRegion, decisions: Decisions): (string | false)[] {
  const { index, name, down, out, warmth } = region;
  const { topology, facts, rankings } = decisions;
  const namesDown = rankings.namesDown[index]!;
  const namesShort = rankings.namesShort[index]!;
  const namesEmpty = rankings.namesEmpty[index]!;
  return [
    (facts.drains.get(name) ?? 1) < 1 && describeDraining(rampOf(index, decisions)),
    down && 'All its health checks fail.',
    down &&
      rankings.base.priorities[index] === Priority.available &&
      hasUnchecked(topology, index) &&
      'Its records that have no check are still served, whatever its load.',
    !down && namesDown > 0 && `Its health checks fail for ${countNames(namesDown)}.`,
    !out && namesShort > 0 && `It is below min_healthy for ${countNames(namesShort)}.`,
    namesEmpty > 0 &&
      `It has no address for ${countNames(namesEmpty)}, so the clients that a rule confines to it reach nothing.`,
    !out && warmth < 1 && describeWarming(warmth, topology.config),
    topology.weights[index] === 0 &&
      hasRecords(topology, index) &&
      'It is a standby, used only when no other region is left.',
  ];
}

function hasRecords({ config, families }: Topology, index: number): boolean {
  return (
    config.routings.some(({ regions }) => regions.includes(index)) &&
    families.some(({ records }) => records.some(({ region, sink }) => region === index && !sink))
  );
}

function hasUnchecked({ families }: Topology, index: number): boolean {
  return families.some(({ records }) =>
    records.some(
      ({ region, check, healthy, sink }) =>
        region === index && check === undefined && healthy !== 0 && !sink,
    ),
  );
}

function loadReasons(region: JudgedRegion, decisions: Decisions): (string | false)[] {
  const { topology, capacity } = decisions;
  const { config, weights } = topology;
  const { index, name, trusted, fresh, out } = region;
  const keep = keepOf(index, decisions);
  const { admit } = capacity.allocations[index]!;
  const { enabled, highWatermark, lowWatermark, minWeight, strategy } = config.capacity;
  if (!enabled || !region.report || out) return [];
  if (!trusted) {
    const state = keep < 1 ? 'is easing back to' : 'has';
    return [
      `It has not reported load for over ${formatDuration(SILENCE_MS)}, and ${state} its configured weight.`,
    ];
  }
  const { ratio } = region.report;
  let place = `inside the band of ${lowWatermark} to ${highWatermark}`;
  if (ratio > highWatermark) place = `above the high watermark of ${highWatermark}`;
  if (ratio < lowWatermark) place = `below the low watermark of ${lowWatermark}`;
  const atFloor = keep <= floorOf(minWeight, weights[index]!);
  return [
    `Its load is ${figure(ratio)}, ${place}.`,
    region.load! < ratio && `So sudden a rise is believed only up to ${figure(region.load!)}.`,
    ratio > highWatermark && !topology.spills[index] && 'None of its names may spill.',
    !fresh && `Its reports are late; the last one stands for ${formatDuration(SILENCE_MS)}.`,
    keep < 1 &&
      `Load holds it to ${percent(keep)} of its weight${atFloor ? `, the minimum of ${minWeight}` : ''}.`,
    strategy === 'balance' &&
      decisions.bursty.has(name) &&
      'Clients come and go in lumps, as behind one big resolver, so it spills only what it cannot carry.',
    admit === 0 && "It takes none of other regions' spill.",
    strategy === 'balance' &&
      admit > 0 &&
      admit < 1 &&
      `It has room for ${percent(admit)} of the other regions' clients that reach it.`,
  ];
}
