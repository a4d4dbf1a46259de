import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Config, PrometheusSource } from '../../model/config.ts';
import type { LoadReport } from '../../model/facts.ts';
import { messageOf } from '../../model/problem.ts';
import { evaluate, evaluateDated } from './promql.ts';
import { listQueries, sortSeries, type Measure, type Query, type Readings } from './queries.ts';

const MAX_LOGGED_FAULTS = 10;
/** Prometheus runs 20 at once by default, and has other users. */
const MAX_RUNNING = 16;
/** Health changes must not wait behind a whole estate's reports. */
const REPORTS_IN_A_TURN = 500;
/** How soon a reload that adds or changes the source is noticed. */
const WAKE_MS = 250;

export interface PullStatistics {
  queries: number;
  failures: number;
  reports: number;
  /** Results that were no use: not a load, ambiguous, or for no known pool or region. */
  skipped: number;
}

export interface LoadPuller {
  statistics(): PullStatistics;
  stop(): void;
}

/** Each query keeps its own beat, so that one pool's slow query holds up no other. */
interface Poll {
  query: Query;
  dueMs: number;
  running: boolean;
  trouble: string;
  /** What the last run found, or the present one will. */
  readings: Promise<Readings>;
  /** The last sample that was reported, by `pool/region`. */
  samples: Map<string, number>;
}

function newPoll(query: Query): Poll {
  const readings = Promise.resolve<Readings>(new Map());
  return { query, dueMs: 0, running: false, trouble: '', readings, samples: new Map() };
}

/** Turns PromQL queries into load reports. Whatever goes wrong, the report is left out. */
export function pullLoad(options: {
  config: () => Config;
  report: (region: string, report: LoadReport, origin: { pool: string }) => void;
  log: Logger;
}): LoadPuller {
  const { log } = options;
  const totals: PullStatistics = { queries: 0, failures: 0, reports: 0, skipped: 0 };
  const stopping = new AbortController();
  let config: Config | undefined;
  let polls = new Map<string, Poll>();
  /** By `measure/pool`. */
  let feeders = new Map<string, Poll>();
  let running = 0;

  function tell(poll: Poll, trouble: string): void {
    if (trouble === poll.trouble || stopping.signal.aborted) return;
    poll.trouble = trouble;
    const about = { query: poll.query.measure, pool: poll.query.owner };
    if (trouble)
      log.warn({ ...about, reason: trouble }, 'Load from Prometheus is missing or partial');
    else log.info(about, 'Load from Prometheus is whole again');
  }

  async function read(
    poll: Poll,
    source: PrometheusSource,
    earlier: Promise<Readings>,
  ): Promise<Readings> {
    const { query } = poll;
    totals.queries++;
    try {
      const series = await (query.measure === 'load'
        ? evaluateDated(source, query, stopping.signal)
        : evaluate(source, { query: query.text }, stopping.signal));
      const { readings, faults } = sortSeries(query, series, config!);
      totals.skipped += faults.length;
      tell(poll, faults.slice(0, MAX_LOGGED_FAULTS).join('; '));
      return readings;
    } catch (error) {
      totals.failures++;
      tell(poll, messageOf((error as Error).cause ?? error));
      // Servers do not go away because a query failed.
      return query.measure === 'capacity' ? earlier : new Map();
    }
  }

  async function report(poll: Poll, loads: Readings, intervalMs: number): Promise<void> {
    for (const [pool, regions] of loads) {
      const find = async (measure: Measure): Promise<ReturnType<Readings['get']>> =>
        (await feeders.get(`${measure}/${pool}`)?.readings)?.get(pool);
      const [capacities, errors] = [await find('capacity'), await find('errors')];
      for (const [region, { value: ratio, measuredAt, scrapedAt }] of regions) {
        const sample = Math.floor((measuredAt * 1000) / intervalMs);
        if (stopping.signal.aborted || poll.samples.get(`${pool}/${region}`) === sample) continue;
        poll.samples.set(`${pool}/${region}`, sample);
        const capacity = capacities?.get(region)?.value;
        const errorRatio = errors?.get(region)?.value;
        options.report(region, { ratio, capacity, errorRatio, sample, scrapedAt }, { pool });
        if (++totals.reports % REPORTS_IN_A_TURN === 0) await nextTurn();
      }
    }
  }

  async function run(poll: Poll, source: PrometheusSource, nowMs: number): Promise<void> {
    // Keeping to the beat stops the wake-up's lateness from stretching every interval.
    poll.dueMs =
      (nowMs > poll.dueMs + source.intervalMs || !poll.dueMs ? nowMs : poll.dueMs) +
      source.intervalMs;
    poll.running = true;
    running++;
    poll.readings = read(poll, source, poll.readings);
    const readings = await poll.readings;
    running--;
    startDue();
    if (poll.query.measure === 'load') {
      await report(poll, readings, source.intervalMs).catch((error: unknown) =>
        tell(poll, messageOf(error)),
      );
    }
    poll.running = false;
  }

  function startDue(): void {
    const source = config?.capacity.prometheus;
    if (!source || stopping.signal.aborted) return;
    const nowMs = performance.now();
    const due = [...polls.values()].filter((poll) => !poll.running && poll.dueMs <= nowMs);
    due.sort((first, second) => first.dueMs - second.dueMs);
    for (const poll of due.slice(0, MAX_RUNNING - running)) void run(poll, source, nowMs);
  }

  function adopt(next: Config): void {
    const [before, after] = [config, next].map((each) => JSON.stringify(each?.capacity.prometheus));
    const known = polls;
    config = next;
    polls = new Map();
    feeders = new Map();
    for (const [key, query] of listQueries(next)) {
      const poll = Object.assign(known.get(key) ?? newPoll(query), { query });
      if (before !== after) poll.dueMs = 0;
      polls.set(key, poll);
      for (const pool of query.pools.keys()) feeders.set(`${query.measure}/${pool}`, poll);
    }
  }

  const timer = setInterval(() => {
    if (options.config() !== config) adopt(options.config());
    startDue();
  }, WAKE_MS);

  return {
    statistics: () => ({ ...totals }),
    stop() {
      clearInterval(timer);
      stopping.abort();
    },
  };
}
