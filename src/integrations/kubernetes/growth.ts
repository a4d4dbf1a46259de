// An EndpointSlice does not tell a pod that is starting from one that has failed. A Service that
// grows has lost nothing, so it is measured against the size that it had.
import type { Readiness } from './objects.ts';

/** Pods that take longer than this are missing, and replicas of the agent come to the same count. */
const START_MS = 300_000;

export interface Size extends Omit<Readiness, 'service'> {
  /** Since when it has had more endpoints than `total`. */
  growingMs?: number;
}

export function resize(before: Size | undefined, { ready, total }: Size, nowMs: number): Size {
  const reached = Math.max(before?.total || total, ready);
  const growingMs = before?.growingMs ?? nowMs;
  return reached >= total || nowMs - growingMs >= START_MS
    ? { ready, total }
    : { ready, total: reached, growingMs };
}
