// A manifest may wait for seconds between being accepted and being served. What is judged meanwhile
// must be safe with it too.
import type { Assembly, Manifest } from '../../catalog/sources/index.ts';
import { findPlaces, pairItems } from '../../control/index.ts';
import type { Controller, Live, Reloader, Snapshot } from '../../control/index.ts';
import type { Config } from '../../model/config.ts';
import { describeTarget, type DrainTarget } from '../../model/drain.ts';
import { Refusal } from '../../model/refusal.ts';
import { inSlices } from '../../system/breathe.ts';
import { listNames } from '../changes.ts';
import { predictDrain } from '../drain-safety.ts';
import { requireRoom } from '../safety.ts';
import { removalOf, withRemovalBegun, type Removal } from './removal.ts';
import { strandedByDrains } from './stranding.ts';

/** What accepted manifests have yet to take out of the answers. */
export interface Coming {
  removal: Removal;
  config(): Config;
}

export function followComing(
  { controller, reloader, live }: { controller: Controller; reloader: Reloader; live: Live },
  accepted: () => Manifest[],
): () => Coming {
  // A build is in force a while before it is signed and in the snapshot.
  let served: Assembly | undefined;
  controller.onTurn(({ config }) => {
    if (config === reloader.inForce().config) served = reloader.inForce();
  });
  return () => {
    const [inForce, all] = [reloader.inForce(), accepted()];
    return {
      removal: removalOf(pairItems(served ?? inForce, live.assemble(inForce.basis, all))),
      config: () => live.build(inForce.basis, all).config,
    };
  };
}

export async function requireSafeWithComing(
  snapshot: Snapshot,
  coming: Coming,
  target: DrainTarget,
  within?: string[],
): Promise<void> {
  const { removal } = coming;
  if (!findPlaces(snapshot.config, target, within).some(({ pool }) => removal.narrowed.has(pool)))
    return;
  const loss = `Without ${describeTarget(target)}, and with a manifest that waits to be served`;
  const config = coming.config();
  const pools = new Set(findPlaces(config, target, within).map(({ pool }) => pool));
  const stranded = await inSlices(strandedByDrains(snapshot, config, pools, target));
  const prediction = await predictDrain(withRemovalBegun(snapshot, removal), target, within);
  if (stranded.length > 0) {
    const message = `${loss}, some clients of ${listNames(stranded)} would have no allowed region. Force it to go on.`;
    throw new Refusal('conflict', message, { ...prediction, stranded });
  }
  requireRoom(snapshot, prediction, loss, target.pool);
}
