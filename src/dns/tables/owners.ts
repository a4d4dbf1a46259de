import type { SteeredName } from '../../model/config.ts';
import { parentName, type Name } from '../../model/name.ts';
import { RecordType, type DeclaredRecord, type ZoneRecord } from '../../model/zone.ts';
import { hashChild, ROOT_HASH } from './name-tree.ts';
import { hasName, recordsAt, type ZoneTable } from './zone-table.ts';

const { CNAME, DNAME, DS, NS } = RecordType;

/** A zone, and all that is declared inside it from elsewhere. */
export interface ZoneContents {
  zone: ZoneTable;
  names: SteeredName[];
  emptyNames: Name[];
  records: DeclaredRecord[];
  /** The apexes of our zones that lie directly inside it. */
  nested: Name[];
}

/** A name that is answered from an overlay, with everything that it has. */
export interface Owner {
  name: Name;
  hash: number;
  /** What the zone's own table holds for it. */
  fromZone: ZoneRecord[];
  /** Its static records from every source. Their `name` may be a wildcard's. */
  records: ZoneRecord[];
  /** Positions in `ZoneContents.names`. */
  steered: number[];
  /** It is steered, and has no address for now. */
  isVacant?: boolean;
}

export type Owners = Map<Name, Owner>;
type Add = (name: Name) => Owner;

/** The declared names and their ancestors. `earlier`, from the same zone table, saves lookups. */
export function gatherOwners(contents: ZoneContents, earlier?: Owners): Owners {
  const { zone, names, records, nested } = contents;
  const owners: Owners = new Map();

  function add(name: Name): Owner {
    let owner = owners.get(name);
    if (owner) return owner;
    const parent = name === zone.name ? undefined : add(parentName(name));
    const known = earlier?.get(name);
    const hash = known?.hash ?? (parent ? hashChild(parent.hash, name) : ROOT_HASH);
    const fromZone = known?.fromZone ?? recordsAt(zone, name);
    owners.set(name, (owner = { name, hash, fromZone, records: fromZone, steered: [] }));
    return owner;
  }

  names.forEach(({ name, type }, index) => {
    const owner = add(name);
    owner.steered.push(index);
    displace(owner, type === 'CNAME');
  });
  for (const name of contents.emptyNames) add(name).isVacant = true;
  // The inner zone owns all from its apex down, except the DS there.
  for (const owner of nested.map(add))
    owner.records = owner.records.filter(({ type }) => type === DS);
  const passing = new Set<Name>();
  const byName = new Map<Name, ZoneRecord[]>();
  for (const record of records) {
    const { name } = record;
    if (!byName.get(name)?.push(record)) byName.set(name, [record]);
    if (record.keepsWildcard) passing.add(name);
    else add(name);
  }
  const covered = findWildcards(zone, owners, passing);
  for (const [name, declared] of byName) join(add(name), declared, names);
  for (const [name, wildcard] of covered) {
    copyWildcard(add, wildcard, wildcardOf(name));
    if (!passing.has(name)) copyWildcard(add, wildcard, name);
  }
  return owners;
}

/**
 * A CNAME stands alone. A zone's file is checked for that, but a primary may send anything, and
 * what is declared here wins. A delegation stays, and hides it.
 */
function displace(owner: Owner, byAlias: boolean): void {
  const stays = ({ type }: ZoneRecord): boolean =>
    byAlias ? type === NS || type === DS : type !== CNAME;
  if (!owner.records.every(stays)) owner.records = owner.records.filter(stays);
}

/** Declared records join the zone's set of their type, and give it their TTL. */
function join(owner: Owner, declared: DeclaredRecord[], names: SteeredName[]): void {
  const isAlias =
    owner.records.some(({ type }) => type === CNAME) ||
    owner.steered.some((index) => names[index]!.type === 'CNAME');
  if (isAlias) return;
  if (declared.some(({ type }) => type === CNAME)) displace(owner, true);
  const ttls = new Map(declared.map(({ type, ttl }) => [type, ttl]));
  const distinct = new Map<string, ZoneRecord>();
  const kept = owner.records.filter(
    ({ type, data }) =>
      !declared.some((record) => record.type === type && record.replaces === data),
  );
  for (const { name, type, ttl, data } of [...kept, ...declared]) {
    distinct.set(`${type} ${data}`, { name, type, ttl: ttls.get(type) ?? ttl, data });
  }
  owner.records = [...distinct.values()];
}

function wildcardOf(name: Name): Name {
  return name === '' ? '*' : `*.${name}`;
}

/** Of the names that only `passing` would bring into being, those that a wildcard now covers. */
function findWildcards(zone: ZoneTable, owners: Owners, passing: Set<Name>): Map<Name, Name> {
  const exists = (name: Name): boolean => owners.has(name) || hasName(zone, name);
  const covered = new Map<Name, Name>();
  for (let name of passing) {
    const missing: Name[] = [];
    for (; !exists(name); name = parentName(name)) missing.push(name);
    const wildcard = wildcardOf(name);
    if (exists(wildcard)) for (const each of missing) covered.set(each, wildcard);
  }
  return covered;
}

/** A name that exists hides the wildcard above it (RFC 4592), so it gets records of its own. */
function copyWildcard(add: Add, wildcard: Name, name: Name): void {
  const { records, steered } = add(wildcard);
  const owner = add(name);
  // At a name of their own these would be cuts, which a wildcard's never are.
  owner.records = records.filter(({ type }) => type !== NS && type !== DNAME);
  owner.steered = steered;
}
