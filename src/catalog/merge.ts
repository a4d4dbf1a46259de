import {
  DEFAULT_POOL,
  type Catalog,
  type Pool,
  type Region,
  type RegionIndex,
  type Routing,
} from '../model/config.ts';
import { jsonDigest } from '../model/digest.ts';
import { moveRouting } from '../model/regions.ts';
import type { Declarations, Renumbered } from './declarations.ts';
import { nameDigest, routingDigest, sumOfRecords } from './digest.ts';
import { markForeignA } from './foreign-a.ts';
import { isUnwritten, openDigest } from './open-names.ts';
import { inNameOrder } from './regions.ts';
import type { CatalogZone } from './root.ts';
import { sameItems } from '../model/lists.ts';

/** While a new region waits for its client map, catalogs with and without it are built in turn. */
const lastButOne = new WeakMap<Declarations, Renumbered | undefined>();

/** It is done again only when a region comes or goes and moves one of the part's own. */
function renumber(part: Declarations, indexes: Map<string, RegionIndex>): Renumbered {
  const to = part.regions.map(({ name }) => indexes.get(name)!);
  const positions = to.join();
  const known = part.renumbered;
  if (known?.positions === positions) return known;
  const earlier = lastButOne.get(part);
  lastButOne.set(part, known);
  if (earlier?.positions === positions) return (part.renumbered = earlier);
  const moved = to.some((position, own) => position !== own);
  const routings = part.routings
    .map((routing) => (moved ? moveRouting(routing, to) : routing))
    .map((routing) => ({ routing, digest: routingDigest(routing) }));
  const filled = part.names.filter(({ records }) => records.length > 0);
  const names = moved
    ? filled.map((name) => ({
        ...name,
        records: name.records.map((record) => ({ ...record, region: to[record.region]! })),
      }))
    : filled;
  const emptyNames = part.names.flatMap(({ name, records }) => (records.length > 0 ? [] : name));
  const digests = names.map((name) => nameDigest(name, routings[name.routing]!.digest));
  if (part.records.length > 0) digests.push(jsonDigest(sumOfRecords(part.records)));
  for (const open of part.open) if (isUnwritten(open)) digests.push(openDigest(open));
  for (const { pool } of part.pools.values()) digests.push(jsonDigest(pool));
  const result = { positions, routings, names, emptyNames, digests: digests.join('') };
  part.renumbered = result;
  return result;
}

/** Many times as fast as `flat`. */
const joinLists = <Item>(lists: Item[][]): Item[] => ([] as Item[]).concat(...lists);

function joinPools(parts: Declarations[]): Pool[] {
  const declared = parts.flatMap((part) => [...part.pools.values()].map(({ pool }) => pool));
  return [
    declared.find(({ name }) => name === DEFAULT_POOL) ?? { name: DEFAULT_POOL, tiers: [] },
    ...inNameOrder(declared.filter(({ name }) => name !== DEFAULT_POOL)),
  ];
}

/** Joins parts that agree. Equal regions, routings and checks become one. */
export function merge(
  zones: CatalogZone[],
  parts: Declarations[],
  added: Region[] = [],
): Omit<Catalog, 'zones'> & { digests: string } {
  const byName = new Map(added.map((region) => [region.name, region]));
  for (const part of parts) for (const region of part.regions) byName.set(region.name, region);
  const regions = inNameOrder(byName.values());
  const indexes = new Map(regions.map(({ name }, index) => [name, index]));
  const pieces = parts.map((part) => renumber(part, indexes));

  const routings: Routing[] = [];
  const byDigest = new Map<string, number>();
  const names = pieces.map((piece, at) => {
    const to = piece.routings.map(({ routing, digest }) => {
      if (!byDigest.has(digest)) byDigest.set(digest, routings.push(routing) - 1);
      return byDigest.get(digest)!;
    });
    // Later steps tell what changed by identity, so a name is copied only when its routing moves.
    if (!piece.placed || !sameItems(piece.placed.to, to)) {
      const moved = piece.names.map((name) =>
        to[name.routing] === name.routing ? name : { ...name, routing: to[name.routing]! },
      );
      // All that a name has is declared in one part.
      piece.placed = { to, names: markForeignA(zones, { ...parts[at]!, names: moved }) };
    }
    return piece.placed.names;
  });
  const checks = new Map(
    joinLists(parts.map((part) => part.checks)).map((check) => [check.key, check]),
  );
  return {
    regions,
    routings,
    names: joinLists(names),
    emptyNames: [...new Set(pieces.flatMap((piece) => piece.emptyNames))],
    pools: joinPools(parts),
    checks: [...checks.values()],
    records: joinLists(parts.map((part) => part.records)),
    digests: pieces.map((piece) => piece.digests).join(''),
  };
}
