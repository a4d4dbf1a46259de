import type { Drill, DrillReport } from '../../model/drill.ts';
import { placeName } from '../../model/pools.ts';
import { formatDuration } from '../../model/time.ts';
import { withSample } from './samples.ts';

const MAX_EVENTS = 100;
const TIMES = ['answers_moved_ms', 'load_moved_ms'] as const;

export function emptyReport({ predicted, pool, regions }: Drill): DrillReport {
  return {
    verdict: null,
    findings: [],
    answers_moved_ms: null,
    load_moved_ms: null,
    answers: [],
    peaks: predicted.map(({ name, load, predictedLoad }) => ({
      region: name,
      before: load ?? null,
      predicted: predictedLoad ?? null,
      actual: null,
    })),
    timeline: [
      { elapsed_ms: 0, message: `Took ${placeName(pool, regions.join(' and '))} out of answers` },
    ],
    samples: [],
  };
}

function addToTimeline(report: DrillReport, elapsedMs: number, message: string): void {
  report.timeline.push({ elapsed_ms: Math.round(elapsedMs), message });
}

/** Events stop at a limit, which leaves room for the drill's own milestones. */
export function noteEvent(report: DrillReport, elapsedMs: number, message: string): void {
  if (report.timeline.length < MAX_EVENTS) addToTimeline(report, elapsedMs, message);
}

/** Nobody watched from the last sample until `untilMs`, so what moved meanwhile cannot be timed. */
export function noteAbsence(report: DrillReport, untilMs: number): void {
  const fromMs = report.samples.at(-1)?.elapsed_ms;
  const hadLoad = report.peaks.some(({ before }) => before !== null);
  report.unknown = TIMES.filter(
    (time) => report[time] === null && (hadLoad || time === 'answers_moved_ms'),
  );
  const elapsed_ms = fromMs === undefined ? 0 : Math.ceil((fromMs + untilMs) / 2);
  report.samples = withSample(report.samples, { elapsed_ms, loads: report.peaks.map(() => null) });
  const message = `The node that wrote this report saw nothing from ${formatDuration(fromMs ?? 0)} until here`;
  noteEvent(report, Math.max(untilMs, report.timeline.at(-1)!.elapsed_ms), message);
}

function noteTime(
  report: DrillReport,
  time: (typeof TIMES)[number],
  elapsedMs: number,
  message: string,
): void {
  if (report[time] !== null || report.unknown?.includes(time)) return;
  report[time] = Math.round(elapsedMs);
  addToTimeline(report, elapsedMs, message);
}

export function noteLoadMoved(report: DrillReport, elapsedMs: number): void {
  noteTime(report, 'load_moved_ms', elapsedMs, '90% of the load had moved');
}

export function noteAnswers(
  report: DrillReport,
  answers: DrillReport['answers'],
  elapsedMs: number,
): void {
  if (answers.length === 0) return;
  report.answers = answers;
  if (answers.every(({ moved }) => moved))
    noteTime(report, 'answers_moved_ms', elapsedMs, 'Real queries showed that answers had moved');
}

function describeTimes(report: DrillReport, drilled: string[]): string[] {
  const { answers_moved_ms, load_moved_ms, unknown = [], peaks } = report;
  const reported = peaks.some(({ actual }) => actual !== null);
  const silent = peaks.filter(
    ({ region, before, actual }) => drilled.includes(region) && before !== null && actual === null,
  );
  return [
    answers_moved_ms !== null && `Answers moved in ${formatDuration(answers_moved_ms)}.`,
    unknown.includes('answers_moved_ms') && 'How long answers took to move is unknown.',
    load_moved_ms !== null && `90% of the load moved in ${formatDuration(load_moved_ms)}.`,
    unknown.includes('load_moved_ms') && 'How long the load took to move is unknown.',
    load_moved_ms === null &&
      !unknown.includes('load_moved_ms') &&
      (reported
        ? 'Reports did not show 90% of the load moving before the end.'
        : 'No load was reported during the drill, so only answers were checked.'),
    ...(reported ? silent : []).map(({ region }) => `${region} reported no load during the drill.`),
  ].filter((note) => note !== false);
}

/** `unproven` is what keeps a drill that ran its time from passing. */
export function concludeReport(
  report: DrillReport,
  drill: Required<Pick<Drill, 'ended'>> & Drill,
  unproven: string[],
  node: string,
): DrillReport {
  const { cause, reason, at } = drill.ended;
  const where = node === drill.node ? '' : ` at node ${node}`;
  const failures = report.answers
    .filter(({ moved }) => !moved)
    .map(
      ({ name, type, client }) => `Answers for ${name} ${type} did not move for ${client}${where}.`,
    );
  if (cause === 'danger') failures.unshift(reason);
  const doubts = [
    cause === 'operator' && reason,
    report.answers.length === 0 && 'No query was verified.',
    ...unproven,
  ].filter((doubt) => doubt !== false);

  const elapsed = Math.max(
    report.timeline.at(-1)?.elapsed_ms ?? 0,
    report.samples.at(-1)?.elapsed_ms ?? 0,
    Math.min(drill.durationMs, at - drill.startedAt),
  );
  return {
    ...report,
    verdict: failures.length > 0 ? 'fail' : doubts.length > 0 ? 'inconclusive' : 'pass',
    findings: [...failures, ...doubts, ...describeTimes(report, drill.regions)],
    timeline: [...report.timeline, { elapsed_ms: Math.round(elapsed), message: reason }],
  };
}
