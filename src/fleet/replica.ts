import { shortDigest } from '../model/digest.ts';
import type { ObservationTopic, Topic } from '../model/store.ts';
import type { Clock } from '../model/time.ts';
import { formatMetadata, hasLapsed, MAX_ENTRY_BYTES, measure } from './entry.ts';
import { parseEntryId, parseMetadata, type EntryMetadata, type Step } from './entry.ts';
import type { ExchangeReply, ExchangeRequest } from './exchange.ts';
import { Intents, type Write } from './intents.ts';
import { Kinship } from './kinship.ts';
import { MEMBERS, type Member } from './members.ts';
import { MAX_STAMP_ERROR_MS, Observations, type Identity } from './observations.ts';
import { watchRetention } from './retention.ts';

/** Bulk moves in pieces of this size, so that a drain never waits long behind it. */
const BATCH_BYTES = 256 * 1024;
const MAX_NEWS = 64;
const TIDY_MS = 60_000;

export interface ReplicaOptions extends Identity {
  topics: Topic[];
  clock: Clock;
  onChange(topic: Topic): void;
  /** An intent came from another node, and should go to disk. */
  onIntent(write: Write): void;
  onSkip(id: string, reason: 'corrupt' | 'unknown'): void;
  /** Redis has begun to drop what it is given, again and again. */
  onEvicting?(): void;
  /** Redis was listed whole and other nodes use it. Nothing has been sent to it yet. */
  onRejoin?(fleetHas: (id: string) => boolean): void;
  /** Other topics are expected, and passing them over is no news. */
  partial?: boolean;
}

interface Listing {
  metadata: string;
  /** It changed while we were watching. */
  live: boolean;
  listedMs: number;
  /** We cannot use it, and will not ask again until it changes. */
  passed?: 'keep' | 'remove' | 'stranger';
}

/**
 * A node's copy of the fleet's facts, and its side of the talk with Redis, with no I/O. It keeps a
 * listing of what Redis holds, and each exchange narrows the difference between the two. Repair
 * after a flush, a rollback or an outage is thus the same code as an ordinary write.
 */
export class Replica {
  readonly intents: Intents;
  readonly observations: Observations;
  readonly #options: ReplicaOptions;
  readonly #kinds: Map<string, Topic['kind']>;
  readonly #bulk: Set<string>;
  readonly #kinship = new Kinship();
  readonly #isKept = watchRetention();
  #listings = new Map<string, Listing>();
  /** Ids on which we and Redis may differ. */
  readonly #unsettled = new Set<string>();
  readonly #steps = new Map<string, { id: string; step: Step; size: number; rank: number }>();
  readonly #news = new Set<string>();
  readonly #hinted = new Set<string>();
  /** Writes that we removed as replaced. One that returns is a stranger's too, and is left a while. */
  readonly #removed = new Set<string>();
  #cursor: string | undefined;
  /** Entries in Redis that no listing can hold: an id or its metadata is empty, or ids are not text. */
  #unlisted = 0;
  /** How far Redis's clock is ahead of our monotonic one. */
  #offsetMs = 0;
  #tidiedMs: number;

  constructor(options: ReplicaOptions) {
    const { topics, clock } = options;
    const onEntry = (topic: Topic, id: string): void => {
      // A node that is out of touch will compare everything when it is back.
      if (this.#cursor) this.#unsettled.add(id);
      const member = topic === MEMBERS && this.observations.get(id);
      if (member && this.#kinship.meet(member.value as Member)) this.#reconsider();
      options.onChange(topic);
    };
    this.#options = options;
    this.#kinds = new Map(topics.map(({ name, kind }) => [name, kind]));
    this.#bulk = new Set(
      topics.flatMap((topic) => ('bulk' in topic && topic.bulk ? topic.name : [])),
    );
    this.intents = new Intents(topics, options.boot, this.#kinship, clock, onEntry);
    this.observations = new Observations(topics, options, this.#kinship, clock, onEntry);
    this.#tidiedMs = clock.monotonicMs();
  }

  /** Whether another exchange would get something done. */
  get busy(): boolean {
    return !this.#cursor || this.#unsettled.size + this.#steps.size + this.#hinted.size > 0;
  }

  /** Whether Redis may hold a decision that we do not. */
  get lacksIntents(): boolean {
    const isLacking = ({ id, step }: { id: string; step: Step }): boolean =>
      step === 'fetch' && this.#kindOf(id) === 'intent';
    return !this.#cursor || [...this.#steps.values()].some(isLacking);
  }

  /** Takes the zones that this node serves, from `encodeZones`. */
  serve(zones: string): void {
    if (!this.#kinship.serve(zones)) return;
    this.observations.retag();
    for (const { value } of this.observations.read(MEMBERS, 'strangers')) this.#kinship.meet(value);
    this.#reconsider();
  }

  /** Takes one of our own decisions, once it is safe on disk. */
  commit(write: Write): void {
    this.intents.add(write);
    if (this.#cursor) this.#news.add(write.id);
  }

  observe<Value>(topic: ObservationTopic<Value>, key: string, value: Value): void {
    const news = this.observations.write(topic, key, value);
    if (news && this.#cursor) this.#news.add(news);
  }

  /** Another node says that these have changed. Asking for them unseen saves a round trip. */
  hint(ids: string[]): void {
    for (const id of ids.slice(0, MAX_NEWS)) if (this.#kindOf(id)) this.#hinted.add(id);
  }

  /** An exchange failed, and the next may reach another server. */
  loseTouch(): void {
    this.#cursor = undefined;
  }

  expire(): void {
    this.intents.expire();
    this.observations.expire();
    const nowMs = this.#options.clock.monotonicMs();
    if (nowMs - this.#tidiedMs < TIDY_MS) return;
    this.#tidiedMs = nowMs;
    this.#removed.clear();
    for (const id of this.#listings.keys()) this.#unsettled.add(id);
  }

  request(): ExchangeRequest {
    const cursor = this.#cursor;
    const request: ExchangeRequest = { cursor, writes: [], removals: [], wanted: [], news: [] };
    if (!cursor) return request;
    this.#settle();
    const steps = [...this.#steps.values()];
    const wanted = new Set(this.#hinted);
    this.#hinted.clear();
    let bytes = 0;
    for (const { id, step, size } of steps.sort((a, b) => a.rank - b.rank)) {
      if (bytes >= BATCH_BYTES) break;
      bytes += id.length + size;
      this.#unsettled.add(id);
      if (step === 'fetch') wanted.add(id);
      else if (step === 'remove') request.removals.push(id);
      else {
        request.writes.push(this.#outgoing(id));
        if (this.#news.delete(id) && request.news.length < MAX_NEWS) request.news.push(id);
      }
    }
    return { ...request, wanted: [...wanted] };
  }

  /** `sentMs` is when the request left. */
  receive(request: ExchangeRequest, reply: ExchangeReply, sentMs: number): void {
    // Redis read its clock between our sending and now. Moving the offset only as far as those
    // bounds demand leaves it as exact as the quickest round trip, and follows a step at once.
    const least = reply.nowMs - this.#options.clock.monotonicMs();
    const offsetMs = Math.min(Math.max(this.#offsetMs, least), reply.nowMs - sentMs);
    const stepped = Math.abs(offsetMs - this.#offsetMs) > MAX_STAMP_ERROR_MS;
    this.#offsetMs = this.intents.redisOffsetMs = offsetMs;
    // Every age in our listing is now wrong, and our own entries need new times.
    if (stepped && !reply.complete) return this.loseTouch();
    this.#cursor = reply.cursor;
    if (reply.cleared > 0) this.#options.onSkip('', 'corrupt');
    for (const id of request.removals) this.#removed.add(id);
    this.#list(reply);
    this.#judgeRetention(reply);
    request.wanted.forEach((id, index) => this.#take(id, reply.bodies[index] ?? null));
    this.#settle();
    // Something changed behind the log's back: an eviction, or a person with redis-cli.
    if (this.#listings.size + this.#unlisted !== reply.size) this.loseTouch();
  }

  #judgeRetention(reply: ExchangeReply): void {
    const expected = this.#listings.size + this.#unlisted;
    const keeps = this.#isKept(reply, expected, this.#options.clock.monotonicMs());
    if (keeps === this.intents.redisKeeps) return;
    this.intents.redisKeeps = keeps;
    for (const id of this.intents.writes.keys()) this.#unsettled.add(id);
    if (!keeps) this.#options.onEvicting?.();
  }

  #list({ complete, listed, size }: ExchangeReply): void {
    const before = this.#listings;
    const listedMs = this.#options.clock.monotonicMs();
    if (complete) {
      this.#listings = new Map();
      this.#steps.clear();
      this.#news.clear();
      this.#removed.clear();
      for (const id of this.intents.writes.keys()) this.#unsettled.add(id);
      for (const id of this.observations.ids()) this.#unsettled.add(id);
    }
    for (const [id, metadata] of listed) {
      const known = before.get(id);
      const passed = complete && known?.metadata === metadata ? known.passed : undefined;
      if (id && metadata) this.#listings.set(id, { metadata, live: !complete, listedMs, passed });
      else this.#listings.delete(id);
      this.#unsettled.add(id);
    }
    if (!complete) return;
    const unlisted = size - this.#listings.size;
    if (unlisted > this.#unlisted) this.#options.onSkip('', 'corrupt');
    this.#unlisted = unlisted;
    if ([...this.#listings.keys()].some((id) => this.#isPeersHeartbeat(id)))
      this.#options.onRejoin?.((id) => this.#listings.has(id));
  }

  #isPeersHeartbeat(id: string): boolean {
    const { topic, owner } = parseEntryId(id);
    const there =
      topic === MEMBERS.name && owner !== this.#options.writer && this.#metadataThere(id);
    return !!there && this.#kinship.admits(there.zones);
  }

  #take(id: string, body: string | null): void {
    const listing = this.#listings.get(id);
    const metadata = this.#metadataThere(id);
    if (!listing || !metadata || listing.passed || this.#isStrangers(id, metadata)) return;
    this.#unsettled.add(id);
    if (
      body === null ||
      Buffer.byteLength(body) > MAX_ENTRY_BYTES ||
      shortDigest(body) !== metadata.digest
    ) {
      // Once it is gone, whoever holds a sound copy sends it again.
      listing.passed = 'remove';
      return this.#options.onSkip(id, 'corrupt');
    }
    const understood =
      this.#kindOf(id) === 'intent'
        ? this.#takeIntent(id, body, listing)
        : this.observations.take(id, metadata, body, listing.live);
    if (understood) return;
    listing.passed = 'keep';
    this.#options.onSkip(id, 'unknown');
  }

  #takeIntent(id: string, body: string, listing: Listing): boolean {
    const write = this.intents.parse(body);
    if (write?.id !== id) return false;
    if (!this.#kinship.admits(write.zones?.tag, write.zones?.sample)) listing.passed = 'stranger';
    else if (this.intents.add(write)) this.#options.onIntent(write);
    else listing.passed = 'keep';
    return true;
  }

  /** A stranger's heartbeat is taken, and tells us that it is one. Its other observations are not. */
  #isStrangers(id: string, { zones }: EntryMetadata): boolean {
    const { topic, owner } = parseEntryId(id);
    return !this.#kinship.admits(zones) && topic !== MEMBERS.name && owner !== this.#options.writer;
  }

  /** Some who were strangers may now be kin. */
  #reconsider(): void {
    for (const [id, listing] of this.#listings) {
      if (listing.passed === 'stranger') listing.passed = undefined;
      this.#unsettled.add(id);
    }
  }

  /** Works out the step for each id that has changed, here or in Redis. */
  #settle(): void {
    for (const id of this.#unsettled) {
      this.#unsettled.delete(id);
      const there = this.#metadataThere(id);
      const step = this.#review(id, there);
      if (!step) {
        this.#steps.delete(id);
        this.#news.delete(id);
        continue;
      }
      const here = this.intents.writes.get(id)?.metadata ?? this.observations.get(id);
      const moved = step === 'fetch' ? there : here;
      const size = step === 'remove' || here?.digest === there?.digest ? 0 : moved!.bytes;
      // Small entries go first, and of those the intents that never expire: drains. Removals go
      // last, so that Redis is never without both a write and the one that replaced it.
      const isBulk = this.#bulk.has(parseEntryId(id).topic);
      const place = isBulk ? MAX_ENTRY_BYTES : moved?.lifeMs === 0 ? -1 : size;
      const rank = step === 'remove' ? MAX_ENTRY_BYTES + 1 : place;
      this.#steps.set(id, { id, step, size, rank });
    }
  }

  #review(id: string, there: EntryMetadata | undefined): Step {
    const listing = this.#listings.get(id);
    const kind = this.#kindOf(id);
    if (listing && !listing.passed && !(there && kind)) {
      listing.passed = 'keep';
      if (kind || !this.#options.partial) this.#options.onSkip(id, 'unknown');
    }
    const usable = there && this.#isStrangers(id, there) ? undefined : there;
    const step =
      kind === 'intent'
        ? this.intents.review(id, there)
        : kind && this.observations.review(id, usable, listing?.live ?? false);
    if (step === 'remove' && this.#removed.has(id)) return undefined;
    if (step === 'send' || step === 'remove') return step;
    if (listing?.passed === 'remove') return 'remove';
    // The second life lets nodes with slow clocks expire their copies first, and not send them back.
    if (
      there &&
      hasLapsed({ ...there, lifeMs: 2 * there.lifeMs }, this.#options.clock.monotonicMs())
    ) {
      return this.intents.writes.has(id) ? undefined : 'remove';
    }
    return listing?.passed ? undefined : step;
  }

  #outgoing(id: string): ExchangeRequest['writes'][number] {
    const write = this.intents.writes.get(id);
    if (write)
      return { id, metadata: formatMetadata(write.metadata, this.#offsetMs), body: write.body };
    const entry = this.observations.get(id)!;
    const held = this.#metadataThere(id)?.digest === entry.digest;
    const body = held ? undefined : JSON.stringify(entry.value);
    // A value that was read back through its schema may be spelled in another order.
    if (body) Object.assign(entry, measure(body));
    return { id, metadata: formatMetadata(entry, this.#offsetMs), body };
  }

  #metadataThere(id: string): EntryMetadata | undefined {
    const listing = this.#listings.get(id);
    const metadata = listing && parseMetadata(listing.metadata, this.#offsetMs);
    // Whatever its writer took the time to be, it was written before we heard of it.
    if (metadata && listing.live)
      metadata.writtenMs = Math.min(metadata.writtenMs, listing.listedMs);
    return metadata;
  }

  #kindOf(id: string): Topic['kind'] | undefined {
    return this.#kinds.get(parseEntryId(id).topic);
  }
}
