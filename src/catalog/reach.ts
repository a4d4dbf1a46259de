// What a part would touch, read before it is checked: a token learns nothing of what is not its own.
import { canonicalAddress, isLocalAddress, isPrivateAddress } from '../model/address.ts';
import { DEFAULT_POOL } from '../model/config.ts';
import { allowsName, allowsPool, type Limited } from '../model/limits.ts';
import { isWithin, parseName, type Name } from '../model/name.ts';
import { parseRecordLine } from '../dns/zone/index.ts';
import { fillAddress, readEndpoint } from './check-endpoint.ts';
import { checkSchema, isIntrusive } from './checks.ts';
import type { Finding, Part, Path } from './part.ts';
import { PartReader } from './reader.ts';
import { CAPACITY } from './settings.ts';

interface Placed {
  value: string;
  path: Path;
}

export interface Reach {
  names: Placed[];
  /** Those that it declares, and those that its names are in. */
  pools: Placed[];
  /** How many records its steered names come to, with those that they take from pools. */
  size(recordsOfPool: (pool: string) => number): number;
}

const reaches = new WeakMap<Part, Reach>();

function childrenAt(reader: PartReader, path: Path): Path[] {
  const value = reader.peek(path);
  if (typeof value !== 'object' || value === null) return [];
  return (Array.isArray(value) ? [...value.keys()] : Object.keys(value)).map((key) => [
    ...path,
    key,
  ]);
}

/** As the reader takes it: a number is the text that was typed. */
function textAt(reader: PartReader, path: Path): string | undefined {
  const value = reader.peek(path);
  if (value === undefined || typeof value === 'object') return undefined;
  if (typeof value === 'string') return value.trim();
  return reader.part.text?.spelling(path)?.trim() ?? JSON.stringify(value);
}

function scan(part: Part): Reach {
  const reader = new PartReader(part);
  const entries = childrenAt(reader, ['dns_records']).map((path) => ({
    path,
    name: parseName(textAt(reader, [...path, 'name']) ?? ''),
    pool: textAt(reader, [...path, 'pool'])?.toLowerCase() ?? DEFAULT_POOL,
  }));
  const lines = childrenAt(reader, ['static_records']);
  const fixed = (lines.length > 0 ? lines : [['static_records']]).flatMap((path) => {
    const record = parseRecordLine(textAt(reader, path) ?? '', 0);
    return typeof record === 'string' ? [] : { value: record.name, path };
  });
  const countAt = (path: Path): number | undefined =>
    (reader.peek([...path, 'records']) as unknown[] | undefined)?.length;
  return {
    names: [
      ...entries.flatMap(({ name, path }) =>
        name ? { value: name, path: [...path, 'name'] } : [],
      ),
      ...fixed,
    ],
    pools: [
      ...childrenAt(reader, ['pools']).map((path) => ({ value: String(path[1]), path })),
      ...entries.map(({ pool, path }) => ({ value: pool, path: [...path, 'pool'] })),
    ],
    size: (recordsOfPool) =>
      entries.reduce(
        (total, { path, pool }) =>
          total + (Number(countAt(path) ?? countAt(['pools', pool]) ?? recordsOfPool(pool)) || 0),
        0,
      ),
  };
}

export function reachOf(part: Part): Reach {
  if (!reaches.has(part)) reaches.set(part, scan(part));
  return reaches.get(part)!;
}

const findingOf = ({ id }: Part, path: Path, message: string): Finding => ({
  part: id,
  path,
  side: 'value',
  message,
});

/** A pool's own queries would run with the fleet's credentials, and could read anything. */
export function ownQueries(part: Part): Finding[] {
  const reader = new PartReader(part);
  return childrenAt(reader, ['pools'])
    .flatMap((pool) => childrenAt(reader, [...pool, CAPACITY]))
    .filter((path) => String(path.at(-1)).endsWith('metric'))
    .map((path) => findingOf(part, path, 'a limited token may not give a Prometheus query'));
}

/** The names and pools of a part that are not the token's. */
export function trespasses(part: Part, token: Limited): Finding[] {
  if (!token.limits) return [];
  const { names, pools } = reachOf(part);
  const outside = (what: string, { path }: Placed): Finding =>
    findingOf(part, path, `${what} is outside this token's limits`);
  return [
    ...names.flatMap((it) => (allowsName(token, it.value) ? [] : outside(it.value, it))),
    ...pools.flatMap((it) =>
      allowsPool(token, it.value) ? [] : outside(`the pool ${it.value}`, it),
    ),
  ];
}

const canonical = (value: string): Name | undefined => canonicalAddress(value) ?? parseName(value);

const isLocal = (host: string): boolean => isLocalAddress(host) || isWithin(host, 'localhost');

/** Two names that no record has, to tell an endpoint that follows its record from one that does not. */
const STAND_INS = ['first.invalid', 'second.invalid'];

/** The checks that aim elsewhere than at the part's own records, or at this machine or its link. */
export function strayChecks(part: Part): Finding[] {
  const reader = new PartReader(part);
  const owners = [...childrenAt(reader, ['pools']), ...childrenAt(reader, ['dns_records'])];
  const recordsOf = (owner: Path): Path[] => childrenAt(reader, [...owner, 'records']);
  const valueOf = (record: Path): string =>
    canonical(textAt(reader, [...record, 'value']) ?? '') ?? '';
  const own = new Set(owners.flatMap(recordsOf).map(valueOf));

  function mistakeOf(holder: Path, records: Path[]): Finding[] {
    const path = [...holder, 'health_check', 'endpoint'];
    const written = textAt(reader, [...holder, 'health_check', 'type'])?.toUpperCase();
    const type = checkSchema.shape.type.safeParse(written).data;
    const endpoint = textAt(reader, path);
    if (!type || endpoint === undefined) return [];
    const hostFor = (value: string): string | undefined => {
      const dial = readEndpoint(type, fillAddress(endpoint, value));
      return typeof dial === 'string' ? undefined : dial.host;
    };
    const [first, second] = STAND_INS.map(hostFor);
    const follows = first === STAND_INS[0] && second === STAND_INS[1];
    // An endpoint that is wrong whatever its record is left to the check of the whole part.
    if (first === undefined && !/\{address\}/i.test(endpoint)) return [];
    const hosts = follows ? records.map(valueOf) : [first ?? ''];
    const local = hosts.find(isLocal);
    const rule = "a limited token's check may";
    if (local)
      return [findingOf(part, path, `${rule} not aim at ${local}: it is loopback or link-local`)];
    const inside = hosts.find(isPrivateAddress);
    if (inside && isIntrusive((key) => reader.peek([...holder, 'health_check', key]))) {
      const message = `${rule} ask the private address ${inside} only for a status: GET or HEAD, with no headers, credentials, body or expected_body`;
      return [findingOf(part, path, message)];
    }
    if (follows || (first && first === second && own.has(first))) return [];
    const message = `${rule} aim only at its own records: write {address} as the host`;
    return [findingOf(part, path, message)];
  }

  return owners.flatMap((owner) => {
    const records = recordsOf(owner);
    const pool = ['pools', textAt(reader, [...owner, 'pool'])?.toLowerCase() ?? ''];
    const hasCheck = (holder: Path): boolean => !!reader.peek([...holder, 'health_check']);
    const served = records.length > 0 ? records : recordsOf(pool);
    const bare = served.filter((record) => !hasCheck(record));
    return [
      ...mistakeOf(hasCheck(owner) || records.length === 0 ? owner : pool, bare),
      ...records.flatMap((record) => mistakeOf(record, [record])),
    ];
  });
}
