import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { LIFE_MINUTES } from './estimates.ts';
import type { Encoded } from './share.ts';
import type { ObservationTopic } from '../../model/store.ts';

const MAX_UNPACKED_BYTES = 32 * 2 ** 20;

const packedSchema = z.object({
  format: z.literal(1),
  node: z.uint32(),
  /** Orders one node's batches of samples and writes of a shard, and neighbours' times across the fleet. */
  sequence: z.number().optional(),
  regions: z.array(z.string().max(255)),
  words: z.string(),
});

export type Packed = z.infer<typeof packedSchema>;

/** The last few seconds' samples, so that those for one network add up wherever they arrive. */
export const SAMPLES: ObservationTopic<Packed> = {
  kind: 'observation',
  name: 'latency-samples',
  schema: packedSchema,
  lifeMs: 15_000,
  volatile: true,
};

/** The estimates by shard, for restarts and new nodes, and to settle any difference. */
export const ESTIMATES: ObservationTopic<Packed> = {
  kind: 'observation',
  name: 'latency',
  schema: packedSchema,
  lifeMs: LIFE_MINUTES * 60_000,
};

/** Neighbours' times in each node's map. Every node builds on the latest, so that all agree. */
export const NEIGHBOURS: ObservationTopic<Packed> = { ...ESTIMATES, name: 'latency-pools' };

export function pack(node: number, { regions, words }: Encoded): Packed {
  return {
    format: 1,
    node,
    regions,
    words: deflateRawSync(words, { level: 1 }).toString('base64'),
  };
}

export function unpack({ regions, words }: Packed): Encoded {
  const bytes = inflateRawSync(Buffer.from(words, 'base64'), {
    maxOutputLength: MAX_UNPACKED_BYTES,
  });
  return { regions, words: new Uint32Array(new Uint8Array(bytes).buffer) };
}
