import type { Prediction } from '../model/plan.ts';
import { createBreather, inSlices } from '../system/breathe.ts';
import { afterDrains, isSurvivable, predictRegionLoss, type Predictable } from './safety.ts';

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

/** By region. Probes and planning go on meanwhile. */
export async function survivableLosses(
  pool: Predictable,
  nowMs: number,
  breathe = createBreather(),
): Promise<Loss[]> {
  const settled = await inSlices(afterDrains(pool, nowMs), breathe);
  const losses: Loss[] = [];
  for (const { name } of pool.config.regions)
    losses.push(lossOf(name, await inSlices(predictRegionLoss(settled, nowMs, [name]), breathe)));
  return losses;
}
