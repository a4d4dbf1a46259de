import type { NamePlan } from '../../../model/plan.ts';
import type { Topology } from '../topology.ts';
import { Priority, priorityOf } from './priority.ts';
import { leftOf, rankFamily, warmthOf } from './rank.ts';
import type { HealthLevels, RankedFamily, Ranking, RegionLevels } from './rank.ts';
import { withdrawAaaa } from './withdrawal.ts';

export interface Rankings {
  base: RegionLevels;
  health: HealthLevels;
  distinct: Ranking[];
  /** By family. `split` is a position in `distinct`. */
  families: NamePlan[];
  // The rest are by region.
  /** For how many names all its records are down. */
  namesDown: number[];
  /** For how many names it is below `min_healthy`. */
  namesShort: number[];
  /** For how many names it has only a fence's sink. */
  namesEmpty: number[];
  /** The part of its weight that is given out. A name that is all down there says nothing of that. */
  servingParts: number[];
}

export function findRankings(
  topology: Topology,
  base: RegionLevels,
  health: HealthLevels,
): Rankings {
  const ranked = rankFamilies(topology, base, health);
  const distinct: Ranking[] = [];
  const positions = new Map<string, number>();
  const rankings = withdrawAaaa(
    topology,
    ranked.map(({ ranking }) => ranking),
  );
  const families = rankings.map((ranking, family): NamePlan => {
    if (!positions.has(ranking.key)) positions.set(ranking.key, distinct.push(ranking) - 1);
    const { serving, left, kept } = ranked[family]!;
    return { split: positions.get(ranking.key)!, serving, left, kept };
  });
  const servingParts = findServingParts(topology, ranked);
  return { base, health, distinct, families, servingParts, ...countNames(topology, ranked) };
}

function rankFamilies(
  { families, weights }: Topology,
  base: RegionLevels,
  health: HealthLevels,
): RankedFamily[] {
  const ones = weights.map(() => 1);
  // Most families have nothing amiss, and then those of one profile rank alike.
  const untouched = new Map<number, RankedFamily>();
  return families.map((family) => {
    const isTouched = family.records.some(
      (record) =>
        record.healthy !== undefined ||
        warmthOf(record, health) < 1 ||
        leftOf(record, family.spill, health) < 1,
    );
    if (isTouched) return rankFamily(family, base, health, ones);
    const ranked = untouched.get(family.profile) ?? rankFamily(family, base, health, ones);
    untouched.set(family.profile, ranked);
    return ranked;
  });
}

function findServingParts({ families, weights }: Topology, ranked: RankedFamily[]): number[] {
  const [all, given] = [new Float64Array(weights.length), new Float64Array(weights.length)];
  families.forEach(({ records }, family) => {
    const { serving } = ranked[family]!;
    for (let at = 0; at < records.length; at++) {
      const { region, weight } = records[at]!;
      all[region]! += weight;
      if (serving[at]) given[region]! += weight;
    }
  });
  return weights.map((_, region) => given[region]! / all[region]! || 1);
}

function countNames(
  { families, weights }: Topology,
  ranked: RankedFamily[],
): Pick<Rankings, 'namesDown' | 'namesShort' | 'namesEmpty'> {
  function count(kind: 'down' | 'short' | 'empty'): number[] {
    const counts = weights.map(() => 0);
    ranked.forEach((family, at) => {
      for (const region of family[kind]) counts[region]! += families[at]!.names.length;
    });
    return counts;
  }
  return { namesDown: count('down'), namesShort: count('short'), namesEmpty: count('empty') };
}

/** Each family's ranking as it would be with some regions drained, and other ramp weights. */
export function withDrained(
  topology: Topology,
  { distinct, families }: Rankings,
  drained: boolean[],
  rampWeights: number[],
): Ranking[] {
  const changed = distinct.map((ranking): Ranking => {
    const { priorities, keptParts, weights, spill } = ranking;
    return {
      ...ranking,
      priorities: priorities.map((priority, region) =>
        drained[region] ? priorityOf(Priority.drained, weights[region] === 0) : priority,
      ),
      rampWeights: keptParts.map((part, region) => part * (spill ? rampWeights[region]! : 1)),
    };
  });
  return withdrawAaaa(
    topology,
    families.map(({ split }) => changed[split]!),
  );
}

export function rankingOf({ distinct, families }: Rankings, family: number): Ranking {
  return distinct[families[family]!.split]!;
}
