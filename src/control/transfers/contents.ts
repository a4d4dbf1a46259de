// What a zone's secondaries are given, beyond its own table.
import { Namespace } from '../../catalog/index.ts';
import type { Period } from '../../dns/dnssec/index.ts';
import { digestOfRecords, recordsAt } from '../../dns/tables/index.ts';
import { readSoa } from '../../dns/transfer/index.ts';
import type { Config, SteeredRecord } from '../../model/config.ts';
import { jsonDigest } from '../../model/digest.ts';
import { parentName, type Name } from '../../model/name.ts';
import type { Plan } from '../../model/plan.ts';
import { RecordType, type DeclaredRecord, type ZoneRecord } from '../../model/zone.ts';
import type { CompiledConfig } from '../snapshot.ts';
import type { Content } from './serials.ts';

export type Planned = CompiledConfig & { plan: Pick<Plan, 'steering'> };

export type Periods = ReadonlyMap<Name, Period>;

export interface ZoneContent extends Content {
  soa: ZoneRecord;
  /** The values that go out, by name and type. */
  inService: Map<string, string[]>;
  /** Of the keys and times that it is signed with. */
  stamp: string;
}

/** Of a type for private use (RFC 6895). */
const PLACEHOLDER = { type: 65_280, ttl: 0, data: '\0' };

function stampOf(period: Period | undefined): string {
  if (!period) return '';
  const { records, roles, validity } = period;
  const signing = [roles.signingKeys, roles.signingZone].map((keys) => keys.map(({ tag }) => tag));
  return jsonDigest([records, signing, validity]);
}

/** Every record that a client of no known place may be given. A CNAME can have only its likeliest. */
function inServiceOf({ config, clientMap, plan }: Planned, position: number): SteeredRecord[] {
  const { type, records } = config.names[position]!;
  const { split, serving } = plan.steering.names[position]!;
  const { routing, starts, regions, shares, withdrawn } = plan.steering.splits[split]!;
  const group = clientMap.map.unlocated[routing]!;
  const shareOf = (region: number): number => {
    const entry = regions.indexOf(region, starts[group]);
    return entry >= 0 && entry < starts[group + 1]! ? shares[entry]! : 0;
  };
  const given = records.filter(({ region }, at) => !withdrawn && serving[at] && shareOf(region));
  if (type !== 'CNAME') return given;
  given.sort((a, b) => shareOf(b.region) - shareOf(a.region) || b.weight - a.weight);
  return given.slice(0, 1);
}

function offeredBy({ transfers = [] }: Config): Set<Name> {
  return new Set(transfers.flatMap(({ zone, secondaries }) => (secondaries ? zone : [])));
}

/**
 * A transfer cannot say that a name exists with no record. Without these, a secondary would deny such
 * a name or answer it from a wildcard, and the NSEC3 chain would contradict it.
 */
export function placeholdersOf({ config, zones }: Planned): DeclaredRecord[] {
  const offered = offeredBy(config);
  if (offered.size === 0 || config.emptyNames.length === 0) return [];
  const space = new Namespace(
    zones.map((table) => ({ name: table.name, table })),
    [],
  );
  const steered = new Set(config.names.map(({ name }) => name));
  return config.emptyNames
    .filter(
      (name) => !steered.has(name) && offered.has(space.zoneOf(name)!) && !space.coverOf(name),
    )
    .map((name) => ({ name, ...PLACEHOLDER }));
}

/** Of each zone that has secondaries and something to give them. Equal digests mean equal transfers. */
export function contentsOf(
  planned: Planned,
  declared: DeclaredRecord[],
  periods: Periods,
): ZoneContent[] {
  const { config, zones } = planned;
  const offered = offeredBy(config);
  const tables = zones.filter(({ name, missing }) => offered.has(name) && !missing);
  if (tables.length === 0) return [];
  const space = new Namespace(zones, []);
  const drafts = new Map(
    tables.map(({ name }) => [
      name,
      { lines: [] as string[], inService: new Map<string, string[]>() },
    ]),
  );
  const draftOf = (name: Name): ReturnType<typeof drafts.get> => drafts.get(space.zoneOf(name)!);

  config.names.forEach((steered, position) => {
    const draft = draftOf(steered.name);
    if (!draft) return;
    const key = `${steered.name} ${steered.type}`;
    const values = inServiceOf(planned, position).map(({ value }) => value);
    draft.inService.set(key, values);
    draft.lines.push(`${key} ${steered.ttl} ${values.join()}`);
  });
  for (const { name, type, ttl, data } of declared) {
    draftOf(name)?.lines.push(`${name} ${type} ${ttl} ${data}`);
  }
  for (const inner of zones) {
    draftOf(parentName(inner.name))?.lines.push(`${inner.name} ${digestOfRecords(inner.records)}`);
  }

  return tables.map((table) => {
    const { lines, inService } = drafts.get(table.name)!;
    const soa = recordsAt(table, table.name).find(({ type }) => type === RecordType.SOA)!;
    const stamp = stampOf(periods.get(table.name));
    const digest = jsonDigest([digestOfRecords(table.records), stamp, lines]);
    return { zone: table.name, digest, soa, ownSerial: readSoa(soa.data).serial, inService, stamp };
  });
}
