import { findRegion } from '../../model/regions.ts';
import { surveyLosses } from '../../operations/index.ts';
import type { Api, Node } from '../context.ts';
import { regionParameters } from '../fields.ts';
import { regionSchema, regionsSchema, regionsView, type RegionsView } from '../views/regions.ts';
import type { Token } from '../../model/config.ts';
import { regionsFor } from '../limits.ts';

export function regionRoutes(api: Api, node: Node): void {
  const { controller } = node;

  async function view(token: Token): Promise<RegionsView> {
    await surveyLosses(controller);
    return regionsFor(token, regionsView(node));
  }

  api.get(
    '/v1/regions',
    {
      config: { roles: ['read'], limits: 'general' },
      schema: { summary: 'The state of every region', response: { 200: regionsSchema } },
    },
    ({ token }) => view(token),
  );

  api.get(
    '/v1/regions/:region',
    {
      config: { roles: ['read'], limits: 'general' },
      schema: {
        summary: 'The state of one region',
        params: regionParameters,
        response: { 200: regionSchema },
      },
    },
    async ({ params, token }) =>
      (await view(token)).regions[findRegion(controller.snapshot().config, params.region)]!,
  );
}
