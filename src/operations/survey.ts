/**
 * Whether each region's loss would be survivable. An estate needs thousands of predictions, so a
 * process of its own makes them, and only when somebody has asked.
 */
import { setTimeout as pause } from 'node:timers/promises';
import type { Controller, PlannedPool } from '../control/index.ts';
import { sum } from '../model/numbers.ts';
import { createBreather } from '../system/breathe.ts';
import { runJob, type Job } from '../system/job.ts';
import { packPools } from './survey-input.ts';
import { survivableLosses, type Loss } from './survivable.ts';

const JOB: Job = {
  module: 'operations/survey-job',
  purpose: 'works out survivability',
  isBackground: true,
};
/** In units of `workOf`. So little costs less than starting a process, and is done here, in slices. */
const PROMPT_WORK = 1000;
/** Handing this much to a process holds the loop up for some milliseconds. */
const BATCH_WORK = 15_000;
/** Findings for changed pools take a fifth of a core at most, and renewing the rest a thirtieth. */
const CHANGED_REST_PER_WORK = 4;
const REST_PER_WORK = 29;
const LOOK_EVERY_MS = 500;
/** Starting a process would slow the reply that asked for it, which is done well within this. */
const REPLY_MS = 500;
/** A finding counts as this much older once the pool's answers have changed. */
const MOVED_MS = 60_000;

interface Finding {
  /** By region. */
  losses: Loss[];
  /** What it was made from, which it must not keep alive, and when. */
  state: WeakRef<PlannedPool['state']>;
  steering: WeakRef<PlannedPool['plan']['steering']>;
  atMs: number;
}

/** By a pool's configuration, which outlasts its states. */
const findings = new WeakMap<PlannedPool['config'], Finding>();
/** By loop, while its findings are being renewed. */
const askedMs = new WeakMap<object, number>();

/** By loop: the names of the pools that it has had surveyed. */
const surveyed = new WeakMap<object, Set<string>>();

type Loop = Pick<Controller, 'snapshot'>;

/** The last finding for a region of the pool, or nothing if there has been none. */
export function findingOfLoss(pool: PlannedPool, index: number): Loss | undefined {
  return findings.get(pool.config)?.losses[index];
}

export function isLossSurvivable(pool: PlannedPool, index: number): boolean | undefined {
  return pool.config.names.length === 0 || findingOfLoss(pool, index)?.survivable;
}

const isStale = ({ config, state }: PlannedPool): boolean =>
  config.names.length > 0 && findings.get(config)?.state.deref() !== state;

const isUnsurveyed = ({ config }: PlannedPool): boolean =>
  config.names.length > 0 && !findings.has(config);

/** A prediction for each region, which grows with the regions and the splits, from a fixed cost. */
const workOf = ({ config: { regions }, plan }: PlannedPool): number =>
  regions.length * (regions.length + plan.steering.splits.length + 20);

function note({ config, state, plan }: PlannedPool, losses: Loss[], atMs: number): void {
  if (atMs < (findings.get(config)?.atMs ?? 0)) return;
  findings.set(config, {
    losses,
    state: new WeakRef(state),
    steering: new WeakRef(plan.steering),
    atMs,
  });
}

function ageOf({ config, plan }: PlannedPool, nowMs: number): number {
  const finding = findings.get(config);
  if (!finding) return Number.MAX_VALUE;
  return nowMs - finding.atMs + (finding.steering.deref() === plan.steering ? 0 : MOVED_MS);
}

/** A long rest is cut short once a pool has no finding. */
async function rest(loop: Loop, workMs: number, isShort: boolean): Promise<void> {
  const endMs = performance.now() + (isShort ? 0 : REST_PER_WORK * workMs);
  await pause(CHANGED_REST_PER_WORK * workMs, undefined, { ref: false });
  while (performance.now() < endMs && ![...loop.snapshot().pools.values()].some(isUnsurveyed))
    await pause(LOOK_EVERY_MS, undefined, { ref: false });
}

/** Renews the oldest findings that were made before `sinceMs`. Says whether there were any. */
async function renewSome(loop: Loop, sinceMs: number): Promise<boolean> {
  const { pools, nowMs } = loop.snapshot();
  const startMs = performance.now();
  let work = 0;
  const batch = [...pools.values()]
    .filter((pool) => isStale(pool) && (findings.get(pool.config)?.atMs ?? 0) < sinceMs)
    .sort((left, right) => ageOf(right, startMs) - ageOf(left, startMs))
    .filter((pool, at) => (work += workOf(pool)) <= BATCH_WORK || at === 0);
  if (batch.length === 0) return false;
  const seen = surveyed.get(loop) ?? new Set();
  const [isFirst, isChanged] = [!seen.has(batch[0]!.name), isUnsurveyed(batch[0]!)];
  const found = await runJob<Loss[][]>(JOB, ...packPools(batch, nowMs));
  batch.forEach((pool, at) => note(pool, found[at]!, startMs));
  surveyed.set(loop, new Set([...seen, ...batch.map(({ name }) => name)]));
  // Somebody is waiting for first findings, so those come without a rest.
  if (!isFirst) await rest(loop, performance.now() - startMs, isChanged);
  return true;
}

/**
 * Brings the findings for these pools, or for all, up to date if that is little work. Otherwise they
 * follow in the background.
 */
export async function surveyLosses(loop: Loop, wanted?: PlannedPool[]): Promise<void> {
  const { pools, nowMs } = loop.snapshot();
  const stale = (wanted ?? [...pools.values()]).filter(isStale);
  // Or each new member would leave its pool without a finding.
  const lists = [stale, stale.filter(isUnsurveyed)];
  const prompt = lists.find((list) => sum(list.map(workOf)) <= PROMPT_WORK) ?? [];
  const [startMs, breathe] = [performance.now(), createBreather()];
  for (const pool of prompt) note(pool, await survivableLosses(pool, nowMs, breathe), startMs);
  if (prompt === stale) return;
  const isRunning = askedMs.has(loop);
  askedMs.set(loop, performance.now());
  if (isRunning) return;
  const carryOn = async (): Promise<void> => {
    while (await renewSome(loop, askedMs.get(loop)!));
  };
  // A prediction that fails here also fails in what-if, which reports it.
  const finish = (): boolean => askedMs.delete(loop);
  pause(REPLY_MS, undefined, { ref: false }).then(carryOn).then(finish, finish);
}
