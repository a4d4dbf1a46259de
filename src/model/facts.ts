export const CHECK_STATES = ['up', 'down', 'unknown'] as const;
type CheckState = (typeof CHECK_STATES)[number];

/** What one vantage's prober makes of a check, after rise and fall. */
export interface ProbeResult {
  state: CheckState;
  /** Why the last probe failed. */
  detail?: string;
  /** While it is unknown: what the probes showed before. */
  last?: 'up' | 'down';
}

export interface Vote extends ProbeResult {
  vantage: string;
  /** False where the vote abstains: it is stale or unknown, or its vantage is set aside. */
  counted: boolean;
}

export interface Verdict {
  up: boolean;
  votes: Vote[];
}

/** For pushed and pulled reports alike. A ratio of 1 means full. */
export const MAX_LOAD_RATIO = 100;

export interface LoadReport {
  ratio: number;
  capacity?: number;
  errorRatio?: number;
  /** Names a pulled measurement. Reports of a region that share it are one report, seen again. */
  sample?: number;
  /** For a computed result: when its input was last scraped, by the server's clock. */
  scrapedAt?: number;
}

export interface LoadFact extends LoadReport {
  /** When this node saw it arrive, on the monotonic clock. A new value means a new report. */
  arrivedMs: number;
  /** Where reporters have names: how many it adds up, and how many more are fading out of it. */
  reporters?: number;
  silentReporters?: number;
  silentNames?: string[];
  /** When the oldest of those reporters' last reports arrived, or the first report of its scrape. */
  oldestMs?: number;
  /** Reports without a name leap up and down, and this is the highest of late. */
  alternating?: boolean;
}

/** By `queryKey`: queries a second, by position in the client groups of that name's routing. */
export type QueryCounts = ReadonlyMap<string, readonly number[] | Float64Array>;

export function queryKey({ name, type }: { name: string; type: string }): string {
  return `${name} ${type}`;
}

/** Everything that the planner knows of the world. Regions are named, so facts outlive a reload. */
export interface Facts {
  /** Keys of the checks whose verdict is down. */
  down: ReadonlySet<string>;
  /** The last report of each region, however old. */
  loads: ReadonlyMap<string, LoadFact>;
  /** How far each drain has gone, from 0 to 1. */
  drains: ReadonlyMap<string, number>;
  /** The same for drains of one address, by a record's value. */
  drainedAddresses?: ReadonlyMap<string, number>;
  /** Regions that a running drill treats as lost. */
  drilled: ReadonlySet<string>;
  /** Regions whose breaker an undrain holds closed. */
  lifted?: ReadonlySet<string>;
  /** A hint at how demand divides. The same map until it changes, which alone plans nothing. */
  queries?: QueryCounts;
}
