import { createHash } from 'node:crypto';
import type { Config } from '../../model/config.ts';
import type { Groups } from '../../model/group.ts';
import { OperatorError } from '../../model/problem.ts';
import { findCells, type MapData } from './cells.ts';
import type { ClientMap } from './client-map.ts';
import { familiesOfCells, hiddenRuleFinder } from './hidden.ts';
import { cellLabeller } from './labels.ts';
import type { NeighbourTimes } from './round-trips.ts';
import { dependsOnClient, groupAt } from './order.ts';
import { byFamily, countNetworks, relabel, type ByFamily } from './partition.ts';
import { buildRangeTable } from './range-table.ts';
import { routingKeys } from './routing-keys.ts';
import { unmatchedRuleFinder, type RuleFaults } from './rules.ts';

/** Past either budget, the remaining routings share one table of cells, with narrower scopes. */
const OWN_TABLES = 16;
const OWN_TABLE_BYTES = 12 * 2 ** 20;

export interface BuiltMap {
  map: ClientMap;
  groups: Groups;
  /** By routing. */
  faults: RuleFaults[];
  neighbours?: NeighbourTimes;
  /** Why the measurements were left out, if they were. */
  unmeasured?: string;
  /** By routing, from `routingKeys`. These four let a later map take over its parts. */
  keys: string[];
  regionNames: string[];
  cellCount: number;
  /** Of the tables that were added since it was built whole. */
  addedBytes: number;
}

/** Lays arrays end to end. */
class Shelf<Part extends Uint16Array | Uint32Array> {
  length = 0;
  private readonly parts: Part[] = [];

  add(part: Part): number {
    this.parts.push(part);
    return (this.length += part.length) - part.length;
  }

  copyTo(whole: Part): Part {
    this.parts.reduce((start, part) => (whole.set(part, start), start + part.length), 0);
    return whole;
  }
}

function buildWhole(config: Config, data: MapData): BuiltMap {
  const { partitions, cells, neighbours } = findCells(config, data);
  const labelCells = cellLabeller(config, cells, countNetworks(partitions, cells.length));
  const entries = new Shelf<Uint32Array>();
  const cellLabels = new Shelf<Uint16Array>();
  const layouts = new Map<string, { tables: ByFamily<number>; cellStart: number }>();
  let cellTables: ByFamily<number> | undefined;

  function layOut(labels: Uint16Array): { tables: ByFamily<number>; cellStart: number } {
    if (layouts.size < OWN_TABLES && entries.length * 4 < OWN_TABLE_BYTES) {
      const own = byFamily((family) => relabel(partitions[family], labels));
      return {
        tables: byFamily((family) => entries.add(buildRangeTable(own[family]))),
        cellStart: -1,
      };
    }
    cellTables ??= byFamily((family) => entries.add(buildRangeTable(partitions[family])));
    return { tables: cellTables, cellStart: cellLabels.add(labels) };
  }

  const count = config.routings.length;
  const tables = new Int32Array(count * 2).fill(-1);
  const cellStarts = new Int32Array(count).fill(-1);
  const unlocated = new Uint16Array(count);
  const groups = config.routings.map((routing, index) => {
    if (!dependsOnClient(routing)) return [groupAt(config, routing)];
    const labelling = labelCells(routing);
    const digest = createHash('sha256').update(labelling.labels).digest('base64');
    const layout = layouts.get(digest) ?? layOut(labelling.labels);
    layouts.set(digest, layout);
    tables.set(layout.tables, index * 2);
    cellStarts[index] = layout.cellStart;
    unlocated[index] = labelling.unlocated;
    return labelling.groups;
  });
  const map = {
    entries: entries.copyTo(new Uint32Array(entries.length)),
    tables,
    cellStarts,
    cellLabels: cellLabels.copyTo(new Uint16Array(cellLabels.length)),
    unlocated,
  };
  const findHidden = hiddenRuleFinder(cells, familiesOfCells(partitions, cells.length));
  const findUnmatched = unmatchedRuleFinder(data.geoIndex);
  const faults = config.routings.map((routing) => ({
    unmatched: findUnmatched(routing),
    hidden: findHidden(routing),
  }));
  const regionNames = config.regions.map(({ name }) => name);
  const keys = routingKeys(config);
  return {
    map,
    groups,
    faults,
    neighbours,
    keys,
    regionNames,
    cellCount: cells.length,
    addedBytes: 0,
  };
}

/** Measurements arrive by themselves, so too many of them must never stop a start or a reload. */
export function buildMap(config: Config, data: MapData): BuiltMap {
  try {
    return buildWhole(config, data);
  } catch (error) {
    if (!(error instanceof OperatorError) || !data.measurements) throw error;
    return {
      ...buildWhole(config, { ...data, measurements: undefined }),
      unmeasured: error.message,
    };
  }
}
