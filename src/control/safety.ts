import type { Prediction } from '../model/plan.ts';
import { plan } from '../plan/plan.ts';
import { whatIf } from '../plan/what-if.ts';
import { listNames } from './changes.ts';
import { Refusal } from './refusal.ts';
import type { Situation } from './situation.ts';

/** A drain that is still ramping counts as complete, since it will be. */
function predictorOf(situation: Situation): (without: string[]) => Prediction {
  const { config, compiled, nowMs } = situation;
  const drains = new Map([...situation.facts.drains.keys()].map((region) => [region, 1]));
  const facts = { ...situation.facts, drains };
  const { memory } = plan(config, compiled.groups, facts, situation.memory, nowMs);
  return (without) => whatIf(config, compiled.groups, facts, memory, nowMs, without);
}

export function predictLoss(situation: Situation, without: string[]): Prediction {
  return predictorOf(situation)(without);
}

export function isSurvivable({ overloaded, stranded }: Prediction): boolean {
  return overloaded.length === 0 && stranded.length === 0;
}

/** Refuses to take regions out where that would strand clients or, unless forced, overload others. */
export function requireSafeLoss(
  situation: Situation,
  regions: string[],
  force: boolean,
): Prediction {
  const prediction = predictLoss(situation, regions);
  const { stranded, overloaded } = prediction;
  const loss = `Without ${regions.join(' and ')}`;
  if (stranded.length > 0) {
    const message = `${loss}, some clients of ${listNames(stranded)} would have no allowed region. This cannot be forced.`;
    throw new Refusal('conflict', message, prediction);
  }
  if (overloaded.length > 0 && !force) {
    const loads = prediction.regions
      .filter(({ name }) => overloaded.includes(name))
      .map(({ name, predictedLoad }) => `${name} would reach ${predictedLoad?.toFixed(2)}`);
    const { ceiling } = situation.config.capacity;
    const message = `${loss}, ${loads.join(' and ')}, above the ceiling of ${ceiling}. Force it to go on.`;
    throw new Refusal('conflict', message, prediction);
  }
  return prediction;
}

/** The planner's memory stays the same object until a fact or its plan changes. */
const survivableByMemory = new WeakMap<Situation['memory'], boolean[]>();

/** By region: whether losing it alone would be safe. */
export function survivableLosses(situation: Situation): boolean[] {
  let survivable = survivableByMemory.get(situation.memory);
  if (!survivable) {
    const predict = predictorOf(situation);
    survivable = situation.config.regions.map(({ name }) => isSurvivable(predict([name])));
    survivableByMemory.set(situation.memory, survivable);
  }
  return survivable;
}
