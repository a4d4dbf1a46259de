import { createHash, createPublicKey, verify } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import packet from 'dns-packet';
import { periodAt, readKeys, signNames } from '../../../src/dns/dnssec/index.ts';
import { compilePlan, compileZone, TABLES_FORMAT } from '../../../src/dns/tables/index.ts';
import type { ZoneKey } from '../../../src/model/keys.ts';
import { nameToWire } from '../../../src/model/name.ts';
import { withoutPause } from '../../../src/model/steps.ts';
import type { Zone } from '../../../src/model/zone.ts';
import { EMPTY_MAP, SETTINGS } from '../answer/support.ts';

export const NOW = 1_800_000_000;
export const WITH_DO = { edns: { flags: 0x8000 }, tcp: true };

export const keysIn = (folder: string, zone = 'example.com') =>
  readKeys(zone, readdirSync(folder), (name) => readFileSync(join(folder, name), 'utf8'));

/** Tables of one signed zone with no steered name. */
export function signedTables(zone: Zone, keys: ZoneKey[]) {
  const periods = new Map([[zone.name, periodAt(zone.name, keys, NOW)]]);
  const sources = { zones: [compileZone(zone)], names: [], records: [], periods };
  const { names, signatures } = withoutPause(signNames(sources));
  const config = { names: [], regions: [], routings: [] };
  const plan = compilePlan({
    config,
    groups: [],
    steering: { splits: [], names: [] },
    order: names.order,
  });
  const rest = {
    format: TABLES_FORMAT,
    generation: 1,
    settings: SETTINGS,
    map: EMPTY_MAP,
  };
  return { ...rest, ...names.tables, ...plan.tables, signatures };
}

/** Whether a P-256 key signed exactly these records, whose data is in lower case. */
export function isSignedBy(key: ZoneKey, records: any[], { data }: any) {
  const encode = (record: any) => (packet as any).answer.encode(record) as Buffer;
  const labels = records[0].name.split('.');
  const name =
    labels.length > data.labels ? ['*', ...labels.slice(-data.labels)].join('.') : records[0].name;
  const start = nameToWire(name).length + 10;
  const set = records
    .map((record) => encode({ ...record, name, ttl: data.originalTTL }))
    .sort((one, other) => Buffer.compare(one.subarray(start), other.subarray(start)));
  const head = encode({ name, type: 'RRSIG', data }).subarray(start, -data.signature.length);
  const checker = { key: createPublicKey(key.secret), dsaEncoding: 'ieee-p1363' as const };
  return verify('sha256', Buffer.concat([head, ...set]), checker, data.signature);
}

const base32 = (bytes: Buffer) =>
  BigInt(`0x${bytes.toString('hex')}`)
    .toString(32)
    .padStart(32, '0');
const hashOf = (name: string) =>
  base32(createHash('sha1').update(nameToWire(name), 'latin1').digest());

/** RFC 5155, section 8, apart from the signatures: what a reply's NSEC3 records say of a name. */
export function proofIn(authorities: any[], name: string) {
  const links = authorities
    .filter(({ type }) => type === 'NSEC3')
    .map(({ name, data }) => ({
      own: name.slice(0, 32),
      next: base32(data.nextDomain),
      types: data.rrtypes,
    }));
  const hash = hashOf(name);
  return {
    types: links.find(({ own }) => own === hash)?.types as string[] | undefined,
    absent: links.some(({ own, next }) =>
      own < next ? own < hash && hash < next : own < hash || hash < next,
    ),
  };
}
