import { setTimeout as pause } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { ADDRESS, answerFor, FRANKFURT, OREGON, threeRegions, TOKYO } from '../support/example.ts';
import { startLocalNode } from '../support/local-node.ts';
import { CLIENT, startNode, writeConfig, type TestNode } from '../support/node.ts';
import { startRedis, startSentinel } from '../support/redis.ts';
import { startStandIn } from '../support/stand-in.ts';
import { eventually } from '../support/wait.ts';

type Node = Pick<TestNode, 'api' | 'dnsPort'>;

/** Three nodes under steady queries. `answers` gathers every distinct one, by client. */
async function startFleet(url: string) {
  const regions = { tokyo: await startStandIn(), oregon: await startStandIn() };
  // Frankfurt has no check, so nothing but a drain can move its clients.
  const config = writeConfig(threeRegions([regions.tokyo.url, '', regions.oregon.url]));
  const start = (nodeId: string) => startLocalNode(config, { redis: url, nodeId });

  const nodes = [
    await start('one'),
    await start('two'),
    await startNode(config, { flags: ['--redis', url, '--node-id', 'three'] }),
  ] as const;
  const living = new Set<Node>(nodes);
  const answers = new Set<string>();
  let sweeps = 0;
  let running = true;
  const querying = (async () => {
    for (; running; await pause(50), sweeps++) {
      for (const node of living) {
        for (const [client, subnet] of Object.entries(CLIENT)) {
          const answer = await answerFor(node, subnet);
          if (living.has(node)) answers.add(`${client} ${answer}`);
        }
      }
    }
  })();
  /** Waits until the check holds on every node, and the steady queries have met that state. */
  async function everyNode(check: (node: Node) => Promise<unknown>) {
    await eventually(() => Promise.all([...living].map(check)));
    const before = sweeps;
    await eventually(() => sweeps > before + 1);
  }
  const fleet = {
    ...{ regions, nodes, living, answers },
    sends: (subnet: string, address: string) =>
      everyNode(async (node) => expect(await answerFor(node, subnet)).toBe(address)),
    reports: (view: object) =>
      everyNode(async (node) =>
        expect((await node.api('GET', '/v1/nodes')).body).toMatchObject(view),
      ),
    async finish() {
      running = false;
      await querying;
      const addresses = Object.values(ADDRESS);
      expect([...answers].filter((it) => !addresses.includes(it.replace(/^\w+ /, '')))).toEqual([]);
    },
  };
  await fleet.reports(WHOLE);
  return fleet;
}

const WHOLE = { redis: 'connected', unshared: 0, cut_off: false };
/** On a busy machine a probe may time out, and a drain is refused while its fallbacks seem down. */
const drain = (node: Node, region: string) =>
  eventually(async () => {
    const reply = await node.api('POST', `/v1/regions/${region}/drain`, {});
    expect(reply).toMatchObject({ status: 200 });
    return reply;
  });
const undrain = (node: Node, region: string) => node.api('DELETE', `/v1/regions/${region}/drain`);

it.concurrent(
  'goes through Redis killed, rolled back, frozen and flushed',
  { timeout: 240_000 },
  async () => {
    let redis = await startRedis();
    const { regions, nodes, answers, sends, reports, finish } = await startFleet(redis.url);
    const [one, two, three] = nodes;

    // The saved copy of Redis holds a drain that is lifted afterwards.
    await drain(one, FRANKFURT);
    await sends(CLIENT.frankfurt, ADDRESS.oregon);
    await redis.cli('SAVE');
    await undrain(two, FRANKFURT);
    await sends(CLIENT.frankfurt, ADDRESS.frankfurt);
    answers.delete(`frankfurt ${ADDRESS.oregon}`);

    await redis.stop('SIGKILL');
    await reports({ redis: 'unreachable' });
    const local = await drain(three, TOKYO);
    expect(local.body).toMatchObject({ shared: false, warning: expect.stringContaining('local') });
    expect(await answerFor(three, CLIENT.tokyo)).toBe(ADDRESS.oregon);
    await regions.oregon.kill();
    await sends(CLIENT.oregon, ADDRESS.frankfurt);
    await regions.oregon.revive();
    redis = await redis.restart();
    await sends(CLIENT.tokyo, ADDRESS.oregon);
    await reports(WHOLE);
    answers.delete(`tokyo ${ADDRESS.tokyo}`);

    redis.freeze();
    await regions.oregon.kill();
    await sends(CLIENT.oregon, ADDRESS.frankfurt);
    await reports({ redis: 'unreachable' });
    await regions.oregon.revive();
    redis.thaw();
    await reports(WHOLE);

    await redis.cli('FLUSHALL');
    await eventually(async () =>
      (await redis.cli('HKEYS', 'spillway:{fleet}:labels')).includes(TOKYO),
    );
    await sends(CLIENT.tokyo, ADDRESS.oregon);
    await finish();
    expect(answers).not.toContain(`tokyo ${ADDRESS.tokyo}`);
    expect([...answers].filter((it) => it.startsWith('frankfurt'))).toEqual([
      `frankfurt ${ADDRESS.frankfurt}`,
    ]);
  },
);

it.concurrent(
  'goes through a Sentinel failover, and a node killed with -9',
  { timeout: 240_000 },
  async () => {
    const { master, replica, url } = await startSentinel();
    const { regions, nodes, living, sends, reports, finish } = await startFleet(url);
    const [one, two, three] = nodes;
    await drain(one, FRANKFURT);
    await sends(CLIENT.frankfurt, ADDRESS.oregon);

    await master.stop('SIGKILL');
    expect((await undrain(two, FRANKFURT)).status).toBe(200);
    await regions.tokyo.kill();
    await sends(CLIENT.tokyo, ADDRESS.oregon);
    await sends(CLIENT.frankfurt, ADDRESS.frankfurt);
    await reports(WHOLE);
    expect(await replica.cli('ROLE')).toMatch(/^master/);
    await regions.tokyo.revive();
    await sends(CLIENT.tokyo, ADDRESS.tokyo);

    // Redis is frozen, so that the dying node's disk is the only place that holds the drain.
    replica.freeze();
    await reports({ redis: 'unreachable' });
    expect(await drain(three, OREGON)).toMatchObject({ status: 200, body: { shared: false } });
    living.delete(three);
    await three.stop('SIGKILL');
    await regions.tokyo.kill();
    await sends(CLIENT.tokyo, ADDRESS.oregon);
    const again = await three.restart();
    expect(await answerFor(again, CLIENT.oregon)).toBe(ADDRESS.frankfurt);
    living.add(again);
    replica.thaw();
    await sends(CLIENT.oregon, ADDRESS.frankfurt);
    await sends(CLIENT.frankfurt, ADDRESS.frankfurt);
    await finish();
  },
);
