import { z } from 'zod';
import { shortDigest } from '../model/digest.ts';
import type { Intent, IntentTopic, Topic } from '../model/store.ts';
import { DAY_MS, type Clock } from '../model/time.ts';
import { entryId, hasLapsed, measure, parseEntryId, parseJson } from './entry.ts';
import type { EntryListener, EntryMetadata, Step } from './entry.ts';
import type { Kinship } from './kinship.ts';

const MAX_LIFTS = 8;

/** A tombstone's word that it ended a value of this purpose. */
const liftSchema = z.object({
  purpose: z.string(),
  atMs: z.number(),
  boot: z.string(),
  version: z.int(),
});

const writeSchema = z.object({
  topic: z.string(),
  key: z.string(),
  boot: z.string().regex(/^\w{1,32}$/),
  version: z.int().min(1).max(1e14),
  /** By boot: the last version of this key that the writer knew of, and so meant to replace. */
  replaces: z.record(z.string(), z.int()),
  writtenWallMs: z.number(),
  value: z.unknown(),
  zones: z.object({ tag: z.string(), sample: z.string().optional() }).optional(),
  /** When it was written by Redis's clock, which is the only one that the nodes have in common. */
  fleetMs: z.number().optional(),
  /** The latest of this key, its own among them. */
  lifts: z.array(liftSchema).optional(),
});

/** One decision. It never changes; a later one replaces it. A null value is a tombstone. */
export interface Write extends z.infer<typeof writeSchema>, Intent<unknown> {
  id: string;
  body: string;
  metadata: EntryMetadata;
}

function isReplaced(boot: string, version: number, by: Write): boolean {
  return (by.replaces[boot] ?? 0) >= version;
}

/**
 * The intents that a node holds. A write replaces only the writes that its node had seen, so an
 * undrain cannot cancel a drain that it never knew of, however their versions compare. Writes that
 * knew nothing of each other are all kept, and any value among them outranks a tombstone. Merging
 * is therefore a set union, which late, repeated and reordered messages cannot upset.
 *
 * One request sent to each node while they are apart makes several writes of one purpose. A
 * tombstone that knew of one lifts those made before it, and spares any that came later.
 */
export class Intents {
  readonly #clock: Clock;
  readonly #boot: string;
  readonly #onEntry: EntryListener;
  readonly #kinship: Kinship;
  readonly #topics = new Map<string, IntentTopic<unknown>>();
  readonly #byKey = new Map<string, Write[]>();
  /** By topic. One of them may have thousands, which reading another must not walk. */
  readonly #standing = new Map<string, Set<Write>>();
  readonly #views = new Map<string, Map<string, Write>>();
  readonly writes = new Map<string, Write>();
  /** How far Redis's clock was ahead of our monotonic one, when we last reached it. */
  redisOffsetMs: number | undefined;
  /** While it does not, nothing counts as shared for having reached it. */
  redisKeeps = true;
  #lastVersion = 0;

  constructor(
    topics: Topic[],
    boot: string,
    kinship: Kinship,
    clock: Clock,
    onEntry: EntryListener,
  ) {
    for (const topic of topics) if (topic.kind === 'intent') this.#topics.set(topic.name, topic);
    this.#boot = boot;
    this.#kinship = kinship;
    this.#clock = clock;
    this.#onEntry = onEntry;
  }

  /** The same map until the topic changes. */
  read<Value>(topic: IntentTopic<Value>): ReadonlyMap<string, Intent<Value>> {
    let view = this.#views.get(topic.name);
    if (!view) {
      const live = [...(this.#standing.get(topic.name) ?? [])].sort(
        (a, b) => a.version - b.version || (a.boot < b.boot ? -1 : 1),
      );
      view = new Map();
      for (const write of live) if (!this.#isFinal(view.get(write.key))) view.set(write.key, write);
      this.#views.set(topic.name, view);
    }
    return view as ReadonlyMap<string, Intent<Value>>;
  }

  /** Makes a write that replaces all that is held for the key. Nothing changes until `add`. */
  draft<Value>(topic: IntentTopic<Value>, key: string, given: Value | null): Write {
    const held = this.#held(topic.name, key);
    const final = held.some((write) => this.#isFinal(write)) && given !== null;
    const value = final ? this.read(topic).get(key)!.value : given;
    const replaces: Record<string, number> = {};
    for (const write of held) {
      for (const [boot, version] of Object.entries(write.replaces)) {
        replaces[boot] = Math.max(replaces[boot] ?? 0, version);
      }
      replaces[write.boot] = Math.max(replaces[write.boot] ?? 0, write.version);
    }
    const version = Math.max(this.#lastVersion, ...Object.values(replaces)) + 1;
    this.#lastVersion = version;
    // A tombstone must not expire before the value that it hides, whatever the two clocks say.
    const writtenWallMs = Math.max(this.#clock.wallMs(), ...held.map((it) => it.writtenWallMs));
    const fields = { topic: topic.name, key, boot: this.#boot, version, replaces, writtenWallMs };
    const fleetMs = this.#fleetMs();
    const lifts = held.flatMap((write) => write.lifts ?? []);
    if (topic.purpose && value === null) {
      for (const write of held.filter((write) => this.#stands(write))) {
        lifts.push({ purpose: this.#purposeOf(write), atMs: fleetMs, boot: this.#boot, version });
      }
    }
    const distinct = new Map(lifts.map((lift) => [JSON.stringify(lift), lift]));
    const latest = [...distinct.values()].sort((a, b) => a.atMs - b.atMs).slice(-MAX_LIFTS);
    const more = { zones: this.#kinship.mark, fleetMs, lifts: latest.length ? latest : undefined };
    const write = this.parse(JSON.stringify({ ...fields, value, ...more }));
    if (!write) throw new TypeError(`The value does not fit the topic ${topic.name}`);
    return write;
  }

  /** Gives undefined for a body that is corrupt, or that this version does not understand. */
  parse(body: string): Write | undefined {
    const fields = writeSchema.safeParse(parseJson(body)).data;
    const topic = fields && this.#topics.get(fields.topic);
    if (!topic) return undefined;
    const value = topic.schema.nullable().safeParse(fields.value);
    if (!value.success) return undefined;
    const { key, boot, version, writtenWallMs, fleetMs } = fields;
    const offsetMs = this.redisOffsetMs;
    const lifeMs = topic.lifeMs ?? (value.data === null ? topic.tombstoneLifeMs : 0) ?? 0;
    const seenMs = this.#clock.monotonicMs();
    const writtenMs = seenMs - Math.max(0, this.#clock.wallMs() - writtenWallMs);
    return {
      ...fields,
      value: value.data,
      id: entryId({ topic: topic.name, owner: `${boot}:${version}`, key }),
      body,
      metadata: { writtenMs, lifeMs, boot, sequence: version, ...measure(body) },
      seenMs,
      madeMs: fleetMs === undefined || offsetMs === undefined ? undefined : fleetMs - offsetMs,
      shared: false,
    };
  }

  /** Gives false if the write is already held, replaced or expired. */
  add(write: Write): boolean {
    const held = this.#held(write.topic, write.key);
    if (this.writes.has(write.id)) return false;
    if (held.some((other) => isReplaced(write.boot, write.version, other))) return false;
    for (const other of held) if (isReplaced(other.boot, other.version, write)) this.#drop(other);
    if (hasLapsed(write.metadata, this.#clock.monotonicMs())) return false;
    this.#byKey.set(`${write.topic} ${write.key}`, [...this.#held(write.topic, write.key), write]);
    this.writes.set(write.id, write);
    this.#announce(write);
    return true;
  }

  /** Whether Redis has taken this write, or one that replaced it. */
  isShared({ topic, key, boot, version, shared }: Write): boolean {
    return (
      shared || this.#held(topic, key).some((by) => by.shared && isReplaced(boot, version, by))
    );
  }

  /** Whether the key's only values are ones that a tombstone lifted without naming them. */
  needsTombstone({ topic, key }: Write): boolean {
    const values = this.#held(topic, key).filter(({ value }) => value !== null);
    return values.length > 0 && !values.some((write) => this.#stands(write));
  }

  topicOf(write: Write): IntentTopic<unknown> {
    return this.#topics.get(write.topic)!;
  }

  expire(): void {
    const nowMs = this.#clock.monotonicMs();
    for (const write of this.writes.values())
      if (hasLapsed(write.metadata, nowMs)) this.#drop(write);
  }

  /**
   * Forgets the values from before `leftMs` that the fleet no longer has, where the tombstones that
   * would have ended them may have expired since. One that the fleet does have comes back.
   */
  forgetMissed(leftMs: number, fleetHas: (id: string) => boolean): number {
    // Nodes' clocks differ, and one that is ahead lets a tombstone go early.
    const awayMs = this.#clock.wallMs() - leftMs + DAY_MS;
    const missed = [...this.writes.values()].filter(
      (write) =>
        awayMs > (this.topicOf(write).tombstoneLifeMs ?? Infinity) &&
        write.writtenWallMs < leftMs &&
        write.value !== null &&
        !fleetHas(write.id),
    );
    for (const write of missed) this.#drop(write);
    return missed.length;
  }

  /** `there` is the entry's metadata in Redis. */
  review(id: string, there: EntryMetadata | undefined): Step {
    const write = this.writes.get(id);
    if (write) {
      const isThere = there?.digest === write.metadata.digest;
      write.shared = this.redisKeeps && (write.shared || isThere);
      return isThere ? undefined : 'send';
    }
    if (!there) return undefined;
    const { topic, key } = parseEntryId(id);
    const replaced = this.#held(topic, key).some((by) =>
      isReplaced(there.boot, there.sequence, by),
    );
    return replaced ? 'remove' : 'fetch';
  }

  #stands(write: Write): boolean {
    if (write.value === null) return false;
    if (!this.topicOf(write).purpose) return true;
    const madeMs = write.fleetMs ?? write.writtenWallMs;
    return !this.#held(write.topic, write.key).some(({ lifts }) =>
      lifts?.some(
        ({ purpose, atMs, boot, version }) =>
          madeMs < atMs && !isReplaced(boot, version, write) && purpose === this.#purposeOf(write),
      ),
    );
  }

  #isFinal(write: Write | undefined): boolean {
    return !!write && write.value !== null && this.topicOf(write).isFinal?.(write.value) === true;
  }

  #purposeOf(write: Write): string {
    return shortDigest(this.topicOf(write).purpose?.(write.value) ?? write.id);
  }

  #fleetMs(): number {
    const offsetMs = this.redisOffsetMs;
    return offsetMs === undefined ? this.#clock.wallMs() : this.#clock.monotonicMs() + offsetMs;
  }

  #held(topic: string, key: string): Write[] {
    return this.#byKey.get(`${topic} ${key}`) ?? [];
  }

  #drop(write: Write): void {
    const rest = this.#held(write.topic, write.key).filter((other) => other !== write);
    if (rest.length > 0) this.#byKey.set(`${write.topic} ${write.key}`, rest);
    else this.#byKey.delete(`${write.topic} ${write.key}`);
    this.writes.delete(write.id);
    this.#announce(write);
  }

  #announce(write: Write): void {
    const standing = this.#standing.get(write.topic) ?? new Set();
    this.#standing.set(write.topic, standing);
    standing.delete(write);
    for (const held of this.#held(write.topic, write.key)) {
      if (this.#stands(held)) standing.add(held);
      else standing.delete(held);
    }
    this.#views.delete(write.topic);
    this.#onEntry(this.topicOf(write), write.id);
  }
}
