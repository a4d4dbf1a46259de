// Every node watches a drill, and any of them may fail it. So the one that writes the verdict first
// asks the others what they saw. A node that saw a failure stores that in place of an answer.
import { z } from 'zod';
import type { ObservationTopic, Store } from '../../model/store.ts';
import { DAY_MS } from '../../model/time.ts';

const stanceSchema = z.enum(['watching', 'asking', 'satisfied']);

export type Stance = z.infer<typeof stanceSchema>;

/** By drill id. It outlasts the longest drill. */
export const DRILL_WITNESSES: ObservationTopic<Stance> = {
  kind: 'observation',
  name: 'drill-witness',
  schema: stanceSchema,
  lifeMs: 2 * DAY_MS,
  volatile: true,
};

export function peersWith(store: Store, id: string, stance: Stance): string[] {
  return store
    .observations(DRILL_WITNESSES)
    .filter(({ own, key, value }) => !own && key === id && value === stance)
    .map(({ node }) => node);
}
