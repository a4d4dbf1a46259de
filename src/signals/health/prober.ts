import { createSecureContext, type SecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { formatEndpoint } from '../../model/address.ts';
import type { HealthCheck } from '../../model/config.ts';
import type { ProbeResult } from '../../model/facts.ts';
import { probeKeyOf } from '../../model/checks.ts';
import { groupBy } from '../../model/lists.ts';
import { descriptorBudget } from '../../system/descriptors.ts';
import { VERSION } from '../../system/package.ts';
import { NOT_PROBED } from './ballots.ts';
import { OWN_CAUSES, type OwnCause } from './failure.ts';
import { createGate } from './gate.ts';
import { createHostNames, systemLookUp, type LookUp } from './host-names.ts';
import { destinationOf, type ProbeOutcome, type ProbeTools } from './probe.ts';
import {
  downChecks,
  failuresWhileUp,
  inherit,
  passesWhileDown,
  restore,
  upChecks,
} from './carry-over.ts';
import type { SavedVerdicts } from './saved.ts';
import { watchChecks, type Tracked, type Watch, type WatchListener } from './watch.ts';

const FIRST_ROUND_LIMIT_MS = 10_000;
/** A region's checks fail together, and are announced together. */
const ANNOUNCE_AFTER_MS = 10;
const LOG_OWN_FAILURES_EVERY_MS = 60_000;
const STEP_MS_PER_CHECK = 0.005;
const MAX_STEP_MS = 30;
const OVERDUE: ProbeResult = { state: 'unknown', detail: 'its first probe is overdue' };

export const isProbed = (result?: ProbeResult): boolean => !!result && result !== NOT_PROBED;

export interface ProberOptions {
  vantage: string;
  log: Logger;
  /** Called soon after `results()` has changed. */
  onChange: () => void;
  lookUp?: LookUp;
  saved?: SavedVerdicts;
}

export interface ProberStatistics {
  checks: number;
  /** Probes under way, and probes that are due and wait for room. */
  running: number;
  waiting: number;
  /** Finished probes since the start. `ownFailures` splits the unknown ones by cause. */
  probes: Record<ProbeOutcome['kind'], number>;
  ownFailures: Record<OwnCause, number>;
  /** In saving verdicts, or reading them back. */
  diskErrors: number;
}

export interface Prober {
  /**
   * Resolves after one time-limited round of the new checks. Removed checks stop at once, but
   * their results stay until then, since the old configuration is still serving.
   */
  setChecks(checks: readonly HealthCheck[]): Promise<void>;
  /** By check key. It is the same object until something changes. */
  results(): ReadonlyMap<string, ProbeResult>;
  statistics(): ProberStatistics;
  stop(): void;
}

export function startProber(options: ProberOptions): Prober {
  const { vantage, log, onChange, saved, lookUp = systemLookUp } = options;
  const gate = createGate(descriptorBudget().probes);
  const tally = createTally(log);
  const watches = new Map<string, Watch>();
  let tracked = new Map<string, Tracked>();
  const results = new Map<string, ProbeResult>();
  const secureContexts = new Map<string | undefined, SecureContext>();
  const tools: ProbeTools = {
    userAgent: `spillway/${VERSION} (vantage=${vantage})`,
    hostNames: createHostNames(lookUp),
    secureContext(ca) {
      // Whatever `ca` holds is trusted, be it an intermediate or the server's own certificate.
      const trust = { ca, allowPartialTrustChain: ca !== undefined };
      if (!secureContexts.has(ca)) secureContexts.set(ca, createSecureContext(trust));
      return secureContexts.get(ca)!;
    },
  };
  let snapshot: ReadonlyMap<string, ProbeResult> | undefined;
  let announcement: NodeJS.Timeout | undefined;
  let stopped = false;

  function publish(key: string, result: ProbeResult | undefined): void {
    const old = results.get(key);
    if (stopped || (old?.state === result?.state && old?.detail === result?.detail)) return;
    if (result) results.set(key, result);
    else results.delete(key);
    snapshot = undefined;
    announcement ??= setTimeout(() => {
      announcement = undefined;
      onChange();
    }, ANNOUNCE_AFTER_MS);
  }

  function saveDown(): void {
    saved?.save('probes', () => downChecks(tracked.values()));
  }

  const listener: WatchListener = {
    stepMs: () => Math.min(MAX_STEP_MS, watches.size * STEP_MS_PER_CHECK),
    probed: (outcome) => tally.count(outcome),
    advanced({ check, history }, before) {
      if (history.result) publish(check.key, history.result);
      if (passesWhileDown(history) !== passesWhileDown(before)) saveDown();
      const failures = failuresWhileUp(history);
      if (failures !== failuresWhileUp(before))
        saved?.saveUp(() => upChecks(tracked.values()), failures !== 0);
    },
  };

  function track(checks: readonly HealthCheck[]): void {
    const historyOf = tracked.size > 0 ? inherit(tracked) : restore(saved, checks);
    tracked = new Map(
      checks.map((check) => {
        const member = tracked.get(check.key) ?? { check, history: historyOf(check) };
        // A new secret leaves the key as it is.
        member.check = check;
        if (!results.has(check.key)) publish(check.key, member.history.result ?? NOT_PROBED);
        return [check.key, member];
      }),
    );
    saveDown();
  }

  function watch(members: Tracked[]): Watch {
    const key = probeKeyOf(members[0]!.check);
    const running = watches.get(key);
    const same = running?.members.length === members.length;
    if (same && running.members.every((member) => tracked.get(member.check.key) === member)) {
      return running;
    }
    running?.stop();
    watches.set(key, watchChecks(members, tools, gate, listener));
    return watches.get(key)!;
  }

  function keepOnly(checks: readonly HealthCheck[]): void {
    const keys = new Set(checks.map(probeKeyOf));
    for (const [key, running] of watches) {
      if (keys.has(key)) continue;
      running.stop();
      watches.delete(key);
    }
    tools.hostNames.keepOnly(new Set(checks.map(({ target }) => destinationOf(target).host)));
    secureContexts.clear();
  }

  return {
    async setChecks(checks) {
      if (stopped) return;
      keepOnly(checks);
      track(checks);
      const members = interleave(checks).map(({ key }) => tracked.get(key)!);
      const groups = groupBy(members, ({ check }) => probeKeyOf(check));
      const round = [...groups.values()].map((group) => watch(group).firstResult);
      if (!(await endsWithin(Promise.all(round), FIRST_ROUND_LIMIT_MS))) {
        const unprobed = checks.filter(({ key }) => results.get(key) === NOT_PROBED);
        for (const { key } of unprobed) publish(key, OVERDUE);
        log.warn({ unprobed: unprobed.length }, 'The first round of health checks ran out of time');
      }
      for (const key of results.keys()) if (!tracked.has(key)) publish(key, undefined);
    },
    results: () => (snapshot ??= new Map(results)),
    statistics: () => ({
      checks: tracked.size,
      diskErrors: saved?.diskErrors() ?? 0,
      ...gate.statistics(),
      ...tally.totals(),
    }),
    stop() {
      stopped = true;
      clearTimeout(announcement);
      keepOnly([]);
    },
  };
}

/** Takes destinations in turn, so that one which hangs with many checks holds up no other. */
function interleave(checks: readonly HealthCheck[]): HealthCheck[] {
  const counts = new Map<string, number>();
  const turns: HealthCheck[][] = [];
  for (const check of checks) {
    const destination = formatEndpoint(destinationOf(check.target));
    const turn = counts.get(destination) ?? 0;
    counts.set(destination, turn + 1);
    (turns[turn] ??= []).push(check);
  }
  return turns.flat();
}

function endsWithin(work: Promise<unknown>, limitMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limitMs, false);
    void work.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}

interface Tally {
  count(outcome: ProbeOutcome): void;
  totals(): Pick<ProberStatistics, 'probes' | 'ownFailures'>;
}

function createTally(log: Logger): Tally {
  const probes = { passed: 0, failed: 0, unknown: 0 };
  const ownFailures = Object.fromEntries(
    OWN_CAUSES.map((cause) => [cause, 0]),
  ) as ProberStatistics['ownFailures'];
  const loggedMs = new Map<OwnCause, number>();
  return {
    count(outcome) {
      probes[outcome.kind]++;
      if (outcome.kind !== 'unknown') return;
      const { cause, detail } = outcome;
      const total = ++ownFailures[cause];
      const nowMs = performance.now();
      if (nowMs - (loggedMs.get(cause) ?? -Infinity) < LOG_OWN_FAILURES_EVERY_MS) return;
      loggedMs.set(cause, nowMs);
      log.warn({ cause, total }, `Health probes are not counted: ${detail}`);
    },
    totals: () => ({ probes: { ...probes }, ownFailures: { ...ownFailures } }),
  };
}
