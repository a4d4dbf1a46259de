// Puts pools' members and host names' addresses into the open names of a catalog.
import type { Config, Routing, SteeredName, SteeredRecord } from '../model/config.ts';
import { remember } from '../model/carry-over.ts';
import type { MembersByPool } from '../model/member.ts';
import { sameItems } from '../model/lists.ts';
import { RecordType } from '../model/zone.ts';
import { catalogOf } from './build.ts';
import type { Declarations } from './declarations.ts';
import { routingDigest } from './digest.ts';
import { closeFences } from './fences.ts';
import { markForeignA } from './foreign-a.ts';
import { gatherAll, keyOf, type Gathering, type Values } from './gather-all.ts';
import type { Gathered, GatheredRecord } from './gather.ts';
import { layoutOf, type Layout, type SourceUse } from './layout.ts';
import type { Namespace } from './namespace.ts';
import { fitRouting, measuresDistance, type OpenName, type RoutingTemplate } from './open-names.ts';
import { tooManyRegions } from './regions.ts';
import type { Root } from './root.ts';

/** With more regions than this, a routing over all of them costs too much to keep in reserve. */
const MAX_SPARE_REGIONS = 32;

export interface Filled extends Gathering {
  config: Config;
  layout: Layout;
  members: MembersByPool;
}

const bases = new WeakMap<Layout, { added: string; config: Config }>();
const configs = new WeakMap<Layout, { inputs: unknown[]; config: Config }>();
const digests = new WeakMap<Routing, string>();
const placed = new WeakMap<Gathered, Placed>();
const filledNames = new WeakMap<OpenName, SteeredName>();

/** The catalog as it is declared, with the cloud regions that only members use. */
function baseOf(layout: Layout, members: MembersByPool): Config {
  const { root, admitted } = layout;
  const { cloud } = root.surroundings;
  const declared = new Set(admitted.flatMap(({ regions }) => regions.map(({ name }) => name)));
  const wanted = new Set<string>();
  for (const [pool, list] of members) {
    for (const { region } of layout.byPool.has(pool) ? list : []) {
      if (!declared.has(region) && cloud.has(region)) wanted.add(region);
    }
  }
  const added = [...wanted].sort().filter((_, at) => !tooManyRegions(declared.size + at + 1));
  if (bases.get(layout)?.added !== added.join()) {
    const regions = added.map((name) => ({ name, coordinates: cloud.get(name) }));
    bases.set(layout, { added: added.join(), config: catalogOf(root, admitted, regions) });
  }
  return bases.get(layout)!.config;
}

/** Gathered records with the catalog's positions of regions, for each routing that takes them. */
interface Placed {
  regions: string;
  byRouting: Map<RoutingTemplate, { records: SteeredRecord[]; routing: Routing }>;
}

const numberedRecords = new WeakMap<GatheredRecord, SteeredRecord>();

/** The record of a member that has not changed stays the same object. */
function numberRecord(record: GatheredRecord, region: number): SteeredRecord {
  let numbered = numberedRecords.get(record);
  if (numbered?.region !== region)
    numberedRecords.set(record, (numbered = { ...record, region, check: record.check?.key }));
  return numbered;
}

function place(
  use: SourceUse,
  gathered: Gathered,
  base: Config,
  indexes: Map<string, number>,
  regions: string,
): Placed {
  if (placed.get(gathered)?.regions === regions) return placed.get(gathered)!;
  const numbered = new WeakMap<GatheredRecord[], SteeredRecord[]>();
  const byRouting: Placed['byRouting'] = new Map();
  for (const template of use.routings) {
    const own = closeFences(gathered.records, use.source.type, template, base.regions);
    if (own.length === 0) continue;
    const records = remember(numbered, own, () =>
      own.map((record) => numberRecord(record, indexes.get(record.region)!)),
    );
    const present = [...new Set(own.map(({ region }) => region))];
    byRouting.set(template, { records, routing: fitRouting(template, present, indexes) });
  }
  placed.set(gathered, { regions, byRouting });
  return placed.get(gathered)!;
}

function isTaken(space: Namespace, { name, type }: OpenName['name']): boolean {
  return (
    space.steeredAt(name).some((other) => other.type === type) ||
    [...space.staticAt(name), ...space.declaredAt(name)].some(
      (other) => other.type === RecordType[type],
    )
  );
}

/** Routings that no name has yet. With one in the client map, a member's new region is served at once. */
function spareRoutings(
  layout: Layout,
  base: Config,
  members: MembersByPool,
  indexes: Map<string, number>,
): Routing[] {
  const growing = layout.uses.filter(({ source: { records, members: taken }, names, routings }) => {
    const isUnmet = ({ regions }: { regions: string[] }): boolean =>
      !records.some(({ region }) => regions.includes(region));
    const waits = records.length === 0 || routings.some(({ rules }) => rules.some(isUnmet));
    return taken && (members.has(taken.pool) || (waits && !names[0]!.unclaimed));
  });
  return [...new Set(growing.flatMap(({ routings }) => routings))].flatMap((template) => {
    const needsPlace = measuresDistance(template);
    if (!needsPlace && template.rules.length === 0) return [];
    const known = base.regions.flatMap(({ name, coordinates }) =>
      coordinates || !needsPlace ? name : [],
    );
    const ruled = new Set(template.rules.flatMap(({ regions }) => regions));
    const regions =
      known.length > MAX_SPARE_REGIONS ? known.filter((name) => ruled.has(name)) : known;
    return regions.length > 0 ? fitRouting(template, regions, indexes) : [];
  });
}

function configOf(
  layout: Layout,
  base: Config,
  gathered: Filled['gathered'],
  members: MembersByPool,
): Config {
  const indexes = new Map(base.regions.map(({ name }, index) => [name, index]));
  const spares = spareRoutings(layout, base, members, indexes);
  if (gathered.size + spares.length === 0) return base;

  const routings: Routing[] = [];
  const positions = new Map<string, number>();
  const positionOf = (routing: Routing): number => {
    const digest = remember(digests, routing, () => routingDigest(routing));
    if (!positions.has(digest)) positions.set(digest, routings.push(routing) - 1);
    return positions.get(digest)!;
  };
  [...base.routings, ...spares].forEach(positionOf);

  const regionNames = [...indexes.keys()].join();
  const filled = new Map<string, SteeredName>();
  const checks = new Map(base.checks.map((check) => [check.key, check]));
  for (const [use, found] of gathered) {
    for (const check of found.checks) checks.set(check.key, check);
    const { byRouting } = place(use, found, base, indexes, regionNames);
    for (const open of use.names) {
      const fitted = byRouting.get(open.routing);
      if (!fitted || (open.unclaimed && isTaken(layout.space(), open.name))) continue;
      const { records } = fitted;
      const routing = positionOf(fitted.routing);
      const known = filledNames.get(open);
      if (known?.records !== records || known.routing !== routing)
        filledNames.set(open, { ...open.name, routing, records });
      filled.set(keyOf(open.name), filledNames.get(open)!);
    }
  }
  const owners = new Set([...filled.values()].map(({ name }) => name));
  const names = base.names.map((name) => {
    const replacement = owners.has(name.name) ? filled.get(keyOf(name)) : undefined;
    if (replacement) filled.delete(keyOf(name));
    return replacement ?? name;
  });
  return {
    ...base,
    routings,
    names: markForeignA(layout.root.zones, { ...base, names: [...names, ...filled.values()] }),
    emptyNames: base.emptyNames.filter((name) => !owners.has(name)),
    checks: [...checks.values()],
  };
}

/** It has no effects, and what is as it was stays the same object. */
export function fillCatalog(root: Root, admitted: Declarations[], values: Values): Filled {
  const layout = layoutOf(root, admitted);
  const base = baseOf(layout, values.members);
  const { gathered, hosts } = gatherAll(layout, base, values);
  const inputs = [base, ...gathered.values()];
  if (!sameItems(configs.get(layout)?.inputs ?? [], inputs)) {
    configs.set(layout, { inputs, config: configOf(layout, base, gathered, values.members) });
  }
  return { config: configs.get(layout)!.config, layout, gathered, hosts, members: values.members };
}
