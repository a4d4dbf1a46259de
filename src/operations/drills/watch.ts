import type { Snapshot } from '../../control/index.ts';
import type { Drill, DrillEnding, DrillReport } from '../../model/drill.ts';
import type { LoadFact } from '../../model/facts.ts';
import { poolsOf } from './danger.ts';
import type { DrillCase } from './queries.ts';
import { emptyReport, noteAbsence, noteLoadMoved } from './report.ts';
import { withGap, withSample } from './samples.ts';
import type { Stance } from './witnesses.ts';

const LOAD_LEFT_WHEN_MOVED = 0.1;
/** Some clients outlast any drill, so a pass asks for less than all of the load. */
const LOAD_LEFT_TO_PASS = 0.5;
/** A drilled region's load should be falling, so an older figure says nothing of the drill's end. */
const RECENT_MS = 3000;

/** What this node has seen of a drill that has not ended. Every node watches every drill. */
export interface Watch {
  report: DrillReport;
  /** When the drill began, and when this process met it, on the monotonic clock. */
  startedMs: number;
  sinceMs: number;
  /** It restarted during the drill, or heard of it only when most of it was over. */
  isPartial: boolean;
  /** Each `pool/region` that has had a current load since it met the drill. */
  heard: Set<string>;
  hasLastSample?: boolean;
  /** The least part of their load that the drilled regions were seen to have, if they had any. */
  loadLeft?: number;
  /** A drilled region's reports stopped while it watched. */
  fellSilent?: boolean;
  /** What it has told the fleet, and since when. */
  stance?: { value: Stance; sinceMs: number };
  queries?: { config: Snapshot['config']; cases: DrillCase[] };
  nextQueriesMs: number;
  nextWriteMs: number;
  nextSaveMs: number;
  savedTimes?: string;
  /** When Redis was last out of reach, so that the drill may have ended unheard. */
  apartMs: number;
  /** Kept until it is stored: a danger shows for one turn only. */
  ending?: DrillEnding;
}

export function beginWatch(drill: Drill, nowMs: number, elapsedMs: number): Watch {
  return {
    report: emptyReport(drill),
    startedMs: nowMs - elapsedMs,
    sinceMs: nowMs,
    isPartial: false,
    heard: new Set(),
    nextQueriesMs: 0,
    nextWriteMs: 0,
    nextSaveMs: 0,
    apartMs: -Infinity,
  };
}

/** Carries on from the report that was saved, if any. */
export function resumeWatch(
  drill: Drill,
  nowMs: number,
  elapsedMs: number,
  saved: DrillReport | undefined,
): Watch {
  const report = saved ? structuredClone(saved) : emptyReport(drill);
  noteAbsence(report, Math.min(elapsedMs, drill.durationMs));
  return { ...beginWatch(drill, nowMs, elapsedMs), report };
}

/** In each region, the fullest pool. If that one falls silent, no other stands in for it. */
function fullestLoads(
  { heard }: Watch,
  drill: Drill,
  now: Snapshot,
): Map<string, { load: LoadFact; stale: boolean }> {
  const fullest = new Map<string, { load: LoadFact; stale: boolean }>();
  for (const { name: pool, facts, plan } of poolsOf(drill, now)) {
    for (const { name, stale } of facts.loads.size > 0 ? plan.regions : []) {
      const load = facts.loads.get(name);
      if (!load || load.ratio <= (fullest.get(name)?.load.ratio ?? -1)) continue;
      if (!stale) heard.add(`${pool}/${name}`);
      if (!stale || heard.has(`${pool}/${name}`)) fullest.set(name, { load, stale });
    }
  }
  return fullest;
}

export function watchLoads(watch: Watch, drill: Drill, now: Snapshot, isLast: boolean): void {
  const { report, startedMs, sinceMs } = watch;
  if (watch.hasLastSample) return;
  watch.hasLastSample = isLast;
  const atMs = Math.min(now.nowMs, startedMs + drill.durationMs);
  // It met the drill only after its end.
  if (atMs < sinceMs) return;
  const fullest = fullestLoads(watch, drill, now);
  const drilled = { before: 0, now: 0, unheard: false };
  const loads = report.peaks.map((peak, column) => {
    const { load, stale } = fullest.get(peak.region) ?? {};
    const isDrilled = drill.regions.includes(peak.region);
    const isNews = load !== undefined && load.arrivedMs > sinceMs && load.arrivedMs <= atMs;
    if (isNews) peak.actual = Math.max(peak.actual ?? 0, load.ratio);
    if (isDrilled && peak.before !== null) {
      drilled.before += peak.before * (load?.capacity ?? 1);
      drilled.now += (isNews ? load.ratio : peak.before) * (load?.capacity ?? 1);
      drilled.unheard ||= !isNews;
      watch.fellSilent ||= stale;
    }
    if (!load || load.arrivedMs > atMs) return null;
    const ratio = Number(load.ratio.toFixed(4));
    if (!stale && !(isLast && isDrilled && atMs - load.arrivedMs > RECENT_MS)) return ratio;
    report.samples = withGap(report.samples, column, {
      elapsedMs: load.arrivedMs - startedMs,
      ratio,
    });
    return null;
  });
  const elapsedMs = Math.round(atMs - startedMs);
  report.samples = withSample(report.samples, { elapsed_ms: elapsedMs, loads });
  if (drilled.before === 0) return;
  watch.loadLeft = Math.min(watch.loadLeft ?? 1, drilled.now / drilled.before);
  if (drilled.now <= drilled.before * LOAD_LEFT_WHEN_MOVED) noteLoadMoved(report, elapsedMs);
  // The load is seen to be still there, so it did not move while nobody watched.
  else if (!drilled.unheard)
    report.unknown &&= report.unknown.filter((it) => it !== 'load_moved_ms');
}

/** Where load is reported, a drill that moved little of it has not shown that the rest can carry it. */
export function doubtOfLoad({ loadLeft = 0, fellSilent, report }: Watch): string | undefined {
  const isReported = fellSilent || report.peaks.some(({ actual }) => actual !== null);
  if (!isReported || loadLeft <= LOAD_LEFT_TO_PASS) return undefined;
  const moved = Math.floor(100 * (1 - loadLeft));
  return `Reports showed ${moved}% of the load leaving, and a pass needs half. It takes several TTLs to move.`;
}
