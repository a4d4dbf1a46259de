// Whether the clients that a change takes something from still have somewhere to go.
import type { Controller, Snapshot } from '../../control/index.ts';
import type { Config } from '../../model/config.ts';
import type { Prediction } from '../../model/plan.ts';
import { Refusal } from '../../model/refusal.ts';
import { inSlices } from '../../system/breathe.ts';
import { listNames } from '../changes.ts';
import { judgeOnPresent } from '../present.ts';
import { requireRoom } from '../safety.ts';
import type { Coming } from './coming.ts';
import { needsPrediction, predictRemoval, withRemovalBegun, type Removal } from './removal.ts';
import { strandedByDrains } from './stranding.ts';

export interface Weight {
  prediction?: Prediction;
  /** The names that it leaves with clients whose regions are all drained or down. */
  stranded: string[];
}

/** `coming` is what has been accepted before it. */
export async function weigh(
  controller: Pick<Controller, 'snapshot'>,
  coming: Coming,
  change: Coming,
  dryRun = false,
): Promise<Weight> {
  const { removal } = change;
  async function findStranded(snapshot: Snapshot): Promise<string[]> {
    const isHeld = snapshot.drains.length > 0;
    const under = (config: Config): Promise<string[]> =>
      inSlices(strandedByDrains(snapshot, config, removal.narrowed));
    const after = isHeld ? await under(change.config()) : [];
    const before = new Set(after.length > 0 ? await under(coming.config()) : []);
    // Under other rules or regions, a name's stranded clients may be other ones.
    return after.filter((name) => removal.rerouted.has(name) || !before.has(name));
  }
  const judge = async (snapshot: Snapshot): Promise<Weight> => ({
    prediction: needsPrediction(snapshot, removal, dryRun)
      ? await predictRemoval(withRemovalBegun(snapshot, coming.removal), removal)
      : undefined,
    stranded: await findStranded(snapshot),
  });
  return (await judgeOnPresent(controller, judge, () => [...removal.narrowed])).result;
}

export const describeStranded = (names: string[]): string =>
  `some clients of ${listNames(names)} are left only regions that are drained or down`;

export function requireBearable(
  snapshot: Snapshot,
  { gainsRegion }: Removal,
  { prediction, stranded }: Weight,
): void {
  if (stranded.length > 0)
    throw new Refusal('conflict', `With this, ${describeStranded(stranded)}. Force it to go on.`);
  if (prediction && !gainsRegion) requireRoom(snapshot, prediction, 'Without what this removes');
}
