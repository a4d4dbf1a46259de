import type { Logger } from 'pino';
import type { Controller } from '../control/index.ts';
import { isLive, type Fleet } from '../fleet/index.ts';
import type { Config } from '../model/config.ts';
import type { Event, EventDraft } from '../model/event.ts';
import type { Clock } from '../model/time.ts';
import { VERSION } from '../system/package.ts';
import { gatherBursts, type Change } from './bursts.ts';
import { changesBetween } from './changes.ts';
import type { Events } from './events.ts';
import { createWebhooks, type Webhooks } from './webhooks.ts';

const STOPPED = 'has stopped';

interface ReportingParts {
  events: Events;
  controller: Pick<Controller, 'onTurn'>;
  fleet: Fleet;
  config: Config;
  directory: string;
  nodeId: string;
  clock: Clock;
  log: Logger;
}

/** A first turn finds things as they are. What was told before the restart keeps its own time. */
function untold(drafts: Change[], past: Event[]): Change[] {
  const subjectOf = ({ type, region, pool, names }: EventDraft): string =>
    JSON.stringify([type, region, pool, names]);
  const stateOf = ({ message }: EventDraft): string => message.replace(/ \(was .*\)$/, '');
  const told = new Map(past.map((event) => [subjectOf(event), stateOf(event)]));
  return drafts.filter((draft) => told.get(subjectOf(draft)) !== stateOf(draft));
}

/** Gives the function that tells which members have fallen silent, or come back, since its last call. */
function watchPeers(fleet: Fleet, clock: Clock): () => EventDraft[] {
  const states = new Map<string, 'live' | 'silent'>();
  return () =>
    fleet.peers().flatMap((peer): EventDraft[] => {
      const was = states.get(peer.writer);
      const now = isLive(peer, clock.monotonicMs()) ? 'live' : 'silent';
      if (now === was || (now === 'silent' && !was)) return [];
      states.set(peer.writer, now);
      if (!was) return [];
      const message = `${peer.node} ${now === 'live' ? 'is heard again' : 'has fallen silent'}`;
      return [{ type: 'node', message }];
    });
}

/** Turns what this node sees into events, from its start to its stop, and sends the webhooks. */
export function startReporting(parts: ReportingParts): {
  webhooks: Webhooks;
  stop(): Promise<void>;
} {
  const { events, nodeId, clock } = parts;
  const past = events.since(undefined).filter(({ node }) => node === nodeId);
  const webhooks = createWebhooks({ ...parts, past });
  const peerChanges = watchPeers(parts.fleet, clock);
  const gather = gatherBursts();
  webhooks.configure(parts.config.webhooks);
  events.subscribe((event, local) => local && webhooks.send(event));

  function tellOfStart(): void {
    const last = past.findLast(({ type, message }) => type === 'node' && isOwn(message));
    const crashed = last && !last.message.endsWith(STOPPED);
    const reason = `Version ${VERSION}.${crashed ? ' Its last run did not stop cleanly.' : ''}`;
    events.emit({ type: 'node', message: `${nodeId} has started`, reason });
  }
  const isOwn = (message: string): boolean => message.startsWith(`${nodeId} has st`);

  parts.controller.onTurn((now, before) => {
    if (!before) tellOfStart();
    else if (now.config !== before.config) webhooks.configure(now.config.webhooks);
    const changes = changesBetween(before, now);
    const fresh = before ? changes : untold(changes, past);
    for (const change of gather(fresh, now.nowMs)) events.emit(change);
    for (const change of peerChanges()) events.emit(change);
  });

  return {
    webhooks,
    stop() {
      for (const change of gather([], Infinity)) events.emit(change);
      events.emit({ type: 'node', message: `${nodeId} ${STOPPED}` });
      return webhooks.stop();
    },
  };
}
