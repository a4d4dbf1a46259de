import { pino } from 'pino';
import { expect, test } from 'vitest';
import { joinWithSignals, MEMBER_TOPICS, serverNamed } from '../../fleet/member.ts';
import { openStore } from '../../../src/fleet/open.ts';
import { systemClock as clock } from '../../../src/system/clock.ts';
import { onCleanUp } from '../../support/clean-up.ts';
import { makeFolder } from '../../support/folder.ts';
import { startRedis } from '../../support/redis.ts';
import { eventually } from '../../support/wait.ts';

test('a sample that two nodes pull is one report', async () => {
  const redis = { url: (await startRedis()).url, prefix: 'spillway' };
  const log = pino({ level: 'silent' });
  async function join(nodeId: string) {
    const directory = makeFolder();
    const store = await openStore({ directory, nodeId, topics: MEMBER_TOPICS, redis, clock, log });
    onCleanUp(() => store.close());
    return joinWithSignals({ store, clock, log, ...serverNamed(nodeId) });
  }
  const [first, second] = [await join('first'), await join('second')];
  first.loads.report('home', { ratio: 0.9, sample: 1 });
  const seen = await eventually(() => second.loads.latest().get('home') ?? false);
  second.loads.report('home', { ratio: 0.9, sample: 1 });
  expect(second.loads.latest().get('home')).toEqual(seen);
  second.loads.report('home', { ratio: 0.9, sample: 2 });
  expect(second.loads.latest().get('home')).not.toEqual(seen);
});
