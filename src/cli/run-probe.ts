import { loadConfiguration } from '../config/load.ts';
import { joinFleet, PROBE_TOPICS } from '../control/fleet.ts';
import { coalesce, createQueue } from '../control/queue.ts';
import { messageOf, OperatorError } from '../model/problem.ts';
import { startProber } from '../probe/prober.ts';
import { openStore } from '../store/open.ts';
import { systemClock as clock } from '../system/clock.ts';
import { createLog } from '../system/log.ts';
import { VERSION } from '../system/package.ts';
import type { MemberOptions } from './options.ts';

const TICK_MS = 250;

export async function runProbe(options: MemberOptions & { config: string }): Promise<void> {
  const { nodeId, vantage = nodeId, redis: url } = options;
  if (!url) throw new OperatorError('A probe sends its votes through Redis: give it --redis URL.');
  let { config } = loadConfiguration(options.config);
  const log = createLog(options.logLevel);
  const queue = createQueue();
  const reload = coalesce(queue, async () => {
    try {
      await adopt(loadConfiguration(options.config).config);
    } catch (error) {
      log.error({ reason: messageOf(error) }, 'A reload was refused; the old checks keep running');
    }
  });
  const store = await openStore({
    directory: options.stateDir,
    nodeId,
    topics: PROBE_TOPICS,
    partial: true,
    redis: { url, prefix: options.redisPrefix, caFile: options.redisCaFile },
    clock,
    log,
  });
  const fleet = joinFleet({ store, clock, log, nodeId, vantage, version: VERSION, role: 'probe' });
  const vote = (): void => fleet.vote(config, prober.results());
  const prober = startProber({ vantage, log, onChange: vote });
  const ticker = setInterval(() => fleet.tick(), TICK_MS);

  async function adopt(next: typeof config): Promise<void> {
    await prober.setChecks(next.checks);
    config = next;
    vote();
    fleet.describe({ configDigest: config.digest });
    log.info({ node: nodeId, vantage, checks: config.checks.length }, 'Probing');
  }

  function stop(): void {
    clearInterval(ticker);
    prober.stop();
    void store.close().finally(() => process.exit());
  }

  process
    .on('SIGHUP', () => void reload())
    .once('SIGTERM', stop)
    .once('SIGINT', stop);
  await queue(() => adopt(config));
}
