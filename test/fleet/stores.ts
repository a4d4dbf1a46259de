import { pino } from 'pino';
import { z } from 'zod';
import type { IntentTopic, ObservationTopic, Store } from '../../src/model/store.ts';
import { openStore, type StoreOptions } from '../../src/fleet/open.ts';
import { systemClock } from '../../src/system/clock.ts';
import { onCleanUp } from '../support/clean-up.ts';
import { makeFolder } from '../support/folder.ts';

export const HOUR_MS = 3_600_000;
export const DRAINS: IntentTopic<string> = { kind: 'intent', name: 'drain', schema: z.string() };
export const DRILLS: IntentTopic<string> = { ...DRAINS, name: 'drill', lifeMs: 24 * HOUR_MS };
export const READINGS: ObservationTopic<{ text: string }> = {
  kind: 'observation',
  name: 'reading',
  schema: z.object({ text: z.string() }),
  lifeMs: HOUR_MS,
};

/** A real store in a scratch folder, with its log kept as text. */
export async function open(given: Partial<StoreOptions> = {}) {
  const lines: string[] = [];
  const options = {
    directory: given.directory ?? makeFolder(),
    nodeId: 'node',
    topics: [DRAINS, DRILLS, READINGS],
    clock: systemClock,
    ...given,
    log: pino({ level: 'debug' }, { write: (line) => void lines.push(line) }),
  };
  const store = await openStore(options);
  onCleanUp(() => store.close());
  async function reopen(changes: Partial<StoreOptions> = {}) {
    await store.close();
    return open({ ...options, ...changes });
  }
  return { ...store, directory: options.directory, logged: () => lines.join(''), reopen };
}

export function held(store: Store, topic = DRAINS) {
  return Object.fromEntries([...store.intents(topic)].map(([key, { value }]) => [key, value]));
}

export function readings(store: Store) {
  return store
    .observations(READINGS)
    .map(({ node, key, value }) => `${node} ${key} ${value.text}`)
    .sort();
}
