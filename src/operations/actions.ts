import { randomUUID } from 'node:crypto';
import type { DrainTarget } from '../model/drain.ts';
import type { Store } from '../model/store.ts';
import { formatDuration, type Clock } from '../model/time.ts';
import { placeName } from '../model/pools.ts';
import { allDrills, topicOfDrill, type Controller } from '../control/index.ts';
import type { DrillRunner } from './drills/runner.ts';
import { prepareDrill, type DrillScope } from './drills/start.ts';
import { drain, undrain, type DrainOutcome, type DrainRequest } from './drains.ts';
import type { Events } from './events.ts';
import type { Manifests } from './manifests/manifests.ts';
import { isRunning } from '../fleet/index.ts';
import type { Queue } from '../model/queue.ts';
import { Refusal } from '../model/refusal.ts';

interface Request {
  by: string;
  reason?: string;
}

interface DrillRequest extends Request, DrillScope {
  durationMs: number;
}

/** What operators do to regions. Each resolves once it is on disk and this node's answers follow it. */
export interface Actions {
  drain(target: DrainTarget, request: DrainRequest): Promise<DrainOutcome>;
  undrain(target: DrainTarget, request: Request): Promise<DrainOutcome>;
  startDrill(request: DrillRequest): Promise<string>;
  abortDrill(id: string, request: Request): Promise<void>;
}

export interface ActionParts {
  store: Store;
  controller: Controller;
  drillRunner: DrillRunner;
  events: Events;
  clock: Clock;
  nodeId: string;
  manifests: Pick<Manifests, 'coming'>;
  /** Two losses that are each safe alone must not both pass the check, so they take turns in it. */
  losses: Queue;
}

export function createActions(parts: ActionParts): Actions {
  const { store, controller, drillRunner, events, clock, nodeId, losses } = parts;

  function inTurn<Result>(action: () => Promise<Result>): Promise<Result> {
    return losses(async () => {
      await controller.refresh();
      const result = await action();
      await controller.settle();
      return result;
    });
  }

  return {
    drain: (target, request) => inTurn(() => drain(parts, target, request)),
    undrain: (target, request) => inTurn(() => undrain(parts, target, request)),

    startDrill: ({ durationMs, reason, by, ...scope }) =>
      inTurn(async () => {
        const drill = await prepareDrill(controller, scope);
        const { pool, regions } = drill;
        const id = randomUUID();
        const start = { durationMs, reason, by, node: nodeId, startedAt: clock.wallMs() };
        await store.decide(topicOfDrill(drill), id, { ...drill, ...start });
        const message = `Started drill ${id} on ${placeName(pool, regions.join(' and '))} for ${formatDuration(durationMs)}`;
        await events.record({ type: 'drill', pool, region: regions[0], message, reason, by });
        return id;
      }),

    abortDrill: (id, { reason, by }) =>
      inTurn(async () => {
        const drill = allDrills(store).get(id);
        if (!drill) throw new Refusal('unknown', `There is no drill ${JSON.stringify(id)}.`);
        if (!isRunning(drill, clock)) return;
        await drillRunner.finish(
          id,
          { cause: 'operator', reason: reason ?? `${by} aborted it.`, at: clock.wallMs() },
          by,
        );
      }),
  };
}
