// Every record that a steered name could give. The plan's tables say which of them it does.
// The records lie in the order of the configuration, a stride apart: a byte of length, then the data.
import { parseAddress } from '../../model/address.ts';
import type { SteeredName } from '../../model/config.ts';
import { nameToWire, type Bytes, type Name } from '../../model/name.ts';
import { RecordType } from '../../model/zone.ts';
import { setStart, steeredWord, textAt, type RecordTables, type SetMember } from './record-sets.ts';
import { sameLists } from './reuse.ts';

// The set's word holds, from its lowest bit: affinity, the stride, and its number in its overlay.
const STRIDE_BITS = 9;

export function hasAffinity(word: number): boolean {
  return (word & 1) === 1;
}

export function strideOf(word: number): number {
  return (word >> 1) & ((1 << STRIDE_BITS) - 1);
}

export function numberOf(word: number): number {
  return word >> (1 + STRIDE_BITS);
}

/** The data of a steered set's record, by its position in the name. */
export function readSteeredRecord(tables: RecordTables, set: number, record: number): Bytes {
  const at = setStart(tables, set) + record * strideOf(steeredWord(tables, set));
  return textAt(tables.bytes, at + 1, tables.bytes[at]!);
}

export function steeredData(type: SteeredName['type'], value: string): Bytes {
  return type === 'CNAME'
    ? nameToWire(value)
    : (Reflect.apply(String.fromCharCode, null, parseAddress(value)!) as Bytes);
}

export function compileSteeredSet(
  owner: Name,
  { type, ttl, affinity, records }: SteeredName,
  number: number,
): SetMember {
  const values = records.map(({ value }) => steeredData(type, value));
  const stride = 1 + Math.max(...values.map(({ length }) => length));
  const data = values.map((value) => (String.fromCharCode(value.length) + value).padEnd(stride));
  const steered = (((number << STRIDE_BITS) | stride) << 1) | Number(affinity);
  return { name: owner, type: RecordType[type], ttl, data: data.join(''), steered };
}

/** Compares all that a steered set is compiled from. */
export function sameSteeredSet(one: SteeredName, other: SteeredName): boolean {
  if (one === other) return true;
  return (
    one.type === other.type &&
    one.ttl === other.ttl &&
    one.affinity === other.affinity &&
    sameLists(one.records, other.records, (left, right) => left.value === right.value)
  );
}
