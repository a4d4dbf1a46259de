import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

const MAX_BUFFERED_BYTES = 16 * 2 ** 20;

/** JSON lines on standard output. A reader that stalls loses lines: it must not stall failover. */
export function createLog(level: string): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({ sync: false, maxLength: MAX_BUFFERED_BYTES }),
  );
}
