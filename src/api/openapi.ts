import swagger from '@fastify/swagger';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { VERSION } from '../system/package.ts';
import type { Api } from './context.ts';

const text = { type: 'string' } as const;

const PROBLEM = {
  description: 'An RFC 9457 problem. A 400 or 422 adds `errors`, and a 409 the what-if figures.',
  content: {
    'application/problem+json': {
      schema: {
        type: 'object',
        required: ['type', 'title', 'status', 'detail'],
        properties: { type: text, title: text, status: { type: 'integer' }, detail: text },
      },
    },
  },
};

/** Adds what every route has in common: its errors, and who may call it. */
const describeRoute: typeof jsonSchemaTransform = (input) => {
  const { schema, url } = jsonSchemaTransform(input);
  const roles = [...(input.route.config?.roles ?? []), 'admin'];
  const response = { 200: { description: 'Success' } };
  return {
    url,
    schema: {
      ...schema,
      description: input.schema?.security ? 'Needs no token.' : `Roles: ${roles.join(', ')}.`,
      response: { ...(schema?.response ?? response), default: PROBLEM },
    },
  };
};

/** Collects the routes that are added after it, for /openapi.json. */
export async function describeApi(api: Api): Promise<void> {
  await api.register(swagger, {
    transform: describeRoute,
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Spillway', version: VERSION },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
  });
}
