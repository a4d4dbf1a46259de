import { isDeepStrictEqual } from 'node:util';
import { DEFAULT_POOL, type Config, type Pool, type RegionIndex } from '../model/config.ts';
import type { Groups } from '../model/group.ts';
import { moveRouting, withTiers } from '../model/regions.ts';
import { sameItems } from '../model/lists.ts';

/** All that the planner is told of one pool: a configuration in which there is no other. */
export interface PoolView {
  name: string;
  /** It stays the same object while the pool's own part of the catalog does. */
  config: Config;
  groups: Groups;
  /** Where each of its names, routings and regions stands in the whole catalog. */
  positions: { names: number[]; routings: number[]; regions: RegionIndex[] };
}

/** The default pool has every region. Another has those of its records and tiers. */
function findPositions(config: Config, pool: Pool, names: number[]): PoolView['positions'] {
  const routings = [...new Set(names.map((name) => config.names[name]!.routing))];
  const used = new Set(routings.flatMap((routing) => config.routings[routing]!.regions));
  const regions = [...config.regions.keys()].filter(
    (region) =>
      pool.name === DEFAULT_POOL ||
      used.has(region) ||
      pool.tiers.some((tier) => tier.region === config.regions[region]!.name),
  );
  return { names, routings, regions };
}

/** From a position in the whole catalog to one in the view. */
function invert(positions: number[]): number[] {
  const inverse: number[] = [];
  positions.forEach((position, own) => (inverse[position] = own));
  return inverse;
}

/** What each view's names were made from. */
const sources = new WeakMap<Config['names'], { names: Config['names']; moves: string }>();

/** Unchanged names stay the same list, which then need not be compared item by item. */
function narrowNames(
  config: Config,
  positions: PoolView['positions'],
  earlier: Config['names'] = [],
): Config['names'] {
  const own = positions.names.map((position) => config.names[position]!);
  const moves = `${positions.regions.join()} ${positions.routings.join()}`;
  const known = sources.get(earlier);
  if (known?.moves === moves && sameItems(known.names, own)) return earlier;
  const [toRegion, toRouting] = [invert(positions.regions), invert(positions.routings)];
  const moved = positions.regions.some((position, index) => position !== index);
  const narrowed = own.map((name) => {
    const records = moved
      ? name.records.map((record) => ({ ...record, region: toRegion[record.region]! }))
      : name.records;
    return { ...name, routing: toRouting[name.routing]!, records };
  });
  const names = unlessSame(earlier, narrowed);
  sources.set(names, { names: own, moves });
  return names;
}

/** The part of a configuration that is the same in every view, and all its regions. */
function surroundingsOf(config: Config): Config {
  const lists = { zones: [], records: [], emptyNames: [], pools: [], routings: [], names: [] };
  return { ...config, ...lists, checks: [], digest: '' };
}

type CheckFinder = (keys: Iterable<string>) => Config['checks'];

/** Checks come in the catalog's order. */
function checkFinder({ checks }: Config): CheckFinder {
  const positions = new Map(checks.map(({ key }, position) => [key, position]));
  return (keys) =>
    Array.from(keys, (key) => positions.get(key)!)
      .sort((left, right) => left - right)
      .map((at) => checks[at]!);
}

function narrowConfig(
  config: Config,
  pool: Pool,
  positions: PoolView['positions'],
  findChecks: CheckFinder,
  earlier?: Config,
): Config {
  const toRegion = invert(positions.regions);
  const names = narrowNames(config, positions, earlier?.names);
  const checks = new Set<string>();
  for (const { records } of config.checks.length > 0 ? names : [])
    for (const { check } of records) if (check) checks.add(check);
  return {
    ...surroundingsOf(config),
    pools: [pool],
    capacity: { ...config.capacity, ...pool.capacity },
    regions: withTiers(
      positions.regions.map((at) => config.regions[at]!),
      pool,
    ),
    routings: positions.routings.map((at) => moveRouting(config.routings[at]!, toRegion)),
    names,
    checks: findChecks(checks),
  };
}

function narrowGroups(groups: Groups, { routings, regions }: PoolView['positions']): Groups {
  const own = routings.map((routing) => groups[routing]!);
  if (regions.every((position, index) => position === index)) return own;
  const to = invert(regions);
  return own.map((list) =>
    list.map((group) => ({ ...group, order: group.order.map((region) => to[region]!) })),
  );
}

const unlessSame = <Value>(earlier: Value | undefined, value: Value): Value =>
  isDeepStrictEqual(earlier, value) ? earlier! : value;

/** The catalog that each list of views was made from. */
const catalogs = new WeakMap<PoolView[], { config: Config; groups: Groups }>();

/** Gives the test of whether one of `earlier` would be made again from the same things. */
function untouchedAmong(
  earlier: PoolView[],
  config: Config,
  groups: Groups,
  findChecks: CheckFinder,
): (view: PoolView, pool: Pool, names: number[]) => boolean {
  const before = catalogs.get(earlier);
  if (!before || !isDeepStrictEqual(surroundingsOf(before.config), surroundingsOf(config)))
    return () => false;
  const routingStays = config.routings.map(
    (routing, at) =>
      isDeepStrictEqual(before.config.routings[at], routing) &&
      isDeepStrictEqual(before.groups[at], groups[at]),
  );
  return ({ config: { pools, checks }, positions }, pool, names) =>
    names.length === positions.names.length &&
    names.every((at, own) => config.names[at] === before.config.names[positions.names[own]!]) &&
    positions.routings.every((at) => routingStays[at]) &&
    isDeepStrictEqual(pools[0], pool) &&
    isDeepStrictEqual(checks, findChecks(checks.map(({ key }) => key)));
}

/** By pool: the positions of its names. */
function namesByPool({ pools, names }: Config): Map<string, number[]> {
  const lists = new Map(pools.map(({ name }): [string, number[]] => [name, []]));
  let last: string | undefined;
  let list = lists.get(DEFAULT_POOL)!;
  for (let position = 0; position < names.length; position++) {
    const { pool } = names[position]!;
    if (pool !== last) list = lists.get((last = pool) ?? DEFAULT_POOL)!;
    list.push(position);
  }
  return lists;
}

/** In the order of `Config.pools`. What is as it was in `earlier` stays the same object. */
export function viewPools(config: Config, groups: Groups, earlier: PoolView[] = []): PoolView[] {
  if (config.pools.length === 1 && !config.pools[0]!.capacity) {
    const all = (list: unknown[]): number[] => [...list.keys()];
    const { names, routings, regions } = config;
    const positions = { names: all(names), routings: all(routings), regions: all(regions) };
    return [{ name: DEFAULT_POOL, config, groups, positions }];
  }
  const before = new Map(earlier.map((view) => [view.name, view]));
  const findChecks = checkFinder(config);
  const isUntouched = untouchedAmong(earlier, config, groups, findChecks);
  const namesOf = namesByPool(config);
  const views = config.pools.map((pool) => {
    const known = before.get(pool.name);
    const names = namesOf.get(pool.name)!;
    if (known && isUntouched(known, pool, names)) {
      const { positions } = known;
      return sameItems(positions.names, names)
        ? known
        : { ...known, positions: { ...positions, names } };
    }
    const positions = findPositions(config, pool, names);
    const view = {
      name: pool.name,
      config: unlessSame(
        known?.config,
        narrowConfig(config, pool, positions, findChecks, known?.config),
      ),
      groups: unlessSame(known?.groups, narrowGroups(groups, positions)),
      positions,
    };
    const isSame =
      known?.config === view.config &&
      known.groups === view.groups &&
      (['names', 'routings', 'regions'] as const).every((key) =>
        sameItems(known.positions[key], positions[key]),
      );
    return isSame ? known : view;
  });
  catalogs.set(views, { config, groups });
  return views;
}
