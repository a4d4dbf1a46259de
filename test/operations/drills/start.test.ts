import { beforeAll, expect, test } from 'vitest';
import { FRANKFURT, OREGON, TOKYO } from '../../support/example.ts';
import { startLocalNode, type LocalNode } from '../../support/local-node.ts';
import { writeConfig } from '../../support/node.ts';
import { startStandIn } from '../../support/stand-in.ts';
import { queried, start } from './support.ts';

const REGIONS = [TOKYO, FRANKFURT, OREGON];
let node: LocalNode;

beforeAll(async () => {
  const dead = await startStandIn();
  dead.fail();
  const records = (network: string, ...more: object[]) =>
    JSON.stringify(
      REGIONS.map((region, at) => ({ value: `${network}.${at + 1}`, region, ...more[at] })),
    );
  const health_check = { type: 'http', endpoint: dead.url, failure_threshold: 1 };
  node = await startLocalNode(
    writeConfig(`slow_start: 0
pools:
  shop: { records: ${records('192.0.2')} }
  mail: { records: ${records('198.51.100', { health_check }, { weight: 0 })} }
dns_records: [{ name: shop.example.com, pool: shop }, { name: mail.example.com, pool: mail }]`),
  );
});

async function refusalOf(pool: string | undefined, ...regions: string[]) {
  const { status, body } = await node.api('POST', '/v1/drills', { pool, regions, force: true });
  expect(status).toBe(409);
  const asked = await node.api('POST', '/v1/what-if', { pool, without: regions });
  expect(asked.body.cannot_drill).toBe(body.detail);
  return body.detail;
}

test('a drill that would move nobody is refused, even by force', async () => {
  expect(await refusalOf('mail', TOKYO)).toContain(`mail in ${TOKYO} is already down`);
  expect(await refusalOf('mail', FRANKFURT)).toContain('No client is sent');
  for (const [subject, over, pool, sentence] of [
    [`regions/${TOKYO}`, '0s', undefined, `${TOKYO} is already drained,`],
    [`regions/${TOKYO}`, '1h', 'shop', 'already being drained'],
    [`pools/shop/regions/${TOKYO}`, '0s', undefined, /already (drained or down|down or drained)/],
    ['addresses/192.0.2.1', '0s', 'shop', 'is already drained'],
  ] as const) {
    await node.api('POST', `/v1/${subject}/drain`, { over });
    expect(await refusalOf(pool, TOKYO)).toMatch(sentence);
    await node.api('DELETE', `/v1/${subject}/drain`);
  }
});

test('a region that is down for one pool is drilled for the names of the others', async () => {
  const drill = await start(node, { region: TOKYO });
  await queried(node, drill.id);
  const { answers } = (await node.api('DELETE', `/v1/drills/${drill.id}`)).body.report;
  expect(new Set(answers.map(({ name }: any) => name))).toEqual(new Set(['shop.example.com']));
});

test.each([undefined, 'shop'])(
  'a load limit that would be passed needs force (pool %s)',
  async (pool) => {
    for (const region of REGIONS)
      await node.api('POST', `/v1/pools/shop/regions/${region}/load`, { load_ratio: 0.02 });
    const survivable = async (load_limit?: number) =>
      (await node.api('POST', '/v1/what-if', { pool, without: [TOKYO], load_limit })).body
        .survivable;
    expect([await survivable(), await survivable(0.85), await survivable(0.025)]).toEqual([
      true,
      true,
      false,
    ]);
    const request = { pool, region: TOKYO, load_limit: 0.025 };
    expect(await node.api('POST', '/v1/drills', request)).toMatchObject({
      status: 409,
      body: { detail: expect.stringMatching(/shop in .* above the drill's load limit of 0.025/) },
    });
    const { id } = await start(node, { ...request, force: true });
    await node.api('DELETE', `/v1/drills/${id}`);
  },
);
