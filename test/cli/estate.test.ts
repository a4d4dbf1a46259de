import { expect, test } from 'vitest';
import { startLocalNode } from '../support/local-node.ts';
import { TOKEN, writeConfig } from '../support/node.ts';
import { spillway } from '../support/program.ts';

test('status and what-if sum an estate up, and name the pools in trouble', async () => {
  const pools = Array.from({ length: 21 }, (_, at) => `p${at}`);
  const records = ['a', 'b'].map((region, at) => ({ value: `192.0.2.${at + 1}`, region }));
  const node = await startLocalNode(
    writeConfig(`x-pool: &pool ${JSON.stringify({ routing_policy: 'failover', records })}
pools: { ${pools.map((pool) => `${pool}: *pool`).join(', ')} }
dns_records: [${pools.map((pool) => `{ name: ${pool}.example.com, pool: ${pool} }`).join(', ')}]
`),
  );
  const report = (pool: string, region: string, load_ratio: number) =>
    node.api('POST', `/v1/pools/${pool}/regions/${region}/load`, { load_ratio });
  for (const [at, pool] of pools.slice(0, 5).entries()) await report(pool, 'a', 1 + at / 10);
  await report('p0', 'b', 0.1);
  await node.api('POST', '/v1/pools/p9/regions/b/drain', { reason: 'deploy' });
  const run = async (...words: string[]) =>
    (await spillway([...words, '--url', node.url], { env: { SPILLWAY_API_TOKEN: TOKEN } })).stdout;
  const [status, all, whatIf] = await Promise.all([
    run('status'),
    run('status', '--all'),
    run('what-if', 'a'),
  ]);

  expect(status).toMatch(/^a +21 active +p4 1\.40/m);
  expect(status).toMatch(/^b +20 active, 1 drained +p0 0\.10/m);
  expect(status).toMatch(/^p9 in b: Drain started .* deploy$/m);
  expect(status).toContain('! p4 in a is above the load ceiling of 0.9. Likewise p3, p2, p1 and 1');
  expect([status, all].map((text) => /^p20 in a +active/m.test(text))).toEqual([false, true]);
  expect(all).toMatch(/^p20 in a +active .* load unknown /m);
  expect(whatIf).toContain('without a, p0 in b would pass the ceiling');
  expect(whatIf).not.toContain('p20 in b');
});
