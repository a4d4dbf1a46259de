import { MAX_RTT_MS } from '../../steering/map/index.ts';
import { LIFE_MINUTES } from './estimates.ts';
import { Change, type Networks } from './networks.ts';
import type { Sample } from './sample.ts';

/** Samples or rows, as they travel between nodes. Regions are positions in `regions`. */
export interface Encoded {
  regions: string[];
  words: Uint32Array;
}

const SAMPLE_WORDS = 3;
/** The key's two halves, the version's three parts, and the number of estimates. */
const ROW_WORDS = 6;
/** The region with the held time, the estimate with its weight, and the minute. */
const ESTIMATE_WORDS = 3;
const STEPS_PER_MS = 16;
const HIGH = 2 ** 32;

function regionAt({ regions }: Encoded, index: number): string {
  if (index >= regions.length) throw new Error('It refers to a region that it does not name');
  return regions[index]!;
}

function keyAt({ words }: Encoded, at: number): number {
  const key = words[at]! * HIGH + words[at + 1]!;
  if (key >= 2 ** 24 && Math.floor(key / 2 ** 48) !== 1)
    throw new Error('It has an invalid network');
  return key;
}

export function packSamples(networks: Networks, samples: Sample[]): Encoded {
  const words = new Uint32Array(samples.length * SAMPLE_WORDS);
  samples.forEach(({ network, region, rttMs }, index) => {
    words[index * SAMPLE_WORDS] = network / HIGH;
    words[index * SAMPLE_WORDS + 1] = network;
    words[index * SAMPLE_WORDS + 2] = (networks.regionId(region) << 16) | Math.round(rttMs);
  });
  return { regions: [...networks.regionNames], words };
}

export function* unpackSamples(encoded: Encoded): Generator<Sample> {
  for (let at = 0; at + SAMPLE_WORDS <= encoded.words.length; at += SAMPLE_WORDS) {
    const word = encoded.words[at + 2]!;
    const rttMs = Math.min(MAX_RTT_MS, word & 0xffff);
    yield { network: keyAt(encoded, at), region: regionAt(encoded, word >>> 16), rttMs };
  }
}

export function packRows(networks: Networks, rows: number[]): Encoded {
  const { regions, heldMs, rttMs, weights, minutes } = networks.estimates;
  const words: number[] = [];
  for (const row of rows) {
    const key = networks.keys[row]!;
    const estimates = networks.estimatesOf(row);
    words.push(Math.floor(key / HIGH), key % HIGH);
    words.push(networks.revisions[row]!, networks.revisers[row]!, networks.samples[row]!);
    words.push(estimates.length);
    for (const at of estimates) {
      const estimate = Math.round(rttMs[at]! * STEPS_PER_MS) * 256 + weights[at]!;
      words.push(regions[at]! * 2 ** 16 + heldMs[at]!, estimate, minutes[at]!);
    }
  }
  return { regions: [...networks.regionNames], words: new Uint32Array(words) };
}

/** Whose rows they are, by the numbers that nodes go by, and when they are read. */
export interface Delivery {
  publisher: number;
  self: number;
  minute: number;
}

/** The row with the later version wins on every node, and one node is left to publish it. */
function mergeRow(networks: Networks, encoded: Encoded, start: number, delivery: Delivery): void {
  const { words } = encoded;
  const { estimates, owned, revisions, revisers, samples } = networks;
  const key = keyAt(encoded, start);
  const [revision, reviser, sampleCount] = [
    words[start + 2]!,
    words[start + 3]!,
    words[start + 4]!,
  ];
  const live: { region: number; at: number }[] = [];
  for (let index = 0; index < words[start + 5]!; index++) {
    const at = start + ROW_WORDS + index * ESTIMATE_WORDS;
    const region = networks.regionId(regionAt(encoded, words[at]! >>> 16));
    if (delivery.minute - words[at + 2]! < LIFE_MINUTES) live.push({ region, at });
  }
  let row = networks.findRow(key);
  if (live.length === 0 || (row === 0 && networks.isFull)) return;
  row ||= networks.addRow(key);

  const lead =
    revision - revisions[row]! || reviser - revisers[row]! || sampleCount - samples[row]!;
  for (const { region, at } of live) {
    const known = networks.findEstimate(row, region);
    if (known && lead <= 0) continue;
    const estimate = known || networks.addEstimate(row, region);
    const [wasFirm, wasMs] = [estimates.isFirm(estimate), estimates.heldMs[estimate]];
    const rttMs = Math.min(MAX_RTT_MS, (words[at + 1]! >>> 8) / STEPS_PER_MS);
    estimates.adopt(
      estimate,
      rttMs,
      words[at + 1]! & 255,
      Math.min(delivery.minute, words[at + 2]!),
    );
    estimates.heldMs[estimate] = words[at]!;
    const firm = estimates.isFirm(estimate);
    if (!known || firm !== wasFirm || estimates.heldMs[estimate] !== wasMs) {
      networks.noteRoundTrips(row, firm || wasFirm ? Change.firm : Change.slight);
    }
  }

  const { publisher, self } = delivery;
  if (lead > 0) [revisions[row], revisers[row], samples[row]] = [revision, reviser, sampleCount];
  if (publisher === self) owned[row] = 1;
  else if (networks.estimatesOf(row).length > live.length) return;
  else if (lead > 0 || (lead === 0 && publisher > self)) {
    networks.noteUnpublished(row, Change.slight);
    owned[row] = 0;
  } else if (lead === 0) {
    // The publisher may have taken the row up after it last heard from this node, which wins the tie.
    networks.noteUnpublished(row, Change.slight);
  } else if (sampleCount >= samples[row]!) {
    // The publisher has seen as much as this node, yet settled otherwise: it must hear of this.
    owned[row] = 1;
    networks.noteUnpublished(row, Change.firm);
  }
}

export function mergeRows(networks: Networks, encoded: Encoded, delivery: Delivery): void {
  const { words } = encoded;
  for (let start = 0; start < words.length;) {
    const end = start + ROW_WORDS + (words[start + 5] ?? 0) * ESTIMATE_WORDS;
    if (end > words.length) throw new Error('It is cut short');
    mergeRow(networks, encoded, start, delivery);
    start = end;
  }
}
