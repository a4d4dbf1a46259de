import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DRILL_REPORTS } from '../../../src/fleet/index.ts';
import { DRILL_WITNESSES } from '../../../src/operations/index.ts';
import { movableClock } from '../../support/clock.ts';
import { FRANKFURT, OREGON, threeRegions, TOKYO } from '../../support/example.ts';
import { startLocalNode } from '../../support/local-node.ts';
import { writeConfig } from '../../support/node.ts';
import { startRedis } from '../../support/redis.ts';
import { eventually } from '../../support/wait.ts';
import { queried, report, start } from './support.ts';

const REGIONS = [TOKYO, FRANKFURT, OREGON];

function loadsOf({ report: { peaks, samples } }: any, name: string): (number | null)[] {
  const column = peaks.findIndex(({ region }: any) => region === name);
  return samples.map(({ loads }: any) => loads[column]);
}

test('a long drill that ends early is sampled to its end, with a gap where a region fell silent', async () => {
  const node = await startLocalNode(writeConfig(threeRegions()));
  for (const region of REGIONS) await report(node, region, 0.1);
  const aborted = await start(node, { region: TOKYO, duration: '1h' });
  for (let step = 1; step <= 10; step++) {
    await node.advance(2000);
    await report(node, OREGON, (10 + step) / 100);
    if (step === 1) await report(node, TOKYO, 0.08);
  }
  const { body } = await node.api('DELETE', `/v1/drills/${aborted.id}`);
  expect(body.report.samples.at(-1).elapsed_ms).toBeGreaterThanOrEqual(20_000);
  expect(new Set(loadsOf(body, OREGON)).size).toBeGreaterThanOrEqual(10);
  expect(loadsOf(body, OREGON).at(-1)).toBe(0.2);
  expect(loadsOf(body, TOKYO).join()).toMatch(/^(0.1,)+0.08,{9,}$/);

  const stopped = await start(node, { region: TOKYO, duration: '1h', force: true });
  await report(node, OREGON, 0.95);
  expect(loadsOf(await stopped.ended(), OREGON).at(-1)).toBe(0.95);
});

test("a region shows its fullest pool, and no other pool's load when that one falls silent", async () => {
  const records = (network: string) =>
    JSON.stringify(REGIONS.map((region, at) => ({ value: `${network}.${at + 1}`, region })));
  const node = await startLocalNode(
    writeConfig(`pools:
  idle: { records: ${records('192.0.2')} }
  shop: { records: ${records('198.51.100')} }
dns_records: [{ name: idle.example.com, pool: idle }, { name: shop.example.com, pool: shop }]`),
  );
  const load = (pool: string, region: string, load_ratio: number) =>
    node.api('POST', `/v1/pools/${pool}/regions/${region}/load`, { load_ratio });
  for (const region of REGIONS) {
    await load('idle', region, 0.01);
    await load('shop', region, 0.3);
  }
  const drill = await start(node, { region: TOKYO, duration: '1h' });
  await node.advance(60_000);
  await load('idle', TOKYO, 0.001);
  const running = await drill.read();
  expect(running.report.peaks).toContainEqual(
    expect.objectContaining({ region: TOKYO, before: 0.3 }),
  );
  expect(loadsOf(running, TOKYO).join()).toMatch(/^0.3,+$/);
  expect(running.report.load_moved_ms).toBeNull();
});

test('a restart keeps a time that was measured, and calls one that was not unknown', async () => {
  let node = await startLocalNode(writeConfig(threeRegions()));
  for (const region of REGIONS) await report(node, region, 0.1);
  const drill = await start(node, { region: TOKYO, duration: '1h' });
  await eventually(async () => (await drill.read()).report.answers_moved_ms !== null);
  const { answers_moved_ms } = (await drill.read()).report;
  await node.stop();
  node.clock.advance(23_000);
  node = await node.restart();
  await report(node, TOKYO, 0);
  const resumed = await drill.read();
  expect(resumed.report).toMatchObject({
    answers_moved_ms,
    load_moved_ms: null,
    unknown: ['load_moved_ms'],
  });
  expect(loadsOf(resumed, TOKYO).join()).toMatch(/^(0.1,)+,.*0$/);

  // As when it is killed before anything was saved.
  await node.stop();
  rmSync(join(node.stateDirectory, 'observations'), { recursive: true });
  node = await node.restart();
  await queried(node, drill.id);
  const { body } = await node.api('DELETE', `/v1/drills/${drill.id}`);
  expect(body.report.answers_moved_ms).toBeNull();
  expect(body.report.findings).toContain('How long answers took to move is unknown.');
});

test("a peer's failure stands, whatever the starter concludes while it is apart", async () => {
  const redis = await startRedis();
  const config = writeConfig(threeRegions());
  const clock = movableClock();
  const join = (nodeId: string, more = {}) =>
    startLocalNode(config, { redis: redis.url, nodeId, clock, ...more });
  const [starter, peer] = await Promise.all([join('ns1'), join('ns2')]);
  const { id } = await start(starter, { region: TOKYO, duration: '1m' });
  await queried(peer, id);
  await starter.crash();
  const verdictAt = async (node: typeof peer) =>
    (await node.api('GET', `/v1/drills/${id}`)).body.verdict;
  await report(peer, OREGON, 0.95);
  await eventually(async () => (await verdictAt(peer)) === 'fail');

  clock.advance(60_000);
  const stateDir = starter.stateDirectory;
  const apart = await join('ns1', { stateDir, redis: undefined });
  await eventually(async () => (await verdictAt(apart)) === 'inconclusive');
  // Each node counts its own writes, so this one is made to look the later of the two.
  const inconclusive = apart.parts.store.intents(DRILL_REPORTS).get(id)!.value;
  for (let write = 0; write < 8; write++)
    await apart.parts.store.decide(DRILL_REPORTS, id, inconclusive);
  await apart.stop();
  const back = await join('ns1', { stateDir });
  await eventually(async () => (await verdictAt(back)) === 'fail');
  await back.parts.store.decide(DRILL_REPORTS, id, inconclusive);
  for (const node of [back, peer]) {
    await eventually(async () =>
      expect((await node.api('GET', `/v1/drills/${id}`)).body).toMatchObject({
        status: 'aborted',
        verdict: 'fail',
        end_reason: expect.stringContaining('0.95'),
      }),
    );
  }
});

test("a drill fails if one peer's answers did not move, though the starter's did", async () => {
  const options = { redis: (await startRedis()).url, clock: movableClock() };
  const tokyoAlone = `dns_records: [{ name: www.example.com, type: A, records: [{ value: 192.0.2.1, region: ${TOKYO} }] }]`;
  const starter = await startLocalNode(writeConfig(threeRegions()), { ...options, nodeId: 'ns1' });
  const peer = await startLocalNode(writeConfig(tokyoAlone), { ...options, nodeId: 'ns2' });
  const drill = await start(starter, { region: TOKYO, duration: '1m' });
  for (const node of [starter, peer]) await queried(node, drill.id);
  await eventually(() => starter.parts.store.observations(DRILL_WITNESSES).length > 0);
  const verdicts = new Set();
  starter.parts.store.onChange(() =>
    verdicts.add(starter.parts.store.intents(DRILL_REPORTS).get(drill.id)?.value.verdict),
  );
  await starter.advance(60_000);
  const first = await drill.ended();
  expect([...verdicts].filter(Boolean)).toEqual(['fail']);
  expect(first.report.findings[0]).toMatch(/did not move for .* at node ns2/);
});

test('a drill is inconclusive if a peer that watched it gives no word', async () => {
  const config = writeConfig(threeRegions());
  const redis = (await startRedis()).url;
  const starter = await startLocalNode(config, { redis, nodeId: 'ns1' });
  const peer = await startLocalNode(config, { redis, nodeId: 'ns2' });
  const drill = await start(starter, { region: TOKYO, duration: '1m' });
  await queried(starter, drill.id);
  await eventually(() => starter.parts.store.observations(DRILL_WITNESSES).length > 0);
  await peer.crash();
  await starter.advance(60_000);
  await starter.advance(16_000);
  const { verdict, report } = await drill.ended();
  expect(verdict).toBe('inconclusive');
  expect(report.findings[0]).toBe('Node ns2 did not say what it saw.');
});

test.each([
  [0.19, 'inconclusive'],
  [undefined, 'inconclusive'],
  [0.09, 'pass'],
])('a drill that takes a load of 0.2 to %s is %s', async (load, verdict) => {
  const node = await startLocalNode(writeConfig(threeRegions()));
  for (const region of REGIONS) await report(node, region, 0.2);
  const drill = await start(node, { region: TOKYO, duration: '10m' });
  if (load) await report(node, TOKYO, load);
  await queried(node, drill.id);
  await node.advance(600_000);
  const ended = await drill.ended();
  expect(ended.verdict).toBe(verdict);
  expect(ended.report.findings[0].includes('a pass needs half')).toBe(verdict !== 'pass');
});
