import { pino } from 'pino';
import { beforeAll } from 'vitest';
import { onCleanUp } from '../support/clean-up.ts';
import { makeFolder } from '../support/folder.ts';
import { startRedis, type TestRedis } from '../support/redis.ts';
import { movableClock } from '../support/clock.ts';
import { joinWithSignals, MEMBER_TOPICS } from './member.ts';
import { open } from './stores.ts';
import { configOf } from './support.ts';

export const config = configOf({ a: 0, b: 1 }, 'majority', 500);
export const results = (a: 'up' | 'down') =>
  new Map([
    ['a', { state: a }],
    ['b', { state: 'up' as const }],
  ]);
let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis()));

interface Options {
  directory?: string;
  vantage?: string;
  version?: string;
  clock?: ReturnType<typeof movableClock>;
}

/** `prefix` names the fleet. Without one, the node is on its own. */
export async function member(prefix: string | undefined, nodeId: string, options: Options = {}) {
  const { directory, vantage = nodeId, version = '1', clock = movableClock() } = options;
  const shared = prefix === undefined ? undefined : { url: redis.url, prefix };
  const store = await open({
    nodeId,
    directory: directory ?? makeFolder(),
    clock,
    topics: MEMBER_TOPICS,
    redis: shared,
  });
  const lines: string[] = [];
  const log = pino({}, { write: (line) => void lines.push(line) });
  const fleet = joinWithSignals({ store, clock, log, nodeId, vantage, version, role: 'server' });
  const timer = setInterval(fleet.tick, 250);
  const stop = () => (clearInterval(timer), store.close());
  onCleanUp(stop);
  return { ...fleet, store, stop, logged: () => lines.join('') };
}
