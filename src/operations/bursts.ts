// A lost region is lost to every pool in it, one check after another. Its first few changes are told
// as they come, and the rest together, so that they do not push all else out of the history.
import { DEFAULT_POOL } from '../model/config.ts';
import type { EventDraft } from '../model/event.ts';
import { groupBy } from '../model/lists.ts';

const TOLD_SINGLY = 8;
const HOLD_MS = 5000;
/** Longer than a check takes to fail, by default. */
const BURST_MS = 60_000;

export interface Change extends EventDraft {
  /** What has become of its region, such as "is down". Changes that agree in it may be told as one. */
  state?: string;
}

/** Of one type of event in one region. */
interface Burst {
  startMs: number;
  told: Set<string>;
  /** By pool or names. */
  held: Map<string, Change>;
  dueMs: number;
}

function draftOf(change: Change): EventDraft {
  const draft = { ...change };
  delete draft.state;
  return draft;
}

/** It names no pool or name in its text, since a team may be shown it for its own alone. */
function merge(alike: Change[]): EventDraft {
  const { type, region, state, names } = alike[0]!;
  if (alike.length === 1) return draftOf(alike[0]!);
  const all = [...new Set(alike.flatMap((it) => it.names ?? it.pool ?? DEFAULT_POOL))];
  const message = `${region} ${state} for ${all.length} more ${names ? 'names' : 'pools'}`;
  return { type, region, message, ...(names ? { names: all } : { pools: all }) };
}

function release({ held }: Burst): EventDraft[] {
  const merged = [...groupBy([...held.values()], ({ state }) => state).values()].map(merge);
  held.clear();
  return merged;
}

/** Gives the function that takes a turn's changes, and gives those of them, and of before, to tell now. */
export function gatherBursts(): (changes: Change[], nowMs: number) => EventDraft[] {
  const bursts = new Map<string, Burst>();

  function take(change: Change, nowMs: number): EventDraft[] {
    const { type, region, state, pool, names } = change;
    if (state === undefined) return [change];
    const key = `${type} ${region}`;
    const burst = bursts.get(key) ?? {
      startMs: nowMs,
      told: new Set<string>(),
      held: new Map<string, Change>(),
      dueMs: 0,
    };
    bursts.set(key, burst);
    const subject = names?.join() ?? pool ?? DEFAULT_POOL;
    if (burst.told.size < TOLD_SINGLY) burst.told.add(subject);
    if (burst.told.has(subject)) return [draftOf(change)];
    // One subject's changes of state stay in their order.
    const earlier = (burst.held.get(subject)?.state ?? state) === state ? [] : release(burst);
    if (burst.held.size === 0) burst.dueMs = nowMs + HOLD_MS;
    burst.held.set(subject, change);
    return earlier;
  }

  return (changes, nowMs) => {
    const due = [...bursts].flatMap(([key, burst]) => {
      const isOver = nowMs - burst.startMs >= BURST_MS;
      if (isOver) bursts.delete(key);
      return isOver || nowMs >= burst.dueMs ? release(burst) : [];
    });
    return [...due, ...changes.flatMap((change) => take(change, nowMs))];
  };
}
