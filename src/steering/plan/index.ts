/**
 * The planner decides where every client goes. It reads no clock and changes none of its arguments,
 * so serving, explain, what-if and the simulator all run this same code. `round.ts` runs six steps:
 *
 * 1. Judge how traffic divides (`traffic.ts`), and which load reports to steer by (`reports.ts`).
 * 2. Judge which regions are eligible for each name, from health, drains, drills and the breaker.
 *    Each gets a priority and a ramp weight (`eligibility/`).
 * 3. Steer by capacity: estimate demand, and set the fraction of its own clients that each region
 *    keeps and of others' that it admits (`capacity/`).
 * 4. Route each client group down its order of regions, by those priorities and fractions. The
 *    shares that result are what DNS answers with (`splits.ts`).
 * 5. Tell each region's proxies what to keep, forward and shed until caches follow (`feed.ts`).
 * 6. Describe each region in sentences for the operator (`describe.ts`).
 *
 * A step takes the results of those before it, and returns its own next state. Two things pass
 * backwards, from one round to the next: which regions are bursty, and what the feeds said.
 *
 * Traffic is grouped in two ways. A family is the names that always get the same plan. A stream is
 * the clients of one family that share a client group and a home region.
 */
export { describeSpill } from './describe.ts';
export { describeForName, overruledIn } from './describe-name.ts';
export { stepsOf } from './eligibility/index.ts';
export { plan, planInSteps, reroute } from './round.ts';
export {
  adoptRegions,
  adoptState,
  reflectTimes,
  savedRegionSchema,
  savedStateSchema,
  saveState,
  type SavedRegion,
  type SavedState,
} from './saved.ts';
export { meanSpills } from './spill.ts';
export { emptyState, keptFraction, type Planned, type PlannerState } from './state.ts';
export { newlyStranded, whatIf } from './what-if.ts';
