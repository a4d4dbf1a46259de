import { MAX_NAME_BYTES } from '../../model/name.ts';
import { RecordType } from '../../model/zone.ts';
import {
  copyBytes,
  read16,
  suffixOffset,
  readName,
  ExtendedError,
  Flag,
  HEADER_BYTES,
  ResponseCode,
  writeRecord,
} from '../wire/index.ts';
import { addAddresses, addGlue } from './additional.ts';
import {
  AnswerField,
  hashBytes,
  negativeTtl,
  slotOf,
  findSource,
  locate,
  recordsOf,
  NONE,
  ROOT_NODE,
  findSet,
  isSteered,
  isVacant,
  NodeRole,
  roleOf,
  setStart,
  setTtl,
  setType,
  writeSet,
  type RecordTables,
  type Tables,
  type ZoneSignatures,
} from '../tables/index.ts';
import { proveEncloser, proveName, writeProofs } from './proofs.ts';
import { MAX_CHAIN_LINKS, type Responder } from './responder.ts';
import { signaturesOf, writeRun, writeSignatures } from './signatures.ts';
import { writeSteeredSet } from './steer.ts';

const MAX_TTL = 2 ** 31 - 1;
/** A pool's next member may come at any moment, and a zone's denials can last for hours. */
const VACANT_TTL = 5;

// This is RFC 1034 section 4.3.2. `owner` is the offset in the reply of the name being looked up,
// which is also in `query.name`. A step gives true when it has put an alias's target there.

/** Fills in the reply to a well-formed question. */
export function lookUp(tables: Tables, responder: Responder): void {
  const { query, reply, position, proofs } = responder;
  locate(position, tables, query.name, query.type === RecordType.DS);
  const zone = position.zone;
  if (zone === NONE) {
    reply.code = ResponseCode.REFUSED;
    reply.extendedError = ExtendedError.NOT_AUTHORITATIVE;
    return;
  }
  reply.flags |= Flag.AUTHORITATIVE;
  const wanted = query.dnssecOk || query.type === RecordType.RRSIG;
  const signed = wanted ? tables.signatures?.[zone] : undefined;
  responder.signed = query.dnssecOk ? signed : undefined;
  if (!signed) return followChain(tables, responder, zone);

  proofs.count = 0;
  proofs.apex = HEADER_BYTES + query.name.starts[position.belowApex]!;
  if (query.type !== RecordType.RRSIG || !answerSignatures(tables, responder, signed)) {
    followChain(tables, responder, zone);
  }
  if (responder.signed) writeProofs(reply, proofs, signed, MAX_TTL);
}

/** Like ANY, a query for RRSIG gets those of one set. False if the name has none. */
function answerSignatures(tables: Tables, responder: Responder, signed: ZoneSignatures): boolean {
  const { reply, position } = responder;
  if (position.cut !== NONE || position.below > 0) return false;
  const records = recordsOf(tables, position.zone, position.overlay);
  const set = findSet(records, position.node, RecordType.ANY);
  if (set === NONE) return false;
  const { starts, words } = signaturesOf(signed, position, position.overlay);
  const start = starts[slotOf(set)]!;
  const run = isSteered(records, set) ? words[start + AnswerField.RUNS]! : start;
  writeRun(reply, words, run, HEADER_BYTES, setTtl(records, set));
  reply.answers = reply.records;
  return true;
}

function followChain(tables: Tables, responder: Responder, zone: number): void {
  const { query, reply, position } = responder;
  for (let link = 0, owner = HEADER_BYTES; ; link++) {
    if (position.cut !== NONE) {
      if (!crossCut(tables, responder, owner, link)) return;
    } else if (!answerName(tables, responder, owner, link)) return;
    if (reply.full || link === MAX_CHAIN_LINKS - 1 || hasLooped(responder, link)) return;
    owner = suffixOffset(reply.bytes, reply.start, reply.dataOffset, 0);
    locate(position, tables, query.name, query.type === RecordType.DS);
    // Resolvers trust nothing from another zone in this reply, even one of ours.
    if (position.zone !== zone) return;
  }
}

function answerName(tables: Tables, responder: Responder, owner: number, link: number): boolean {
  const { query, reply, position, signed, proofs } = responder;
  const exists = findSource(position, tables, query.name);
  const records = recordsOf(tables, position.zone, position.overlay);
  const set = exists ? findSet(records, position.node, query.type) : NONE;
  if (set === NONE) {
    if (!exists) reply.code = ResponseCode.NXDOMAIN;
    const longest = exists && isVacant(records, position.node) ? VACANT_TTL : MAX_TTL;
    deny(tables, responder, owner, longest, false);
    return false;
  }
  // A wildcard's signature holds only with proof that no closer name exists.
  if (signed && position.below > 0)
    proveName(proofs, signed, query.name, position.below - 1, false);
  if (isSteered(records, set)) {
    // A chain ends at a steered CNAME: a denial further on would be cached for every client.
    if (writeSteeredSet(tables, responder, set, owner)) reply.answers = reply.records;
    else deny(tables, responder, owner, setTtl(records, set), true);
    return false;
  }
  const first = reply.at;
  writeSigned(responder, records, position.overlay, set, owner, setTtl(records, set));
  reply.answers = reply.records;
  if (setType(records, set) === RecordType.CNAME && followsAliases(query.type)) {
    return follow(responder, link, NONE, records.bytes, setStart(records, set) + 2);
  }
  if (signed) writeProofs(reply, proofs, signed, MAX_TTL);
  addAddresses(tables, records, responder, set, first);
  return false;
}

function followsAliases(type: number): boolean {
  return type !== RecordType.CNAME && type !== RecordType.ANY;
}

/** Writes a static set of `records`, which is that overlay, and any signatures that are wanted. */
function writeSigned(
  { reply, signed, position }: Responder,
  records: RecordTables,
  overlay: number,
  set: number,
  owner: number,
  ttl: number,
): void {
  writeSet(reply, records, set, owner, ttl);
  if (signed) writeSignatures(reply, signaturesOf(signed, position, overlay), set, owner, ttl);
}

/** Writes the SOA and the proof. `withdrawn` is for a steered set that exists, and is denied. */
function deny(
  tables: Tables,
  responder: Responder,
  owner: number,
  longest: number,
  withdrawn: boolean,
): void {
  const { query, reply, position, signed, proofs } = responder;
  // The apex is in a zone's first overlay, if it has any, and its serial may differ there.
  const overlay = position.overlayCount > 0 ? position.firstOverlay : NONE;
  const records = recordsOf(tables, position.zone, overlay);
  const ttl = Math.min(negativeTtl(records), longest);
  const apex = suffixOffset(reply.bytes, reply.start, owner, position.belowApex);
  writeSigned(responder, records, overlay, findSet(records, ROOT_NODE, RecordType.SOA), apex, ttl);
  if (!signed) return;
  if (position.below === 0) proveName(proofs, signed, query.name, 0, withdrawn);
  else proveEncloser(proofs, signed, query.name, position.below, withdrawn);
  writeProofs(reply, proofs, signed, ttl);
}

/** Gives a delegation's DS, or proves that it has none. */
function secureCut(
  responder: Responder,
  signed: ZoneSignatures,
  records: RecordTables,
  owner: number,
): void {
  const { query, reply, position, proofs } = responder;
  const set = findSet(records, position.cut, RecordType.DS);
  if (set === NONE) proveName(proofs, signed, query.name, position.belowCut, false);
  else writeSigned(responder, records, position.cutOverlay, set, owner, setTtl(records, set));
  writeProofs(reply, proofs, signed, MAX_TTL);
}

function crossCut(tables: Tables, responder: Responder, owner: number, link: number): boolean {
  const { reply, position } = responder;
  const records = recordsOf(tables, position.zone, position.cutOverlay);
  const cutOwner = suffixOffset(reply.bytes, reply.start, owner, position.belowCut);
  if (roleOf(records, position.cut) & NodeRole.DNAME) {
    return substitute(records, responder, owner, cutOwner, link);
  }
  const set = findSet(records, position.cut, RecordType.NS);
  const first = reply.at;
  if (link === 0) reply.flags &= ~Flag.AUTHORITATIVE;
  writeSet(reply, records, set, cutOwner, setTtl(records, set));
  if (responder.signed) secureCut(responder, responder.signed, records, cutOwner);
  addGlue(tables, records, responder, set, first);
  return false;
}

/** RFC 6672: writes the DNAME, and the CNAME that it implies for this name. */
function substitute(
  records: RecordTables,
  responder: Responder,
  owner: number,
  cutOwner: number,
  link: number,
): boolean {
  const { query, reply, position, target } = responder;
  const set = findSet(records, position.cut, RecordType.DNAME);
  const ttl = setTtl(records, set);
  const start = setStart(records, set);
  const keptBytes = query.name.starts[position.belowCut]!;
  const length = keptBytes + read16(records.bytes, start);
  const dname = hashBytes(0, query.name.bytes, keptBytes, query.name.length - keptBytes);
  if (!holds(responder.chainDnames, link, dname))
    writeSigned(responder, records, position.cutOverlay, set, cutOwner, ttl);
  // A DNAME that meets its own result, and does not shorten it, would go on without end.
  else if (length >= query.name.length) return false;
  reply.answers = reply.records;
  if (length > MAX_NAME_BYTES) {
    reply.code = ResponseCode.YXDOMAIN;
    return false;
  }
  copyBytes(target, 0, query.name.bytes, 0, keptBytes);
  copyBytes(target, keptBytes, records.bytes, start + 2, length - keptBytes);
  writeRecord(reply, owner, RecordType.CNAME, ttl, target, 0, length);
  reply.answers = reply.records;
  return followsAliases(query.type) && follow(responder, link, dname, target, 0);
}

/** Notes this link of the chain, and moves on to the name at `from`. */
function follow(
  { query, chainNames, chainDnames }: Responder,
  link: number,
  dname: number,
  source: Uint8Array,
  from: number,
): boolean {
  chainNames[link] = hashBytes(0, query.name.bytes, 0, query.name.length);
  chainDnames[link] = dname;
  return readName(query.name, source, from, source.length);
}

/** Two names with one hash only end the chain early, and the resolver then asks for the rest. */
function hasLooped({ query, chainNames }: Responder, link: number): boolean {
  return holds(chainNames, link + 1, hashBytes(0, query.name.bytes, 0, query.name.length));
}

function holds(values: Int32Array, count: number, value: number): boolean {
  for (let index = 0; index < count; index++) if (values[index] === value) return true;
  return false;
}
