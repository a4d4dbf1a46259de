// The address hints of SVCB and HTTPS records (RFC 9460, section 7.3), in wire form.
import { nameFromWire, type Bytes, type Name } from '../../model/name.ts';
import { RecordType, type ZoneRecord } from '../../model/zone.ts';
import { name } from './fields.ts';
import { uint16, uint16At } from './text.ts';

const { SVCB, HTTPS } = RecordType;
const MANDATORY = 0;
const TARGET_AT = 2;
const HINT_KEYS = { ipv4hint: 4, ipv6hint: 6 };

export type Hint = keyof typeof HINT_KEYS;

function parametersOf(data: Bytes): Map<number, Bytes> {
  const parameters = new Map<number, Bytes>();
  for (let at = name.end(data, TARGET_AT); at < data.length;) {
    const end = at + 4 + uint16At(data, at + 2);
    parameters.set(uint16At(data, at), data.slice(at + 4, end));
    at = end;
  }
  return parameters;
}

export function hintsOf({ type, data }: ZoneRecord): Hint[] {
  if (type !== SVCB && type !== HTTPS) return [];
  const parameters = parametersOf(data);
  return (['ipv4hint', 'ipv6hint'] as const).filter((hint) => parameters.has(HINT_KEYS[hint]));
}

/** The name whose addresses the hints stand in for. A target of "." is the owner. */
export function hintedName(record: ZoneRecord): Name {
  return nameFromWire(record.data, TARGET_AT) || record.name;
}

export function withoutHints(data: Bytes, hints: Hint[]): Bytes {
  const parameters = parametersOf(data);
  for (const hint of hints) parameters.delete(HINT_KEYS[hint]);
  // Clients pass over a record that lacks a key which it calls mandatory.
  const listed = parameters.get(MANDATORY)?.match(/[^]{2}/g) ?? [];
  const mandatory = listed.filter((key) => parameters.has(uint16At(key, 0))).join('');
  if (mandatory) parameters.set(MANDATORY, mandatory);
  else parameters.delete(MANDATORY);
  const rest = [...parameters].map(([key, value]) => uint16(key) + uint16(value.length) + value);
  return data.slice(0, name.end(data, TARGET_AT)) + rest.join('');
}
