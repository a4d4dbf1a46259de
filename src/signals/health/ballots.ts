// How processes write their votes, and how those of one vantage make one vote.
import { probeKeyOf } from '../../model/checks.ts';
import type { HealthCheck } from '../../model/config.ts';
import type { ProbeResult, Vote } from '../../model/facts.ts';

/** A process's votes are split by check, so that one change resends and recounts only a part. */
export const BALLOTS = 16;
/** Below this, the time that a heartbeat takes to travel would make sound votes stale. */
const MIN_FRESH_MS = 1500;

/** By check key. The usual result, up with nothing to add, is written as 1. */
export type Ballot = Record<string, 1 | ProbeResult>;

export const NOT_PROBED: ProbeResult = { state: 'unknown', detail: 'not probed yet' };

export interface Voter {
  vantage: string;
  /** By `ballotOf`. Each is the same object until it changes. */
  ballots: (Ballot | undefined)[];
  /** Since it last showed that it is running. Infinite if it has not done so in our sight. */
  ageMs: number;
}

export function ballotOf(checkKey: string): number {
  let hash = 0;
  for (let index = 0; index < checkKey.length; index++) {
    hash = (hash * 31 + checkKey.charCodeAt(index)) >>> 0;
  }
  return hash % BALLOTS;
}

export function freshMs(check: HealthCheck): number {
  return Math.max(3 * check.intervalMs, MIN_FRESH_MS);
}

export interface Vantage {
  name: string;
  voters: Voter[];
  /** Nearly every vote is this one, so all checks share it. */
  plainUp: Vote;
}

export function groupByVantage(voters: Voter[]): Vantage[] {
  return [...new Set(voters.map(({ vantage }) => vantage))].sort().map((name) => ({
    name,
    voters: voters.filter(({ vantage }) => vantage === name),
    plainUp: { vantage: name, state: 'up', counted: true },
  }));
}

const UP: ProbeResult = { state: 'up' };

function markOf(
  ballots: Voter['ballots'],
  ballot: number,
  check: HealthCheck,
): Ballot[string] | undefined {
  const marks = ballots[ballot];
  return marks?.[check.key] ?? (check.byName && marks?.[check.byName.key]);
}

/** False for a check that a process has only just taken up, or has dropped. */
export function hasTried({ ballots }: Voter, check: HealthCheck): boolean {
  const mark = markOf(ballots, ballotOf(probeKeyOf(check)), check);
  return mark === 1 || (mark !== undefined && mark.detail !== NOT_PROBED.detail);
}

/** A vantage's one vote: that of most of its fresh processes, with a tie up. */
export function voteOf(
  vantage: Vantage,
  check: HealthCheck,
  ballot: number,
  former?: HealthCheck,
): Vote | undefined {
  const fresh: Partial<Record<'up' | 'down', ProbeResult>> = {};
  let abstention: ProbeResult | undefined;
  let downLead = 0;
  for (const { ballots, ageMs } of vantage.voters) {
    const mark =
      markOf(ballots, ballot, check) ??
      (former && markOf(ballots, ballotOf(probeKeyOf(former)), former));
    const result = mark === 1 ? UP : mark;
    if (!result) continue;
    if (result.state === 'unknown' || ageMs > freshMs(check)) {
      // One that has never seen the target says the least.
      if (!abstention || result.state !== 'unknown' || result.last) abstention = result;
    } else {
      fresh[result.state] = result;
      downLead += result.state === 'down' ? 1 : -1;
    }
  }
  const counted = downLead > 0 ? fresh.down : fresh.up;
  if (counted === UP) return vantage.plainUp;
  const result = counted ?? abstention;
  return result && { vantage: vantage.name, ...result, counted: counted !== undefined };
}
