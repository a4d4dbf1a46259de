import { z } from 'zod';
import { findPlace, findPool } from '../../model/pools.ts';
import { surveyLosses } from '../../operations/index.ts';
import type { PlannedPool } from '../../control/index.ts';
import type { Api, Node } from '../context.ts';
import { sendLongList } from '../long-list.ts';
import { poolSchema, poolView, regionSchema, type PoolView } from '../views/regions.ts';
import { allowsPool } from '../../model/limits.ts';

export function poolRoutes(api: Api, node: Node): void {
  const { controller } = node;
  const config = { roles: ['read' as const], limits: 'handler' as const };

  async function viewOf(pool: PlannedPool): Promise<PoolView> {
    await surveyLosses(controller, [pool]);
    return poolView(node, pool);
  }

  api.get(
    '/v1/pools',
    {
      config,
      schema: {
        summary: 'The state of every pool, by region',
        response: { 200: z.object({ pools: z.array(poolSchema) }) },
      },
    },
    async ({ token }, reply) => {
      const snapshot = controller.snapshot();
      const pools = [...snapshot.pools.values()].filter(({ name }) => allowsPool(token, name));
      await surveyLosses(controller, pools);
      return sendLongList(reply, 'pools', pools, (pool) => poolView(node, pool));
    },
  );

  api.get(
    '/v1/pools/:pool',
    {
      config,
      schema: {
        summary: 'The state of one pool, by region',
        params: z.object({ pool: z.string() }),
        response: { 200: poolSchema },
      },
    },
    ({ params }) => viewOf(findPool(controller.snapshot().pools, params.pool)),
  );

  api.get(
    '/v1/pools/:pool/regions/:region',
    {
      config,
      schema: {
        summary: 'The state of one pool in one region',
        params: z.object({ pool: z.string(), region: z.string() }),
        response: { 200: regionSchema },
      },
    },
    async ({ params }) => {
      const { pool, index } = findPlace(controller.snapshot(), params);
      return (await viewOf(pool)).regions[index]!;
    },
  );
}
