import { z } from 'zod';
import { eventSchema, type Event } from '../../model/event.ts';
import type { Api, Node } from '../context.ts';
import { openEventStream } from '../event-stream.ts';

export function eventRoutes(api: Api, { events }: Node): void {
  api.get(
    '/v1/events',
    {
      config: { roles: ['read'] },
      exposeHeadRoute: false,
      schema: {
        summary:
          'Past and new events as server-sent events, or past ones with Accept: application/json',
        querystring: z.strictObject({
          after: z.string().optional().describe('Like Last-Event-ID'),
        }),
        response: { 200: z.object({ events: z.array(eventSchema) }) },
      },
    },
    ({ query, headers }, reply) => {
      const missed = events.since(headers['last-event-id']?.toString() ?? query.after);
      if (headers.accept === 'application/json') return void reply.send({ events: missed });
      const message = (event: Event): { id: string; data: Event } => ({
        id: event.id,
        data: event,
      });
      const stream = openEventStream(reply);
      for (const event of missed) stream.send(message(event));
      stream.onClose(events.subscribe((event) => stream.send(message(event))));
    },
  );
}
