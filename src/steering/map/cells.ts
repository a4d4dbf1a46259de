import type { Config } from '../../model/config.ts';
import { addVector, unitVector, type Vector } from '../../model/place.ts';
import { OperatorError } from '../../model/problem.ts';
import { coordinatesOf, locationKey, type GeoIndex } from './geo-index.ts';
import { CARRIES_IPV4, FIRST_NODE } from './client-map.ts';
import { decideHome, rankingKeyer, regionRanker, type Client, type Evidence } from './decide.ts';
import {
  roundTripReader,
  type LatencyTable,
  type Measurements,
  type NeighbourTimes,
} from './round-trips.ts';
import { measuredPartitions, timesOfNeighbours } from './neighbours.ts';
import { dependsOnClient, usesLatency } from './order.ts';
import { byFamily, countNetworks, overlay, type ByFamily, type Partition } from './partition.ts';
import { keyOfMatch, keysOfArea } from './rules.ts';
import { findStretches, type Stretch } from './stretches.ts';

/** Cells times routings: each is a decision to make, and two bytes to keep. */
export const MAX_CELL_LABELS = 64_000_000;

/** Addresses that every routing treats alike, and one of their clients to decide for. */
export interface Cell {
  block: number | undefined;
  client: Client;
  /** Added up, of all the networks that rank the regions as it does. */
  positions: Vector;
}

export interface MapData {
  geoIndex: GeoIndex;
  table?: LatencyTable;
  measurements?: Measurements;
}

/** What the databases contribute to a client. Many sites share one. */
interface Origin extends Client {
  /** From `rankingKeyer`. Of the sites that share it, `ranks` is the first one's. */
  ranking: string;
  positions: Vector;
}

export function evidenceOf(
  source: Evidence['source'],
  roundTrips: Evidence['roundTrips'],
): Evidence[] {
  return roundTrips.length === 0 ? [] : [{ source, roundTrips }];
}

/** Puts a client's facts in order. In a block that is not routed, no database is believed. */
export function clientOf(
  origin: Client,
  stretch: Stretch,
  samples: Evidence['roundTrips'],
): Client {
  const routed = stretch.block === undefined;
  return {
    keys: routed ? [...stretch.keys, ...origin.keys] : stretch.keys,
    ranks: routed ? origin.ranks : undefined,
    evidence: [
      ...(routed ? origin.evidence : []),
      ...evidenceOf('table-network', stretch.roundTrips),
      ...evidenceOf('samples', samples),
    ],
  };
}

function findOrigins(
  config: Config,
  { geoIndex, table }: MapData,
  neighbours: NeighbourTimes | undefined,
): { originOfSite: Uint32Array; origins: Origin[] } {
  const named = new Set(
    config.routings.flatMap(({ rules }) => rules.map((rule) => keyOfMatch(rule.match))),
  );
  const tableRows = new Map(table?.keys.map((key, row) => [key, row]));
  const neighbourRows = new Map(neighbours?.keys.map((key, row) => [key, row]));
  const [tableRoundTrips, neighbourRoundTrips] = [
    roundTripReader(config, table),
    roundTripReader(config, neighbours),
  ];
  const areas = geoIndex.areas.map((area) => {
    const keys = keysOfArea(area).filter((key) => named.has(key));
    const row = tableRows.get(area.country ?? '') ?? -1;
    return { keys, row, signature: `${row},${keys.join()}` };
  });
  const [rank, rankingOf] = [regionRanker(config), rankingKeyer(config)];
  const origins: Origin[] = [];
  const known = new Map<string, number>();
  const positionsOf = new Map<string, Vector>();
  const networks = countNetworks(geoIndex.sites, geoIndex.areaIds.length);
  const namesAsn = [...named].some((key) => key.startsWith('asn '));
  const originOfSite = geoIndex.areaIds.map((areaId, site) => {
    const area = areas[areaId]!;
    const coordinates = coordinatesOf(geoIndex, site);
    const ranking = coordinates ? rankingOf(coordinates) : '';
    const asn = namesAsn ? `asn ${geoIndex.asns[site]}` : '';
    const asnKeys = named.has(asn) ? [asn] : [];
    const neighbourRow =
      (neighbours && coordinates && neighbourRows.get(locationKey(coordinates))) ?? -1;
    const signature = `${asnKeys[0] ?? ''},${neighbourRow},${area.signature}|${ranking}`;
    let origin = known.get(signature);
    if (origin === undefined) {
      const evidence = [
        ...evidenceOf('table-country', tableRoundTrips(area.row)),
        ...evidenceOf('neighbours', neighbourRoundTrips(neighbourRow)),
      ];
      const ranks = coordinates && rank(coordinates);
      const positions = positionsOf.get(ranking) ?? [0, 0, 0];
      positionsOf.set(ranking, positions);
      const keys = [...asnKeys, ...area.keys];
      origin = origins.push({ keys, ranks, ranking, evidence, positions }) - 1;
      known.set(signature, origin);
    }
    if (coordinates)
      addVector(origins[origin]!.positions, unitVector(coordinates), networks[site]!);
    return origin;
  });
  return { originOfSite, origins };
}

/** Gives each distinct client a cell. Round-trip times count only by the homes that they lead to. */
function cellFinder(
  config: Config,
  cells: Cell[],
): (origin: Origin, stretch: Stretch, samples: Evidence['roundTrips']) => number {
  const byRegions = config.routings
    .filter(usesLatency)
    .map((each) => [each.regions.join(), each] as const);
  const routings = [...new Map(byRegions).values()];
  const mapped = config.routings.filter(dependsOnClient).length;
  const maxCells = Math.min(FIRST_NODE, Math.floor(MAX_CELL_LABELS / mapped));
  const known = new Map<string, number>();
  return (origin, stretch, samples) => {
    const { block } = stretch;
    const client = clientOf(origin, stretch, samples);
    let moves = '';
    if (client.evidence.length > 0 && block !== CARRIES_IPV4) {
      for (const [index, routing] of routings.entries()) {
        const decision = decideHome(routing, client);
        if (decision.by === 'latency') moves += `${index}>${decision.leaders[0]},`;
      }
    }
    const signature = `${block},${moves},${client.keys.join()}|${client.ranks ? origin.ranking : ''}`;
    let cell = known.get(signature);
    if (cell === undefined) {
      cell =
        cells.push({ block, client, positions: client.ranks ? origin.positions : [0, 0, 0] }) - 1;
      known.set(signature, cell);
    }
    if (cells.length <= maxCells) return cell;
    throw new OperatorError(
      `The client map is too large: ${mapped} different sets of regions and rules tell apart more than ${maxCells} kinds of client`,
    );
  };
}

/** Reduces millions of prefixes to cells, so that each routing decides only once for each. */
export function findCells(
  config: Config,
  data: MapData,
): { partitions: ByFamily<Partition>; cells: Cell[]; neighbours?: NeighbourTimes } {
  const { geoIndex, table, measurements } = data;
  const written = findStretches(config, table);
  const measured = measuredPartitions(measurements?.keys ?? new Float64Array());
  const neighbours = measurements && timesOfNeighbours(config, geoIndex, measurements, measured);
  const { originOfSite, origins } = findOrigins(config, data, neighbours);
  const samplesOf = roundTripReader(config, measurements, measurements?.firm);
  const cells: Cell[] = [];
  const cellOf = cellFinder(config, cells);

  // Values below `stretchCount` are stretches. Each one from there up is a measured network in one.
  const stretchCount = written.stretches.length;
  const [pairedStretches, pairedRows]: [number[], number[]] = [[], []];
  const pair = (stretch: number, row: number): number => {
    if (row === 0) return stretch;
    pairedStretches.push(stretch);
    return stretchCount + pairedRows.push(row - 1) - 1;
  };
  // Addresses come in order, so an origin meets one stretch many times before it meets the next.
  const lastValues = new Int32Array(origins.length).fill(-1);
  const lastCells = new Uint32Array(origins.length);
  const plainCells = new Int32Array(origins.length).fill(-1);
  const combine = (site: number, value: number): number => {
    const origin = originOfSite[site]!;
    if (value === 0 && plainCells[origin]! >= 0) return plainCells[origin]!;
    if (lastValues[origin] === value) return lastCells[origin]!;
    const paired = value - stretchCount;
    const stretch = written.stretches[paired < 0 ? value : pairedStretches[paired]!]!;
    const cell = cellOf(
      origins[origin]!,
      stretch,
      samplesOf(paired < 0 ? -1 : pairedRows[paired]!),
    );
    if (value === 0) plainCells[origin] = cell;
    lastValues[origin] = value;
    return (lastCells[origin] = cell);
  };
  const partitions = byFamily((family) =>
    overlay(
      geoIndex.sites[family],
      overlay(written.partitions[family], measured[family], pair),
      combine,
    ),
  );
  return { partitions, cells, neighbours };
}
