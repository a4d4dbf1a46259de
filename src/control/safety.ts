import type { Prediction } from '../model/plan.ts';
import { whatIf } from '../plan/what-if.ts';
import { listNames } from './changes.ts';
import { Refusal } from './refusal.ts';
import type { Situation } from './situation.ts';

/** A drain that is still ramping counts as complete, since it will be. */
export function predictLoss(situation: Situation, without: string[]): Prediction {
  const { config, compiled, facts, memory, nowMs } = situation;
  const drains = new Map([...facts.drains.keys()].map((region) => [region, 1]));
  return whatIf(config, compiled.groups, { ...facts, drains }, memory, nowMs, without);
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

const survivableByTurn = new WeakMap<Situation, boolean[]>();

/** By region: whether losing it alone would be safe. Readers of one turn share the work. */
export function survivableLosses(situation: Situation): boolean[] {
  const survivable =
    survivableByTurn.get(situation) ??
    situation.config.regions.map(({ name }) => isSurvivable(predictLoss(situation, [name])));
  survivableByTurn.set(situation, survivable);
  return survivable;
}
