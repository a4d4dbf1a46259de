import { placeName, poolLabel } from '../model/pools.ts';
import type { EventDraft } from '../model/event.ts';
import type { Verdict } from '../model/facts.ts';
import type { FailingOpen, RegionPlan } from '../model/plan.ts';
import { listFirst } from '../model/text.ts';
import { usesOfChecks } from '../model/checks.ts';
import { keptFraction } from '../steering/plan/index.ts';
import type { PlannedPool, Snapshot } from '../control/index.ts';
import type { Change } from './bursts.ts';
import { DEGRADED_MODES, namesDegraded, type DegradedMode } from './degraded-names.ts';

const NAMES_SHOWN = 3;

export const FAILING_OPEN: Record<FailingOpen, string> = {
  drill: 'a drill is overruled',
  health: 'failing open, as if all were healthy',
  drain: 'a drain is overruled',
};

export function listNames(names: string[]): string {
  return listFirst(NAMES_SHOWN, names);
}

function describeVotes({ votes }: Verdict): string {
  const counted = votes.filter((vote) => vote.counted);
  const parts = counted.map(
    ({ vantage, state, detail }) =>
      `${vantage}: ${state}${state === 'down' && detail ? ` (${detail})` : ''}`,
  );
  return parts.join('; ') || 'No vantage has a fresh vote.';
}

function healthChanges(now: Snapshot, before: Snapshot | undefined): Change[] {
  const { down } = now.facts;
  const wasDown = before?.facts.down ?? new Set<string>();
  if (down === wasDown) return [];
  const changed = [...down, ...wasDown].filter((key) => down.has(key) !== wasDown.has(key));
  return changed.flatMap((key) =>
    (usesOfChecks(now.config).get(key) ?? []).map(({ region, names }): Change => ({
      type: 'health',
      region,
      state: down.has(key) ? 'is down' : 'is up',
      message: `${region} is ${down.has(key) ? 'down' : 'up'} for ${listNames(names)}`,
      names,
      reason: describeVotes(now.health.verdicts.get(key)!),
    })),
  );
}

/** A ramp is told at its start and its end. Its steps are no news, unless load moves it too. */
function isRampStep(
  now: PlannedPool,
  before: PlannedPool | undefined,
  region: RegionPlan,
): boolean {
  return (
    ['warming', 'draining'].includes(region.status) &&
    now.config === before?.config &&
    keptFraction(now.state, region.name) === keptFraction(before.state, region.name)
  );
}

function regionChanges(
  pool: string | undefined,
  region: RegionPlan,
  before: RegionPlan | undefined,
  ramping: boolean,
): Change[] {
  const { name, status, weight, reasons } = region;
  const [from, to] = [before?.effectiveWeight ?? weight, region.effectiveWeight];
  const shown = (value: number): number => Number(value.toFixed(2));
  const moved = from.toPrecision(2) !== to.toPrecision(2) && !ramping;
  const subject = placeName(pool, name);
  const changes: Change[] = [];
  if (moved || status !== (before?.status ?? 'active')) {
    const message = `${subject} is ${status}, at effective weight ${shown(to)} of ${weight} (was ${shown(from)})`;
    changes.push({
      type: 'weight',
      region: name,
      state: `is ${status}`,
      message,
      reason: reasons.join(' ') || 'Nothing holds it back.',
    });
  }
  if (region.stale !== (before?.stale ?? false)) {
    const state = `${region.stale ? 'has stopped reporting' : 'is again reporting'} load`;
    changes.push({ type: 'alert', region: name, state, message: `${subject} ${state}` });
  }
  if (region.feed.shed > 0 !== (before?.feed.shed ?? 0) > 0) {
    const message = `${subject}'s proxies are told to ${region.feed.shed > 0 ? 'shed' : 'stop shedding'} traffic`;
    changes.push({ type: 'alert', region: name, message, reason: reasons.join(' ') || undefined });
  }
  return pool ? changes.map((change) => ({ ...change, pool })) : changes;
}

/** Reports that are not taken as they came. */
function reporterChanges(now: PlannedPool, before: PlannedPool | undefined): EventDraft[] {
  if (now.facts.loads === before?.facts.loads) return [];
  const pool = poolLabel(now.name);
  const drafts: EventDraft[] = [];
  now.facts.loads.forEach(({ alternating, silentNames = [] }, region) => {
    if (!alternating && silentNames.length === 0) return;
    const earlier = before?.facts.loads.get(region);
    const fallen = silentNames.filter((name) => !earlier?.silentNames?.includes(name));
    const messages = [
      alternating &&
        !earlier?.alternating &&
        'has reports that leap up and down, and the highest is used: give each reporter a name',
      fallen.length > 0 && `has a reporter that has fallen silent: ${listNames(fallen)}`,
    ].filter((message) => typeof message === 'string');
    for (const message of messages)
      drafts.push({
        type: 'alert',
        region,
        pool,
        message: `${placeName(pool, region)} ${message}`,
      });
  });
  return drafts;
}

/** The default pool lists every region, those that only other pools use too. */
function hasRecords({ config, plan }: PlannedPool, region: number): boolean {
  const isUsed = ({ regions }: { regions: readonly number[] }): boolean => regions.includes(region);
  return plan.regions[region]!.weight > 0 || config.routings.some(isUsed);
}

function poolChanges(now: PlannedPool, before: PlannedPool | undefined): Change[] {
  if (now.plan === before?.plan) return [];
  const pool = poolLabel(now.name);
  const regionsBefore = new Map(before?.plan.regions.map((region) => [region.name, region]));
  return now.plan.regions.flatMap((region, index) =>
    regionChanges(
      pool,
      region,
      regionsBefore.get(region.name),
      isRampStep(now, before, region),
    ).filter(({ type }) => type !== 'weight' || hasRecords(now, index)),
  );
}

export function namesFailingOpen(
  { config, plan }: Pick<Snapshot, 'config' | 'plan'>,
  kind: FailingOpen,
): string[] {
  const { names, splits } = plan.steering;
  if (!splits.some(({ failingOpen }) => failingOpen === kind)) return [];
  return config.names
    .filter((_, index) => splits[names[index]!.split]!.failingOpen === kind)
    .map(({ name, type }) => `${name} ${type}`);
}

function failingOpenChanges(now: Snapshot, before: Snapshot | undefined): EventDraft[] {
  if (now.plan.steering === before?.plan.steering) return [];
  return (Object.keys(FAILING_OPEN) as FailingOpen[]).flatMap((kind): EventDraft[] => {
    const all = namesFailingOpen(now, kind);
    const names = listNames(all);
    if (names === (before ? listNames(namesFailingOpen(before, kind)) : '')) return [];
    const message = names
      ? `Clients of ${names} have no region left: ${FAILING_OPEN[kind]}`
      : `No longer so: ${FAILING_OPEN[kind]}`;
    return [{ type: 'alert', message, names: all.length > 0 ? all : undefined }];
  });
}

function degradedChanges(now: Snapshot, before: Snapshot | undefined): EventDraft[] {
  if (now.plan.steering === before?.plan.steering) return [];
  return (Object.keys(DEGRADED_MODES) as DegradedMode[]).flatMap((mode): EventDraft[] => {
    const names = namesDegraded(now, mode);
    if (names.join() === (before ? namesDegraded(before, mode).join() : '')) return [];
    const what = DEGRADED_MODES[mode];
    return names.length > 0
      ? [{ type: 'alert', message: `${what} for ${listNames(names)}`, names }]
      : [{ type: 'alert', message: `No longer so: ${what}` }];
  });
}

function fleetChanges({ health }: Snapshot, before: Snapshot | undefined): EventDraft[] {
  const wasAside = before?.health.setAside ?? [];
  const messages = [
    ...health.setAside
      .filter((vantage) => !wasAside.includes(vantage))
      .map(
        (vantage) => `Vantage ${vantage} is set aside: it sees everything down while others do not`,
      ),
    ...wasAside
      .filter((vantage) => !health.setAside.includes(vantage))
      .map((vantage) => `Vantage ${vantage} counts again`),
  ];
  if (health.cutOff !== (before?.health.cutOff ?? false)) {
    messages.push(
      health.cutOff
        ? 'Cut off from the fleet, and acting on its own probes'
        : 'In touch with the fleet again',
    );
  }
  const { size } = health.unwatched;
  if (size > 0 !== (before?.health.unwatched.size ?? 0) > 0) {
    messages.push(
      size > 0
        ? `Nobody can vote on ${size} health check${size > 1 ? 's' : ''}: the last verdicts stand`
        : 'Every health check has a vote again',
    );
  }
  return messages.map((message) => ({ type: 'alert', message }));
}

/** What an operator should hear of between two turns. */
export function changesBetween(before: Snapshot | undefined, now: Snapshot): Change[] {
  return [
    ...fleetChanges(now, before),
    ...healthChanges(now, before),
    ...[...now.pools.values()].flatMap((pool) => poolChanges(pool, before?.pools.get(pool.name))),
    ...[...now.pools.values()].flatMap((pool) =>
      reporterChanges(pool, before?.pools.get(pool.name)),
    ),
    ...failingOpenChanges(now, before),
    ...degradedChanges(now, before),
  ];
}
