import type { ValuesView } from '../../api/index.ts';
import { memberPath, pause, poolPath, type Call } from '../../client/index.ts';
import type { MemberView } from '../../model/member.ts';
import { percent } from '../../model/text.ts';
import { EXIT, Failure, type CommandResult } from './exit.ts';
import { catchInterruption } from './follow.ts';
import type { Session } from './session.ts';
import { localWarning, seconds, table } from './text.ts';
import { someOf } from './what-if.ts';
import { printError } from '../print.ts';

const DEFAULT_LEASE_MS = 30_000;
/** Two renewals in a row may be lost. */
const RENEWALS_PER_LEASE = 3;
const RETRY_MS = 1000;
const REMOVAL_ATTEMPTS = 3;

export interface RegisterOptions {
  pool: string;
  region: string;
  value?: string;
  id?: string;
  weight?: number;
  healthy?: number;
  lease?: number;
  once?: boolean;
}

type Registered = MemberView & { shared: boolean };

function describe({ id, pool, state, detail }: MemberView): string {
  return `The member ${id} of ${pool} is ${state}${detail ? `: ${detail}` : ''}.`;
}

/** Rides out any failure, since to give up would take a working server out. */
async function keepRenewing(
  session: Session,
  call: Call,
  first: string,
  everyMs: number,
  stop: AbortSignal,
): Promise<void> {
  let said = first;
  let waitMs = everyMs;
  printError([said]);
  for (;;) {
    await pause(waitMs, stop);
    if (stop.aborted) return;
    const startMs = performance.now();
    const reply = await session.change<Registered>(call).catch((error: Failure) => error);
    const failed = reply instanceof Error;
    const line = failed
      ? `Could not renew the lease; trying again. ${reply.message}`
      : describe(reply);
    if (line !== said) printError([(said = line)]);
    waitMs = failed ? Math.min(RETRY_MS, everyMs) : everyMs - (performance.now() - startMs);
  }
}

export async function removeMember(
  session: Session,
  pool: string,
  id: string,
  attempts = REMOVAL_ATTEMPTS,
): Promise<CommandResult> {
  try {
    const document = await session.change<{ removed: boolean; shared: boolean }>({
      method: 'DELETE',
      path: memberPath(pool, id),
    });
    return {
      document,
      lines: [
        document.removed
          ? `Removed the member ${id} of ${pool}.`
          : `Pool ${pool} has no member ${id}.`,
      ],
      warning: document.shared ? undefined : localWarning('removal'),
      exitCode: document.shared ? EXIT.done : EXIT.local,
    };
  } catch (error) {
    // The next attempt goes to the next node.
    if (attempts > 1 && (error as Failure).exitCode === EXIT.noAnswer)
      return removeMember(session, pool, id, attempts - 1);
    throw error;
  }
}

export async function register(
  session: Session,
  given: string | undefined,
  options: RegisterOptions,
): Promise<CommandResult> {
  const { pool, region, weight, healthy, once, value = given } = options;
  if (!value || (given && given !== value))
    throw new Failure('Give one address or host name to register.');
  const { id = value.replace(/^:/, '0:'), lease: leaseMs = once ? undefined : DEFAULT_LEASE_MS } =
    options;
  const lease = leaseMs === undefined ? undefined : leaseMs / 1000;
  const call: Call = {
    method: 'PUT',
    path: memberPath(pool, id),
    body: { value, region, weight, healthy, lease },
  };
  const stop = once ? undefined : catchInterruption();
  const member = await session.change<Registered>(call);
  if (stop) {
    await keepRenewing(session, call, describe(member), leaseMs! / RENEWALS_PER_LEASE, stop);
    return removeMember(session, pool, id);
  }
  return {
    document: member,
    lines: [describe(member)],
    warning: member.shared ? undefined : localWarning('member'),
    exitCode: member.shared ? EXIT.done : EXIT.local,
  };
}

function memberRow(member: MemberView): string[] {
  const {
    id,
    value,
    region,
    weight,
    healthy,
    lease_seconds: lease,
    overdue,
    state,
    detail,
    by,
  } = member;
  const term = lease === null ? '-' : `${seconds(lease)}${overdue ? ' (overdue)' : ''}`;
  return [
    id,
    value,
    region,
    String(weight),
    percent(healthy),
    term,
    by,
    detail ? `${state}: ${detail}` : state,
  ];
}

export async function listMembers(session: Session, pool: string): Promise<CommandResult> {
  const document = await session.read<{ members: MemberView[] }>(`${poolPath(pool)}/members`);
  const header = ['ID', 'VALUE', 'REGION', 'WEIGHT', 'HEALTHY', 'LEASE', 'BY', 'STATE'];
  const rows = document.members.map(memberRow);
  return {
    document,
    lines: rows.length > 0 ? table(header, rows) : [`Pool ${pool} has no members.`],
    exitCode: EXIT.done,
  };
}

/** A node of an earlier version has no such route. */
export function readValues(session: Session): Promise<ValuesView> {
  return session.read<ValuesView>('/v1/values').catch((error: Failure) => {
    if (error.exitCode !== EXIT.mistake) throw error;
    return { pools: [], leases_paused: false, host_names: [], unmet_rules: [] };
  });
}

export function memberNotes({ pools }: ValuesView): string[] {
  return pools.map(({ pool, members }) => {
    const counts = Object.entries(members).flatMap(([state, count]) =>
      count > 0 ? `${count} ${state}` : [],
    );
    return `Members of ${pool}: ${counts.join(', ')}.`;
  });
}

export function valuesTrouble({
  pools,
  leases_paused,
  host_names,
  unmet_rules,
}: ValuesView): (string | false)[] {
  const failing = host_names.filter(({ failure }) => failure);
  const unresolved = (hasSome: boolean, outcome: string): string | false => {
    const hosts = failing.filter(({ addresses }) => addresses.length > 0 === hasSome);
    return (
      hosts.length > 0 &&
      `Cannot resolve ${someOf(hosts.map(({ name }) => name))} (${hosts[0]!.failure}): ${outcome}.`
    );
  };
  return [
    unresolved(true, 'the last addresses keep serving'),
    unresolved(false, 'no address is known'),
    leases_paused && 'No lease runs out while this node is cut off.',
    ...pools.flatMap(({ pool, overdue, members }) => [
      overdue > 0 &&
        `Members of ${pool} that are kept past their leases, since no other is renewed: ${overdue}.`,
      members.unused > 0 && `Members of ${pool} that no name takes: ${members.unused}.`,
    ]),
    ...unmet_rules,
  ];
}
