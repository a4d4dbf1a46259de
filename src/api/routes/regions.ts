import { z } from 'zod';
import { Refusal } from '../../control/refusal.ts';
import { predictLoss } from '../../control/safety.ts';
import { findRegion, regionName } from '../../control/situation.ts';
import { MAX_LOAD_RATIO, type LoadReport } from '../../model/facts.ts';
import { DAY_MS } from '../../model/time.ts';
import type { Api, Node } from '../context.ts';
import {
  durationField,
  reasonField,
  regionParameters,
  rounded,
  roundedOrNull,
  sharedField,
} from '../fields.ts';
import { predictionSchema, predictionView } from '../views/prediction.ts';
import {
  drainSchema,
  drainView,
  regionSchema,
  regionsSchema,
  regionsView,
} from '../views/regions.ts';

const MAX_DRAIN_MS = DAY_MS;

const loadBody = z
  .strictObject({
    load_ratio: z.number().min(0).optional(),
    load: z.number().min(0).optional(),
    capacity: z.number().min(1e-9).max(1e15).optional(),
    error_ratio: z.number().min(0).max(1).optional(),
  })
  .describe('Either `load_ratio`, or `load` with `capacity`');

const drainResult = z.object({
  region: z.string(),
  drain: drainSchema.nullable(),
  shared: sharedField,
  warning: z.string().optional(),
  prediction: predictionSchema.optional(),
});

export const historySchema = z.object({
  times: z.array(z.number()).describe('Unix seconds'),
  regions: z.array(
    z.object({
      name: z.string(),
      load: z.array(z.number().nullable()),
      effective_weight: z.array(z.number().nullable()),
    }),
  ),
});

export type DrainResult = z.infer<typeof drainResult>;
export type HistoryView = z.infer<typeof historySchema>;

function toReport({
  load_ratio,
  load,
  capacity,
  error_ratio,
}: z.infer<typeof loadBody>): LoadReport {
  const ratio =
    load === undefined
      ? load_ratio
      : load_ratio === undefined && capacity
        ? load / capacity
        : undefined;
  if (ratio === undefined)
    throw new Refusal('invalid', 'Give either load_ratio, or load with capacity.');
  if (ratio > MAX_LOAD_RATIO) {
    throw new Refusal(
      'invalid',
      `A load ratio of ${ratio} is past the limit of ${MAX_LOAD_RATIO}; 1 means full.`,
    );
  }
  return { ratio, capacity, errorRatio: error_ratio };
}

function localWarning(shared: boolean): string | undefined {
  return shared
    ? undefined
    : 'This is local to this node so far. It will spread when Redis is back.';
}

export function regionRoutes(api: Api, node: Node): void {
  const { controller, actions } = node;

  api.get(
    '/v1/regions',
    {
      config: { roles: ['read'] },
      schema: { summary: 'The state of every region', response: { 200: regionsSchema } },
    },
    () => regionsView(node),
  );

  api.get(
    '/v1/regions/:region',
    {
      config: { roles: ['read'] },
      schema: {
        summary: 'The state of one region',
        params: regionParameters,
        response: { 200: regionSchema },
      },
    },
    ({ params }) =>
      regionsView(node).regions[findRegion(controller.situation().config, params.region)]!,
  );

  api.get(
    '/v1/history',
    {
      config: { roles: ['read'] },
      schema: {
        summary: "The last half hour of each region's load and effective weight",
        querystring: z.strictObject({
          after: z.coerce.number().default(0).describe('Unix seconds'),
        }),
        response: { 200: historySchema },
      },
    },
    ({ query }) => {
      const samples = node.history.filter(({ wallMs }) => wallMs / 1000 > query.after);
      const series = (name: string, field: 'loads' | 'effectiveWeights'): (number | null)[] =>
        samples.map((sample) => roundedOrNull(sample[field][sample.regions.indexOf(name)]));
      return {
        times: samples.map(({ wallMs }) => wallMs / 1000),
        regions: controller.situation().config.regions.map(({ name }) => ({
          name,
          load: series(name, 'loads'),
          effective_weight: series(name, 'effectiveWeights'),
        })),
      };
    },
  );

  api.post(
    '/v1/regions/:region/load',
    {
      config: { roles: ['report'] },
      schema: {
        summary: "Report a region's load",
        params: regionParameters,
        body: loadBody,
        response: {
          200: regionSchema
            .pick({ name: true, status: true, weight: true, effective_weight: true })
            .extend({ load_ratio: z.number() }),
        },
      },
    },
    async ({ params, body }) => {
      const region = regionName(controller.situation().config, params.region);
      const report = toReport(body);
      node.fleet.reportLoad(region, report);
      await controller.refresh();
      const { config, plan } = controller.situation();
      const { name, status, weight, effectiveWeight } = plan.regions[findRegion(config, region)]!;
      return {
        name,
        status,
        weight,
        effective_weight: rounded(effectiveWeight),
        load_ratio: report.ratio,
      };
    },
  );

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

  api.post(
    '/v1/what-if',
    {
      config: { roles: ['read'] },
      schema: {
        summary: 'Predict the load on each region if some were lost',
        body: z.strictObject({ without: z.array(z.string()) }),
        response: { 200: predictionSchema },
      },
    },
    ({ body }) => {
      const situation = controller.situation();
      const without = new Set(body.without.map((name) => regionName(situation.config, name)));
      return predictionView(predictLoss(situation, [...without]));
    },
  );
}
