import type { Bytes, Name } from './name.ts';

/** The record types whose meaning the server acts on. */
export const RecordType = {
  A: 1,
  NS: 2,
  CNAME: 5,
  SOA: 6,
  PTR: 12,
  MX: 15,
  TXT: 16,
  AAAA: 28,
  SRV: 33,
  DNAME: 39,
  OPT: 41,
  DS: 43,
  RRSIG: 46,
  DNSKEY: 48,
  NSEC3: 50,
  NSEC3PARAM: 51,
  CDS: 59,
  CDNSKEY: 60,
  SVCB: 64,
  HTTPS: 65,
  SPF: 99,
  IXFR: 251,
  AXFR: 252,
  ANY: 255,
  CAA: 257,
} as const;

/** The sets that a key-signing key signs. They say whom validators and the parent are to trust. */
export const KEY_TYPES: number[] = [RecordType.DNSKEY, RecordType.CDS, RecordType.CDNSKEY];

export interface ZoneRecord {
  name: Name;
  type: number;
  ttl: number;
  /** RDATA in wire form, uncompressed. */
  data: Bytes;
}

/** A static record that is declared outside the zone files. */
export interface DeclaredRecord extends ZoneRecord {
  /** The names that it brings into being, other than its own, keep the wildcard that covered them. */
  keepsWildcard?: boolean;
  /** The data of the zone's own record that it is served in place of. */
  replaces?: Bytes;
}

/** A checked zone: one SOA at the apex, no duplicates, and one TTL for each record set. */
export interface Zone {
  name: Name;
  records: ZoneRecord[];
}

/** A short-lived TXT record for ACME DNS-01. */
export interface Challenge {
  name: Name;
  value: string;
}
