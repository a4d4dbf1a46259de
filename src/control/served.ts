// Which addresses of members and host names have been let into answers. Without it, a node that
// started while they were all down would answer with nothing, and the others with all of them.
import { z } from 'zod';
import { hashText } from '../dns/zone/index.ts';
import { isLive, type Fleet } from '../fleet/index.ts';
import { sameItems } from '../model/lists.ts';
import type { ObservationTopic, Store } from '../model/store.ts';
import { DAY_MS, type Clock } from '../model/time.ts';

const PAGES = 32;
/** While thousands of members come, every page changes all the time, and each is read by all. */
const SLOTS_SAVED_AT_ONCE = 500;

type Page = Record<string, string[]>;

/** By a hash of the slot. */
export const SERVED: ObservationTopic<Page> = {
  kind: 'observation',
  name: 'served-addresses',
  schema: z.record(z.string(), z.array(z.string())),
  lifeMs: 30 * DAY_MS,
};

export interface Served {
  servedBy(slot: string): readonly string[];
  isVouchedFor(slot: string, address: string): boolean;
  set(served: ReadonlyMap<string, string[]>[]): void;
  /** Saves and shares what has changed, and reads what live nodes serve. */
  exchange(): void;
  /** Saves all that is left. */
  close(): void;
}

const pageOf = (slot: string): string => String((hashText(slot, 0) >>> 0) % PAGES);

export function trackServed(
  store: Pick<Store, 'observations' | 'observe'>,
  fleet: Pick<Fleet, 'peers'>,
  clock: Clock,
): Served {
  const saved = store.observations(SERVED).filter(({ own }) => own);
  let slots = new Map(saved.flatMap(({ value }) => Object.entries(value)));
  let lists: ReadonlyMap<string, string[]>[] = [];
  const unsaved = new Set<string>();
  let renewedMs = -Infinity;
  let others = new Map<string, Page[]>();

  function read(): void {
    const nowMs = clock.monotonicMs();
    // A node with nothing of its own takes anyone's word, since it may be the only one running.
    const trusted = fleet.peers().filter((peer) => slots.size === 0 || isLive(peer, nowMs));
    const writers = new Set(trusted.map(({ writer }) => writer));
    others = new Map();
    for (const { writer, key, value } of store.observations(SERVED)) {
      if (writers.has(writer)) others.set(key, [...(others.get(key) ?? []), value]);
    }
  }

  function save(mostSlots: number): void {
    if (lists.length > 0 && clock.monotonicMs() - renewedMs > DAY_MS) {
      renewedMs = clock.monotonicMs();
      for (const slot of slots.keys()) unsaved.add(pageOf(slot));
    }
    if (unsaved.size === 0) return;
    const due = [...unsaved].slice(0, Math.ceil((PAGES * mostSlots) / slots.size));
    const pages = new Map(due.map((page): [string, Page] => [page, {}]));
    for (const page of due) unsaved.delete(page);
    for (const [slot, addresses] of slots) {
      const page = pages.get(pageOf(slot));
      if (page) page[slot] = addresses;
    }
    for (const [key, page] of pages) store.observe(SERVED, key, page);
  }

  read();
  return {
    servedBy: (slot) => slots.get(slot) ?? [],
    isVouchedFor: (slot, address) =>
      others.get(pageOf(slot))?.some((page) => page[slot]?.includes(address)) ?? false,
    set(served) {
      if (served.length > 0 && sameItems(served, lists)) return;
      const before = slots;
      lists = served;
      slots = new Map();
      for (const list of served) list.forEach((addresses, slot) => slots.set(slot, addresses));
      for (const slot of before.keys()) if (!slots.has(slot)) unsaved.add(pageOf(slot));
      for (const [slot, addresses] of slots) {
        if (!sameItems(before.get(slot) ?? [], addresses)) unsaved.add(pageOf(slot));
      }
    },
    exchange() {
      save(SLOTS_SAVED_AT_ONCE);
      read();
    },
    close: () => save(Infinity),
  };
}
