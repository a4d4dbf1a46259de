import { probeKeyOf, usesOfChecks } from '../../model/checks.ts';
import type { Config, HealthCheck } from '../../model/config.ts';
import type { Verdict, Vote } from '../../model/facts.ts';
import { ballotOf, BALLOTS, freshMs, groupByVantage, hasTried, voteOf } from './ballots.ts';
import type { Vantage, Voter } from './ballots.ts';
import { followTargets } from './saved.ts';

export interface FleetHealth {
  verdicts: Map<string, Verdict>;
  /** The same set until its members change. */
  down: Set<string>;
  /** The checks on which nobody can vote. Each keeps its last verdict, so some may be in `down`. */
  unknown: Set<string>;
  /** Those of them that this node has tried itself. The rest are only coming or going. */
  unwatched: Set<string>;
  /** Vantages whose votes abstain because the fault seems to be their own. */
  setAside: string[];
  /** This node belongs to a fleet, but hears from no other member. */
  cutOff: boolean;
}

/** What counting needs of a configuration. */
interface Roll {
  config: Config;
  checksByBallot: HealthCheck[][];
  /** The distinct ages at which some vote goes stale. */
  limitsMs: number[];
  /** By key, what a check was before it was retuned. Peers vote on that until they reload too. */
  former: Map<string, HealthCheck>;
}

function makeRoll(config: Config, before: Roll | undefined): Roll {
  const former = new Map<string, HealthCheck>();
  for (const [key, was] of followTargets(before?.config.checks ?? [], config.checks)) {
    const other = was.key === key ? before!.former.get(key) : was;
    if (other) former.set(key, other);
  }
  const checksByBallot = Array.from({ length: BALLOTS }, (): HealthCheck[] => []);
  for (const check of config.checks) {
    const ballot = ballotOf(probeKeyOf(check));
    const earlier = ballotOf(probeKeyOf(former.get(check.key) ?? check));
    checksByBallot[ballot]!.push(check);
    if (earlier !== ballot) checksByBallot[earlier]!.push(check);
  }
  const limitsMs = [...new Set(config.checks.map(freshMs))];
  return { config, checksByBallot, limitsMs, former };
}

/** The same set as before, if it has the same members. */
function keysWhere(
  verdicts: Map<string, Verdict>,
  test: (verdict: Verdict) => boolean,
  before: Set<string>,
): Set<string> {
  const keys: string[] = [];
  verdicts.forEach((verdict, key) => test(verdict) && keys.push(key));
  return keys.length === before.size && keys.every((key) => before.has(key))
    ? before
    : new Set(keys);
}

/** The longest that any check takes to see a failure. */
function detectionMs({ checks }: Config): number {
  return checks.reduce(
    (ms, it) => Math.max(ms, it.intervalMs * it.failureThreshold + it.timeoutMs),
    0,
  );
}

/** This node's own votes come first. */
type Tally = (config: Config, voters: Voter[], cutOff: boolean, nowMs?: number) => FleetHealth;

/**
 * Gives the function that turns votes into verdicts. It remembers its last count, and counts again
 * only the ballots that changed; when none did, it gives the same object. `downAtStart` gives
 * the verdicts of the run before.
 */
export function createTally(
  downAtStart: (checks: HealthCheck[]) => Iterable<string> = () => [],
): Tally {
  let roll: Roll | undefined;
  let last = { standing: '', voters: [] as Voter[] };
  let health: FleetHealth = {
    verdicts: new Map(),
    down: new Set(),
    unknown: new Set(),
    unwatched: new Set(),
    setAside: [],
    cutOff: false,
  };
  /** When each check went down on the word of this node alone, while it was cut off. */
  const fellMs = new Map<string, number>();
  /** The checks on which no vote has counted since this node started, or took them up. */
  const unjudged = new Set<string>();

  return (config, voters, cutOff, nowMs = 0) => {
    const reloaded = roll?.config !== config;
    const wasDown = roll ? health.down : new Set(downAtStart(config.checks));
    if (!roll || reloaded) roll = makeRoll(config, roll);
    const { limitsMs, checksByBallot, former } = roll;
    const standing = JSON.stringify([
      cutOff,
      voters.map(({ vantage, ageMs }) => [vantage, limitsMs.filter((ms) => ageMs > ms).length]),
    ]);
    const unmoved = !reloaded && standing === last.standing;
    const changed = checksByBallot.map(
      (_, ballot) =>
        !unmoved ||
        voters.some(({ ballots }, at) => ballots[ballot] !== last.voters[at]!.ballots[ballot]),
    );
    last = { standing, voters };
    if (!changed.includes(true)) return health;

    const vantages = groupByVantage(voters);
    const setAside = findBlind(roll, vantages, cutOff);
    const sameAside = String(setAside) === String(health.setAside);
    const verdicts = new Map(reloaded ? [] : health.verdicts);
    // A node that loses its network sees targets fail one by one before it can tell that the fault
    // is its own. Were those verdicts to stand, the last target to fail would get every client.
    const blindSinceMs =
      cutOff && !sameAside && setAside.length > 0 ? nowMs - detectionMs(config) : Infinity;
    checksByBallot.forEach((checks, ballot) => {
      if (sameAside && !changed[ballot]) return;
      for (const check of checks) {
        const { key } = check;
        const was = former.get(key);
        const earlierKey = was && !health.verdicts.has(key) ? was.key : key;
        const down = wasDown.has(earlierKey);
        const stands = down && !((fellMs.get(key) ?? -Infinity) >= blindSinceMs);
        const verdict = judge(check, was, vantages, setAside, config.quorum, !stands);
        const isNew = unjudged.has(earlierKey) || !health.verdicts.has(earlierKey);
        if (isNew && !verdict.votes.some(({ counted }) => counted)) {
          unjudged.add(key);
          verdict.up &&= !wasLastSeenDown(verdict.votes, setAside);
        } else unjudged.delete(key);
        verdicts.set(key, verdict);
        if (verdict.up || !cutOff) fellMs.delete(key);
        else if (!down) fellMs.set(key, nowMs);
      }
    });
    const down = keysWhere(verdicts, ({ up }) => !up, health.down);
    const unknown = keysWhere(
      verdicts,
      // A check that not even this node has any more is on its way out of the catalog.
      ({ votes }) => votes.length > 0 && !votes.some((it) => it.counted),
      health.unknown,
    );
    const tried = (unknown.size > 0 ? config.checks : []).filter(
      (check) => unknown.has(check.key) && hasTried(voters[0]!, check),
    );
    const unwatched = new Set(tried.map(({ key }) => key));
    return (health = { verdicts, down, unknown, unwatched, setAside, cutOff });
  };
}

function judge(
  check: HealthCheck,
  former: HealthCheck | undefined,
  vantages: Vantage[],
  setAside: string[],
  quorum: Config['quorum'],
  wasUp: boolean,
): Verdict {
  const ballot = ballotOf(probeKeyOf(check));
  const votes: Vote[] = [];
  let counted = 0;
  let down = 0;
  for (const vantage of vantages) {
    const vote = voteOf(vantage, check, ballot, former);
    if (!vote) continue;
    if (setAside.includes(vantage.name)) vote.counted = false;
    votes.push(vote);
    if (vote.counted) counted++;
    if (vote.counted && vote.state === 'down') down++;
  }
  // No votes is not a pass.
  if (counted === 0) return { up: wasUp, votes };
  return { up: down === 0 || down < needed(quorum, counted), votes };
}

/** For a node with no verdict of its own: whether most of those who abstain last saw it down. */
function wasLastSeenDown(votes: Vote[], setAside: string[]): boolean {
  const seen = votes
    .filter(({ vantage }) => !setAside.includes(vantage))
    .flatMap(({ state, last }) => (state === 'unknown' ? (last ?? []) : state));
  return 2 * seen.filter((state) => state === 'down').length > seen.length;
}

function needed(quorum: Config['quorum'], counted: number): number {
  if (quorum === 'majority') return Math.floor(counted / 2) + 1;
  if (quorum === 'any') return 1;
  // A fixed number larger than the fleet that is left would switch failover off.
  return quorum === 'all' ? counted : Math.min(quorum, counted);
}

/**
 * Vantages that see everything down while another sees some of it up. A node that is cut off has
 * no other to ask, and doubts itself: it can reach nothing to send clients to instead.
 */
function findBlind(roll: Roll, vantages: Vantage[], cutOff: boolean): string[] {
  const sees = (vantage: Vantage, check: HealthCheck, state: Vote['state']): boolean => {
    const vote = voteOf(vantage, check, ballotOf(probeKeyOf(check)), roll.former.get(check.key));
    return vote?.state === state && vote.counted;
  };
  const { checks } = roll.config;
  const uses = usesOfChecks(roll.config);
  const sighted = vantages.filter((vantage) => checks.some((check) => sees(vantage, check, 'up')));
  return vantages
    .filter((vantage) => {
      if (sighted.includes(vantage)) return false;
      const lost = checks.filter((check) => sees(vantage, check, 'down'));
      // One target, or one region, failing is what votes are for. It says nothing of the voter.
      const regions = new Set(
        lost.flatMap(({ key }) => uses.get(key)!.map(({ region }) => region)),
      );
      if (
        new Set(lost.map(probeKeyOf)).size < 2 ||
        regions.size < 2 ||
        seesOtherChecksUp(vantage, roll)
      )
        return false;
      if (cutOff && sighted.length === 0) return true;
      return sighted.some((other) => lost.some((check) => sees(other, check, 'up')));
    })
    .map(({ name }) => name);
}

/** During a rolling change, a vantage may be probing checks that we do not have. */
function seesOtherChecksUp({ voters }: Vantage, { config }: Roll): boolean {
  const ours = usesOfChecks(config);
  return voters
    .flatMap(({ ballots }) => ballots.flatMap((ballot) => Object.entries(ballot ?? {})))
    .some(([key, mark]) => !ours.has(key) && (mark === 1 || mark.state === 'up'));
}
