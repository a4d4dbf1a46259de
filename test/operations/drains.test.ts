import { expect, test } from 'vitest';
import { ADDRESS, answerFor, FRANKFURT, OREGON, threeRegions, TOKYO } from '../support/example.ts';
import { startLocalNode } from '../support/local-node.ts';
import { CLIENT, startNode, writeConfig } from '../support/node.ts';

const drain = (region: string) => `/v1/regions/${region}/drain`;

test('a drain moves answers before it is acknowledged, and survives kill -9, as does its end', async () => {
  let node = await startNode(writeConfig(threeRegions()));
  const { status, body } = await node.api('POST', drain(TOKYO), {
    reason: '<b>kernel</b> upgrade',
  });
  expect([status, body.drain.progress, body.shared]).toEqual([200, 1, true]);
  expect(await answerFor(node, CLIENT.tokyo)).toBe(ADDRESS.oregon);

  await node.stop('SIGKILL');
  node = await node.restart();
  expect(await answerFor(node, CLIENT.tokyo)).toBe(ADDRESS.oregon);
  expect((await node.api('GET', `/v1/regions/${TOKYO}`)).body).toMatchObject({
    status: 'drained',
    effective_weight: 0,
    drain: { reason: '<b>kernel</b> upgrade', by: 'admin' },
  });

  expect((await node.api('DELETE', drain(TOKYO))).status).toBe(200);
  await node.stop('SIGKILL');
  expect(await answerFor(await node.restart(), CLIENT.tokyo)).toBe(ADDRESS.tokyo);
});

test('a ramp passes through partial weights, and repeating it hands nothing back', async () => {
  const node = await startLocalNode(writeConfig(threeRegions()));
  const tokyo = async () => (await node.api('GET', `/v1/regions/${TOKYO}`)).body;
  await node.api('POST', drain(TOKYO), { over: '20s' });
  await node.advance(2000);
  expect((await tokyo()).effective_weight).toBeLessThan(37);
  await node.api('POST', drain(TOKYO), { over: '1h' });
  const { status, effective_weight } = await tokyo();
  expect(status).toBe('draining');
  expect(effective_weight).toBeLessThan(37);
  expect(effective_weight).toBeGreaterThan(0);
  await node.api('POST', drain(TOKYO), { over: '500ms' });
  await node.advance(500);
  expect((await tokyo()).status).toBe('drained');
});

test('a drain that would overload gets the numbers, unless forced', async () => {
  const node = await startLocalNode(
    writeConfig(`${threeRegions()}capacity_aware_reweight: { enabled: true }\n`),
  );
  for (const region of [TOKYO, FRANKFURT, OREGON])
    await node.api('POST', `/v1/regions/${region}/load`, { load_ratio: 0.6 });
  const refused = await node.api('POST', drain(TOKYO));
  expect(refused.status).toBe(409);
  expect(refused.body.detail).toMatch(/would reach 1\.00/);
  expect(refused.body.overloaded).toEqual([FRANKFURT, OREGON]);
  expect(await answerFor(node, CLIENT.tokyo)).toBe(ADDRESS.tokyo);
  expect(await node.metric(`spillway_region_loss_survivable{region="${TOKYO}"}`)).toBe(0);
  expect((await node.api('POST', drain(TOKYO), { force: true })).status).toBe(200);
  expect([ADDRESS.oregon, ADDRESS.frankfurt]).toContain(await answerFor(node, CLIENT.tokyo));
});

test("a fence's last region cannot be drained, by force, by a race or behind a ramp", async () => {
  const node = await startLocalNode(
    writeConfig(
      `${threeRegions()}    rules: [{ network: 10.1.0.0/16, regions: [${FRANKFURT}, ${OREGON}] }]\n`,
    ),
  );
  const replies = await Promise.all(
    [FRANKFURT, OREGON].map((region) =>
      node.api('POST', drain(region), { force: true, over: '1h' }),
    ),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect(replies.find(({ status }) => status === 409)!.body.detail).toContain('www.example.com');
});

test('clients that are already stranded do not hide those that an address would strand', async () => {
  const rules = [FRANKFURT, OREGON].map(
    (region, at) => `{ network: 10.${at}.0.0/16, regions: [${region}] }`,
  );
  const other = `  - { name: other.example.com, type: A, records: [{ value: ${ADDRESS.oregon}, region: ${OREGON} }, { value: ${ADDRESS.tokyo}, region: ${TOKYO} }] }`;
  const node = await startLocalNode(
    writeConfig(`${threeRegions()}    rules: [${rules.join(', ')}]\n${other}\n`),
  );
  const drainAddress = (value: string, force: boolean) =>
    node.api('POST', `/v1/addresses/${value}/drain`, { force });
  expect((await drainAddress(ADDRESS.oregon, true)).status).toBe(200);
  const { status, body } = await drainAddress(ADDRESS.frankfurt, false);
  expect([status, body.stranded]).toEqual([409, ['www.example.com']]);
});

test('bad requests change nothing', async () => {
  const node = await startLocalNode(writeConfig(threeRegions()));
  expect((await node.api('POST', drain('atlantis'))).status).toBe(404);
  expect((await node.api('DELETE', drain('atlantis'))).status).toBe(404);
  for (const body of [
    { over: 'soon' },
    { over: -1 },
    { ovre: '5m' },
    { force: 'yes' },
    { reason: 'x'.repeat(501) },
  ]) {
    expect((await node.api('POST', drain(TOKYO), body)).status).toBe(400);
  }
  expect(await answerFor(node, CLIENT.tokyo)).toBe(ADDRESS.tokyo);
});
