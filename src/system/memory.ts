import { setFlagsFromString } from 'node:v8';

/**
 * A control process idles for months, so it trades a little speed for a small, steady heap. The
 * second flag spares the optimising compile of undici's HTTP parser, which alone leaves 25 MB behind.
 */
export function favourSmallMemory(): void {
  setFlagsFromString('--optimize-for-size');
  setFlagsFromString('--liftoff-only');
}
