// A drain and a manifest that are each safe alone must not both pass, whichever comes first.
import { beforeAll, expect, test, vi } from 'vitest';
import { dig } from '../support/dig.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { writeConfig } from '../support/node.ts';
import { startStandIn } from '../support/stand-in.ts';
import { eventually } from '../support/wait.ts';

interface Shape {
  /** The last bytes of the addresses in region `one`. */
  inOne?: number[];
  fence?: string[];
  /** Of other clients. */
  otherFence?: string[];
  check?: object;
}

let node: LocalNode;
beforeAll(async () => {
  node = await startLocalNode(writeConfig('regions: { one: {}, two: {}, three: {} }\n'));
});

/** Each test has a pool and a network of its own. */
function team(pool: string, network: string) {
  const manifest = ({
    inOne = [1, 2, 3, 4],
    fence = ['two', 'three'],
    otherFence,
    check,
  }: Shape) => ({
    pools: { [pool]: {} },
    dns_records: [
      {
        name: `${pool}.example.com`,
        type: 'A',
        pool,
        routing_policy: 'failover',
        rules: [
          { network: '127.0.0.0/8', regions: fence },
          ...(otherFence ? [{ network: '10.0.0.0/8', regions: otherFence }] : []),
        ],
        records: [
          ...inOne.map((last) => ({ value: `${network}.${last}`, region: 'one' })),
          { value: `${network}.20`, region: 'two' },
          { value: `${network}.30`, region: 'three', health_check: check },
        ],
      },
    ],
  });
  const put = (shape: Shape, query = '') =>
    node.api('PUT', `/v1/manifests/${pool}${query}`, manifest(shape));
  return {
    put,
    answers: async () => (await dig(node.dnsPort, `${pool}.example.com`)).values,
    drainTwo: () => node.api('POST', `/v1/pools/${pool}/regions/two/drain`, {}),
    drainAddress: (body = {}) =>
      node.api('POST', `/v1/addresses/${network}.1/drain`, { over: '30m', ...body }),
    /** Region `one` can then lose one of its four addresses, but not two. */
    load: () => node.api('POST', `/v1/pools/${pool}/regions/one/load`, { load_ratio: 0.6 }),
    /** Applies a change that waits for a new check, until the function that it gives is called. */
    async hold(shape: Shape, query = '') {
      const backend = await startStandIn();
      let answer = () => {};
      backend.respond((_, response) => (answer = () => void response.end()));
      const check = { type: 'HTTP', endpoint: backend.url, interval: '1m', timeout: '1m' };
      const reply = put({ ...shape, check }, query);
      await eventually(() => backend.requests.length > 0);
      return () => (answer(), reply);
    },
  };
}

test('a manifest that leaves clients only a drained region needs force', async () => {
  const { put, drainTwo, answers } = team('fenced', '10.0.1');
  await put({});
  expect((await drainTwo()).status).toBe(200);
  const warning = { message: expect.stringContaining('fenced.example.com') };
  expect((await put({ fence: ['two'] }, '?dry_run=true')).body.warnings).toMatchObject([warning]);
  expect(await put({ fence: ['two'] })).toMatchObject({ status: 409 });
  expect(await answers()).toEqual(['10.0.1.30']);
  expect((await put({ fence: ['two', 'one'] })).status).toBe(200);
  expect((await put({ fence: ['two'] }, '?force=true')).body.warnings).toMatchObject([warning]);
  expect(await answers()).toEqual(['10.0.1.20']);
  // Those clients are no worse off for a later change.
  expect((await put({ fence: ['two'], inOne: [1, 2] })).status).toBe(200);
});

test('a drain is refused if a manifest that waits would send clients back', async () => {
  const { put, hold, drainTwo } = team('back', '10.0.2');
  await put({});
  const release = await hold({ fence: ['two'] });
  expect(await drainTwo()).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining('no allowed region') },
  });
  expect((await release()).status).toBe(200);
});

test('the addresses that a waiting manifest removes count against a drain and a later change', async () => {
  const { put, hold, load, drainAddress } = team('short', '10.0.3');
  await put({});
  await load();
  const release = await hold({ inOne: [1, 2, 3] });
  const refusal = { status: 409, body: { detail: expect.stringContaining('would reach 1.20') } };
  expect(await drainAddress()).toMatchObject(refusal);
  expect(await put({ inOne: [1, 2] })).toMatchObject(refusal);
  expect((await drainAddress({ force: true })).status).toBe(200);
  expect((await release()).status).toBe(200);
});

test('a manifest that comes while a drain is on its way to the disk is judged with it', async () => {
  const { put, load, drainAddress } = team('both', '10.0.4');
  await put({});
  await load();
  const { store } = node.parts;
  let write = () => {};
  const decide = vi.spyOn(store, 'decide').mockImplementationOnce(async (...given) => {
    await new Promise<void>((resolve) => (write = resolve));
    return store.decide(...given);
  });
  const drained = drainAddress();
  await eventually(() => decide.mock.calls.length > 0);
  const applied = put({ inOne: [1, 2, 3] });
  // It takes the same steps, and so ends after the other would have.
  await put({ inOne: [1, 2, 3] }, '?dry_run=true');
  write();
  expect([(await drained).status, (await applied).status]).toEqual([200, 409]);
});

test('clients that were stranded by force hide no others of their name', async () => {
  const { put, hold, drainTwo } = team('twice', '10.0.5');
  await put({});
  await drainTwo();
  expect((await put({ otherFence: ['two'] }, '?force=true')).status).toBe(200);
  expect.soft((await put({ otherFence: ['two'], fence: ['two'] })).status).toBe(409);

  await put({ otherFence: ['two'], fence: ['three', 'one'] }, '?force=true');
  const release = await hold({ otherFence: ['two'], fence: ['three'] }, '?force=true');
  expect.soft((await node.api('POST', '/v1/pools/twice/regions/three/drain', {})).status).toBe(409);
  await release();
});
