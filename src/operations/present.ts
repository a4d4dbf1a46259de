// A large estate's prediction takes seconds, and the loop goes on meanwhile.
import type { Controller, PlannedPool, Snapshot } from '../control/index.ts';

/** A check that flaps must not keep a drain waiting for ever. */
const MAX_TRIES = 3;

function lossesOf({ facts, plan }: PlannedPool): string[] {
  const ejected = plan.regions.filter(({ breaker }) => breaker !== 'closed');
  return [
    ...facts.down,
    ...facts.drains.keys(),
    ...(facts.drainedAddresses?.keys() ?? []),
    ...facts.drilled,
    ...ejected.map(({ name }) => name),
  ];
}

function hasWorsened(before: PlannedPool | undefined, now: PlannedPool | undefined): boolean {
  if (before === now) return false;
  if (!before || before.config !== now?.config) return true;
  const known = new Set(lossesOf(before));
  return lossesOf(now).some((loss) => !known.has(loss));
}

/** Judges again if one of the result's pools has changed or lost something in the meantime. */
export async function judgeOnPresent<Result>(
  controller: Pick<Controller, 'snapshot'>,
  judge: (snapshot: Snapshot) => Promise<Result>,
  poolsOf: (result: Result, snapshot: Snapshot) => string[],
): Promise<{ result: Result; isOutdated: boolean }> {
  for (let tries = 1; ; tries++) {
    const before = controller.snapshot();
    const result = await judge(before);
    const now = controller.snapshot();
    const pools = new Set([...poolsOf(result, before), ...poolsOf(result, now)]);
    const isOutdated = [...pools].some((pool) =>
      hasWorsened(before.pools.get(pool), now.pools.get(pool)),
    );
    if (!isOutdated || tries === MAX_TRIES) return { result, isOutdated };
  }
}
