import type { Prediction } from '../model/plan.ts';
import type { PlannedPool } from '../control/index.ts';
import type { SavedState } from '../steering/plan/index.ts';
import { createBreather } from '../system/breathe.ts';
import { isSurvivable, predictorOf } from './safety.ts';

type Given = Pick<PlannedPool, 'config' | 'groups' | 'facts'>;

/** What the process that works out survivability is sent. */
export interface SurveyInput {
  pools: (Given & { saved: SavedState })[];
  nowMs: number;
}

/** What what-if says of one region's loss. */
export interface Loss {
  survivable: boolean;
  /** The other region that would be fullest, where reports support a figure. */
  fullest?: { region: string; low: number; high: number };
}

function lossOf(lost: string, prediction: Prediction): Loss {
  let fullest: Loss['fullest'];
  for (const { name, load, predictedLow: low, predictedHigh: high } of prediction.regions) {
    // Nothing is known of what would move.
    if (name === lost && load === undefined) return { survivable: isSurvivable(prediction) };
    if (name === lost || low === undefined || high === undefined) continue;
    if (high > (fullest?.high ?? 0)) fullest = { region: name, low, high };
  }
  return { survivable: isSurvivable(prediction), fullest };
}

/** By region. Probes and planning go on between two predictions. */
export async function survivableLosses(
  pool: Given & Pick<PlannedPool, 'state'>,
  nowMs: number,
  breathe = createBreather(),
): Promise<Loss[]> {
  const predict = predictorOf(pool, nowMs);
  const losses: Loss[] = [];
  for (const { name } of pool.config.regions) {
    await breathe();
    losses.push(lossOf(name, predict([name])));
  }
  return losses;
}
