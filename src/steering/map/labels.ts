import type { Config, Routing, Rule } from '../../model/config.ts';
import type { ClientGroup } from '../../model/group.ts';
import { addVector, centreOf, type Vector } from '../../model/place.ts';
import { OperatorError } from '../../model/problem.ts';
import type { Cell } from './cells.ts';
import { CARRIES_IPV4, FIRST_GROUP } from './client-map.ts';
import { decideHome, groupOfDecision, type Decision } from './decide.ts';
import { nearestFinder } from './nearest.ts';
import { usesDistance, usesLatency } from './order.ts';
import { rulesByKey } from './rules.ts';

const MAX_GROUPS = 2 ** 16 - FIRST_GROUP;
const ROUTED = -1;

export interface Labelling {
  /** By cell. */
  labels: Uint16Array;
  groups: ClientGroup[];
  unlocated: number;
}

function decisionOfNearest(nearest: number): Decision {
  const leaders = [0, 8, 16].map((shift) => (nearest >> shift) & 255).filter((each) => each < 255);
  return leaders.length > 0 ? { by: 'distance', leaders } : { by: 'default' };
}

/**
 * Comes to what `decide` would for every cell, from flat arrays: a thousand routings make tens of
 * millions of decisions. Groups are numbered as they appear, so routings that divide cells alike
 * get equal labels.
 */
export function cellLabeller(
  config: Config,
  cells: Cell[],
  sizes: Float64Array,
): (routing: Routing) => Labelling {
  const findNearest = nearestFinder(cells, config.regions.length);
  const blocks = Int8Array.from(cells, ({ block }) => block ?? ROUTED);
  const measured = Uint8Array.from(cells, ({ client }) => Number(client.evidence.length > 0));
  const directions = cells.map(({ positions }) => {
    const length = Math.hypot(...positions) || 1;
    return positions.map((part) => part / length) as Vector;
  });
  const keyLists: string[][] = [];
  const byKeys = new Map<string, number>();
  const keyListOfCell = Uint32Array.from(cells, ({ client: { keys } }) => {
    if (!byKeys.has(keys.join())) byKeys.set(keys.join(), keyLists.push(keys) - 1);
    return byKeys.get(keys.join())!;
  });

  return (routing) => {
    const groups: ClientGroup[] = [];
    const positions: Vector[] = [];
    const byContent = new Map<string, number>();
    const known = new Map<Rule | number, number>();
    /** `key` is the same for the same decision. */
    function add(key: Rule | number, decision: Decision): number {
      const group = groupOfDecision(config, routing, decision);
      const content = `${group.order.join()} ${group.spread} ${group.fenced}`;
      const index = byContent.get(content) ?? groups.push(group) - 1;
      byContent.set(content, index);
      positions[index] ??= [0, 0, 0];
      known.set(key, index);
      return index;
    }

    const rules = rulesByKey(routing);
    const ruleOfKeys = keyLists.map((keys) => rules.get(keys.find((key) => rules.has(key)) ?? ''));
    const nearest = findNearest(usesDistance(routing) ? routing.regions : []);
    const byLatency = usesLatency(routing);
    const unlocated = add(0xffffff, { by: 'default' });
    const labels = new Uint16Array(cells.length);
    for (let cell = 0; cell < labels.length; cell++) {
      const rule = ruleOfKeys[keyListOfCell[cell]!];
      const block = blocks[cell]!;
      const home =
        !rule && byLatency && measured[cell] === 1 && block !== CARRIES_IPV4
          ? decideHome(routing, cells[cell]!.client)
          : undefined;
      let group: number;
      if (rule) group = known.get(rule) ?? add(rule, { by: 'rule', rule });
      else if (home?.by === 'latency') {
        const key = -home.leaders.reduce((sum, region) => sum * 256 + region + 1, 0);
        group = known.get(key) ?? add(key, home);
      } else if (block === ROUTED) {
        const key = nearest[cell]!;
        group = known.get(key) ?? add(key, decisionOfNearest(key));
      } else {
        labels[cell] = block;
        continue;
      }
      labels[cell] = FIRST_GROUP + group;
      groups[group]!.size += sizes[cell]!;
      addVector(positions[group]!, directions[cell]!, sizes[cell]!);
    }
    groups.forEach((group, at) => (group.centre = centreOf(positions[at]!)));
    if (groups.length > MAX_GROUPS) {
      throw new OperatorError(`A name divides its clients into more than ${MAX_GROUPS} groups`);
    }
    return { labels, groups, unlocated };
  };
}
