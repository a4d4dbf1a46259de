// Decides which addresses a source of records has now: those written, those of its host names, and
// its pool's members. A new address is left out until its own check has spoken.
import { parseAddress } from '../model/address.ts';
import { remember } from '../model/carry-over.ts';
import type { HealthCheck, SteeredRecord } from '../model/config.ts';
import { groupBy, sameItems } from '../model/lists.ts';
import type { PoolMember } from '../model/member.ts';
import type { Name } from '../model/name.ts';
import { checkFor, type CheckTemplate } from './check-templates.ts';
import type { RecordSource } from './open-names.ts';

export interface Found {
  value: string;
  /** Those of the steered record which it was taken from. */
  check?: HealthCheck;
  healthy?: number;
}

/** What is known from outside the declarations. */
export interface Knowledge {
  membersOf(pool: string): readonly PoolMember[];
  /** Undefined until it has been looked up. */
  lookUp(host: Name, source: RecordSource, region: string): Found[] | undefined;
  /** Undefined until it has been probed. */
  passes(check: string): boolean | undefined;
  /** What a member or host name last gave out here. */
  servedBy(slot: string): readonly string[];
  /** Whether it gives out this address at another node. */
  isVouchedFor(slot: string, address: string): boolean;
}

export interface GatheredRecord extends Omit<SteeredRecord, 'region' | 'check'> {
  region: string;
  check?: HealthCheck;
}

export interface Gathered {
  records: GatheredRecord[];
  /** Those of the records, and of the addresses that wait. */
  checks: HealthCheck[];
  /** By slot, for `servedBy`. */
  served: Map<string, string[]>;
  /** By the id of each member that it can take. */
  members: Map<string, { served: boolean; checks: string[] }>;
  /** The addresses whose next result may change it. */
  awaited: { slot: string; address: string; check: string }[];
  pending?: 'hosts' | 'checks';
}

/** A member or a written host name. */
interface Slot {
  key: string;
  record: GatheredRecord;
  template?: CheckTemplate;
  confined?: boolean;
  /** Undefined while a host name has not been looked up. */
  found: Found[] | undefined;
  /** Of a member's own address, once it is served and probed: nothing can change it then. */
  settled?: Outcome;
}

/** What one slot adds. */
interface Outcome extends Pick<Gathered, 'records' | 'checks' | 'awaited' | 'pending'> {
  served: string[];
  member?: { served: boolean; checks: string[] };
}

interface Memory {
  inputs: unknown[];
  hosts: { host: Name; region: string }[];
  gathered: Gathered;
  /** Making a check costs two digests, and a pool may have thousands. */
  checks: Map<string, HealthCheck | undefined>;
}

const memories = new WeakMap<RecordSource, Memory>();

export function typeOfValue(value: string): RecordSource['type'] {
  const address = parseAddress(value);
  return !address ? 'CNAME' : address.length === 4 ? 'A' : 'AAAA';
}

/** A pool may have thousands of members, of which few are new. Null where the type is another. */
const memberSlots = new WeakMap<RecordSource, WeakMap<PoolMember, Slot | null>>();

function slotOf(source: RecordSource, member: PoolMember, known: Knowledge): Slot | null {
  const { id, value, region, weight, healthy, confined } = member;
  const type = typeOfValue(value);
  const isHost = type === 'CNAME' && source.type !== 'CNAME';
  if (!isHost && type !== source.type) return null;
  const record: GatheredRecord = { value, region, weight, member: id };
  if (isHost) record.host = value;
  if (healthy < 1) record.healthy = healthy;
  const found = isHost ? known.lookUp(value, source, region) : [{ value }];
  return { key: `${source.id} ${id}`, record, template: source.members!.check, confined, found };
}

function slotsOf(source: RecordSource, members: readonly PoolMember[], known: Knowledge): Slot[] {
  const slots = source.records.flatMap(({ value, region, weight, host }): Slot[] => {
    if (!host) return [];
    const record = { value, region, weight, host: value };
    const found = known.lookUp(value, source, region);
    return [{ key: `${source.id} ${region} ${value}`, record, template: host.check, found }];
  });
  // Under `failover` the order of records ranks the regions, so it must not follow the ids.
  const byRegion = groupBy(members, ({ region }) => region);
  const kept = remember(memberSlots, source, () => new WeakMap<PoolMember, Slot | null>());
  for (const region of [...byRegion.keys()].sort()) {
    for (const member of byRegion.get(region)!) {
      let slot = kept.get(member);
      if (slot === undefined || slot?.record.host)
        kept.set(member, (slot = slotOf(source, member, known)));
      if (slot) slots.push(slot);
    }
  }
  return slots;
}

/** Picks from a slot's addresses, and from those that it gave out before. */
function choose(
  { key, record, found }: Slot,
  fresh: Found[],
  known: Knowledge,
): Found[] | 'earlier' {
  if (!found) return 'earlier';
  const earlier = known.servedBy(key);
  const proven = fresh.filter(
    ({ value, check }) =>
      !check ||
      earlier.includes(value) ||
      known.passes(check.key) ||
      known.isVouchedFor(key, value),
  );
  const tried = fresh.filter(
    (each) => proven.includes(each) || known.passes(each.check!.key) === false,
  );
  if (!record.host) return tried.length > 0 ? proven : 'earlier';
  // A host's dead addresses are down like any others, and count towards `min_healthy`.
  if (proven.length > 0 || fresh.length === 0) return tried;
  return earlier.length > 0 || record.member ? 'earlier' : tried;
}

function gatherAnew(
  source: RecordSource,
  slots: Slot[],
  known: Knowledge,
): Omit<Memory, 'inputs' | 'hosts'> {
  const before = memories.get(source)?.checks;
  const made: Memory['checks'] = new Map();
  const gathered: Gathered = {
    records: [],
    checks: [],
    served: new Map(),
    members: new Map(),
    awaited: [],
  };

  function withChecks({ key, record, template, confined }: Slot, found: Found[]): Found[] {
    if (!template) return found;
    return found.flatMap(({ value, healthy }) => {
      const id = `${key} ${value} ${record.region} ${confined}`;
      const check =
        made.get(id) ?? before?.get(id) ?? checkFor(template, value, record.region, confined);
      made.set(id, check);
      return check ? { value, check, healthy } : [];
    });
  }

  function outcomeOf(slot: Slot): Outcome {
    const fresh = withChecks(slot, slot.found ?? []);
    const choice = choose(slot, fresh, known);
    const earlier = (): Found[] =>
      withChecks(
        slot,
        known.servedBy(slot.key).map((value) => ({ value })),
      );
    const chosen = choice === 'earlier' ? earlier() : choice;
    const all = [...new Set([...fresh, ...chosen])];
    let pending: Outcome['pending'] = slot.found ? undefined : 'hosts';
    const awaited: Outcome['awaited'] = [];
    for (const each of all) {
      if (!each.check) continue;
      const probed = known.passes(each.check.key) !== undefined;
      if (!probed) pending ??= 'checks';
      if (!probed || !chosen.includes(each))
        awaited.push({ slot: slot.key, address: each.value, check: each.check.key });
    }
    const checks = all.flatMap(({ check }) => check ?? []);
    const member =
      all.length > 0 || !slot.found
        ? { served: chosen.length > 0, checks: checks.map(({ key }) => key) }
        : undefined;
    // However many addresses a host name has, its region keeps the weight that was written.
    const records = chosen.map(({ value, check, healthy }) => ({
      ...slot.record,
      ...(healthy !== undefined && { healthy: healthy * (slot.record.healthy ?? 1) }),
      value,
      check,
      weight: slot.record.weight / chosen.length,
    }));
    return { records, checks, awaited, pending, member, served: chosen.map(({ value }) => value) };
  }

  function recordsOf(slot: Slot): GatheredRecord[] {
    const outcome = slot.settled ?? outcomeOf(slot);
    const { records, checks, awaited, pending, member, served } = outcome;
    if (!slot.record.host && awaited.length === 0) slot.settled = outcome;
    if (gathered.pending !== 'hosts') gathered.pending = pending ?? gathered.pending;
    for (const check of checks) gathered.checks.push(check);
    for (const each of awaited) gathered.awaited.push(each);
    if (member && slot.record.member) gathered.members.set(slot.record.member, member);
    if (served.length > 0) gathered.served.set(slot.key, served);
    return records;
  }

  let next = 0;
  const records = source.records.flatMap<GatheredRecord>(({ host, ...record }) =>
    host ? recordsOf(slots[next++]!) : record,
  );
  for (const slot of slots.slice(next)) records.push(...recordsOf(slot));
  // Members may share an address, as Services do a load balancer, and then the healthiest stands.
  const distinct = new Map<string, GatheredRecord>();
  for (const record of records) {
    const key = `${record.value} ${record.region}`;
    const first = distinct.get(key);
    if (!first || (record.healthy ?? 1) > (first.healthy ?? 1)) distinct.set(key, record);
  }
  gathered.records = [...distinct.values()];
  for (const { check } of source.records) if (check) gathered.checks.push(check);
  return { gathered, checks: made };
}

/** It is the same object while nothing that it depends on changes. */
export function gather(source: RecordSource, known: Knowledge): Gathered {
  const members = source.members ? known.membersOf(source.members.pool) : [];
  const inputsOf = ({ hosts, gathered }: Omit<Memory, 'inputs'>): unknown[] => [
    members.length > 0 && members,
    ...hosts.map(({ host, region }) =>
      known
        .lookUp(host, source, region)
        ?.map(({ value, check, healthy }) => `${value} ${check?.key} ${healthy}`)
        .join(),
    ),
    ...gathered.awaited.map(({ check }) => known.passes(check)),
    ...gathered.awaited.map(({ slot, address }) => known.isVouchedFor(slot, address)),
  ];
  const memory = memories.get(source);
  if (memory && sameItems(memory.inputs, inputsOf(memory))) return memory.gathered;
  const slots = slotsOf(source, members, known);
  const hosts = slots
    .filter(({ record }) => record.host)
    .map(({ record: { host, region } }) => ({ host: host!, region }));
  const next = { hosts, ...gatherAnew(source, slots, known) };
  memories.set(source, { ...next, inputs: inputsOf(next) });
  return next.gathered;
}
