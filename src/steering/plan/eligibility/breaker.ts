import type { Config } from '../../../model/config.ts';
import type { Facts } from '../../../model/facts.ts';
import { clamp, median } from '../../../model/numbers.ts';
import type { RegionPlan } from '../../../model/plan.ts';
import type { ReportedRegion } from '../reports.ts';
import { wakeAt, type Timer } from '../timer.ts';

/** The part of its clients that a half-open region is tried with. */
const TRICKLE = 0.1;
/** An outlier fails this much more than the other regions do, and this many times as often. */
const OUTLIER_MARGIN = 0.1;
const OUTLIER_FACTOR = 3;
/** Bursts past capacity can cause this many errors in a region whose mean load is below it. */
const BURST_ERRORS = 0.3;
/** Bad reports in a row that eject: one or two may be a deploy or a blip. */
const STRIKES = 3;
/** A region that cannot be emptied is held back in this many steps, so that noise moves nobody. */
const STEPS = 20;
/** At the usual TTL, a mended region is then tried again within about an hour. */
const MAX_DOUBLINGS = 5;
/** In lags. An ejection outlasts the caches, and a good spell this long forgives the past ones. */
const EJECTION_LAGS = 2;
const FORGIVENESS_LAGS = 20;

export interface Breaker {
  breaker: RegionPlan['breaker'];
  /** When it last moved. */
  breakerMs?: number;
  ejections: number;
  /** The error ratio that last opened it. */
  ejectedFor?: number;
  /** Bad reports in a row, and when the last that counted arrived. */
  strikes?: number;
  struckMs?: number;
  /** What a half-open region keeps instead of the trickle, since the others have no room for it. */
  tried?: number;
}

export const NEW_BREAKER: Breaker = { breaker: 'closed', ejections: 0 };

/** The part of its clients that its breaker leaves a region. */
export function leftByBreaker({ breaker, tried = TRICKLE }: Breaker): number {
  return { closed: 1, 'half-open': tried, open: 0 }[breaker];
}

export interface BreakerInput {
  facts: Pick<Facts, 'loads' | 'lifted'>;
  /** The part of a region's present clients that the others could carry. It is slow. */
  partThatFits: (region: string) => number;
  regions: ReportedRegion[];
  /** The regions that nothing else has taken out. */
  inService: ReportedRegion[];
  bursty: ReadonlySet<string>;
  capacity: Config['capacity'];
  lagMs: number;
}

/** Moves each region's breaker. `before` and the result are by region. */
export function moveBreakers(
  { facts, partThatFits, regions, inService, bursty, capacity, lagMs }: BreakerInput,
  before: Breaker[],
  timer: Timer,
): Breaker[] {
  const breakers = before.map((breaker) => ({ ...breaker }));
  const stateOf = ({ index }: ReportedRegion): Breaker['breaker'] => breakers[index]!.breaker;
  const isOutlier = (region: ReportedRegion, errorRatio = 0): boolean => {
    if (errorRatio < OUTLIER_MARGIN) return false;
    const usual = usualErrorRatio(inService, region);
    return errorRatio >= Math.max(usual + OUTLIER_MARGIN, usual * OUTLIER_FACTOR);
  };
  // Errors of an overloaded region call for less load, not for all of it to land on the others.
  const isFailing = (region: ReportedRegion): boolean => {
    const { name, load = 0, report: { errorRatio = 0 } = {} } = region;
    const isBursting =
      (load > capacity.highWatermark || bursty.has(name)) && errorRatio < BURST_ERRORS;
    return load <= 1 && !isBursting && isOutlier(region, errorRatio);
  };
  const move = ({ index }: ReportedRegion, breaker: Breaker['breaker'], tried?: number): void =>
    void Object.assign(breakers[index]!, { breaker, breakerMs: timer.nowMs, tried, strikes: 0 });
  const eject = (region: ReportedRegion): void => {
    const own = breakers[region.index]!;
    const left = leftByBreaker(own);
    const staying = clamp(left * (1 - partThatFits(region.name)), 0, 1);
    if (staying > 1 - 1 / STEPS && own.breaker === 'closed') return;
    own.ejectedFor = Math.min(1, region.report!.errorRatio!);
    if (staying === 0) own.ejections++;
    const isSlight = own.breaker === 'half-open' && Math.abs(staying - left) < 1 / STEPS;
    if (staying === 0) move(region, 'open');
    else move(region, 'half-open', isSlight ? left : Math.ceil(staying * STEPS) / STEPS);
  };
  // Several reporters make one report between them, once each has spoken again.
  const strike = (region: ReportedRegion, own: Breaker): void => {
    const { arrivedMs, oldestMs = arrivedMs } = facts.loads.get(region.name)!;
    if (!isFailing(region)) own.strikes = 0;
    else if (!own.strikes || oldestMs > own.struckMs!) {
      own.strikes = Math.min(STRIKES, (own.strikes ?? 0) + 1);
      own.struckMs = arrivedMs;
    }
  };
  const openUntilMs = ({ index }: ReportedRegion): number => {
    const { breakerMs, ejections } = breakers[index]!;
    return breakerMs! + EJECTION_LAGS * lagMs * 2 ** Math.min(ejections - 1, MAX_DOUBLINGS);
  };

  for (const region of regions) {
    const { index, reported, trusted } = region;
    const own = breakers[index]!;
    const sinceMs = timer.nowMs - (own.breakerMs ?? 0);
    if (own.breaker === 'closed') {
      if (sinceMs > FORGIVENESS_LAGS * lagMs) own.ejections = 0;
      if (!trusted || facts.lifted?.has(region.name)) own.strikes = 0;
      else if (reported) strike(region, own);
    } else if (!trusted || facts.lifted?.has(region.name) || !isOutlier(region, own.ejectedFor)) {
      move(region, 'closed');
    } else if (own.breaker === 'open') {
      if (timer.nowMs >= openUntilMs(region)) move(region, 'half-open');
    } else if (reported && !isFailing(region) && sinceMs >= lagMs) move(region, 'closed');
  }

  const limit = Math.floor(inService.length / 2);
  const ejected = inService.filter((region) => stateOf(region) !== 'closed');
  for (const region of ejected.slice(limit)) move(region, 'closed');
  // Until caches have followed a partial move, judging it again would only make it swing.
  const isSettling = ({ tried, breakerMs }: Breaker): boolean =>
    tried !== undefined &&
    timer.nowMs - breakerMs! < EJECTION_LAGS * lagMs &&
    !inService.some(({ trusted, load }) => trusted && load! > capacity.ceiling);
  const isDue = ({ index }: ReportedRegion): boolean =>
    before[index]!.breaker === 'half-open'
      ? breakers[index]!.breaker === 'half-open' && !isSettling(before[index]!)
      : ejected.length < limit && breakers[index]!.strikes === STRIKES;
  // One a round, the longest unmoved first, so that two never count on the same room.
  const [first] = inService
    .filter((region) => region.reported && isDue(region) && isFailing(region))
    .sort(
      (left, right) => (before[left.index]!.breakerMs ?? 0) - (before[right.index]!.breakerMs ?? 0),
    );
  if (first) eject(first);
  for (const region of regions) {
    if (stateOf(region) === 'open') wakeAt(timer, openUntilMs(region));
  }
  return breakers;
}

function usualErrorRatio(regions: ReportedRegion[], except: ReportedRegion): number {
  const ratios = regions.flatMap((region) => {
    const errorRatio = region.report?.errorRatio;
    return region !== except && region.trusted && errorRatio !== undefined ? [errorRatio] : [];
  });
  return median(ratios) ?? 0;
}
