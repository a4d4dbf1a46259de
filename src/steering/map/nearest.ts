import type { RegionIndex } from '../../model/config.ts';
import type { Cell } from './cells.ts';

/** Sorts after every `rank << 8 | region`. No region has its low byte. */
const NO_REGION = 0xffff;

/** Writes three places for each cell, whose low bytes are its nearest of the regions. */
type Search = (regions: RegionIndex[], places: Uint16Array) => void;

/** Looks at each of the regions. */
function searchByRegion(cells: Cell[]): Search {
  const columns: Uint16Array[] = [];
  return (regions, places) => {
    for (const region of regions) {
      const column = (columns[region] ??= Uint16Array.from(cells, ({ client: { ranks } }) =>
        ranks ? (ranks[region]! << 8) | region : NO_REGION,
      ));
      // An insertion into three sorted places, with no branch on the data.
      for (let cell = 0, at = 0; cell < column.length; cell++) {
        let left = column[cell]!;
        for (const end = at + 3; at < end; at++) {
          const gap = left - places[at]!;
          const gain = gap & (gap >> 31);
          places[at]! += gain;
          left -= gain;
        }
      }
    }
  };
}

/** Goes outwards from each cell, until it has met three of the regions. */
function searchOutwards(cells: Cell[], regionCount: number): Search {
  let orders: Uint8Array | undefined;
  const isListed = new Uint8Array(regionCount);
  return (regions, places) => {
    orders ??= new Uint8Array(cells.length * regionCount).fill(NO_REGION);
    const added = regions.filter((region) => isListed[region] === 0);
    for (const region of added) isListed[region] = 1;
    for (let cell = 0; added.length > 0 && cell < cells.length; cell++) {
      const { ranks } = cells[cell]!.client;
      if (ranks) for (const region of added) orders[cell * regionCount + ranks[region]!] = region;
    }
    const isWanted = new Uint8Array(256);
    for (const region of regions) isWanted[region] = 1;
    for (let cell = 0; cell < cells.length; cell++) {
      const end = (cell + 1) * regionCount;
      for (let at = cell * regionCount, found = 0; found < 3 && at < end; at++)
        if (isWanted[orders[at]!] === 1) places[cell * 3 + found++] = orders[at]!;
    }
  };
}

/** Gives each cell's three nearest of some regions, a byte for each and the nearest lowest. */
export function nearestFinder(
  cells: Cell[],
  regionCount: number,
): (regions: RegionIndex[]) => Int32Array {
  const [byRegion, outwards] = [searchByRegion(cells), searchOutwards(cells, regionCount)];
  const places = new Uint16Array(cells.length * 3);
  const nearest = new Int32Array(cells.length);
  return (regions) => {
    // The more regions are wanted, the sooner a search outwards meets three.
    const search = regions.length ** 2 > 3 * regionCount ? outwards : byRegion;
    search(regions, places.fill(NO_REGION));
    for (let cell = 0, at = 0; cell < nearest.length; cell++, at += 3) {
      nearest[cell] =
        (places[at]! & 255) | ((places[at + 1]! & 255) << 8) | ((places[at + 2]! & 255) << 16);
    }
    return nearest;
  };
}
