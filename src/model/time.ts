export interface Clock {
  /** Never steps, and means nothing outside this process. All ages come from it. */
  monotonicMs(): number;
  /** For people, and for deadlines that must outlive the process. It orders nothing. */
  wallMs(): number;
}

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: HOUR_MS, d: DAY_MS };

/** Reads `500ms`, `10s`, `5m` or `1h30m` as milliseconds. A bare number is seconds. */
export function parseDuration(value: string | number): number | undefined {
  const text = String(value).replace(/\s/g, '').toLowerCase();
  if (/^\d{1,9}(\.\d+)?$/.test(text)) return Number(text) * 1000;
  if (!/^(\d{1,9}(\.\d+)?(ms|s|m|h|d))+$/.test(text)) return undefined;
  return [...text.matchAll(/([\d.]+)([a-z]+)/g)].reduce(
    (total, [, amount, unit]) => total + Number(amount) * UNIT_MS[unit!]!,
    0,
  );
}

export function formatDuration(durationMs: number): string {
  if (durationMs < 1000) return `${Math.round(durationMs)}ms`;
  if (durationMs < 60_000) return `${Number((durationMs / 1000).toFixed(1))}s`;
  const seconds = Math.round(durationMs / 1000);
  return [`${Math.floor(seconds / 3600)}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`]
    .filter((part) => !part.startsWith('0'))
    .join('');
}
