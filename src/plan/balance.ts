import { demandOf, guestLoad, loadUnder } from './demand.ts';
import { fill, type Basin, type Traffic } from './fill.ts';
import { floorOf } from './halve.ts';
import type { Layout } from './layout.ts';
import { lumpyLevel } from './lumps.ts';
import { findFlows, type Current } from './model.ts';
import type { Region } from './region.ts';
import { openGates, type Gates } from './route.ts';
import { aimFor } from './stalls.ts';
import type { Flows } from './trail.ts';

/** Less than this part of a region's capacity is no load to speak of. */
const SLIGHT = 0.002;

/**
 * The gates that `balance` wants. `flows` are what the present gates give. They stand until a
 * region is headed out of the band, or `upset` says that the regions in service have changed.
 */
export function balance(
  layout: Layout,
  regions: Region[],
  currents: Current[],
  gates: Gates,
  flows: Flows,
  upset: boolean,
): Gates {
  if (!regions.some(({ trusted }) => trusted)) {
    return { ...openGates(regions.length), keep: gates.keep };
  }
  const { highWatermark, lowWatermark, minWeight } = layout.config.capacity;
  const demand = demandOf(layout, regions);
  const headed = regions.map((region) => loadUnder(flows, demand, region));
  const hosted = regions.map((region) => guestLoad(flows, demand, region));

  // Both the report and the forecast must agree, or a move still under way would be made twice.
  const hot = regions.filter(
    ({ index, trusted, memory }) =>
      headed[index]! > highWatermark &&
      (upset || hosted[index]! > SLIGHT || (trusted && memory.arrivals! > highWatermark)),
  );
  const cool = regions.filter(
    ({ index, trusted, memory }) =>
      (memory.keep < 1 || memory.admit < 1) &&
      headed[index]! < lowWatermark &&
      (!trusted || memory.arrivals! < lowWatermark),
  );
  if (
    !upset &&
    hot.length === 0 &&
    cool.length === 0 &&
    !regions.some(({ memory }) => memory.shaken)
  )
    return gates;

  const { traffic, fixed, movable } = sortTraffic(currents, demand);
  const target = (highWatermark + lowWatermark) / 2;
  const reporters = regions.filter(({ trusted }) => trusted).length;
  const basins = regions.map((region): Basin => {
    const { index, capacity, trusted, memory } = region;
    const pinned = fixed[index]! + (memory.unmoved ?? 0) * capacity;
    const staying = (pinned + movable[index]! * memory.keep) / capacity;
    const resized = cool.includes(region) || (hot.includes(region) && staying > highWatermark);
    const held = memory.keep < 1 ? staying : Math.max(staying, highWatermark);
    const inBand = headed[index]! <= highWatermark;
    const guestLevel = inBand ? Math.max(target, headed[index]!) : target;
    return {
      capacity,
      fixed: pinned,
      yielded: 0,
      ownLevel: memory.shaken ? lumpyLevel(region) : resized ? aimFor(target, region) : held,
      // One region's reports say nothing of the room elsewhere, so its spill follows the order.
      guestLevel: trusted || reporters > 1 ? guestLevel : Infinity,
      leastKeep: trusted ? floorOf(minWeight, layout.weights[index]!) : memory.keep,
      mostKeep: trusted ? 1 : memory.keep,
    };
  });
  const proposal = fill(basins, traffic, minWeight, target);
  if (upset) return proposal;

  const proposed = findFlows(layout, currents, proposal);
  const gain = (region: Region): number =>
    loadUnder(proposed, demand, region) - headed[region.index]!;
  const margin = (highWatermark - lowWatermark) / 4;
  const worthwhile =
    hot.some((region) => -gain(region) > margin) ||
    regions.some((region) => region.memory.shaken && gain(region) > margin) ||
    cool.some(
      (region) => gain(region) > SLIGHT || proposal.keep[region.index]! > region.memory.keep,
    );
  return worthwhile ? proposal : gates;
}

/** Separates the load that has a choice of region from the load that has none. */
function sortTraffic(
  currents: Current[],
  demand: number[],
): { traffic: Traffic[]; fixed: number[]; movable: number[] } {
  const fixed = [...demand];
  const movable = demand.map(() => 0);
  const traffic: Traffic[] = [];
  for (const current of currents) {
    const { home, part, candidates, situation } = current;
    const amount = Math.max(0, demand[home]!) * part;
    fixed[home]! -= amount;
    if (candidates.length === 1) fixed[candidates[0]!]! += amount;
    else if (amount > 0) {
      traffic.push({ current, amount });
      if (candidates.includes(home)) movable[home]! += amount * situation.presence[home]!;
    }
  }
  return { traffic, fixed, movable };
}
