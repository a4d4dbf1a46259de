import { withoutPause } from '../../model/steps.ts';
import { predictLoads, type CapacityState } from './capacity/index.ts';

/**
 * The part of a region's present clients that the others could take without passing the ceiling, by
 * the same prediction that judges a drain. It is below 0 where they have too many already.
 */
export function partThatFits(
  state: CapacityState,
  drains: ReadonlyMap<string, number>,
  leaving: string,
): number {
  if (!state.last) return 0;
  const { regions, capacity } = state.last.topology.config;
  const gone = regions.map(({ name }) => name === leaving || drains.has(name));
  // A part does not spread as evenly as the whole would, so it stops short of the ceiling.
  const aim = (capacity.highWatermark + capacity.ceiling) / 2;
  const parts = withoutPause(predictLoads(state, gone)).map((load, index) => {
    if (!load || gone[index] || load.high <= Math.max(capacity.ceiling, load.otherwise)) return 1;
    // Between the two, clients are neither moved nor taken back.
    if (load.otherwise > aim && load.otherwise <= capacity.ceiling) return 0;
    return (aim - load.otherwise) / (load.high - load.otherwise);
  });
  return Math.min(1, ...parts);
}
