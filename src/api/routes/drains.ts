import { z } from 'zod';
import { DAY_MS } from '../../model/time.ts';
import type { Api, Node } from '../context.ts';
import { durationField, reasonField, regionParameters, sharedField } from '../fields.ts';
import { predictionSchema, predictionView } from '../views/prediction.ts';
import { drainSchema, drainView } from '../views/regions.ts';

const MAX_DRAIN_MS = DAY_MS;

const drainResult = z.object({
  region: z.string(),
  drain: drainSchema.nullable(),
  shared: sharedField,
  warning: z.string().optional(),
  prediction: predictionSchema.optional(),
});

export type DrainResult = z.infer<typeof drainResult>;

function localWarning(shared: boolean): string | undefined {
  return shared
    ? undefined
    : 'This is local to this node so far. It will spread when Redis is back.';
}

export function drainRoutes(api: Api, node: Node): void {
  const { actions } = node;

  api.post(
    '/v1/regions/:region/drain',
    {
      schema: {
        summary: 'Take a region out of answers; 409 if that is unsafe',
        params: regionParameters,
        body: z.strictObject({
          over: durationField(0, MAX_DRAIN_MS).optional(),
          reason: reasonField,
          force: z.boolean().default(false),
        }),
        response: { 200: drainResult },
      },
    },
    async ({ params, body: { over = 0, reason, force }, token }) => {
      const { region, shared, prediction } = await actions.drain(params.region, {
        overMs: over,
        reason,
        force,
        by: token.name,
      });
      return {
        region,
        drain: drainView(node, region),
        shared,
        warning: localWarning(shared),
        prediction: predictionView(prediction),
      };
    },
  );

  api.delete(
    '/v1/regions/:region/drain',
    {
      schema: {
        summary: 'Lift a drain',
        params: regionParameters,
        querystring: z.strictObject({ reason: reasonField }),
        response: { 200: drainResult },
      },
    },
    async ({ params, query, token }) => {
      const { region, shared } = await actions.undrain(params.region, { ...query, by: token.name });
      return { region, drain: null, shared, warning: localWarning(shared) };
    },
  );
}
