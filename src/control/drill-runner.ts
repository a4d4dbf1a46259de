import type { Logger } from 'pino';
import type { Drill, DrillEnding, DrillReport } from '../model/drill.ts';
import type { Intent, Store } from '../model/store.ts';
import type { Clock } from '../model/time.ts';
import type { Controller } from './controller.ts';
import { chooseCases, runCases, type Ask, type DrillCase } from './drill-queries.ts';
import {
  addToTimeline,
  concludeReport,
  emptyReport,
  noteAnswers,
  noteLoads,
} from './drill-report.ts';
import type { Events } from './events.ts';
import { DRILL_REPORTS, DRILLS, elapsedMs, isRunning } from './intents.ts';
import { failedRegions, type Situation } from './situation.ts';

const RETRY_QUERIES_MS = 100;
const REPEAT_QUERIES_MS = 5000;
const RETRY_WRITE_MS = 5000;
/** How long other nodes leave the report to the node that took the request. */
const TAKE_OVER_MS = 5000;

/** What this node has seen of a drill that has no report yet. Every node watches every drill. */
interface Watch {
  report: DrillReport;
  sinceMs: number;
  /** How far along the drill was when this process met it: more than nothing after a restart. */
  missedMs: number;
  queries?: { config: Situation['config']; cases: DrillCase[] };
  nextQueriesMs: number;
  nextWriteMs: number;
}

export interface DrillRunner {
  /** Ends a drill for the whole fleet, and stores its report. */
  finish(id: string, ending: Omit<DrillEnding, 'at'>, by?: string): Promise<void>;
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

function failures({ config, facts }: Situation): Map<string, string> {
  const entries = config.names.flatMap((name) =>
    failedRegions(name, facts.down).map((index): [string, string] => {
      const region = config.regions[index]!.name;
      return [`${region} failed for ${name.name} ${name.type} during the drill.`, region];
    }),
  );
  return new Map(entries);
}

function findDanger(
  drill: Drill,
  sinceMs: number,
  now: Situation,
  before: Situation,
): string | undefined {
  for (const { name, breaker } of now.plan.regions) {
    if (drill.regions.includes(name)) continue;
    const load = now.facts.loads.get(name);
    if (load && load.arrivedMs > sinceMs && load.ratio > drill.loadLimit) {
      return `${name} reached a load of ${load.ratio.toFixed(2)}, above the limit of ${drill.loadLimit}.`;
    }
    if (
      breaker === 'open' &&
      before.plan.regions.find((old) => old.name === name)?.breaker === 'closed'
    ) {
      return `${name} was ejected for its errors during the drill.`;
    }
  }
  if (now.facts.down === before.facts.down) return undefined;
  const earlier = failures(before);
  return [...failures(now)].find(
    ([text, region]) => !earlier.has(text) && !drill.regions.includes(region),
  )?.[0];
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
  const elapsedIn = (watch: Watch): number => watch.missedMs + clock.monotonicMs() - watch.sinceMs;

  async function finish(id: string, ending: Omit<DrillEnding, 'at'>, by?: string): Promise<void> {
    const drill = store.intents(DRILLS).get(id)!.value;
    const watch = watches.get(id);
    if (watch) watch.nextWriteMs = Infinity;
    const ended = { ...drill, ended: drill.ended ?? { ...ending, at: clock.wallMs() } };
    const report = concludeReport(
      watch?.report ?? emptyReport(drill),
      ended,
      watch?.missedMs === 0,
    );
    try {
      // The report goes first, so that whoever sees the end also finds the verdict.
      await store.decide(DRILL_REPORTS, id, report);
      await store.decide(DRILLS, id, ended);
    } finally {
      if (watch) watch.nextWriteMs = clock.monotonicMs() + RETRY_WRITE_MS;
    }
    const verb = ended.ended.cause === 'deadline' ? 'Completed' : 'Aborted';
    const message = `${verb} drill ${id} on ${drill.regions.join(' and ')}: ${report.verdict}`;
    await events.record({
      type: 'drill',
      region: drill.regions[0],
      message,
      reason: ended.ended.reason,
      by,
    });
  }

  async function verify(id: string, drill: Drill, watch: Watch, now: Situation): Promise<void> {
    watch.nextQueriesMs = Infinity;
    if (watch.queries?.config !== now.config) {
      watch.queries = { config: now.config, cases: chooseCases(now, drill.regions) };
    }
    const { cases } = watch.queries;
    await controller.refresh();
    const answers = await runCases(cases, drill.regions, ask);
    // Replies that straddle the end rightly show the region again.
    const latest = store.intents(DRILLS).get(id);
    if (latest && isRunning(latest, clock)) noteAnswers(watch.report, answers, elapsedIn(watch));
    const settled = answers.every(({ moved }) => moved) || elapsedIn(watch) > REPEAT_QUERIES_MS;
    watch.nextQueriesMs = clock.monotonicMs() + (settled ? REPEAT_QUERIES_MS : RETRY_QUERIES_MS);
  }

  /** A node whose wall clock runs ahead must not end the drill for the others. */
  function isOursToClose(drill: Intent<Drill>): boolean {
    const heldMs = clock.monotonicMs() - drill.seenMs;
    return drill.value.node === nodeId || heldMs > drill.value.durationMs + TAKE_OVER_MS;
  }

  function follow(
    id: string,
    drill: Intent<Drill>,
    now: Situation,
    before: Situation | undefined,
  ): void {
    const watch = watches.get(id) ?? {
      report: emptyReport(drill.value),
      sinceMs: now.nowMs,
      missedMs: before ? 0 : elapsedMs(drill, clock),
      nextQueriesMs: 0,
      nextWriteMs: 0,
    };
    watches.set(id, watch);
    let ending: Omit<DrillEnding, 'at'> | undefined;
    if (isRunning(drill, clock)) {
      noteLoads(watch.report, drill.value, now.facts.loads, watch.sinceMs, elapsedIn(watch));
      if (before && now.nowMs >= watch.nextQueriesMs) void verify(id, drill.value, watch, now);
      const danger = before && findDanger(drill.value, watch.sinceMs, now, before);
      if (danger) ending = { cause: 'danger', reason: danger };
    } else if (isOursToClose(drill)) {
      ending = { cause: 'deadline', reason: 'It ran its full time.' };
    }
    if (ending && now.nowMs >= watch.nextWriteMs) {
      finish(id, ending).catch((error: unknown) =>
        log.error({ err: error, id }, 'Could not end a drill'),
      );
    }
  }

  controller.onTurn((now, before) => {
    const open = new Map([...store.intents(DRILLS)].filter(([, { value }]) => !value.ended));
    for (const id of watches.keys()) if (!open.has(id)) watches.delete(id);
    for (const [id, drill] of open) follow(id, drill, now, before);
  });

  events.subscribe(({ type, message }) => {
    if (type === 'drill') return;
    for (const watch of watches.values()) addToTimeline(watch.report, elapsedIn(watch), message);
  });

  return {
    finish,
    report: (id) => store.intents(DRILL_REPORTS).get(id)?.value ?? watches.get(id)?.report,
  };
}
