// Ranks the regions of one family of names, from the health and the drains of its records.
import type { MinHealthy, SteeredRecord } from '../../../model/config.ts';
import { sum } from '../../../model/numbers.ts';
import type { NamePlan } from '../../../model/plan.ts';
import type { Family } from '../families.ts';
import { Priority, priorityOf } from './priority.ts';

/** By region, before any name's records count. */
export interface RegionLevels {
  priorities: Uint8Array;
  /** The part of its clients that a ramp or a half-open breaker lets it have. Above 0. */
  rampWeights: number[];
  /** It is draining or half-open. */
  held: boolean[];
}

/** How the regions rank for the families that have the same weights and health. */
export interface Ranking {
  /** Equal keys mean equal rankings, while `Rankings.base` stays the same. */
  key: string;
  routing: number;
  /** Without it, load and ramps never split clients. */
  spill: boolean;
  /** An AAAA that is denied to everyone, so that its clients use the A. */
  withdrawn: boolean;
  // The rest are by region.
  priorities: Uint8Array;
  /** The part of its clients that it may have, after ramps and `keptParts`. Above 0. */
  rampWeights: number[];
  /** The part of its clients that `min_healthy` leaves it. Above 0. */
  keptParts: number[];
  weights: number[];
  /** The part of its weight that still draws clients: under `weighted`, dead records' does not. */
  liveParts: number[];
}

export interface HealthLevels {
  /** By check: 0 while it fails, and then up to 1 with its slow start. */
  checks: ReadonlyMap<string, number>;
  // These two are by address: the part of its weight that it has during a drain, and after one.
  draining: ReadonlyMap<string, number>;
  returning: ReadonlyMap<string, number>;
}

export interface RankedFamily extends Omit<NamePlan, 'split'> {
  ranking: Ranking;
  /** The regions whose records are all down, and those that are below `min_healthy`. */
  down: number[];
  short: number[];
  /** Those that have only a fence's sink. */
  empty: number[];
}

// Within a region, the records with the least sum of these are the ones given out.
const Flaw = { standby: 1, down: 2, drained: 4 } as const;

export function warmthOf({ check, healthy }: SteeredRecord, { checks }: HealthLevels): number {
  if (healthy === 0) return 0;
  return check === undefined || checks.size === 0 ? 1 : (checks.get(check) ?? 1);
}

/** The part of its weight that a drain of its address leaves a record. */
export function leftOf(
  { value }: SteeredRecord,
  spill: boolean,
  { draining, returning }: HealthLevels,
): number {
  if (draining.size + returning.size === 0) return 1;
  if (!spill) return draining.has(value) ? 0 : 1;
  return Math.min(draining.get(value) ?? 1, returning.get(value) ?? 1);
}

/** Most lists are alike in most families, which share them until an item differs. */
function withItem(list: number[], at: number, item: number): number[] {
  return list[at] === item ? list : list.with(at, item);
}

/** `ones` has a 1 for each region. */
export function rankFamily(
  family: Family,
  base: RegionLevels,
  health: HealthLevels,
  ones: number[],
): RankedFamily {
  const { routing, policy, spill, records, weights } = family;
  const warmth = records.map((record) => warmthOf(record, health));
  const left = records.map((record) => leftOf(record, spill, health));
  const flaws = records.map(
    ({ weight }, at) =>
      (weight > 0 ? 0 : Flaw.standby) +
      (warmth[at]! > 0 ? 0 : Flaw.down) +
      (left[at]! > 0 ? 0 : Flaw.drained),
  );
  const ranking: Ranking = {
    key: String(family.profile),
    routing,
    spill,
    withdrawn: false,
    priorities: base.priorities.slice(),
    rampWeights: spill ? base.rampWeights : ones,
    keptParts: ones,
    weights,
    liveParts: ones,
  };
  const serving = records.map(() => false);
  const ranked: RankedFamily = {
    ranking,
    serving,
    left: undefined,
    kept: undefined,
    down: [],
    short: [],
    empty: [],
  };
  const keepsNone = policy === 'failover';

  for (let position = 0; position < family.byRegion.length; position++) {
    const { 0: region, 1: own } = family.byRegion[position]!;
    let flaw = flaws[own[0]!]!;
    for (let next = 1; next < own.length; next++) flaw = Math.min(flaw, flaws[own[next]!]!);
    // A region is as warm as its warmest record.
    let warmest = 0;
    let isWhole = true;
    for (let next = 0; next < own.length; next++) {
      const at = own[next]!;
      const { healthy } = records[at]!;
      serving[at] = flaws[at] === flaw;
      if (serving[at]) warmest = Math.max(warmest, Math.min(warmth[at] || 1, left[at] || 1));
      isWhole &&= flaws[at] === flaw && left[at] === 1 && healthy === undefined;
      // Within its region, a member that has lost some of its servers draws that much less.
      const drawn = left[at]! * (healthy || 1);
      if (drawn < 1) (ranked.left ??= records.map(() => 1))[at] = drawn;
    }
    const isUp = flaw <= Flaw.standby;
    const healthy = isUp && !isWhole ? measureHealthy(family, own, flaws, left) : WHOLE;
    const keptPart = policy === 'weighted' ? 1 : keptPartOf(family.minHealthy, healthy);
    const livePart = policy === 'weighted' ? healthy.part : 1;
    const ramp = spill ? Math.min(warmest, base.rampWeights[region]!) : 1;
    const { sink } = records[own[0]!]!;

    const priority = Math.max(
      withFlaw(base.priorities[region]!, flaw),
      sink ? Priority.empty : 0,
      keepsNone && keptPart < 1 ? Priority.short : 0,
      !spill && base.held[region] ? Priority.held : 0,
    );
    ranking.priorities[region] = priorityOf(priority, weights[region] === 0);
    if (sink) ranked.empty.push(region);
    else if (flaw & Flaw.down) ranked.down.push(region);
    if (isUp && Math.min(warmest, keptPart, livePart) === 1) continue;

    ranking.key += ` ${region}:${priority}:${ramp}:${keptPart}:${livePart}`;
    ranking.rampWeights = withItem(ranking.rampWeights, region, ramp * keptPart);
    ranking.keptParts = withItem(ranking.keptParts, region, keptPart);
    ranking.liveParts = withItem(ranking.liveParts, region, livePart);
    if (keptPart === 1) continue;
    ranked.short.push(region);
    ranked.kept ??= records.map(() => 1);
    for (const at of own) ranked.kept[at] = keepsNone ? 0 : keptPart;
  }
  return ranked;
}

function withFlaw(priority: number, flaw: number): number {
  const drained = priority === Priority.drained || flaw & Flaw.drained;
  if (flaw & Flaw.down) return drained ? Priority.drainedAndDown : Priority.down;
  return drained ? Priority.drained : priority;
}

/** What a region gives out: as a part of its weight, and as a count out of `of`. */
interface Healthy {
  part: number;
  count: number;
  of: number;
}

const WHOLE: Healthy = { part: 1, count: 1, of: 1 };

function measureHealthy(
  { records }: Family,
  own: number[],
  flaws: number[],
  left: number[],
): Healthy {
  const flaw = Math.min(...own.map((at) => flaws[at]!));
  const given = own.filter((at) => flaws[at] === flaw);
  // The region's standbys where standbys are given, and otherwise all the others.
  const peers = own.filter((at) => (flaws[at]! & Flaw.standby) === (flaw & Flaw.standby));
  // Against the fullest, since the region's ramp already counts what that one lacks.
  const fullest = Math.max(...given.map((at) => left[at]!));
  const weightOf = (at: number): number => records[at]!.weight || 1;
  const partOf = (at: number): number => (left[at]! / fullest) * (records[at]!.healthy ?? 1);
  return {
    part: sum(given.map((at) => weightOf(at) * partOf(at))) / sum(peers.map(weightOf)),
    count: sum(given.map(partOf)),
    of: peers.length,
  };
}

/** Weights such as 0.1 do not add up exactly, and exactly enough must count as enough. */
const ROUNDING = 1e-9;

function keptPartOf(least: MinHealthy, { part, count, of }: Healthy): number {
  const ratio = 'part' in least ? part / least.part : count / Math.min(least.count, of);
  return ratio > 1 - ROUNDING ? 1 : ratio;
}
