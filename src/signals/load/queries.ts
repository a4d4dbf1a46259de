import { DEFAULT_POOL, type Config, type LoadQueries } from '../../model/config.ts';
import { MAX_LOAD_RATIO } from '../../model/facts.ts';
import { placeName, poolLabel } from '../../model/pools.ts';
import type { Series } from './promql.ts';

export type Measure = keyof LoadQueries;

/** A query to run at each interval. */
export interface Query {
  measure: Measure;
  text: string;
  /** The pool that gave it. Without one, its series say which pool they are of. */
  owner?: string;
  /** The pools that it feeds, each with its regions. */
  pools: Map<string, Set<string>>;
}

/** By pool, and then by region. */
export type Readings = Map<string, Map<string, Series>>;

/** Load comes last, since its reports carry the others. */
const MEASURES: Measure[] = ['capacity', 'errors', 'load'];

const RANGES: Record<Measure, { holds: (value: number) => boolean; name: string }> = {
  load: {
    holds: (value) => value >= 0 && value <= MAX_LOAD_RATIO,
    name: `a load from 0 to ${MAX_LOAD_RATIO}`,
  },
  capacity: { holds: (value) => value >= 1e-9 && value <= 1e15, name: 'a capacity above 0' },
  errors: { holds: (value) => value >= 0 && value <= 1, name: 'an error ratio from 0 to 1' },
};

function regionsOfPools({ pools, names, regions }: Config): Map<string, Set<string>> {
  const everywhere = new Set(regions.map(({ name }) => name));
  if (pools.length === 1) return new Map([[DEFAULT_POOL, everywhere]]);
  const found = new Map<string, Set<string>>();
  for (const { pool = DEFAULT_POOL, records } of names) {
    const own = found.get(pool) ?? new Set(pool === DEFAULT_POOL ? everywhere : []);
    for (const { region } of records) own.add(regions[region]!.name);
    found.set(pool, own);
  }
  return found;
}

/** By a key that lasts across reloads. A pool with nothing to steer is not asked about. */
export function listQueries(config: Config): Map<string, Query> {
  const queries = new Map<string, Query>();
  const shared = config.capacity.prometheus;
  if (!shared) return queries;
  const regionsOf = regionsOfPools(config);
  const common: LoadQueries = {
    load: shared.query,
    capacity: shared.capacityQuery,
    errors: shared.errorQuery,
  };
  for (const measure of MEASURES) {
    for (const { name, queries: own } of config.pools) {
      const text = own?.[measure] ?? common[measure];
      const regions = regionsOf.get(name);
      if (!text || !regions) continue;
      const owner = own?.[measure] ? name : undefined;
      const key = JSON.stringify([measure, owner, text]);
      const query = queries.get(key) ?? { measure, text, owner, pools: new Map() };
      query.pools.set(name, regions);
      queries.set(key, query);
    }
  }
  return queries;
}

const quoted = (label: string): string => JSON.stringify(label.slice(0, 64));

/** What a result says of the query's pools, and why any other part of it was no use. */
export function sortSeries(
  { measure, owner, pools }: Query,
  result: Series[],
  config: Config,
): { readings: Readings; faults: string[] } {
  const readings: Readings = new Map();
  const faults = new Set<string>();
  const seen = new Set<string>();
  const declared = new Set(config.pools.map(({ name }) => name));
  const regions = new Set(config.regions.map(({ name }) => name));

  // Exporters have `pool` labels of their own, which mean nothing where the pool is not in doubt.
  const onlyPool = owner ?? (declared.size === 1 ? DEFAULT_POOL : undefined);
  const poolOf = ({ pool = onlyPool ?? DEFAULT_POOL }: Series): string =>
    declared.has(pool) ? pool : (onlyPool ?? pool);

  function take(series: Series, pool: string, region: string): void {
    const place = placeName(poolLabel(pool), region);
    const own = readings.get(pool) ?? new Map<string, Series>();
    readings.set(pool, own);
    if (seen.has(place)) {
      faults.add(`${place} has several series: aggregate by (${onlyPool ? '' : 'pool, '}region)`);
      own.delete(region);
    } else if (series.isStale)
      faults.add(`the query's first metric has no recent sample for ${place}`);
    else if (RANGES[measure].holds(series.value)) own.set(region, series);
    // No requests make an error ratio of 0 / 0.
    else if (measure !== 'errors' || !Number.isNaN(series.value)) {
      faults.add(`the value for ${place} is not ${RANGES[measure].name}`);
    }
    seen.add(place);
  }

  for (const series of result) {
    const { region } = series;
    const pool = poolOf(series);
    if (region === undefined) faults.add('a series has no region label');
    else if (!regions.has(region)) faults.add(`there is no region named ${quoted(region)}`);
    else if (!declared.has(pool)) faults.add(`there is no pool named ${quoted(pool)}`);
    else if (pools.get(pool)?.has(region)) take(series, pool, region);
    else if (series.pool === undefined && !onlyPool) faults.add('a series has no pool label');
  }
  // A count of errors often has no series until the first one.
  if (result.length === 0 && measure !== 'errors') faults.add('the result is empty');
  return { readings, faults: [...faults].sort() };
}
