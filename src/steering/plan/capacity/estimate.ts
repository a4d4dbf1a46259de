/**
 * An extended Kalman filter over the load reports. Its states are each region's demand, each
 * region's unmovable load, and how much of the traffic follows answers late or very late.
 *
 *     report = unmovable load + the sum over homes of (demand × the part that reports show there)
 */
import { clamp } from '../../../model/numbers.ts';
import type { Reports } from '../reports.ts';
import { guestsOf, type Flows } from './flows.ts';
import { correct, varianceOf, widen, type Belief, type Sparse } from './kalman.ts';
import type { SteeredRegion } from './state.ts';

/** Standard deviations, as load ratios, before any report. Regions are taken to be alike. */
const UNKNOWN_TOGETHER = 30;
const UNKNOWN_ALONE = 10;
/** Of an estimate that was taken over from a saved state, and of load that DNS cannot move. */
const UNSURE = 0.1;
/** First guesses at the late and the very late part of the traffic. Two deviations cover any caches. */
const LATENESS = [0.5, 0.15];
const LATENESS_UNSURE = [0.5, 0.25];
/** How far things wander in ten seconds: demand in one region and in all alike, and lateness. */
const DRIFT_ALONE = 0.012;
const DRIFT_TOGETHER = 0.003;
const DRIFT_OF_LATENESS = 0.005;
/** A report this many deviations off means that demand has jumped. */
const SURPRISE = 2;
/** Above the band, a climb may be this many times what the last two reports showed of it. */
const CLIMB = 2;
/** Noise averages out over this many lags. Misses that keep this part of its size are no noise. */
const BIAS_LAGS = 1.5;
const BIAS_IN_NOISE = 0.3;
/** As a load ratio: a tenth of the usual band is not worth doubting the model for. */
const MIN_BIAS = 0.01;
/** A big resolver takes its clients one way or the other, so traffic that is split is this noisy. */
const LUMPINESS = 0.15;
/** Real caches follow no exact exponential, so a move under way is this uncertain. */
const SHAPE_ERROR = 0.25;
/** The noise of a region that bursts leave or land on: as large as the bursts. */
const BURST_NOISE = 0.5;
/** Nobody knows just how demand divides, so what a move lands on a host may be this far off. */
const MOVE_ERROR = 0.15;
/** Reports that hardly scatter are taken at their word, as those sent by hand must be. */
const MIN_SCATTER = 0.0002;
const MAX_NOISE_IN_SCATTERS = 10;
/** Less than this part of a home's clients says little about the rest of them. */
const IN_VIEW = 0.25;
/** Keeps an idle region's estimate able to move, and a broken report's effect finite. */
const MIN_LOAD = 0.005;
const MAX_DEMAND = 100;

/**
 * Time constants of the quick, the late and the very late traffic, as reports show it. An answer
 * and a report are each half their period old on average. A report may be a mean over several
 * periods, though seldom over more than minutes. The slowest caches measured took seven TTLs.
 */
export function cacheDelaysMs({ intervalMs, lagMs }: Reports): number[] {
  return [lagMs / 2, Math.min(8 * intervalMs, 80_000), 7 * lagMs];
}

/** A copy of the last belief, or a new one, with the means that the regions' estimates give. */
export function recallBelief(regions: SteeredRegion[], last: Belief | undefined): Belief {
  const mean = Float64Array.from([
    ...regions.map(({ index, estimate }) => estimate.demand ?? last?.mean[index] ?? 0),
    ...regions.map(({ estimate }) => estimate.unmoved ?? 0),
    ...(last?.mean.slice(-2) ?? LATENESS),
  ]);
  if (last) return { mean, covariance: last.covariance.slice() };
  const unknown = regions.filter(({ estimate }) => estimate.demand === undefined);
  const belief = { mean, covariance: new Float64Array(mean.length ** 2) };
  widen(
    belief,
    unknown.map(({ index }) => [index, UNKNOWN_TOGETHER]),
  );
  for (const { index } of unknown) widen(belief, [[index, UNKNOWN_ALONE]]);
  mean.forEach((_, at) =>
    widen(belief, [[at, LATENESS_UNSURE[at - 2 * regions.length] ?? UNSURE]]),
  );
  return belief;
}

/** The prediction step: demand is expected to stay as it is, with more doubt as time passes. */
export function drift(belief: Belief, regions: SteeredRegion[], elapsedMs: number): void {
  const root = Math.sqrt(elapsedMs / 10_000);
  const sizeOf = (at: number): number => root * Math.max(MIN_LOAD, belief.mean[at]!);
  widen(
    belief,
    regions.map(({ index }) => [index, DRIFT_TOGETHER * sizeOf(index)]),
  );
  for (let at = 0; at < 2 * regions.length; at++) widen(belief, [[at, DRIFT_ALONE * sizeOf(at)]]);
  for (const at of [0, 1]) widen(belief, [[2 * regions.length + at, DRIFT_OF_LATENESS * root]]);
}

/** The load ratio that a region should report, its derivative by each state, and its variance. */
export function expectLoad(
  { mean }: Belief,
  regions: SteeredRegion[],
  [quick, late, tail]: Flows[],
  { index, capacity }: SteeredRegion,
): { load: number; slopes: Sparse; doubt: number } {
  const count = regions.length;
  const slopes: Sparse = [[count + index, 1]];
  let [load, byLate, byTail, split] = [mean[count + index]!, 0, 0, 0];
  for (const home of regions) {
    const at = home.index * count + index;
    const [toLate, toTail] = [late![at]! - quick![at]!, tail![at]! - quick![at]!];
    const part = quick![at]! + mean[2 * count]! * toLate + mean[2 * count + 1]! * toTail;
    if (part === 0) continue;
    const demand = (mean[home.index]! * home.capacity) / capacity;
    slopes.push([home.index, (part * home.capacity) / capacity]);
    load += part * demand;
    byLate += toLate * demand;
    byTail += toTail * demand;
    split += demand ** 2 * part * Math.max(0, 1 - part);
  }
  const doubt = LUMPINESS ** 2 * split + (SHAPE_ERROR * byLate) ** 2;
  slopes.push([2 * count, byLate], [2 * count + 1, byTail]);
  return { load, slopes, doubt };
}

/** The update step, for a region's new load. */
export function observe(
  belief: Belief,
  regions: SteeredRegion[],
  { delayed, lagMs, high }: { delayed: Flows[]; lagMs: number; high: number },
  region: SteeredRegion,
  load: number,
): void {
  const { mean } = belief;
  const { index, estimate, bursty, intervalMs = 0 } = region;
  const count = regions.length;
  const { load: expected, slopes, doubt } = expectLoad(belief, regions, delayed, region);
  const { scatter = MIN_SCATTER, arrivals = load, surprise = 0, bias = 0 } = estimate;
  const miss = load - expected;
  const noise = bursty
    ? BURST_NOISE
    : Math.hypot(scatter, Math.min(Math.sqrt(doubt), MAX_NOISE_IN_SCATTERS * scatter));
  estimate.surprise = clamp(miss, -MAX_DEMAND, MAX_DEMAND);
  estimate.bias =
    bias + (estimate.surprise - bias) * (1 - Math.exp(-intervalMs / (BIAS_LAGS * lagMs)));

  // Each of these says that the model is wrong, and lets the report count for more.
  const loads = slopes.slice(0, -2);
  if (load > high && !bursty) {
    const climb = Math.max(0, miss - noise) * Math.max(0, surprise - noise);
    if (load > arrivals) widen(belief, [[index, CLIMB * Math.sqrt(climb)]]);
    const isBiased = estimate.bias * Math.sign(miss) > BIAS_IN_NOISE * noise + MIN_BIAS;
    if (isBiased) allowJump(belief, loads, index, 2 * estimate.bias ** 2);
  }
  const excess = (miss / SURPRISE) ** 2 - varianceOf(belief, slopes) - noise ** 2;
  if (excess > 0) allowJump(belief, loads, index, excess);
  correct(belief, slopes, miss, noise ** 2);

  for (let at = 0; at < count; at++) {
    mean[at] = clamp(mean[at]! + Math.min(0, mean[count + at]!), 0, MAX_DEMAND);
    mean[count + at] = clamp(mean[count + at]!, 0, MAX_DEMAND);
  }
  mean[2 * count + 1] = clamp(mean[2 * count + 1]!, 0, 1);
  mean[2 * count] = clamp(mean[2 * count]!, 0, 1 - mean[2 * count + 1]!);
  // A running median: it ignores the odd step, and needs a dozen reports to show noise.
  estimate.scatter = clamp(Math.abs(load - arrivals), scatter / 1.2, scatter * 1.5);
  estimate.scatter = Math.max(MIN_SCATTER, estimate.scatter);
  estimate.arrivals = load;
}

/** Spreads `variance` over the loads in a report by size, taking none for less than half full. */
function allowJump(belief: Belief, slopes: Sparse, region: number, variance: number): void {
  const [[unmoved]] = slopes as [[number, number]];
  const sizes = slopes.map(([state, slope]) => {
    const size = Math.max(MIN_LOAD, belief.mean[state]! * slope, state === unmoved ? 0 : slope / 2);
    // A surge is likelier among a region's own clients than among one sender's.
    return state === region || state === unmoved ? size : size / 2;
  });
  const scale = Math.sqrt(variance) / Math.hypot(...sizes);
  slopes.forEach(([state, slope], at) => {
    widen(belief, [[state, (scale * sizes[at]!) / Math.max(slope, IN_VIEW)]]);
  });
  widen(belief, [[unmoved, Math.sqrt(Math.max(0, variance - varianceOf(belief, slopes)))]]);
}

/** Unmovable load is known only from a spill. With none, it counts as demand, and is in doubt. */
export function forgetUnmoved(belief: Belief, count: number, region: number): void {
  const unmoved = count + region;
  belief.mean[region]! += belief.mean[unmoved]!;
  belief.mean[unmoved] = 0;
  const doubt = Math.sqrt(Math.max(0, UNSURE ** 2 - varianceOf(belief, [[unmoved, 1]])));
  widen(belief, [
    [region, doubt],
    [unmoved, -doubt],
  ]);
}

/** Lets the hosts' next reports correct what a change of flows was expected to bring them. */
export function doubtMove(belief: Belief, regions: SteeredRegion[], from: Flows, to: Flows): void {
  const demand = regions.map(({ index, capacity }) => belief.mean[index]! * capacity);
  for (const { index, capacity } of regions) {
    const moved = (guestsOf(to, demand, index) - guestsOf(from, demand, index)) / capacity;
    widen(belief, [[index, MOVE_ERROR * moved]]);
  }
}
