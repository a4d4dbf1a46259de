import { z } from 'zod';
import { findPool, placeName } from '../../model/pools.ts';
import type { Api, Node } from '../context.ts';
import { roundedOrNull } from '../fields.ts';

const historySchema = z.object({
  times: z.array(z.number()).describe('Unix seconds'),
  regions: z.array(
    z.object({
      name: z.string(),
      load: z.array(z.number().nullable()),
      effective_weight: z.array(z.number().nullable()),
    }),
  ),
});

export type HistoryView = z.infer<typeof historySchema>;

const querystring = z.strictObject({
  after: z.coerce.number().default(0).describe('Unix seconds'),
});

export function historyRoutes(api: Api, { controller, history }: Node): void {
  function view(after: number, poolName?: string): HistoryView {
    const pool = findPool(controller.snapshot().pools, poolName);
    const samples = history.filter(({ wallMs }) => wallMs / 1000 > after);
    function series(region: string, field: 'loads' | 'effectiveWeights'): (number | null)[] {
      const place = placeName(pool.name, region);
      return samples.map((sample) =>
        roundedOrNull(sample[field][sample.positions.get(place) ?? -1]),
      );
    }
    return {
      times: samples.map(({ wallMs }) => wallMs / 1000),
      regions: pool.config.regions.map(({ name }) => ({
        name,
        load: series(name, 'loads'),
        effective_weight: series(name, 'effectiveWeights'),
      })),
    };
  }

  api.get(
    '/v1/history',
    {
      config: { roles: ['read'], limits: 'general' },
      schema: {
        summary: "The last half hour of each region's load and effective weight",
        querystring,
        response: { 200: historySchema },
      },
    },
    ({ query }) => view(query.after),
  );

  api.get(
    '/v1/pools/:pool/history',
    {
      config: { roles: ['read'] },
      schema: {
        summary: "The last half hour of one pool's load and effective weight, by region",
        params: z.object({ pool: z.string() }),
        querystring,
        response: { 200: historySchema },
      },
    },
    ({ params, query }) => view(query.after, params.pool),
  );
}
