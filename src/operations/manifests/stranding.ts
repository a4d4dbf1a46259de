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

/** The names in some pools that their drains, and one more if it is given, leave with stranded clients. */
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
    const held = withDrainsBegun({ ...free, drains, drainedAddresses }, added ? [added] : []);
    const before = yield* afterDrains({ ...view, facts: free, state: emptyState() }, nowMs);
    const after = yield* afterDrains({ ...before, facts: held }, nowMs);
    names.push(...newlyStranded(before.state, after.state));
  }
  return names;
}
