/** Matches drains to the catalog, and follows a drained region's addresses when it or its pool is renamed. */
import type { Readdress } from '../fleet/index.ts';
import { DEFAULT_POOL, type Config } from '../model/config.ts';
import type { DrainTarget, StandingDrain } from '../model/drain.ts';
import type { Facts } from '../model/facts.ts';
import { groupBy } from '../model/lists.ts';

/** A pool in a region. */
interface Place {
  pool: string;
  region: string;
  addresses: Set<string>;
}

/** Where a drain's addresses now are, under another name of the region or the pool. */
interface Heir {
  pool: string;
  region: string;
  addresses: string[];
  /** The place has no others. */
  whole: boolean;
}

interface Match {
  /** Those that have what the drain names. */
  pools: ReadonlySet<string>;
  heirs: Heir[];
  successors: string[];
}

export type MatchedDrain = StandingDrain & Omit<Match, 'successors'>;
type DrainFacts = Pick<Facts, 'drains' | 'drainedAddresses'>;

const placesByConfig = new WeakMap<Config, Place[]>();

function placesOf(config: Config): Place[] {
  const known = placesByConfig.get(config);
  if (known) return known;
  const byPool = new Map<string, Place[]>();
  for (const { pool = DEFAULT_POOL, records } of config.names) {
    const places = byPool.get(pool) ?? [];
    byPool.set(pool, places);
    for (const { value, region, sink } of records) {
      places[region] ??= { pool, region: config.regions[region]!.name, addresses: new Set() };
      if (!sink) places[region].addresses.add(value);
    }
  }
  const all = [...byPool.values()].flat();
  placesByConfig.set(config, all);
  return all;
}

function placesIn(config: Config, pool: string | undefined): Place[] {
  return placesOf(config).filter((place) => pool === undefined || place.pool === pool);
}

/** The pools and regions that a target names. */
export function findPlaces(
  config: Config,
  { region, pool, address }: DrainTarget,
  within?: string[],
): Place[] {
  return placesIn(config, pool).filter(
    (place) =>
      (address === undefined ? place.region === region : place.addresses.has(address)) &&
      (within?.includes(place.pool) ?? true),
  );
}

/** An address that other regions share, such as an anycast one, is not the region's own. */
export function ownAddresses(config: Config, target: DrainTarget): Set<string> {
  if (target.address !== undefined) return new Set();
  const own = new Set(findPlaces(config, target).flatMap(({ addresses }) => [...addresses]));
  for (const { region, addresses } of placesIn(config, target.pool)) {
    if (region !== target.region) for (const address of addresses) own.delete(address);
  }
  for (const { region } of placesIn(config, target.pool)) own.add(regionMark(region));
  if (target.pool === undefined) return own;
  for (const { name } of config.pools) own.add(poolMark(name));
  for (const { pool, addresses } of placesOf(config)) {
    const shares = pool !== target.pool && [...addresses].some((address) => own.has(address));
    if (shares) own.add(neighbourMark(pool));
  }
  return own;
}

/**
 * Noted among a pool's drained addresses for each other pool that has one of them. That is another
 * service on the same servers, and never the drained pool under a new name.
 */
function neighbourMark(pool: string): string {
  return `pool ${pool}`;
}

/** Noted for each region that there was, so that a new name can be told from an old neighbour. */
function regionMark(region: string): string {
  return `region ${region}`;
}

/** The same for each pool. */
function poolMark(pool: string): string {
  return `declared ${pool}`;
}

/** Noted for what the drained region or pool has become. All that it gains later is drained too. */
function successorMark(target: DrainTarget, { pool, region }: Place): string {
  return target.pool === undefined ? `successor ${region}` : `successor ${region} ${pool}`;
}

/** Of places that lack the drain's own name: the marks of those that are it under another. */
function findSuccessors(target: DrainTarget, known: ReadonlySet<string>, all: Place[]): string[] {
  const knowsRegions = known.has(regionMark(target.region!));
  const knowsPools = target.pool !== undefined && known.has(poolMark(target.pool));
  return [...groupBy(all, (place) => successorMark(target, place))].flatMap(([mark, places]) => {
    const addresses = places.flatMap((place) => [...place.addresses]);
    const held = addresses.filter((address) => known.has(address)).length;
    const { pool, region } = places[0]!;
    const isNew =
      region === target.region
        ? knowsPools && !known.has(poolMark(pool))
        : knowsRegions && !known.has(regionMark(region));
    return known.has(mark) || (held > 0 && (isNew || held === addresses.length)) ? mark : [];
  });
}

function possibleHeirs(config: Config, { pool }: DrainTarget, known: ReadonlySet<string>): Place[] {
  const own = placesIn(config, pool);
  const declared = pool !== DEFAULT_POOL && config.pools.some(({ name }) => name === pool);
  if (own.length > 0 || declared) return own;
  return placesOf(config).filter((place) => !known.has(neighbourMark(place.pool)));
}

/** While a pool still has the region, an address that left it was moved on purpose. */
function matchDrain(config: Config, target: DrainTarget, known: ReadonlySet<string>): Match {
  const present = new Set(findPlaces(config, target).map(({ pool }) => pool));
  const others = known.size > 0 ? possibleHeirs(config, target, known) : [];
  const candidates = others.filter(({ pool }) => !present.has(pool));
  const successors = findSuccessors(
    target,
    known,
    others.filter(({ pool, region }) => region !== target.region || !present.has(pool)),
  );
  const heirs = candidates.flatMap((place) => {
    const { pool, region, addresses: all } = place;
    const held = [...all].filter((address) => known.has(address));
    // While some pool has the old name, one that holds none of its addresses owes the drain nothing.
    const isWhole =
      successors.includes(successorMark(target, place)) && (present.size === 0 || held.length > 0);
    const addresses = isWhole ? [...all] : held;
    return addresses.length
      ? [{ pool, region, addresses, whole: addresses.length === all.size }]
      : [];
  });
  return { pools: present, heirs, successors };
}

/** Each drain has a set of its own, so its match is worked out once for each catalog. */
const matches = new WeakMap<ReadonlySet<string>, { config: WeakRef<Config>; match: Match }>();

function readdress(
  config: Config,
  target: DrainTarget,
  known: ReadonlySet<string>,
): ReadonlySet<string> {
  if (matches.get(known)?.config.deref() === config) return known;
  const match = matchDrain(config, target, known);
  const inherited = match.heirs.flatMap(({ addresses }) => addresses);
  const held = match.pools.size > 0 ? [...ownAddresses(config, target), ...inherited] : known;
  const now = new Set([...held, ...match.successors]);
  const same = now.size === known.size && [...now].every((address) => known.has(address));
  matches.set(same ? known : now, { config: new WeakRef(config), match });
  return same ? known : now;
}

function confine({ pools, heirs }: Match, within?: string[]): Omit<Match, 'successors'> {
  if (!within) return { pools, heirs };
  return {
    pools: new Set(within.filter((pool) => pools.has(pool))),
    heirs: heirs.filter(({ pool }) => within.includes(pool)),
  };
}

export function matchDrains(
  config: Config,
  list: (readdress: Readdress) => StandingDrain[],
): MatchedDrain[] {
  return list((target, known) => readdress(config, target, known)).map((drain) => ({
    ...drain,
    ...confine(matches.get(drain.addresses)!.match, drain.within),
  }));
}

/** Whether a drain takes out all of a pool in a region or, with no pool, of the region. */
export function holdsRegion(
  { target, heirs }: MatchedDrain,
  region: string,
  pool?: string,
): boolean {
  if (target.pool !== undefined && pool === undefined) return false;
  const there = heirs.filter((heir) => heir.region === region && (!pool || heir.pool === pool));
  const named = target.region === region && (target.pool ?? pool) === pool;
  return named || (there.length > 0 && there.every(({ whole }) => whole));
}

/** Drains stack: of those that hold one thing, the furthest counts. */
export function drainFacts(drains: MatchedDrain[], pool: string): DrainFacts {
  const regions = new Map<string, number>();
  const addresses = new Map<string, number>();
  for (const { target, progress, heirs, pools } of drains) {
    const hold = (held: Map<string, number>, key: string): void =>
      void held.set(key, Math.max(progress, held.get(key) ?? 0));
    if (target.address !== undefined) {
      if (pools.has(pool)) hold(addresses, target.address);
    } else if ((target.pool ?? pool) === pool) hold(regions, target.region);
    for (const heir of heirs.filter((heir) => heir.pool === pool)) {
      if (heir.whole) hold(regions, heir.region);
      else for (const address of heir.addresses) hold(addresses, address);
    }
  }
  return { drains: regions, drainedAddresses: addresses };
}
