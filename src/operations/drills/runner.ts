import type { Logger } from 'pino';
import type { Drill, DrillEnding, DrillReport } from '../../model/drill.ts';
import type { Intent, Store } from '../../model/store.ts';
import type { Clock } from '../../model/time.ts';
import { placeName } from '../../model/pools.ts';
import { allDrills, topicOfDrill, type Controller, type Snapshot } from '../../control/index.ts';
import { findDanger } from './danger.ts';
import { DRILL_PROGRESS, savedProgress } from './progress.ts';
import { chooseCases, runCases, type Ask } from './queries.ts';
import { concludeReport, emptyReport, noteAnswers, noteEvent } from './report.ts';
import { MAX_SAMPLES } from './samples.ts';
import { beginWatch, doubtOfLoad, resumeWatch, watchLoads, type Watch } from './watch.ts';
import { DRILL_WITNESSES, peersWith, type Stance } from './witnesses.ts';
import type { Events } from '../events.ts';
import { DRILL_REPORTS, elapsedMs, isRunning } from '../../fleet/index.ts';

const RETRY_QUERIES_MS = 100;
const REPEAT_QUERIES_MS = 5000;
const RETRY_WRITE_MS = 5000;
const SAVE_MS = 2000;
/** News of a drill that takes longer than this to arrive has missed its start. */
const LATE_MS = 2000;
/** How long other nodes leave the report to the node that took the request. */
const TAKE_OVER_MS = 5000;
/** How long a verdict waits for the other nodes' word. A control process is replaced within this. */
const WITNESS_MS = 15_000;

/** A query that got no reply says nothing against another node's word. */
const hasStayed = ({ answers }: DrillReport, drill: Drill): boolean =>
  answers.some(({ regions }) => regions.some((it) => drill.regions.includes(it)));

export interface DrillRunner {
  /** Ends a drill for the whole fleet, and stores its report. */
  finish(id: string, ending: DrillEnding, by?: string): Promise<void>;
  /** The stored report, or what there is so far. */
  report(id: string): DrillReport | undefined;
}

export interface DrillRunnerParts {
  store: Store;
  controller: Controller;
  events: Events;
  ask: Ask;
  clock: Clock;
  log: Logger;
  nodeId: string;
}

export function createDrillRunner({
  store,
  controller,
  events,
  ask,
  clock,
  log,
  nodeId,
}: DrillRunnerParts): DrillRunner {
  const watches = new Map<string, Watch>();
  const elapsedIn = (watch: Watch): number => clock.monotonicMs() - watch.startedMs;
  const isApart = (): boolean => !['none', 'connected'].includes(store.status().redis);

  function isUnderWay(id: string): boolean {
    const drill = allDrills(store).get(id);
    if (!drill || !isRunning(drill, clock) || watches.get(id)?.ending) return false;
    return peersWith(store, id, 'asking').length === 0;
  }

  function declare(id: string, watch: Watch, value: Stance): void {
    if (watch.stance?.value === value) return;
    watch.stance = { value, sinceMs: clock.monotonicMs() };
    store.observe(DRILL_WITNESSES, id, value);
  }

  function unprovenBy(id: string, watch: Watch | undefined, { cause }: DrillEnding): string[] {
    if (watch?.isPartial !== false || isApart())
      return ['The node that wrote this report saw only part of the drill.'];
    if (cause !== 'deadline' || watch.stance?.value !== 'asking') return [];
    return [
      ...peersWith(store, id, 'watching').map((node) => `Node ${node} did not say what it saw.`),
      doubtOfLoad(watch) ?? [],
    ].flat();
  }

  async function finish(id: string, ending: DrillEnding, by?: string): Promise<void> {
    const drill = allDrills(store).get(id)!.value;
    const watch = watches.get(id);
    if (watch) watch.nextWriteMs = Infinity;
    if (watch) watchLoads(watch, drill, controller.snapshot(), true);
    const ended = {
      ...drill,
      ended:
        watch?.ending?.cause === 'danger' ? watch.ending : (drill.ended ?? watch?.ending ?? ending),
    };
    const unproven = unprovenBy(id, watch, ended.ended);
    const report = concludeReport(watch?.report ?? emptyReport(drill), ended, unproven, nodeId);
    try {
      // The report goes first, so that whoever sees the end also finds the verdict.
      await store.decide(DRILL_REPORTS, id, report);
      await store.decide(topicOfDrill(drill), id, ended);
    } finally {
      if (watch) watch.nextWriteMs = clock.monotonicMs() + RETRY_WRITE_MS;
    }
    // Another node's failure may have stood in place of what was just written.
    const { cause, reason } = allDrills(store).get(id)!.value.ended!;
    const { verdict } = store.intents(DRILL_REPORTS).get(id)!.value;
    const verb = cause === 'deadline' ? 'Completed' : 'Aborted';
    const message = `${verb} drill ${id} on ${placeName(drill.pool, drill.regions.join(' and '))}: ${verdict}`;
    // Several nodes may end a drill at once, and it is still one event. None replaces a failure's.
    await events.record(
      { type: 'drill', pool: drill.pool, region: drill.regions[0], message, reason, by },
      verdict === 'fail' ? `${id}-fail` : `${id}-end`,
    );
  }

  /** A measured time is saved at once, and samples ever less often. */
  function save(id: string, drill: Drill, watch: Watch): void {
    const { report, nextSaveMs } = watch;
    const nowMs = clock.monotonicMs();
    const times = [report.answers_moved_ms, report.load_moved_ms].join();
    if (drill.node !== nodeId || (nowMs < nextSaveMs && times === watch.savedTimes)) return;
    watch.savedTimes = times;
    watch.nextSaveMs = nowMs + Math.max(SAVE_MS, elapsedIn(watch) / MAX_SAMPLES);
    store.observe(DRILL_PROGRESS, id, structuredClone(report));
  }

  function meet(id: string, drill: Intent<Drill>, nowMs: number, isStarting: boolean): Watch {
    const missedMs = elapsedMs(drill, clock);
    const isLate = isStarting || (drill.value.node !== nodeId && missedMs > LATE_MS);
    if (!isLate) return beginWatch(drill.value, nowMs, missedMs);
    const watch = resumeWatch(drill.value, nowMs, missedMs, savedProgress(store, id));
    // A few seconds spoil the times, but not the verdict.
    return { ...watch, isPartial: isStarting || missedMs > drill.value.durationMs / 2 };
  }

  async function verify(id: string, drill: Drill, watch: Watch, now: Snapshot): Promise<void> {
    watch.nextQueriesMs = Infinity;
    if (watch.queries?.config !== now.config) {
      watch.queries = { config: now.config, cases: chooseCases(now, drill) };
    }
    const { cases } = watch.queries;
    await controller.refresh();
    const answers = await runCases(cases, drill.regions, ask);
    // Replies that straddle the end rightly show the region again.
    if (isUnderWay(id)) noteAnswers(watch.report, answers, elapsedIn(watch));
    if (isUnderWay(id)) save(id, drill, watch);
    const settled = answers.every(({ moved }) => moved) || elapsedIn(watch) > REPEAT_QUERIES_MS;
    watch.nextQueriesMs = clock.monotonicMs() + (settled ? REPEAT_QUERIES_MS : RETRY_QUERIES_MS);
  }

  /** A node whose wall clock runs ahead must not end the drill for the others. */
  function isOursToClose({ value, seenMs }: Intent<Drill>, { apartMs }: Watch): boolean {
    const dueMs = Math.max(seenMs + value.durationMs, apartMs) + TAKE_OVER_MS;
    return value.node === nodeId || clock.monotonicMs() > dueMs;
  }

  /** Past the deadline: whether this node is to store the verdict now. */
  function isReadyToClose(id: string, drill: Intent<Drill>, watch: Watch): boolean {
    if (hasStayed(watch.report, drill.value)) return true;
    const isOurs = isOursToClose(drill, watch);
    declare(id, watch, isOurs ? 'asking' : 'satisfied');
    const isLate = clock.monotonicMs() - watch.stance!.sinceMs > WITNESS_MS;
    return isOurs && (isLate || isApart() || peersWith(store, id, 'watching').length === 0);
  }

  function follow(
    id: string,
    drill: Intent<Drill>,
    now: Snapshot,
    before: Snapshot | undefined,
  ): void {
    const watch = watches.get(id) ?? meet(id, drill, now.nowMs, !before);
    watches.set(id, watch);
    if (isApart()) watch.apartMs = now.nowMs;
    if (isUnderWay(id)) {
      if (drill.value.node !== nodeId) declare(id, watch, 'watching');
      const danger = findDanger(drill.value, watch.sinceMs, now, before);
      watchLoads(watch, drill.value, now, danger !== undefined);
      save(id, drill.value, watch);
      if (before && now.nowMs >= watch.nextQueriesMs) void verify(id, drill.value, watch, now);
      if (danger) watch.ending = { cause: 'danger', reason: danger, at: clock.wallMs() };
    } else {
      watchLoads(watch, drill.value, now, true);
      const at = drill.value.startedAt + drill.value.durationMs;
      if (!watch.ending && isReadyToClose(id, drill, watch))
        watch.ending = { cause: 'deadline', reason: 'It ran its full time.', at };
    }
    if (watch.ending && now.nowMs >= watch.nextWriteMs) finishUnasked(id, watch.ending);
  }

  function finishUnasked(id: string, ending: DrillEnding): void {
    finish(id, ending).catch((error: unknown) => {
      controller.abandonDrill(id);
      log.error({ err: error, id }, 'Could not store the end of a drill; it has stopped here');
    });
  }

  /** The node that ended the drill may not have seen what this one saw. */
  function leave(id: string, { ending, report }: Watch, drill: Drill | undefined): void {
    const isKnown = store.intents(DRILL_REPORTS).get(id)?.value.verdict === 'fail';
    if (drill?.ended && !isKnown && (hasStayed(report, drill) || ending?.cause === 'danger'))
      finishUnasked(id, drill.ended);
    if (drill?.node === nodeId) store.observe(DRILL_PROGRESS, id, null);
    watches.delete(id);
  }

  controller.onTurn((now, before) => {
    const drills = allDrills(store);
    const open = new Map([...drills].filter(([, { value }]) => !value.ended));
    for (const [id, watch] of watches) if (!open.has(id)) leave(id, watch, drills.get(id)?.value);
    for (const [id, drill] of open) follow(id, drill, now, before);
  });

  events.subscribe(({ type, message, by, pool, pools = pool && [pool] }, local) => {
    // Every node sees the same failure, and a report needs it once.
    if (type === 'drill' || !(local || by)) return;
    for (const [id, watch] of watches) {
      const own = allDrills(store).get(id)?.value.pool;
      if (own && pools && !pools.includes(own)) continue;
      if (isUnderWay(id)) noteEvent(watch.report, elapsedIn(watch), message);
    }
  });

  return {
    finish,
    report: (id) => store.intents(DRILL_REPORTS).get(id)?.value ?? watches.get(id)?.report,
  };
}
