import { expect, test } from 'vitest';
import { gatherBursts } from '../../src/operations/bursts.ts';
import { OREGON, TOKYO } from '../support/example.ts';
import { startLocalNode } from '../support/local-node.ts';
import { writeConfig } from '../support/node.ts';

test("a region's loss to 30 pools is a few events, and a team sees only its own in them", async () => {
  const names = Array.from({ length: 30 }, (_, at) => `p${at}`);
  const recordsOf = (at: number) => [
    { value: `203.0.113.${at}`, region: TOKYO },
    { value: `192.0.2.${at}`, region: OREGON },
  ];
  const pools = names.map((name, at) => [
    name,
    { routing_policy: 'failover', records: recordsOf(at) },
  ]);
  const token = 'the-token-of-one-team';
  const node = await startLocalNode(
    writeConfig(`pools: ${JSON.stringify(Object.fromEntries(pools))}
dns_records: ${JSON.stringify(names.map((pool) => ({ name: `${pool}.example.com`, pool })))}
api: { tokens: [{ name: team, role: read, pools: [p29], token: ${token} }] }`),
  );
  await node.api('POST', `/v1/regions/${TOKYO}/drain`, {});
  await node.advance(5000);
  const weights = node.parts.events.since(undefined).filter(({ type }) => type === 'weight');
  expect(weights).toHaveLength(9);
  expect(weights[8]!.message).toBe(`${TOKYO} is drained for 22 more pools`);
  expect(weights.flatMap(({ pool, pools }) => pool ?? pools).sort()).toEqual(names.sort());

  const headers = { authorization: `Bearer ${token}`, accept: 'application/json' };
  const seen = await (await fetch(`${node.url}/v1/events`, { headers })).text();
  expect(seen.match(/\bp\d+\b/g)!.filter((pool) => pool !== 'p29')).toEqual([]);
  expect(seen).toContain('p29');
});

test('checks that fail one by one are summed up, and none is told up before it is told down', () => {
  const gather = gatherBursts();
  const change = (name: string, state: string) => ({
    type: 'health' as const,
    region: 'a',
    names: [name],
    state,
    message: `${name} ${state}`,
  });
  const told = [...'abcdefghijk'].flatMap((name, at) =>
    gather([change(name, 'is down')], at * 100),
  );
  told.push(...gather([change('j', 'is up')], 2000), ...gather([], 7000));
  expect(told.slice(7).map(({ message }) => message)).toEqual([
    'h is down',
    'a is down for 3 more names',
    'j is up',
  ]);
});
