// Each pool is planned in positions of its own. The tables need those of the whole catalog.
import type { PoolView } from '../catalog/index.ts';
import type { NamePlan, Plan, Split, Steering } from '../model/plan.ts';
import type { PlannedPool, PlannedPools } from './pools.ts';

const widened = new WeakMap<Split, { positions: PoolView['positions']; split: Split }>();

function widenSplit(split: Split, { positions }: PoolView): Split {
  const known = widened.get(split);
  const { routings, regions } = known?.positions ?? {};
  if (routings === positions.routings && regions === positions.regions) return known!.split;
  const wide = {
    ...split,
    routing: positions.routings[split.routing]!,
    regions: split.regions.map((region) => positions.regions[region]!),
  };
  widened.set(split, { positions, split: wide });
  return wide;
}

const shifted = new WeakMap<Steering, { first: number; names: NamePlan[] }>();

/** Tables are compiled again only for plans that are new objects. */
function shiftNames(steering: Steering, first: number): NamePlan[] {
  if (first === 0) return steering.names;
  if (shifted.get(steering)?.first !== first) {
    const names = steering.names.map((name) => ({ ...name, split: first + name.split }));
    shifted.set(steering, { first, names });
  }
  return shifted.get(steering)!.names;
}

/** Every pool's answers, by position in the whole catalog. The same object until one changes. */
export function joinSteering(
  pools: PlannedPools,
  before?: { pools: PlannedPools; plan: Pick<Plan, 'steering'> },
): Steering {
  const all = [...pools.values()];
  const isSame = ({ name, positions, plan }: PlannedPool): boolean => {
    const last = before?.pools.get(name);
    return last?.positions === positions && last.plan.steering === plan.steering;
  };
  if (before?.pools.size === pools.size && all.every(isSame)) return before.plan.steering;

  const splits: Split[] = [];
  const names: NamePlan[] = [];
  names.length = all.reduce((count, { positions }) => count + positions.names.length, 0);
  for (const pool of all) {
    const { steering } = pool.plan;
    shiftNames(steering, splits.length).forEach((name, own) => {
      names[pool.positions.names[own]!] = name;
    });
    for (const split of steering.splits) splits.push(widenSplit(split, pool));
  }
  keepBesideFailingA(all, splits, names);
  return { splits, names };
}

const failureOf = ({ failingOpen, reachesSink }: Split): Split['failingOpen'] =>
  failingOpen ?? (reachesSink ? 'health' : undefined);

/** A pool withdraws an AAAA trusting that another pool's A is in service. Where it is not, the AAAA stays. */
function keepBesideFailingA(pools: PlannedPool[], splits: Split[], names: NamePlan[]): void {
  if (!splits.some((it) => it.withdrawn) || !splits.some(failureOf)) return;
  const all = pools.flatMap(({ config, positions }) =>
    config.names.map((name, own) => ({ name, at: positions.names[own]! })),
  );
  const splitAt = (at: number): Split => splits[names[at]!.split]!;
  const failing = new Map(
    all.flatMap(({ name, at }) => (name.type === 'A' ? [[name.name, failureOf(splitAt(at))]] : [])),
  );
  for (const { name, at } of all) {
    const failingOpen = failing.get(name.name);
    if (!name.foreignA || !failingOpen || !splitAt(at).withdrawn) continue;
    const kept = { ...splitAt(at), withdrawn: false, failingOpen };
    names[at] = { ...names[at]!, split: splits.push(kept) - 1 };
  }
}
