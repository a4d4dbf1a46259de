import { setTimeout as pause } from 'node:timers/promises';
import type {
  NodesView,
  PoolView,
  RecordsView,
  DrillSummary,
  RecordView,
  RegionsView,
  RegionView,
} from '../../api/index.ts';
import { poolPath } from '../../client/index.ts';
import { inUse, placeName } from '../../model/pools.ts';
import { percent } from '../../model/text.ts';
import { drainNotes, drainTrouble, readDrains } from './drain.ts';
import { readDrills, shortId } from './drill.ts';
import { canLose, estateTable, estateTrouble, isEstate, notablePlaces } from './estate.ts';
import { EXIT, type CommandResult } from './exit.ts';
import { manifestsTrouble } from './manifests.ts';
import { memberNotes, readValues, valuesTrouble } from './members.ts';
import type { Session } from './session.ts';
import { byWhom, paragraphs, ratio, seconds, table, time, weights } from './text.ts';
import { someOf } from './what-if.ts';

const SURVEY_WAIT_MS = 10_000;
const SURVEY_LOOK_MS = 200;

const OVERRULED = {
  health: 'they fail open',
  drill: 'a drill is overruled',
  drain: 'a drain is overruled',
};

const REGION_HEADER = [
  'REGION',
  'STATUS',
  'WEIGHT',
  'LOAD',
  'REPORTED',
  'CHECKS',
  'CAN LOSE',
  'SPILLS TO (MEAN)',
];
const SUMMED = 'To see one pool, add --pool NAME. To see them all, add --all.';

async function readRecords(session: Session): Promise<RecordView[]> {
  const records: RecordView[] = [];
  for (;;) {
    const page = await session.read<RecordsView>(`/v1/records?offset=${records.length}`);
    records.push(...page.records);
    if (records.length >= page.total || page.records.length === 0) return records;
  }
}

function regionRow(region: RegionView): string[] {
  const { name, status, load, checks, spill } = region;
  const unknown = checks.unknown > 0 ? ` (${checks.unknown} unknown)` : '';
  return [
    name,
    status,
    weights(region),
    ratio(load?.ratio),
    load ? `${seconds(load.age_seconds)} ago${load.stale ? ' (stale)' : ''}` : '-',
    checks.total > 0 ? `${checks.total - checks.down}/${checks.total} up${unknown}` : '-',
    canLose([region]),
    spill.map(({ region, share }) => `${region} ${percent(share)}`).join(', ') || '-',
  ];
}

function nodeRow(node: NodesView['nodes'][number]): string[] {
  return [
    node.id + (node.self ? ' (this one)' : ''),
    node.role,
    node.vantage,
    node.live ? 'live' : `silent for ${seconds(node.age_seconds)}`,
    node.version,
    node.config_digest ?? '-',
  ];
}

function regionNotes({ name, reasons, failures = [], drain }: RegionView): string[] {
  const said = failures.map(
    ({ detail, checks, vantages }) =>
      `Probes from ${someOf(vantages)} say: ${detail}${checks > 1 ? ` (${checks} checks)` : ''}`,
  );
  const drained = drain ? [`Drain started ${time(drain.started_at)} ${byWhom(drain)}`] : [];
  return [...said, ...reasons, ...drained].map((note) => `${name}: ${note}`);
}

function drillNote(drill: DrillSummary): string {
  const { id, regions, remaining_seconds } = drill;
  return `${placeName(drill.pool, regions.join(' and '))}: Drill ${shortId(id)}, ${seconds(remaining_seconds)} left, ${byWhom(drill)}`;
}

function regionTrouble({ regions, capacity }: RegionsView): (string | false)[] {
  return regions.flatMap(({ name, checks, breaker, load }) => [
    checks.down > 0 && `${name} fails ${checks.down} of ${checks.total} health checks.`,
    checks.unknown > 0 &&
      `Nobody can vote on ${checks.unknown} of the ${checks.total} health checks of ${name}: the last verdicts stand.`,
    breaker !== 'closed' && `${name} was ejected for its errors.`,
    !!load?.stale && `${name} has stopped reporting load.`,
    !!load?.silent_names && `${name} has silent reporters: ${someOf(load.silent_names)}.`,
    !!load?.alternating && `${name} has reports that leap up and down: give each reporter a name.`,
    load?.stale === false &&
      load.ratio > capacity.ceiling &&
      `${name} is above the load ceiling of ${capacity.ceiling}.`,
  ]);
}

function nameTrouble(records: RecordView[]): (string | false)[] {
  return Object.entries(OVERRULED).map(([kind, result]) => {
    const names = records.filter(({ giving_way }) => giving_way === kind).map(({ name }) => name);
    const listed = someOf([...new Set(names)]);
    return names.length > 0 && `Some clients of ${listed} have no region left: ${result}.`;
  });
}

/** A planned drain can withdraw an AAAA, so this is a note. A failure shows in its checks. */
function withdrawalNotes(records: RecordView[]): string[] {
  const names = records.filter(({ withdrawn }) => withdrawn).map(({ name }) => name);
  return names.length > 0 ? [`AAAA is withdrawn for ${someOf(names)}: clients use the A.`] : [];
}

function processTrouble({
  replaced_for,
  upgrade_failure,
  xdp_problem,
}: NodesView): (string | false)[] {
  return [
    !!replaced_for && `This node's control process was just replaced (${replaced_for}).`,
    !!upgrade_failure && `The last upgrade failed, and the old version runs: ${upgrade_failure}`,
    !!xdp_problem && `The sockets answer, more slowly, in place of XDP (${xdp_problem}).`,
  ];
}

function fleetTrouble({
  nodes,
  redis,
  cut_off,
  unshared,
  state_writable,
  strangers = [],
}: NodesView): (string | false)[] {
  return [
    redis === 'unreachable' && 'This node cannot reach Redis.',
    redis === 'unauthorized' && "Redis refuses this node's password.",
    cut_off && 'This node hears from no other member.',
    state_writable === false && 'This node cannot write to its state folder, so it refuses drains.',
    strangers.length > 0 &&
      `Nothing is taken from ${someOf(strangers)}, on the same Redis with no zone in common. Give each fleet its own --redis-prefix.`,
    unshared > 0 && `Decisions that are local to this node so far: ${unshared}.`,
    ...nodes.flatMap(({ id, live, set_aside, disagreements }) => [
      !live && `${id} is silent.`,
      set_aside && `The votes of ${id} are set aside.`,
      disagreements.includes('node-id') && `Two live nodes are named ${id}.`,
      ...disagreements.map(
        (about) => about !== 'node-id' && `${id} differs from this node in its ${about}.`,
      ),
    ]),
  ];
}

const zoneTrouble = ({ zone_problems = [] }: NodesView): string[] =>
  zone_problems.map(({ message }) => message);

function nodeTrouble(node: NodesView): (string | false)[] {
  const { last_good, copy_unsaved, reload_refused, webhooks_overdue } = node;
  return [
    !!last_good && `${last_good.message} The first mistake: ${last_good.cause.split('\n')[0]}`,
    !!copy_unsaved && `This node could not save a copy of its files: ${copy_unsaved}`,
    ...node.nodes.map(
      ({ id, self, live, on_last_good }) =>
        !self && live && on_last_good && `${id} runs on its last good files.`,
    ),
    reload_refused && "This node's last reload was refused.",
    webhooks_overdue > 0 && `Events that wait for a failing webhook: ${webhooks_overdue}.`,
  ];
}

/** A large estate works out survivability only once it is asked, so the first call waits for that. */
async function readSteering(session: Session, path: string): Promise<RegionsView> {
  const endMs = performance.now() + SURVEY_WAIT_MS;
  for (;;) {
    const view = await session.read<RegionsView>(path);
    const isKnown = view.regions.every(({ survivable }) => survivable !== null);
    if (isKnown || performance.now() > endMs) return view;
    await pause(SURVEY_LOOK_MS);
  }
}

async function readPools(session: Session, { regions }: RegionsView): Promise<PoolView[]> {
  if (!regions.some(({ pools }) => pools)) return [];
  const { pools } = await session.read<{ pools: PoolView[] }>('/v1/pools');
  return pools.filter(({ names }) => names.length > 0).map((pool) => inUse(pool, { regions }));
}

function inPool(pool: PoolView): RegionsView {
  const regions = pool.regions.map((region) => ({
    ...region,
    name: placeName(pool.name, region.name),
  }));
  return { ...pool, regions };
}

export async function status(
  session: Session,
  { check, pool, all }: { check?: boolean; pool?: string; all?: boolean },
): Promise<CommandResult> {
  const [{ drains }, steering, fleet, allDrills, records] = await Promise.all([
    readDrains(session),
    readSteering(session, pool === undefined ? '/v1/regions' : poolPath(pool)),
    session.read<NodesView>('/v1/nodes'),
    readDrills(session),
    readRecords(session),
  ]);
  const pools = await readPools(session, steering);
  const values = await readValues(session);
  const shown = pools.length > 0 ? pools.map(inPool) : [steering];
  const isSummed = !all && isEstate(pools);
  const regions = isSummed ? notablePlaces(pools) : shown.flatMap((view) => view.regions);
  const drills = allDrills.filter((drill) => drill.status === 'running');
  const trouble = [
    ...nameTrouble(records),
    ...(isSummed ? estateTrouble(pools, regionTrouble) : shown.flatMap(regionTrouble)),
    ...drainTrouble(drains),
    ...(await manifestsTrouble(session)),
    ...valuesTrouble(values),
    ...fleetTrouble(fleet),
    ...processTrouble(fleet),
    ...nodeTrouble(fleet),
    ...zoneTrouble(fleet),
  ];
  const attention = [...new Set(trouble.filter((line) => typeof line === 'string'))];
  return {
    document: {
      ...steering,
      ...fleet,
      ...(pools.length > 0 && { pools }),
      drains,
      drills,
      values,
      attention,
    },
    lines: paragraphs(
      isSummed ? [...estateTable(pools), '', SUMMED] : [],
      isSummed && regions.length === 0 ? [] : table(REGION_HEADER, regions.map(regionRow)),
      [
        ...regions.flatMap(regionNotes),
        ...drainNotes(drains),
        ...drills.map(drillNote),
        ...withdrawalNotes(records),
        ...memberNotes(values),
      ],
      table(['NODE', 'ROLE', 'VANTAGE', 'STATE', 'VERSION', 'CONFIG'], fleet.nodes.map(nodeRow)),
      attention.map((line) => `! ${line}`),
    ),
    exitCode: check && attention.length > 0 ? EXIT.attention : EXIT.done,
  };
}
