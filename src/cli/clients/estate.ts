// A line for each pool in each region would bury the few that matter, so an estate is summed up.
import type { PoolView, RegionView } from '../../api/index.ts';
import { groupBy } from '../../model/lists.ts';
import { sum } from '../../model/numbers.ts';
import { placeName } from '../../model/pools.ts';
import { listFirst } from '../../model/text.ts';
import { ratio, table } from './text.ts';

/** About a screen of rows. */
const MAX_PLACES = 40;
/** Of pools that fare alike in one region. */
const EXAMPLES = 3;

interface Place extends RegionView {
  pool: PoolView;
}

export function isEstate(pools: { regions: unknown[] }[]): boolean {
  return pools.length > 1 && sum(pools.map(({ regions }) => regions.length)) > MAX_PLACES;
}

/** By region, the fullest first. */
function placesOf(pools: PoolView[]): Place[][] {
  const all = pools.flatMap((pool) => pool.regions.map((region) => ({ ...region, pool })));
  return [...groupBy(all, ({ name }) => name).values()].map((places) =>
    places.sort((left, right) => (right.load?.ratio ?? -1) - (left.load?.ratio ?? -1)),
  );
}

const byStatus = (places: Place[]): Place[][] => [
  ...groupBy(places, ({ status }) => status).values(),
];
const poolsOf = (places: Place[]): string =>
  listFirst(
    EXAMPLES,
    places.map(({ pool }) => pool.name),
  );
const named = (place: Place): Place => ({ ...place, name: placeName(place.pool.name, place.name) });

/** With no report, every client would keep a region, but nothing says that it could take them. */
export function canLose(places: RegionView[]): string {
  if (places.some(({ survivable }) => survivable === false)) return 'no';
  if (places.some(({ survivable }) => survivable === null)) return 'pending';
  return places.every(({ load }) => load?.stale === false) ? 'yes' : 'load unknown';
}

function canPoolsLose(places: Place[]): string {
  const unable = places.filter(({ survivable }) => survivable === false);
  return unable.length > 0 ? `no: ${poolsOf(unable)}` : canLose(places);
}

export function estateTable(pools: PoolView[]): string[] {
  const rows = placesOf(pools).map((places) => {
    const { name, pool, load } = places[0]!;
    const total = sum(places.map(({ checks }) => checks.total));
    const down = sum(places.map(({ checks }) => checks.down));
    return [
      name,
      byStatus(places)
        .map((alike) => `${alike.length} ${alike[0]!.status}`)
        .join(', '),
      load ? `${pool.name} ${ratio(load.ratio)}` : '-',
      total > 0 ? `${total - down}/${total} up` : '-',
      canPoolsLose(places),
    ];
  });
  return table(['REGION', 'POOLS', 'FULLEST', 'CHECKS', 'CAN LOSE'], rows);
}

/** Those that are not simply active. Where many in a region share a status, a few stand for all. */
export function notablePlaces(pools: PoolView[]): RegionView[] {
  return placesOf(pools)
    .flatMap(byStatus)
    .flatMap((alike) => (alike[0]!.status === 'active' ? [] : alike.slice(0, EXAMPLES)))
    .map(named);
}

/** `troubleOf` gives each kind of trouble at its own position. One that many pools share is one line. */
export function estateTrouble(
  pools: PoolView[],
  troubleOf: (view: PoolView) => (string | false)[],
): string[] {
  return placesOf(pools).flatMap((places) => {
    const found = places.flatMap((place) =>
      troubleOf({ ...place.pool, regions: [named(place)] }).flatMap((line, kind) =>
        line ? { line, kind, place } : [],
      ),
    );
    return [...groupBy(found, ({ kind }) => kind).values()].flatMap((alike) => {
      if (alike.length <= EXAMPLES) return alike.map(({ line }) => line);
      return `${alike[0]!.line} Likewise ${poolsOf(alike.slice(1).map(({ place }) => place))}.`;
    });
  });
}
