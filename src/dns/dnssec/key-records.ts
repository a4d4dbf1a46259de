import { createHash } from 'node:crypto';
import type { ZoneKey } from '../../model/keys.ts';
import { nameToWire, type Bytes, type Name } from '../../model/name.ts';
import { RecordType, type ZoneRecord } from '../../model/zone.ts';
import type { KeyRoles } from './timing.ts';

const DEFAULT_KEY_TTL = 3600;
/** RFC 9276: SHA-1, no opt-out, no further iterations and no salt. */
export const NSEC3_PARAMETERS = '\x01\0\0\0\0';
const SHA_256 = '\x02';
/** RFC 8078, section 4. */
const REMOVAL = { ds: '\0\0\0\0\0', key: '\0\0\x03\0\0' };

export const short = (value: number): Bytes => String.fromCharCode(value >> 8, value & 0xff);
export const long = (value: number): Bytes => short(value >>> 16) + short(value & 0xffff);

/** RFC 4034, appendix B. */
export function keyTag(data: Bytes): number {
  let sum = 0;
  for (let at = 0; at < data.length; at++) sum += data.charCodeAt(at) << (at % 2 === 0 ? 8 : 0);
  return (sum + (sum >> 16)) & 0xffff;
}

/** The data of the DS record that stands for a key, with SHA-256. */
export function dsData(zone: Name, key: Pick<ZoneKey, 'tag' | 'algorithm' | 'data'>): Bytes {
  const digest = createHash('sha256').update(nameToWire(zone) + key.data, 'latin1');
  return short(key.tag) + String.fromCharCode(key.algorithm) + SHA_256 + digest.digest('binary');
}

export function dsRecord(zone: Name, key: ZoneKey): string {
  const digest = Buffer.from(dsData(zone, key).slice(4), 'latin1').toString('hex').toUpperCase();
  return `${zone}. IN DS ${key.tag} ${key.algorithm} 2 ${digest}`;
}

export function keyTtl(keys: ZoneKey[]): number {
  return Math.min(...keys.map(({ ttl = DEFAULT_KEY_TTL }) => ttl));
}

/** What signing adds to a zone's apex. */
export function keyRecords(name: Name, { published, forParent, insecure }: KeyRoles): ZoneRecord[] {
  const ttl = keyTtl(published);
  const asked = insecure
    ? [REMOVAL]
    : forParent.map((key) => ({ ds: dsData(name, key), key: key.data }));
  return [
    ...published.map(({ data }) => ({ name, type: RecordType.DNSKEY, ttl, data })),
    ...asked.map(({ ds }) => ({ name, type: RecordType.CDS, ttl, data: ds })),
    ...asked.map(({ key }) => ({ name, type: RecordType.CDNSKEY, ttl, data: key })),
    { name, type: RecordType.NSEC3PARAM, ttl: 0, data: NSEC3_PARAMETERS },
  ];
}
