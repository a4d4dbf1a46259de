import { z } from 'zod';

export const eventSchema = z.object({
  id: z.string(),
  time: z.iso.datetime(),
  node: z.string().describe('The node that saw it, or that took the request'),
  type: z.enum(['health', 'weight', 'drain', 'drill', 'config', 'alert', 'node']),
  message: z.string(),
  reason: z.string().optional(),
  region: z.string().optional(),
  pool: z.string().optional(),
  pools: z.array(z.string()).optional().describe('Where it sums up the same change in several'),
  address: z.string().optional(),
  manifest: z.string().optional(),
  names: z.array(z.string()).optional().describe('Every name that it concerns'),
  by: z.string().optional().describe('The name of the token that asked for it'),
});

export type Event = z.infer<typeof eventSchema>;

/** An event before the log has stamped it. */
export type EventDraft = Omit<Event, 'id' | 'time' | 'node'>;

export interface EventSink {
  /** Tells the fleet of something that this node saw. It is on disk within a second. */
  emit(draft: EventDraft): void;
  /** Tells of an operator's action, and resolves once it is on disk. An id is told once. */
  record(draft: EventDraft, id?: string): Promise<void>;
}
