import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { Event, EventDraft, EventSink } from '../model/event.ts';
import type { Store } from '../model/store.ts';
import type { Clock } from '../model/time.ts';
import { ACTIONS } from '../fleet/index.ts';
import { createPageWriter, EVENT_PAGES, type Page } from './event-pages.ts';

/** Each is an entry in Redis and in every journal, so a script in a loop must not add them for ever. */
const MAX_ACTIONS = 10_000;
const MAX_NAMES = 10_000;
const MAX_REASON_CHARACTERS = 8000;

export interface Events extends EventSink {
  /** What this node learnt of after an event; all that is kept if it does not know the id. */
  since(id: string | undefined): Event[];
  /** `local` is false for another node's event. Returns a function that unsubscribes. */
  subscribe(listener: (event: Event, local: boolean) => void): () => void;
}

const byTime = (first: Event, second: Event): number =>
  Date.parse(first.time) - Date.parse(second.time);

/** The fleet's history: operators' actions, and what each node saw. The store keeps both. */
export function createEvents(parts: {
  store: Store;
  clock: Clock;
  log: Logger;
  nodeId: string;
}): Events {
  const { store, clock, log, nodeId } = parts;
  const listeners = new Set<(event: Event, local: boolean) => void>();
  /** By id, in the order in which this node learnt of them. */
  const known = new Map<string, Event>();
  const addToPage = createPageWriter(store, hearOfPages);
  let pages = new Map<string, Page>();
  let actionIds: string[] = [];

  function stamp(draft: EventDraft, id: string = randomUUID()): Event {
    const event = { id, time: new Date(clock.wallMs()).toISOString(), node: nodeId, ...draft };
    event.names &&= event.names.slice(0, MAX_NAMES);
    event.reason &&= event.reason.slice(0, MAX_REASON_CHARACTERS);
    return event;
  }

  function announce(event: Event, local: boolean): void {
    known.set(event.id, event);
    for (const listener of listeners) listener(event, local);
  }

  function writeToLog({ id, type, node, region, pool, pools, reason, by, message }: Event): void {
    const fields = { event: type, id, node, region, pool, pools, reason, by };
    log[type === 'alert' ? 'warn' : 'info'](fields, message);
  }

  const newAmong = (events: Event[]): Event[] =>
    events.filter(({ id }) => !known.has(id)).sort(byTime);

  function takeActions(): Event[] {
    const actions = store.intents(ACTIONS);
    for (const id of actionIds) if (!actions.has(id)) known.delete(id);
    actionIds = [...actions.keys()];
    return newAmong([...actions.values()].map(({ value }) => value));
  }

  /** Looks only into the pages that have changed, and forgets what they no longer hold. */
  function takePages(): Event[] {
    const before = pages;
    const held = store.observations(EVENT_PAGES);
    pages = new Map(held.map(({ writer, key, value }) => [`${writer} ${key}`, value]));
    const onlyIn = (these: typeof pages, those: typeof pages): Event[] =>
      [...these].flatMap(([key, page]) => (those.get(key) === page ? [] : page.events));
    const current = onlyIn(pages, before);
    const ids = new Set(current.map(({ id }) => id));
    for (const { id } of onlyIn(before, pages)) if (!ids.has(id)) known.delete(id);
    return newAmong(current);
  }

  function hearOfPages(): void {
    for (const event of takePages()) announce(event, false);
  }

  for (const event of [...takeActions(), ...takePages()].sort(byTime)) known.set(event.id, event);
  store.onChange((topic) => {
    if (topic === EVENT_PAGES) hearOfPages();
    if (topic !== ACTIONS) return;
    for (const action of takeActions()) {
      writeToLog(action);
      announce(action, false);
    }
  });

  return {
    emit(draft) {
      const event = stamp(draft);
      addToPage(event);
      writeToLog(event);
      announce(event, true);
    },
    async record(draft, id) {
      const event = stamp(draft, id);
      if (known.has(event.id)) return;
      writeToLog(event);
      announce(event, true);
      if (store.intents(ACTIONS).size >= MAX_ACTIONS) return addToPage(event);
      // The action itself has taken effect, so its caller must not hear that it failed.
      await store.decide(ACTIONS, event.id, event).catch((error: unknown) => {
        log.error({ err: error, id: event.id }, 'Could not keep an action on disk');
        addToPage(event);
      });
    },
    since(id) {
      const all = [...known.values()];
      return all.slice(all.findIndex((event) => event.id === id) + 1);
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}
