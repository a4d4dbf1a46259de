import { clearlyFaster } from '../figures.ts';
import { Change, type Networks } from './networks.ts';

/** A held figure this far from its estimate is brought up to date, if that moves nobody. */
const DRIFT_MS = 5;
const DRIFT_RATIO = 0.2;

export interface Sample {
  /** From `networkKey`. */
  network: number;
  region: string;
  rttMs: number;
}

/** Who took a sample in. */
export interface Intake {
  node: number;
  here: boolean;
  minute: number;
}

function verdict(oneMs: number, otherMs: number): number {
  return Number(clearlyFaster(otherMs, oneMs)) - Number(clearlyFaster(oneMs, otherMs));
}

/**
 * Held figures change when one region has become clearly faster than another, and not when it has
 * merely stopped being so. A network that moved therefore moves back only for a clear gain too.
 */
function settle(networks: Networks, row: number, at: number): boolean {
  const { estimates } = networks;
  const { heldMs, rttMs } = estimates;
  const nowMs = Math.round(rttMs[at]!);
  let changed = false;
  let harmless = true;
  for (let other = networks.firstEstimates[row]!; other !== 0; other = estimates.next[other]!) {
    if (other === at || !estimates.isFirm(other)) continue;
    const otherMs = Math.round(rttMs[other]!);
    const held = verdict(heldMs[at]!, heldMs[other]!);
    const now = verdict(nowMs, otherMs);
    if (now !== 0 && now !== held) {
      [heldMs[at], heldMs[other], changed] = [nowMs, otherMs, true];
    } else if (verdict(nowMs, heldMs[other]!) !== held) harmless = false;
  }
  if (harmless && Math.abs(nowMs - heldMs[at]!) > Math.max(DRIFT_MS, nowMs * DRIFT_RATIO)) {
    [heldMs[at], changed] = [nowMs, true];
  }
  return changed;
}

export function addSample(networks: Networks, sample: Sample, intake: Intake): void {
  const { estimates } = networks;
  const region = networks.regionId(sample.region);
  const row = networks.findRow(sample.network) || networks.addRow(sample.network);
  const known = networks.findEstimate(row, region);
  const at = known || networks.addEstimate(row, region);
  const wasFirm = estimates.isFirm(at);
  estimates.add(at, sample.rttMs, intake.minute);
  networks.samples[row]!++;
  if (intake.here) networks.owned[row] = 1;

  const firm = estimates.isFirm(at);
  let changed = !known || firm !== wasFirm;
  if (changed) estimates.heldMs[at] = Math.round(estimates.rttMs[at]!);
  if (firm && settle(networks, row, at)) changed = true;
  const change = changed && firm ? Change.firm : Change.slight;
  networks.noteUnpublished(row, change);
  if (!changed) return;
  // Nodes that fold in the same samples reach the same version, whichever of them took the sample.
  networks.revisions[row]!++;
  networks.revisers[row] = intake.node;
  networks.noteFigures(row, change);
}
