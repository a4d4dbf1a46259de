import type { Config } from '../model/config.ts';
import type { Facts } from '../model/facts.ts';
import type { Groups } from '../model/group.ts';
import type { Prediction } from '../model/plan.ts';
import { balance } from './balance.ts';
import { demandOf, loadUnder } from './demand.ts';
import type { Memory, Round } from './memory.ts';
import { findCurrents, findFlows } from './model.ts';
import { plan } from './plan.ts';
import { Rank, type Situation } from './situation.ts';

/** A smaller rise in load is no harm done by the loss. */
const SLIGHT = 0.005;

/** The load once the named regions are gone, running drains have ended and caches have followed. */
export function whatIf(
  config: Config,
  groups: Groups,
  facts: Facts,
  memory: Memory,
  nowMs: number,
  without: string[],
): Prediction {
  const now = plan(config, groups, facts, memory, nowMs).memory;
  const round = now.round!;
  const { layout, regions, availability } = round;
  const lost = regions.map(({ name }) => without.includes(name));
  const gone = regions.map(({ index, name }) => lost[index]! || facts.drains.has(name));

  const presence = regions.map(() => 1);
  const situations = new Map<number, Situation>();
  const currents = findCurrents(layout, (family) => {
    const { split } = availability.families[family]!;
    if (!situations.has(split)) {
      const situation = availability.situations[split]!;
      const ranks = situation.ranks.map((rank, at) =>
        gone[at] ? Rank.drained + (rank & 1) : rank,
      );
      situations.set(split, { ...situation, ranks, presence });
    }
    return situations.get(split)!;
  });
  let flows = findFlows(layout, currents, round.gates);
  if (config.capacity.enabled && config.capacity.strategy === 'balance') {
    flows = findFlows(
      layout,
      currents,
      balance(layout, regions, currents, round.gates, flows, true),
    );
  }

  const demand = demandOf(layout, regions);
  const overloaded: string[] = [];
  const loads = regions.map((region) => {
    const { index, name, trusted } = region;
    if (!trusted) return { name };
    const isEmptied = gone[index] && !currents.some(({ candidates }) => candidates.includes(index));
    const predicted = isEmptied ? 0 : Math.max(0, loadUnder(flows, demand, region));
    const otherwise = loadUnder(now.caches!.current, demand, region);
    if (predicted > config.capacity.ceiling && predicted > otherwise + SLIGHT)
      overloaded.push(name);
    return { name, load: region.memory.report!.ratio, predictedLoad: Number(predicted.toFixed(4)) };
  });
  return { regions: loads, overloaded, stranded: findStranded(round, lost, gone) };
}

function findStranded({ layout, availability }: Round, lost: boolean[], gone: boolean[]): string[] {
  const isStranded = availability.situations.map(({ routing, ranks }) => {
    const isUsable = (region: number): boolean => !gone[region] && ranks[region]! < Rank.drilled;
    let unusable = 0;
    for (const region of layout.config.routings[routing]!.regions) {
      if (!isUsable(region)) unusable++;
    }
    return (
      unusable >= layout.shortestOrders[routing]! &&
      layout.groups[routing]!.some(
        ({ order }) => !order.some(isUsable) && order.some((region) => lost[region]),
      )
    );
  });
  const names = layout.families.flatMap(({ names }, family) =>
    isStranded[availability.families[family]!.split] ? names : [],
  );
  return [...new Set(names.map((name) => layout.config.names[name]!.name))];
}
