// What is declared outside zone files stands in front of the zone's own table, in overlays. A name
// there is complete: it has a copy of what the zone holds for it, so a query reads one or the other.
// A zone's names are dealt to its overlays by hash, so that a change rebuilds one small table.
import type { SteeredName } from '../../model/config.ts';
import type { Name } from '../../model/name.ts';
import { sameItems } from '../../model/lists.ts';
import type { DeclaredRecord } from '../../model/zone.ts';
import { gatherOwners, type Owner, type Owners, type ZoneContents } from './owners.ts';
import {
  compileRecords,
  listNodes,
  markVacant,
  type RecordTables,
  type SetMember,
} from './record-sets.ts';
import { reuse, sameLists } from './reuse.ts';
import { compileSteeredSet, sameSteeredSet } from './steered-sets.ts';

/** On average, at most. Fewer make a change cheaper, and more keep queries in the cache. */
const OWNERS_PER_OVERLAY = 128;

export type OverlayTable = RecordTables;

/** One zone's overlays, with what they were compiled from. */
export interface ZoneOverlays {
  contents: ZoneContents;
  owners: Owners;
  /** The owners of each table. Their steered sets are numbered in this order. */
  dealt: Owner[][];
  /** By table: the position in `contents.names` of each of those sets. */
  order: number[][];
  tables: OverlayTable[];
}

/** `count` is a power of two. The hash's low bits are left to pick a slot within the overlay. */
export function overlayOf(hash: number, count: number): number {
  return (hash >>> 16) & (count - 1);
}

export function compileOverlays(contents: ZoneContents, earlier?: ZoneOverlays): ZoneOverlays {
  const { zone, names } = contents;
  const laidOut = earlier && sameLayout(earlier.contents, contents);
  if (laidOut && sameItems(earlier.contents.names, names)) return { ...earlier, contents };
  const { owners, dealt } = laidOut ? earlier : deal(contents, earlier);
  const earlierNames = earlier?.contents.names ?? [];
  const sameSet = (one: number, other: number): boolean =>
    sameSteeredSet(earlierNames[one]!, names[other]!);
  const sameOwner = (one: Owner, other: Owner): boolean =>
    one.name === other.name &&
    one.isVacant === other.isVacant &&
    sameLists(one.records, other.records, sameRecord) &&
    sameLists(one.steered, other.steered, sameSet);

  const tables = dealt.map((held, index) => {
    const table = earlier?.tables[index];
    if (table && sameLists(earlier.dealt[index]!, held, sameOwner)) return table;
    return reuse(table, compileOverlay(zone.name, held, names));
  });
  const order = laidOut
    ? earlier.order
    : dealt.map((held) => held.flatMap(({ steered }) => steered));
  return { contents, owners, dealt, order, tables };
}

/** True if at most the content of steered sets differs. */
function sameLayout(one: ZoneContents, other: ZoneContents): boolean {
  return (
    one.zone === other.zone &&
    sameItems(one.emptyNames, other.emptyNames) &&
    sameItems(one.nested, other.nested) &&
    sameLists(one.records, other.records, sameRecord) &&
    sameLists(one.names, other.names, (a, b) => a === b || (a.name === b.name && a.type === b.type))
  );
}

function sameRecord(one: DeclaredRecord, other: DeclaredRecord): boolean {
  return (
    one.name === other.name &&
    one.type === other.type &&
    one.ttl === other.ttl &&
    one.data === other.data &&
    one.replaces === other.replaces &&
    one.keepsWildcard === other.keepsWildcard
  );
}

function deal(
  contents: ZoneContents,
  earlier?: ZoneOverlays,
): Pick<ZoneOverlays, 'owners' | 'dealt'> {
  const sameZone = earlier?.contents.zone === contents.zone;
  const owners = gatherOwners(contents, sameZone ? earlier.owners : undefined);
  if (owners.size === 0) return { owners, dealt: [] };
  // The count does not fall, or a name that came and went at the boundary would rebuild them all.
  let count = Math.max(1, earlier?.dealt.length ?? 0);
  while (count * OWNERS_PER_OVERLAY < owners.size) count *= 2;
  const dealt = Array.from({ length: count }, (): Owner[] => []);
  for (const owner of owners.values()) dealt[overlayOf(owner.hash, count)]!.push(owner);
  return { owners, dealt };
}

function compileOverlay(apex: Name, owners: Owner[], names: SteeredName[]): OverlayTable {
  let next = 0;
  const members = owners.flatMap(({ name, records, steered }): SetMember[] => {
    const standIns = steered.map((index) => compileSteeredSet(name, names[index]!, next++));
    const unsteered = records.filter(({ type }) => !standIns.some((set) => set.type === type));
    return [...standIns, ...unsteered.map((record) => ({ ...record, name }))];
  });
  const table = compileRecords(apex, members, owners);
  const vacant = new Set(owners.flatMap(({ name, isVacant }) => (isVacant ? name : [])));
  for (const { node, name } of vacant.size > 0 ? listNodes(table, apex) : []) {
    if (vacant.has(name)) markVacant(table, node);
  }
  return table;
}
