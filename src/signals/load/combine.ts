import type { LoadFact } from '../../model/facts.ts';
import { clamp, mean, sum } from '../../model/numbers.ts';

/** How long a silent reporter takes to leave the sum. */
export const SILENCE_MS = 300_000;
/** A reporter is late after three of its intervals, or of this one if they are shorter or unknown. */
const USUAL_INTERVAL_MS = 10_000;

/** Long enough to see three proxies take turns, and short enough that a true fall soon shows. */
const TURNS_KEPT = 6;
const TURNS_KEPT_MS = 120_000;
/** Twice the usual band between the watermarks: well clear of noise. */
const LARGE_STEP = 0.2;
/** Up and down again may be a spike. Once more, and it is two voices. */
const STEPS_IN_TURN = 3;
const UNNAMED = '(unnamed)';

/** What one reporter has said of a pool in a region. */
export interface Reporter {
  /** Its latest reports, oldest first. */
  recent: LoadFact[];
}

export function hear(reporter: Reporter | undefined, fact: LoadFact): Reporter {
  const kept = (reporter?.recent ?? []).filter(
    ({ arrivedMs }) => fact.arrivedMs - arrivedMs < TURNS_KEPT_MS,
  );
  const last = kept.at(-1);
  // One scrape is one piece of evidence, however many results are computed from it.
  if (last && fact.scrapedAt !== undefined && fact.scrapedAt === last.scrapedAt)
    fact = { ...fact, oldestMs: last.oldestMs ?? last.arrivedMs };
  return { recent: [...kept, fact].slice(-TURNS_KEPT) };
}

export const lastOf = ({ recent }: Reporter): LoadFact => recent.at(-1)!;

/** Whether the reports leap up and down, as when several proxies report without their names. */
function takesTurns({ recent }: Reporter): boolean {
  let [direction, steps] = [0, 0];
  recent.slice(1).forEach(({ ratio }, at) => {
    const step = ratio - recent[at]!.ratio;
    if (Math.abs(step) < LARGE_STEP || Math.sign(step) === direction) return;
    direction = Math.sign(step);
    steps++;
  });
  return steps >= STEPS_IN_TURN;
}

/** Unnamed voices cannot be told apart or added, so the fullest speaks for all. */
function steady(reporter: Reporter): LoadFact {
  const last = lastOf(reporter);
  if (last.sample !== undefined || !takesTurns(reporter)) return last;
  const { ratio, capacity } = reporter.recent.reduce((most, each) =>
    each.ratio > most.ratio ? each : most,
  );
  return { ...last, ratio, capacity, alternating: true };
}

/** 1 while it reports as usual, and from then on falling to 0 at `SILENCE_MS`. */
function presenceOf(reporter: Reporter, nowMs: number): number {
  const { recent } = reporter;
  const { arrivedMs } = lastOf(reporter);
  const intervalMs =
    recent.length > 1 ? (arrivedMs - recent[0]!.arrivedMs) / (recent.length - 1) : 0;
  const lateMs = 3 * Math.max(intervalMs, USUAL_INTERVAL_MS);
  const silentMs = nowMs - arrivedMs;
  return silentMs <= lateMs ? 1 : clamp((SILENCE_MS - silentMs) / (SILENCE_MS - lateMs), 0, 1);
}

interface Part {
  name: string;
  fact: LoadFact;
  presence: number;
}

/** Loads add, and so do capacities. A reporter that gives only a ratio is as large as the others. */
function addUp(parts: Part[]): Pick<LoadFact, 'ratio' | 'capacity' | 'errorRatio'> {
  const usual = mean(parts.flatMap(({ fact }) => fact.capacity ?? []));
  const sized = parts.map(({ fact, presence }) => {
    const capacity = (fact.capacity ?? usual ?? 1) * presence;
    return { capacity, load: capacity * fact.ratio, errorRatio: fact.errorRatio };
  });
  const capacity = sum(sized.map((part) => part.capacity));
  const judged = sized.filter(({ errorRatio }) => errorRatio !== undefined);
  const requests = sum(judged.map(({ load }) => load));
  return {
    ratio: sum(sized.map(({ load }) => load)) / capacity,
    capacity: usual && capacity,
    errorRatio: requests
      ? sum(judged.map(({ load, errorRatio }) => load * errorRatio!)) / requests
      : mean(judged.map(({ errorRatio }) => errorRatio!)),
  };
}

/**
 * The load of a pool in a region, from its reporters by name; the unnamed one is ''. A silent
 * reporter may be dead, with its load now in the others' reports, or only mute. So the fuller
 * reading is taken, with it or without, until it has faded out.
 */
export function combine(reporters: ReadonlyMap<string, Reporter>, nowMs: number): LoadFact {
  const parts = [...reporters].map(([name, reporter]): Part => ({
    name,
    fact: name === '' ? steady(reporter) : lastOf(reporter),
    presence: presenceOf(reporter, nowMs),
  }));
  if (reporters.size === 1 && reporters.has('')) return parts[0]!.fact;
  const live = parts.filter(({ presence }) => presence === 1);
  const silent = parts.filter(({ presence }) => presence < 1);
  const [without, withSilent] = [addUp(live), addUp(parts)];
  const { ratio, capacity } = withSilent.ratio >= without.ratio ? withSilent : without;
  return {
    ratio,
    capacity,
    errorRatio: without.errorRatio,
    arrivedMs: nowMs,
    oldestMs: Math.min(...live.map(({ fact }) => fact.arrivedMs)),
    reporters: live.length,
    silentReporters: silent.length,
    silentNames: silent.length > 0 ? silent.map(({ name }) => name || UNNAMED).sort() : undefined,
    alternating: live.some(({ fact }) => fact.alternating) || undefined,
  };
}
