// Whom drains would strand under a configuration that is not served yet, and so has no client map.
import { viewPools } from '../../catalog/index.ts';
import type { Snapshot } from '../../control/index.ts';
import type { Config } from '../../model/config.ts';
import type { DrainTarget } from '../../model/drain.ts';
import type { Facts } from '../../model/facts.ts';
import type { Steps } from '../../model/steps.ts';
import { groupAt, groupOfRule } from '../../steering/map/index.ts';
import { emptyState, newlyStranded } from '../../steering/plan/index.ts';
import { afterDrains, withDrainsBegun } from '../safety.ts';

/** The names in some pools with clients that `added` would strand, or without it, that their drains do. */
export function* strandedByDrains(
  { pools, nowMs }: Snapshot,
  config: Config,
  within: ReadonlySet<string>,
  added?: DrainTarget,
): Steps<string[]> {
  // Only a rule narrows the regions that a client may use, so these groups stand for all.
  const groups = config.routings.map((routing) => [
    groupAt(config, routing),
    ...routing.rules.map((rule) => groupOfRule(routing, rule)),
  ]);
  const names: string[] = [];
  for (const view of viewPools(config, groups)) {
    if (!within.has(view.name) || !pools.has(view.name)) continue;
    const { down, drains, drainedAddresses } = pools.get(view.name)!.facts;
    const free: Facts = { down, loads: new Map(), drains: new Map(), drilled: new Set() };
    const held = { ...free, drains, drainedAddresses };
    const [from, to] = added ? [held, withDrainsBegun(held, [added])] : [free, held];
    const before = yield* afterDrains({ ...view, facts: from, state: emptyState() }, nowMs);
    const after = yield* afterDrains({ ...before, facts: to }, nowMs);
    names.push(...newlyStranded(before.state, after.state));
  }
  return names;
}
