import { readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { ADDRESS, answerFor, FRANKFURT, threeRegions, TOKYO } from '../support/example.ts';
import { makeFolder } from '../support/folder.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { CLIENT, startNode, writeConfig } from '../support/node.ts';
import { SPILLWAY, spillway, startProgram } from '../support/program.ts';
import { startRedis, type TestRedis } from '../support/redis.ts';
import { startStandIn } from '../support/stand-in.ts';
import { eventually } from '../support/wait.ts';

let redis: TestRedis;
beforeAll(async () => void (redis = await startRedis({ password: 'right-sesame' })));

it('changes nothing for one vantage of three, and fails over for two', async () => {
  const regions = [await startStandIn(), await startStandIn(), await startStandIn()] as const;
  const yaml = threeRegions(regions.map(({ url }) => url));
  const [config, probeConfig] = [writeConfig(yaml), writeConfig(yaml)];
  const words = [
    'probe',
    '--config',
    probeConfig,
    '--state-dir',
    makeFolder(),
    ...['--redis', redis.url, '--redis-prefix', 'votes', '--node-id', 'c'],
  ];
  const probe = startProgram(process.execPath, [SPILLWAY, ...words]);
  const start = (nodeId: string) =>
    startLocalNode(config, { redis: redis.url, redisPrefix: 'votes', nodeId });
  const nodes = [await start('a'), await start('b')];
  const failFor = (vantages: RegExp, which = regions.slice(0, 1)) => {
    for (const region of which) {
      region.respond(({ headers }, response) => {
        const vantage = /vantage=(\w+)/.exec(headers['user-agent']!)![1]!;
        response.writeHead(vantages.test(vantage) ? 503 : 200).end();
      });
    }
  };
  const expectVotes = async (expected: string, address: string) => {
    for (const node of nodes) {
      await eventually(async () => {
        const { votes } = (await node.api('GET', '/v1/records')).body.records[0].records[0];
        const counted = votes.filter((vote: any) => vote.counted);
        expect(counted.map((vote: any) => `${vote.vantage} ${vote.state}`).join(', ')).toBe(
          expected,
        );
        expect(await answerFor(node, CLIENT.tokyo)).toBe(address);
      });
    }
  };

  await expectVotes('a up, b up, c up', ADDRESS.tokyo);
  failFor(/a/);
  await expectVotes('a down, b up, c up', ADDRESS.tokyo);
  failFor(/a|c/);
  await expectVotes('a down, b up, c down', ADDRESS.oregon);
  failFor(/a/, [...regions]);
  await expectVotes('b up, c up', ADDRESS.tokyo);
  expect(await nodes[1]!.metric('spillway_vantages_set_aside')).toBe(1);
  failFor(/none/, [...regions]);

  // A probe with another definition of the checks no longer votes on ours, and is flagged.
  const text = readFileSync(probeConfig, 'utf8');
  writeFileSync(probeConfig, 'zones: [');
  probe.child.kill('SIGHUP');
  await eventually(() => probe.output().includes('refused'));
  await expectVotes('a up, b up, c up', ADDRESS.tokyo);
  writeFileSync(probeConfig, text.replaceAll('healthz', 'other'));
  probe.child.kill('SIGHUP');
  await expectVotes('a up, b up', ADDRESS.tokyo);
  await eventually(async () => {
    const { agree, nodes: listed } = (await nodes[0]!.api('GET', '/v1/nodes')).body;
    expect([agree, listed[2]]).toMatchObject([
      false,
      { id: 'c', role: 'probe', disagreements: ['config'] },
    ]);
  });
  expect(probe.output()).not.toContain('Skipped');
  expect((await probe.stop()).code).toBe(0);
});

it('refuses to probe for nobody', async () => {
  const { code, stderr } = await spillway(['probe', '--config', writeConfig('')]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('--redis')]);
});

it('answers with a wrong Redis password, and says what is wrong', async () => {
  const node = await startNode(writeConfig(threeRegions()), {
    env: { SPILLWAY_REDIS: redis.url.replace('right', 'wrong') },
  });
  expect(await answerFor(node, CLIENT.tokyo)).toBe(ADDRESS.tokyo);
  await eventually(
    async () => (await node.metric('spillway_redis_state{state="unauthorized"}')) === 1,
  );
  await eventually(() => node.output().includes('Redis refused our user name, password'));
  expect(node.output()).not.toContain('sesame');
});

it('starts a joining node, and a restarted one, from the capacity state of the fleet', async () => {
  const config = writeConfig(
    `${threeRegions()}capacity_aware_reweight: { enabled: true, strategy: halve }\n`,
  );
  const weight = async (node: LocalNode) =>
    (await node.api('GET', `/v1/regions/${TOKYO}`)).body.effective_weight;
  const join = (nodeId: string) =>
    startLocalNode(config, { redis: redis.url, redisPrefix: 'capacity', nodeId });
  const first = await join('first');
  // The last report is inside the band, so it alone would leave the full weight.
  for (const ratio of [0.75, 0.65])
    await first.api('POST', `/v1/regions/${TOKYO}/load`, { load_ratio: ratio });
  expect(await weight(first)).toBe(20);

  await eventually(() => first.parts.store.status().unshared === 0);
  const second = await join('second');
  expect(await weight(second)).toBe(20);
  await Promise.all([first.stop(), second.stop()]);
  expect(
    await weight(await startLocalNode(config, { stateDir: first.stateDirectory, nodeId: 'first' })),
  ).toBe(20);
});

it('brings a node that started alone, or missed reports, to the weights of the fleet', async () => {
  const config = writeConfig(
    `${threeRegions()}capacity_aware_reweight: { enabled: true, strategy: halve }\n`,
  );
  const away = await startRedis();
  await away.stop();
  const start = (nodeId: string) => startLocalNode(config, { redis: away.url, nodeId });
  const nodes = await Promise.all([start('a'), start('b')]);
  // Each region reports to its own node, and the last report alone would leave the full weight.
  for (const ratio of [0.75, 0.65]) {
    await nodes[0].api('POST', `/v1/regions/${TOKYO}/load`, { load_ratio: ratio });
    await nodes[1].api('POST', `/v1/regions/${FRANKFURT}/load`, { load_ratio: ratio });
  }
  const weights = async (node: LocalNode) => {
    const weight = async (region: string) =>
      (await node.api('GET', `/v1/regions/${region}`)).body.effective_weight;
    return [await weight(TOKYO), await weight(FRANKFURT)];
  };
  expect(await weights(nodes[0])).toEqual([20, 35]);
  expect(await weights(nodes[1])).toEqual([40, 17.5]);
  expect(await nodes[0].metric('spillway_fleet_cut_off')).toBe(1);
  await eventually(() => nodes[0].output().includes('Cut off from the fleet'));

  await away.restart();
  for (const node of nodes)
    await eventually(async () => expect(await weights(node)).toEqual([20, 17.5]));
});
