import type { RegionIndex } from '../model/config.ts';
import type { Current } from './model.ts';
import { clamp, sum } from './numbers.ts';
import { createRouter, route, type Gates, type Router } from './route.ts';

/** One region as the solver sees it. Levels are load ratios, and the rest is in units of capacity. */
export interface Basin {
  capacity: number;
  /** Load that no gate can move. */
  fixed: number;
  /** It keeps its own clients up to one level, and takes guests up to the other. */
  ownLevel: number;
  guestLevel: number;
  leastKeep: number;
  mostKeep: number;
  /** Room that its own clients give up to guests that have fewer places to go. */
  yielded: number;
}

export interface Traffic {
  current: Current;
  amount: number;
}

/** A region that is still in service never pushes another past this. */
export const FULL = 0.95;
/** As load ratios. */
const TOLERANCE = 0.001;
const SLACK = 0.01;
const MAX_RISE = 0.15;
const MAX_RISES = 30;
const MAX_PASSES = 8;

/**
 * Sets the gates so that regions fill in their clients' order, each up to its level. Where some
 * clients find no room, the level rises evenly over the regions that they may use.
 */
export function fill(basins: Basin[], traffic: Traffic[], minWeight: number, level: number): Gates {
  const keep = Float64Array.from(basins, ({ mostKeep }) => mostKeep);
  const admit = new Float64Array(basins.length).fill(1);
  const gates = { keep, rescue: admit, admit };
  const router = createRouter(gates, minWeight);
  for (let rises = 0; rises < MAX_RISES; rises++) {
    let unplaced: Traffic[] = [];
    for (let passes = 0; passes < MAX_PASSES; passes++) {
      unplaced = pour(router, traffic);
      if (adjustGates(router, basins) < TOLERANCE) break;
    }
    const stuck = makeWay(router, basins, traffic, unplaced);
    const rise = raiseLevels(basins, stuck, level);
    if (rise === 0 && stuck.length === unplaced.length) break;
    level += rise;
  }
  // Whole thousandths, so that rounding noise is never a change of answers.
  for (const gate of [keep, admit]) gate.forEach((part, at) => (gate[at] = round(part)));
  basins.forEach(({ leastKeep }, at) => (keep[at] = Math.max(keep[at]!, leastKeep)));
  return gates;
}

function round(part: number): number {
  return Math.round(part * 1000) / 1000;
}

/** Routes all the traffic, and gives what found no room. */
function pour(router: Router, traffic: Traffic[]): Traffic[] {
  const { placed, own, guests, admitted, returned } = router;
  for (const tally of [placed, own, guests, admitted]) tally.fill(0);
  const unplaced: Traffic[] = [];
  for (const { current, amount } of traffic) {
    const reach = route(router, current.situation, current.audience, amount, current.home);
    let back = 0;
    for (let at = 0; at < reach; at++) {
      const region = current.audience.order[at]!;
      if (returned[region] === 0) continue;
      back += returned[region]!;
      placed[region]! -= returned[region]!;
      returned[region] = 0;
    }
    if (back > amount * TOLERANCE) unplaced.push({ current, amount: back });
  }
  return unplaced;
}

/** Fits each region's gates to what it was just offered. Returns the largest change of load. */
function adjustGates({ gates, placed, own, guests, admitted }: Router, basins: Basin[]): number {
  let largest = 0;
  basins.forEach((basin, region) => {
    const { capacity, fixed, ownLevel, guestLevel, leastKeep, mostKeep, yielded } = basin;
    const kept = placed[region]! - admitted[region]!;
    const ownRoom = ownLevel * capacity - fixed - kept - yielded;
    const wanted = own[region]! > 0 ? gates.keep[region]! + ownRoom / own[region]! : 1;
    const keep = clamp(wanted, leastKeep, mostKeep);
    const gained = (keep - gates.keep[region]!) * own[region]!;

    const guestRoom = guestLevel * capacity - fixed - kept - gained;
    const admit =
      guestRoom <= TOLERANCE * capacity ? 0 : Math.min(1, guestRoom / (guests[region]! || 1e-9));
    const change = Math.abs(gained) + Math.abs(admit - gates.admit[region]!) * guests[region]!;
    largest = Math.max(largest, change / capacity);
    gates.keep[region] = keep;
    gates.admit[region] = admit;
  });
  return largest;
}

/**
 * Where a full region's own clients have room elsewhere, sends some there, so that it can take
 * traffic that has none. Returns the traffic that this does not help.
 */
function makeWay(
  { gates, placed, admitted }: Router,
  basins: Basin[],
  traffic: Traffic[],
  unplaced: Traffic[],
): Traffic[] {
  if (unplaced.length === 0) return unplaced;
  const rooms = basins.map(({ guestLevel, capacity, fixed }, at) =>
    gates.admit[at] === 1 ? guestLevel * capacity - fixed - placed[at]! : 0,
  );
  const outlets = new Map<RegionIndex, RegionIndex>();
  for (const { current } of traffic) {
    const { home, candidates } = current;
    if (outlets.has(home) || gates.keep[home]! <= basins[home]!.leastKeep) continue;
    const outlet = candidates.find(
      (at) => at !== home && rooms[at]! > SLACK * basins[at]!.capacity,
    );
    if (outlet !== undefined && candidates.includes(home)) outlets.set(home, outlet);
  }
  return unplaced.filter(({ current: { home, candidates }, amount }) => {
    const host = candidates.find((at) => at !== home && outlets.has(at) && gates.admit[at]! < 1);
    if (host === undefined) return true;
    const basin = basins[host]!;
    const moved = clamp(rooms[outlets.get(host)!]!, 0, amount);
    const kept = placed[host]! - admitted[host]!;
    const unused = basin.ownLevel * basin.capacity - basin.fixed - kept;
    basin.yielded = Math.max(basin.yielded, unused) + moved;
    rooms[outlets.get(host)!]! -= moved;
    return false;
  });
}

/** Raises the levels that hold back the unplaced traffic, and returns by how much. */
function raiseLevels(basins: Basin[], unplaced: Traffic[], level: number): number {
  const homes = new Uint8Array(basins.length);
  const hosts = new Uint8Array(basins.length);
  let amount = 0;
  for (const { current, amount: left } of unplaced) {
    const { home, candidates, situation } = current;
    const canStay = candidates.includes(home) && situation.presence[home] === 1;
    if (canStay) homes[home] = 1;
    for (const region of candidates) {
      if (!canStay || (region !== home && level < FULL - TOLERANCE)) hosts[region] = 1;
    }
    amount += left;
  }
  const capacity = sum(basins.map((basin, at) => (homes[at] || hosts[at] ? basin.capacity : 0)));
  if (amount <= TOLERANCE * capacity) return 0;
  const untilFull = level < FULL - TOLERANCE ? FULL - level : Infinity;
  const rise = Math.min(amount / capacity, MAX_RISE * level, untilFull);
  basins.forEach((basin, at) => {
    if (hosts[at]) basin.guestLevel = Math.max(basin.guestLevel, level + rise);
    if (hosts[at] || homes[at]) basin.ownLevel = Math.max(basin.ownLevel, level + rise);
  });
  return rise;
}
