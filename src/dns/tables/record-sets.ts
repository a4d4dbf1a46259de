import type { Bytes, Name } from '../../model/name.ts';
import { RecordType, type ZoneRecord } from '../../model/zone.ts';
import { copyText, read16, read32, write16, writeRecord, type Reply } from '../wire/index.ts';
import { draftNameTree, finishNameTree, labelOf, NONE, parentOf, PAYLOAD } from './name-tree.ts';
import { ROOT_NODE, type NameTree } from './name-tree.ts';

/** What a node means to a walk down the tree. */
export const NodeRole = { DELEGATION: 1, DNAME: 2 } as const;

// A node's words: its role and how many sets it has, and then the sets, in order of type.
const HEAD = PAYLOAD;
const ROLE_BITS = 3;
/** The highest of those bits, which means nothing to a walk. */
const VACANT = 4;
const SETS = PAYLOAD + 1;

// A set is known by the position of its first word.
const TYPE = 0;
const TTL = 1;
/** In `bytes`. A static record is two bytes of length, then its data. */
const START = 2;
/** For a steered set, the complement of its `SetMember.steered`. */
const COUNT = 3;
const SET_WORDS = 4;

/** Names and their record sets. This is the one place that knows which types a name has. */
export interface RecordTables extends NameTree {
  bytes: Uint8Array;
}

/** A static record, or the stand-in for a whole steered set, whose `data` holds all its records. */
export type SetMember = ZoneRecord & { steered?: number };

export function textAt(bytes: Uint8Array, at: number, length: number): Bytes {
  return Buffer.from(bytes.buffer, bytes.byteOffset + at, length).toString('latin1');
}

export function roleOf({ words }: RecordTables, node: number): number {
  return words[node + HEAD]! & (VACANT - 1);
}

/** Whether it is a steered name that has no address for now. */
export function isVacant({ words }: RecordTables, node: number): boolean {
  return (words[node + HEAD]! & VACANT) !== 0;
}

export function markVacant({ words }: RecordTables, node: number): void {
  words[node + HEAD]! |= VACANT;
}

function endOfSets({ words }: RecordTables, node: number): number {
  return node + SETS + (words[node + HEAD]! >> ROLE_BITS) * SET_WORDS;
}

/**
 * The set that answers `type` at a node: that type's, or else a CNAME. ANY gets the lowest type
 * alone (RFC 8482), which at an apex is never the parent's DS.
 */
export function findSet(tables: RecordTables, node: number, type: number): number {
  let alias = NONE;
  for (let set = node + SETS, end = endOfSets(tables, node); set < end; set += SET_WORDS) {
    const held = tables.words[set + TYPE]!;
    if (held === type || type === RecordType.ANY) return set;
    if (held === RecordType.CNAME) alias = set;
  }
  return alias;
}

export function setType(tables: RecordTables, set: number): number {
  return tables.words[set + TYPE]!;
}

export function setTtl(tables: RecordTables, set: number): number {
  return tables.words[set + TTL]!;
}

export function setStart(tables: RecordTables, set: number): number {
  return tables.words[set + START]!;
}

export function setCount(tables: RecordTables, set: number): number {
  return tables.words[set + COUNT]!;
}

export function isSteered(tables: RecordTables, set: number): boolean {
  return tables.words[set + COUNT]! < 0;
}

export function steeredWord(tables: RecordTables, set: number): number {
  return ~tables.words[set + COUNT]!;
}

export function writeSet(
  reply: Reply,
  tables: RecordTables,
  set: number,
  owner: number,
  ttl: number,
): void {
  const { words: sets, bytes: data } = tables;
  let at = sets[set + START]!;
  for (let left = sets[set + COUNT]!; left > 0 && !reply.full; left--) {
    const length = read16(data, at);
    writeRecord(reply, owner, sets[set + TYPE]!, ttl, data, at + 2, length);
    at += 2 + length;
  }
}

export function setsOf(tables: RecordTables, node: number): number[] {
  const sets: number[] = [];
  for (let set = node + SETS; set < endOfSets(tables, node); set += SET_WORDS) sets.push(set);
  return sets;
}

/** The data of a static set's records. */
export function readSet(tables: RecordTables, set: number): Bytes[] {
  const records: Bytes[] = [];
  for (let left = setCount(tables, set), at = setStart(tables, set); left > 0; left--) {
    const length = read16(tables.bytes, at);
    records.push(textAt(tables.bytes, at + 2, length));
    at += 2 + length;
  }
  return records;
}

/** The static records of a node, which is `name`. */
export function readRecords(tables: RecordTables, node: number, name: Name): ZoneRecord[] {
  return setsOf(tables, node).flatMap((set) => {
    const [type, ttl] = [setType(tables, set), setTtl(tables, set)];
    return readSet(tables, set).map((data) => ({ name, type, ttl, data }));
  });
}

interface ListedNode {
  node: number;
  name: Name;
  /** It lies under a delegation or a DNAME of this table. */
  occluded: boolean;
}

/** Every node, each after its parent. */
export function* listNodes(tables: RecordTables, apex: Name): Generator<ListedNode> {
  const parents = new Map([[ROOT_NODE, { node: ROOT_NODE, name: apex, occluded: false }]]);

  function describe(node: number): ListedNode {
    const above = parentOf(tables, node);
    if (!parents.has(above)) parents.set(above, describe(above));
    const { name, occluded } = parents.get(above)!;
    return {
      node,
      name: labelOf(tables, node) + (name && `.${name}`),
      occluded: occluded || roleOf(tables, above) !== 0,
    };
  }

  for (let node = ROOT_NODE; node < tables.words.length; node = endOfSets(tables, node)) {
    yield parents.get(node) ?? describe(node);
  }
}

/** How long a denial may be cached, by the SOA at a table's root (RFC 2308). */
export function negativeTtl(tables: RecordTables): number {
  const set = findSet(tables, ROOT_NODE, RecordType.SOA);
  const start = setStart(tables, set);
  const minimum = read32(tables.bytes, start + read16(tables.bytes, start) - 2);
  return minimum < 0 ? setTtl(tables, set) : Math.min(setTtl(tables, set), minimum);
}

/** Each of `empty` exists even if it has no record. */
export function compileRecords(
  apex: Name,
  records: readonly SetMember[],
  empty: readonly { name: Name }[] = [],
): RecordTables {
  const draft = draftNameTree(apex, [...records, ...empty]);
  const { nodes } = draft;
  const types = Uint16Array.from(records, ({ type }) => type);
  const order = new Uint32Array(records.length)
    .map((_, index) => index)
    .sort((one, other) => nodes[one]! - nodes[other]! || types[one]! - types[other]!);
  const opensSet = (at: number): boolean =>
    nodes[order[at]!] !== nodes[order[at - 1]!] || types[order[at]!] !== types[order[at - 1]!];
  const setCounts = new Int32Array(draft.nodeCount);
  order.forEach((index, at) => (setCounts[nodes[index]!]! += Number(opensSet(at))));

  const { tree: names, places } = finishNameTree(
    draft,
    (number) => SETS - PAYLOAD + setCounts[number]! * SET_WORDS,
  );
  const { slots, words, labels } = names;
  const bytes = new Uint8Array(records.reduce((sum, { data }) => sum + 2 + data.length, 0));
  const tree = { slots, words, labels, bytes };
  let set = 0;
  let end = 0;
  order.forEach((index, at) => {
    const { type, ttl, data, steered } = records[index]!;
    if (opensSet(at)) {
      const node = places[nodes[index]!]!;
      const role = roleOf(tree, node);
      set = endOfSets(tree, node);
      words[node + HEAD]! += (1 << ROLE_BITS) - role + withRole(role, type);
      words[set + TYPE] = type;
      words[set + TTL] = ttl;
      words[set + START] = end;
    }
    if (steered === undefined) {
      words[set + COUNT]!++;
      write16(bytes, end, data.length);
      end += 2;
    } else words[set + COUNT] = ~steered;
    end = copyText(bytes, end, data);
  });
  return tree;
}

/** Types come in order, so an apex has been taken for a delegation by the time its SOA comes. */
function withRole(roles: number, type: number): number {
  if (type === RecordType.NS) return NodeRole.DELEGATION;
  if (type === RecordType.SOA) return 0;
  return type === RecordType.DNAME && roles !== NodeRole.DELEGATION
    ? roles | NodeRole.DNAME
    : roles;
}
