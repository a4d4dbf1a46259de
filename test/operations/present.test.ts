// A prediction over three regions never pauses, so these begin it from a snapshot that was kept.
import { expect, test } from 'vitest';
import type { Snapshot } from '../../src/control/index.ts';
import { drain } from '../../src/operations/drains.ts';
import { prepareDrill } from '../../src/operations/drills/start.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { writeConfig } from '../support/node.ts';
import { startStandIn } from '../support/stand-in.ts';
import { eventually } from '../support/wait.ts';

const REQUEST = { overMs: 0, force: false, by: 'admin' };
const statusOf = async (node: LocalNode, region: string) =>
  (await node.api('GET', `/v1/regions/${region}`)).body.status;

/** Gives snapshots from before and after region a has failed. */
async function startAndFail(regions: string[]) {
  const backend = await startStandIn();
  const health_check = {
    type: 'HTTP',
    endpoint: backend.url,
    interval: '1s',
    failure_threshold: 1,
  };
  const records = regions.map((region, at) => ({
    value: `192.0.2.${at + 1}`,
    region,
    ...(at === 0 && { health_check }),
  }));
  const name = { name: 'www.example.com', type: 'A', routing_policy: 'weighted', records };
  const node = await startLocalNode(writeConfig(`dns_records: ${JSON.stringify([name])}\n`));
  const healthy = node.parts.controller.snapshot();
  backend.fail();
  await eventually(async () => expect(await statusOf(node, 'a')).toBe('down'));
  return { node, healthy, failed: node.parts.controller.snapshot() };
}

function beginningWith({ parts }: LocalNode, ...snapshots: Snapshot[]) {
  const snapshot = () => snapshots.shift() ?? parts.controller.snapshot();
  return { ...parts, controller: { ...parts.controller, snapshot } };
}

test('a failure during the prediction refuses a drain or drill of the last region', async () => {
  const { node, healthy } = await startAndFail(['a', 'b']);
  await expect(drain(beginningWith(node, healthy), { region: 'b' }, REQUEST)).rejects.toThrow(
    'no allowed region',
  );
  const { controller } = beginningWith(node, healthy);
  await expect(prepareDrill(controller, { regions: ['b'], force: true })).rejects.toThrow(
    'no allowed region',
  );
});

test('a failure during every prediction refuses a drill, but holds up no drain', async () => {
  const { node, healthy, failed } = await startAndFail(['a', 'b', 'c']);
  const flapping = () => beginningWith(node, healthy, failed, healthy, failed, healthy, failed);
  await expect(
    prepareDrill(flapping().controller, { regions: ['b'], force: false }),
  ).rejects.toThrow('kept changing');
  await drain(flapping(), { region: 'b' }, REQUEST);
  await eventually(async () => expect(await statusOf(node, 'b')).toBe('drained'));
});

test('a ramp that goes on during the prediction is not wound back', async () => {
  const { node } = await startAndFail(['a', 'b', 'c']);
  await node.api('POST', '/v1/regions/b/drain', { over: '100s' });
  const begun = beginningWith(node, node.parts.controller.snapshot());
  node.clock.advance(60_000);
  await drain(begun, { region: 'b' }, { ...REQUEST, overMs: 3_600_000 });
  await node.advance(0);
  expect((await node.api('GET', '/v1/regions/b')).body.drain.progress).toBeGreaterThanOrEqual(0.6);
});
