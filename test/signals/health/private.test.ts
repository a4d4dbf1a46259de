import { expect, test, vi } from 'vitest';
import { createClient } from '../../../src/client/index.ts';
import { openTcp } from '../../../src/signals/health/connect.ts';
import { startLocalNode } from '../../support/local-node.ts';
import { writeConfig } from '../../support/node.ts';
import { eventually } from '../../support/wait.ts';

// No probe of this file can open a connection, whatever the guard does.
vi.mock('../../../src/signals/health/connect.ts', async (original) => ({
  ...(await original<object>()),
  openTcp: vi.fn(() => Promise.reject(new Error('not dialled'))),
}));
vi.mock('node:dns/promises', async (original) => ({
  ...(await original<object>()),
  lookup: () => Promise.resolve([{ address: '10.0.0.1' }]),
}));

test.each([
  ['POST', 'only for a status', 0],
  ['GET', 'not dialled', 1],
])("a team's %s, where its host name leads to a private address", async (method, words, dials) => {
  const token = 'the-token-of-one-team';
  const limits = 'pools: [default], names: [www.example.com]';
  const node = await startLocalNode(
    writeConfig(`api: { tokens: [{ name: team, role: deploy, ${limits}, token: ${token} }] }`),
  );
  const health_check = { type: 'HTTP', endpoint: 'http://{address}/', method, interval: '1h' };
  const records = [{ value: 'lb.example.net', region: 'us-west-2', health_check }];
  const manifest = { dns_records: [{ name: 'www.example.com', type: 'CNAME', records }] };
  const client = createClient({ urls: [node.url], token, timeoutMs: 30_000 });
  await client.applyManifest('team', JSON.stringify(manifest));
  await eventually(async () => {
    const { body } = await node.api('GET', '/v1/records');
    expect(body.records[0].records[0].votes[0].detail).toContain(words);
  });
  expect(openTcp).toHaveBeenCalledTimes(dials);
});
