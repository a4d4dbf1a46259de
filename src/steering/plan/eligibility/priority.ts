import type { FailingOpen } from '../../../model/plan.ts';

/**
 * How good a last resort a region is. Clients go only to the regions of the lowest number that
 * they are allowed. A standby comes just after the others of its kind.
 */
export const Priority = {
  available: 0,
  /** Below `min_healthy`, for a name that then leaves it no clients. */
  short: 2,
  /** Draining or half-open, for a name whose clients no ramp may split. */
  held: 4,
  drilled: 6,
  ejected: 8,
  down: 10,
  drained: 12,
  drainedAndDown: 14,
  /** It has nothing but a fence's sink. */
  empty: 16,
} as const;

export function priorityOf(kind: number, isStandby: boolean): number {
  return isStandby ? kind + 1 : kind;
}

/** The priority of the regions that would serve clients of this order. */
export function bestOf({ priorities }: { priorities: Uint8Array }, order: number[]): number {
  return order.reduce((best, region) => Math.min(best, priorities[region]!), Infinity);
}

export function isInService(priority: number): boolean {
  return priority < Priority.drilled;
}

export function failingOpenAt(priority: number): FailingOpen | undefined {
  if (priority >= Priority.empty) return 'health';
  if (priority >= Priority.drained) return 'drain';
  if (priority >= Priority.ejected) return 'health';
  return isInService(priority) ? undefined : 'drill';
}
