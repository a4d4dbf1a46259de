import { randomBytes, X509Certificate } from 'node:crypto';
import type { Logger } from 'pino';
import { coalesce, createQueue } from '../model/queue.ts';
import { messageOf, OperatorError } from '../model/problem.ts';
import type { Store, Topic } from '../model/store.ts';
import type { Clock } from '../model/time.ts';
import { readText } from '../system/files.ts';
import { trackAbsence } from './absence.ts';
import { createBatches } from './batches.ts';
import { openCheckpoints } from './checkpoints.ts';
import { openFolder } from './folder.ts';
import type { Write } from './intents.ts';
import { openJournal } from './journal.ts';
import { encodeZones } from './kinship.ts';
import { isLive, MEMBERS } from './members.ts';
import type { Link } from './redis.ts';
import type { Server } from './redis-connection.ts';
import { parseRedisUrl } from './redis-url.ts';
import { Replica } from './replica.ts';
import { startSync, type Sync } from './sync.ts';
import { watchTroubles } from './troubles.ts';

const CHECKPOINT_MS = 500;
/** The longest that a decision or a stop waits for Redis, and a start for its observations. */
const PATIENCE_MS = 500;
/** A start waits longer for the fleet's drains and names, unless Redis is found to be away first. */
const JOIN_MS = 5000;

export interface StoreOptions {
  directory: string;
  nodeId: string;
  topics: Topic[];
  /** Nothing is taken from a node that serves none of them. */
  zones?: readonly string[];
  /** For a process that needs only some of the fleet's topics: the rest do not count as skipped. */
  partial?: boolean;
  redis?: { url: string; prefix: string; caFile?: string };
  clock: Clock;
  log: Logger;
}

/** Locks the state folder, loads it and, in a fleet, begins to share it through Redis. */
export async function openStore(options: StoreOptions): Promise<Store> {
  const { topics, clock, log } = options;
  const boot = randomBytes(6).toString('hex');
  const connect = options.redis && (await prepareRedis(options.redis, boot));
  const troubles = watchTroubles(clock, log);
  const folder = await openFolder(options.directory, troubles);
  const listeners = createListeners(log);
  const journalQueue = createQueue();
  const absence = trackAbsence(options.directory, clock);
  const received: string[] = [];
  let closing: Promise<void> | undefined;

  const replica = new Replica({
    topics,
    partial: options.partial,
    writer: `${options.nodeId}/${folder.token}`,
    boot,
    clock,
    onChange: listeners.tell,
    onIntent(write) {
      received.push(write.body);
      void saveReceived();
      void spellOut(write);
    },
    onRejoin(fleetHas) {
      const forgotten = intents.forgetMissed(absence.leftMs() ?? Infinity, fleetHas);
      if (forgotten === 0) return;
      log.warn(
        { forgotten },
        'After a long absence, dropped the members that the fleet no longer has',
      );
      void journalQueue(() => journal.shed());
    },
    onEvicting: () =>
      log.error('Redis keeps dropping our keys, so nothing counts as shared. Give it more memory'),
    onSkip: (id, reason) => troubles.skipped('Redis', reason, id),
  });
  const { intents, observations } = replica;
  replica.serve(encodeZones(options.zones ?? []));
  const journal = await openJournal(folder, intents, troubles);
  const saveObservations = await openCheckpoints(
    folder.observations,
    observations,
    clock,
    troubles,
  );
  await folder.markUsed();

  // If this fails the journal knows that it is behind, and `tidy` writes everything again.
  const saveReceived = coalesce(journalQueue, () =>
    journal.append(received.splice(0)).catch(() => undefined),
  );
  const tidy = coalesce(journalQueue, async () => {
    const hadFault = folder.fault();
    await folder.regain();
    await journal.tidy();
    if (hadFault) await folder.markUsed();
    if (!replica.lacksIntents && !folder.fault()) await absence.mark().catch(troubles.writeFailed);
  });
  const checkpoint = coalesce(createQueue(), async () => folder.fault() ?? saveObservations());
  const timer = setInterval(() => {
    replica.expire();
    void tidy();
    void checkpoint();
  }, CHECKPOINT_MS).unref();

  const sync: Sync | undefined = connect && startSync(replica, connect, clock, log);
  if (sync) await sync.catchUp(PATIENCE_MS);
  else for (const write of intents.writes.values()) write.shared = true;
  await sync?.waitFor(() => !replica.lacksIntents, JOIN_MS);

  /** To be called in the journal's queue. */
  async function commit(writes: Write[]): Promise<Write[]> {
    await journal.append(writes.map(({ body }) => body));
    for (const write of writes) {
      write.shared = !sync;
      replica.commit(write);
    }
    return writes;
  }

  async function share(writes: Write[]): Promise<{ shared: boolean }> {
    const isShared = (): boolean => writes.every((write) => intents.isShared(write));
    await sync?.waitFor(isShared, PATIENCE_MS);
    return { shared: isShared() };
  }

  const catchUp = async (): Promise<void> => sync?.catchUp(PATIENCE_MS / 2);
  const batches = createBatches({ intents, queue: journalQueue, catchUp, commit });

  /** Names a write that was lifted for its purpose, so that nodes which judge only by name lift it too. */
  async function spellOut(write: Write): Promise<void> {
    if (!intents.needsTombstone(write)) return;
    await journalQueue(async () => {
      if (closing || !intents.needsTombstone(write)) return;
      await commit([intents.draft(intents.topicOf(write), write.key, null)]);
    }).catch(troubles.writeFailed);
  }

  async function close(): Promise<void> {
    clearInterval(timer);
    await tidy();
    await sync?.catchUp(PATIENCE_MS);
    sync?.stop();
    await Promise.all([tidy(), checkpoint()]);
    await folder.release();
  }

  return {
    intents: (topic) => intents.read(topic),
    async decide(topic, key, value) {
      if (closing) throw new Error('The store is closed');
      return share([await batches.store(topic, key, value)]);
    },
    async decideAll(topic, values) {
      if (closing) throw new Error('The store is closed');
      const drafts = (): Write[] =>
        [...values].map(([key, value]) => intents.draft(topic, key, value));
      batches.close();
      return share(await journalQueue(() => commit(drafts())));
    },
    catchUp,
    observations: (topic) => observations.read(topic),
    observe(topic, key, value) {
      replica.observe(topic, key, value);
      sync?.wake();
    },
    serve: (zones) => replica.serve(encodeZones(zones)),
    onChange: listeners.add,
    status: () => ({
      redis: sync?.state() ?? 'none',
      unshared: [...intents.writes.values()].filter(
        (write) => !write.shared && !intents.topicOf(write).incidental,
      ).length,
      writable: !folder.fault(),
      strangers: observations
        .read(MEMBERS, 'strangers')
        .filter((member) => isLive(member, clock.monotonicMs()))
        .map(({ node }) => node)
        .sort(),
      ...troubles.counts,
    }),
    close: () => (closing ??= close()),
  };
}

async function prepareRedis(
  { url, prefix, caFile }: NonNullable<StoreOptions['redis']>,
  boot: string,
): Promise<() => Link> {
  const target = parseRedisUrl(url);
  if (!/^[\w.:-]{1,128}$/.test(prefix)) {
    throw new OperatorError('The Redis prefix takes up to 128 letters, digits and any of _ . : -');
  }
  if (caFile && !target.tls) {
    throw new OperatorError('A Redis CA file is for TLS: start the Redis URL with rediss.');
  }
  const ca = caFile ? readAuthority(caFile) : undefined;
  const { createLink } = await import('./redis.ts');
  const learned: Server[] = [];
  return () => createLink({ ...target, prefix, ca }, boot, learned);
}

function readAuthority(file: string): string {
  try {
    const text = readText(file);
    new X509Certificate(text);
    return text;
  } catch (error) {
    throw new OperatorError(`Cannot read a PEM certificate from ${file}: ${messageOf(error)}`);
  }
}

/** Listeners hear of a burst once, after it is all in place, and cannot break the store by throwing. */
function createListeners(log: Logger): { add: Store['onChange']; tell: (topic: Topic) => void } {
  const listeners: ((topic: Topic) => void)[] = [];
  const changed = new Set<Topic>();

  function deliver(topic: Topic): void {
    changed.delete(topic);
    for (const listener of listeners) {
      try {
        listener(topic);
      } catch (error) {
        log.error({ err: error, topic: topic.name }, 'Could not act on a change of state');
      }
    }
  }

  return {
    add: (listener) => void listeners.push(listener),
    tell(topic) {
      if (!changed.has(topic)) queueMicrotask(() => deliver(topic));
      changed.add(topic);
    },
  };
}
