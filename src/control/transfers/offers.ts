import { isDeepStrictEqual } from 'node:util';
import { hashedOwner, signSet, type Period } from '../../dns/dnssec/index.ts';
import { steeredData, type CompiledNames, type ZoneOverlays } from '../../dns/tables/index.ts';
import { withSerial } from '../../dns/transfer/index.ts';
import { parentName, type Name } from '../../model/name.ts';
import { sameItems } from '../../model/lists.ts';
import type { SteeredSets, TransferTable } from '../../model/transfer.ts';
import { RecordType, type DeclaredRecord, type ZoneRecord } from '../../model/zone.ts';
import type { Steps } from '../../model/steps.ts';
import { contentsOf, type Periods, type Planned, type ZoneContent } from './contents.ts';
import type { Content } from './serials.ts';

/** How long one turn may list and sign steered sets. What is left waits for the next. */
const LISTING_MS = 10;

/** One turn's part in the tables. */
export interface Offer {
  /** The declared records, and an SOA with its serial for each zone that has secondaries. */
  records: DeclaredRecord[];
  serials: Map<Name, number>;
  /** The same list as long as nothing in it changes. */
  compile: (names: CompiledNames) => TransferTable[] | undefined;
}

/** The steered sets of one content of a zone. */
interface Listing {
  digest: string;
  work: Steps<SteeredSets>;
  done?: SteeredSets;
  /** By all that each is made from, so that a failover signs only what it changes. */
  sets: Map<string, ZoneRecord[]>;
  /** Those of earlier listings, until this one is done. */
  known: Listing['sets'];
}

/** A primary may put a delegation or DNAME over a steered name. Secondaries may refuse data there. */
function isCovered({ owners, contents: { zone } }: ZoneOverlays, name: Name): boolean {
  for (let above = name; ; above = parentName(above)) {
    const has = (wanted: number): boolean =>
      owners.get(above)!.records.some(({ type }) => type === wanted);
    if (above !== name && has(RecordType.DNAME)) return true;
    if (above === zone.name) return false;
    if (has(RecordType.NS)) return true;
  }
}

/** By owner, since a wildcard's sets are copied to the names that a challenge brings into being. */
function* listSteered(
  { zone, inService, stamp }: ZoneContent,
  overlays: ZoneOverlays,
  period: Period | undefined,
  { sets, known }: Pick<Listing, 'sets' | 'known'>,
): Steps<SteeredSets> {
  const withoutAaaa: Name[] = [];
  const { owners, contents } = overlays;
  for (const { name, steered } of owners.values()) {
    if (isCovered(overlays, name)) continue;
    for (const set of steered.map((index) => contents.names[index]!)) {
      const [type, ttl] = [RecordType[set.type], set.ttl];
      const values = [...new Set(inService.get(`${set.name} ${set.type}`))];
      const key = `${stamp} ${name} ${type} ${ttl} ${values.join()}`;
      let records = known.get(key);
      if (!records) {
        records = values.map((value) => ({ name, type, ttl, data: steeredData(set.type, value) }));
        if (period && records.length > 0) records.push(...signSet(zone, period, records));
        known.set(key, records);
      }
      sets.set(key, records);
      if (period && records.length === 0) withoutAaaa.push(hashedOwner(zone, name));
      yield;
    }
  }
  return { sets: [...sets.values()], withoutAaaa };
}

/** `askForTurn` is called when a turn has left work undone. */
export function createOffers(
  serialsOf: (contents: Content[]) => Map<Name, number>,
  askForTurn: () => void,
): (planned: Planned, declared: DeclaredRecord[], periods: Periods) => Offer {
  let last: { inputs: unknown[]; declared: DeclaredRecord[]; contents: ZoneContent[] } | undefined;
  let listings = new Map<Name, Listing>();
  let tables: TransferTable[] = [];
  let finishedFor: ZoneContent[] | undefined;

  function list(contents: ZoneContent[], names: CompiledNames, periods: Periods): void {
    const untilMs = performance.now() + LISTING_MS;
    const earlier = listings;
    listings = new Map();
    for (const content of contents) {
      const { zone, digest } = content;
      let listing = earlier.get(zone);
      if (listing?.digest !== digest) {
        const known = listing?.known ?? new Map<string, ZoneRecord[]>();
        const caches = { sets: new Map<string, ZoneRecord[]>(), known };
        const work = listSteered(content, names.byZone.get(zone)!, periods.get(zone), caches);
        listing = { digest, work, ...caches };
      }
      listings.set(zone, listing);
      while (!listing.done && performance.now() < untilMs) {
        listing.done = listing.work.next().value;
        if (listing.done) listing.known = listing.sets;
      }
    }
    if ([...listings.values()].every(({ done }) => done)) finishedFor = contents;
    else askForTurn();
  }

  function compile({ config }: Planned): TransferTable[] {
    const earlier = new Map(tables.map((table) => [table.zone, table]));
    const next = (config.transfers ?? []).map((settings) => {
      const table = { ...settings, steered: listings.get(settings.zone)?.done };
      const old = earlier.get(settings.zone);
      return old && old.steered === table.steered && isDeepStrictEqual(old, table) ? old : table;
    });
    return sameItems(next, tables) ? tables : (tables = next);
  }

  return (planned, declared, periods) => {
    const { config, zones, clientMap, plan } = planned;
    const inputs = [config, zones, clientMap, plan.steering, ...periods.values()];
    if (!last || !sameItems(last.inputs, inputs) || !isDeepStrictEqual(last.declared, declared)) {
      last = { inputs, declared, contents: contentsOf(planned, declared, periods) };
    }
    const { contents } = last;
    const serials = contents.length > 0 ? serialsOf(contents) : new Map<Name, number>();
    const soas = contents.map(({ zone, soa }) => ({
      ...soa,
      data: withSerial(soa.data, serials.get(zone)!),
      replaces: soa.data,
    }));
    return {
      records: soas.length > 0 ? [...declared, ...soas] : declared,
      serials,
      compile(names) {
        if (!config.transfers) return undefined;
        if (contents === finishedFor) return tables;
        list(contents, names, periods);
        return compile(planned);
      },
    };
  };
}
