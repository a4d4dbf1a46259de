import { expect, it } from 'vitest';
import { shortDigest } from '../../src/model/digest.ts';
import { seededRandom } from '../../src/model/random.ts';
import type { ExchangeReply } from '../../src/fleet/exchange.ts';
import { createLink } from '../../src/fleet/redis.ts';
import { parseRedisUrl } from '../../src/fleet/redis-url.ts';
import { onCleanUp } from '../support/clean-up.ts';
import { startRedis } from '../support/redis.ts';
import { modelRedis } from './model-redis.ts';
import { simulate } from './simulation.ts';
import { playSeeds } from './seeds.ts';

const SEEDS = Number(process.env.SPILLWAY_TEST_SEEDS ?? 200);

it(`holds the invariants and converges, over ${SEEDS} seeds`, { timeout: SEEDS * 1000 }, () =>
  playSeeds(SEEDS, simulate),
);

it('models Redis as the real script behaves', async () => {
  const { url, cli } = await startRedis();
  const link = createLink({ ...parseRedisUrl(url), prefix: 'test' }, 'boot');
  onCleanUp(() => link.close());
  await link.open();
  const model = modelRedis(() => 0);
  const random = seededRandom(1);
  const below = (limit: number) => Math.floor(random() * limit);
  const ids = () => Array.from({ length: below(3) }, () => `id ${below(5)}`);
  const cursors: (string | undefined)[][] = [[]];
  const essence = ({ complete, listed, size, bodies }: ExchangeReply) => [
    complete,
    complete ? listed.sort() : listed,
    size,
    bodies,
  ];

  for (let round = 0; round < 400; round++) {
    if (round % 80 === 79) {
      await cli('FLUSHALL');
      model.flush();
    }
    const writes = ids().map((id) => {
      const body = `body ${below(2)}`;
      return { id, metadata: `${round} ${shortDigest(body)}`, body: below(2) ? body : undefined };
    });
    const request = { writes, removals: below(3) ? [] : ids(), wanted: ids(), news: [] };
    const [realCursor, modelCursor] = cursors.at(-1 - below(4)) ?? [];
    const real = await link.exchange({ ...request, cursor: realCursor });
    const modelled = model.exchange({ ...request, cursor: modelCursor });
    expect(essence(modelled), `round ${round}`).toEqual(essence(real));
    cursors.push([real.cursor, modelled.cursor]);
  }
});
