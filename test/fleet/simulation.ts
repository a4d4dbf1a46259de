import assert from 'node:assert/strict';
import { pino } from 'pino';
import { joinWithSignals, MEMBER_TOPICS, serverNamed } from './member.ts';
import type { ProbeResult } from '../../src/model/facts.ts';
import { seededRandom } from '../../src/model/random.ts';
import type { StoreStatus, Topic } from '../../src/model/store.ts';
import { formatMetadata, parseMetadata } from '../../src/fleet/entry.ts';
import type { ExchangeReply } from '../../src/fleet/exchange.ts';
import { Replica } from '../../src/fleet/replica.ts';
import { DRAINS, HOUR_MS } from './stores.ts';
import { modelRedis } from './model-redis.ts';
import { configOf } from './support.ts';
import { MANIFEST_TOPICS, MANIFESTS } from '../../src/catalog/sources/index.ts';
import { MANIFEST_IDS, manifestsOn, manifestText } from './simulated-manifests.ts';

const STEP_MS = 250;
const CHAOS_STEPS = 100;
const MAX_LATE_STEPS = 24;
const FRESH_MS = 3000;
const REGIONS = ['tokyo', 'oslo'];
const CHECKS = ['a', 'b', 'c'];
const config = configOf({ a: 0, b: 1, c: 2 });
const log = pino({ enabled: false });

/** What an onlooker who sees everything knows of one decision. */
interface Decision {
  region: string;
  reason: string | null;
  /** The reasons of all the drains that its node had heard of, first or second hand. */
  ends: Set<string>;
}

function endsOf(known: Decision[], region: string) {
  const heard = known.filter((decision) => decision.region === region);
  return new Set(heard.flatMap((it) => [...it.ends, ...(it.reason ? [it.reason] : [])]));
}

function standingDrains(decisions: Decision[], region: string) {
  const own = decisions.filter((decision) => decision.region === region);
  return own.flatMap(({ reason }) =>
    reason && !own.some(({ ends }) => ends.has(reason)) ? [reason] : [],
  );
}

/**
 * Plays one seed: the real replica, fleet and quorum of several nodes, over a model of the network,
 * the disks and Redis. It throws when an invariant breaks, and gives counts of what it met.
 */
export function simulate(seed: number) {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <Item>(items: Item[]) => items[below(items.length)]!;
  const met = { contested: 0, abstentions: 0, restarts: 0, rollbacks: 0, setAside: 0, refused: 0 };
  const clockSteps = seed % 2 === 0;
  let nowMs = 0;
  let healed = false;
  let redisSkewMs = 0;
  const redis = modelRedis(() => 1.8e12 + nowMs + redisSkewMs);
  const snapshots = [redis.save()];
  const decisions = new Map<string, Decision>();
  const reportedMs: number[] = [];
  let agenda: { atMs: number; run: () => void }[] = [];
  let boots = 0;
  const later = (steps: number, run: () => void) =>
    steps === 0 ? run() : void agenda.push({ atMs: nowMs + steps * STEP_MS, run });
  const lag = () => (healed || random() < 0.8 ? 0 : 1 + below(2));

  const machines = Array.from({ length: 3 + below(2) }, (_, index) => ({
    name: `n${index}`,
    wallSkewMs: (below(3) - 1) * HOUR_MS,
    partitioned: false,
    results: new Map<string, ProbeResult>(CHECKS.map((key) => [key, { state: 'up' }])),
    journal: [] as string[],
    checkpoints: new Map<string, [string, string]>(),
    process: undefined as ReturnType<typeof boot> | undefined,
  }));
  type Machine = {
    name: string;
    wallSkewMs: number;
    journal: string[];
    checkpoints: Map<string, [string, string]>;
  };

  function boot({ name, wallSkewMs, journal, checkpoints }: Machine) {
    const originMs = nowMs - below(1e6);
    const clock = {
      monotonicMs: () => nowMs - originMs,
      wallMs: () => 1.8e12 + nowMs + wallSkewMs,
    };
    const wallOffsetMs = clock.wallMs() - clock.monotonicMs();
    const unsaved: string[] = [];
    const listeners: ((topic: Topic) => void)[] = [];
    const replica = new Replica({
      topics: [DRAINS, ...MANIFEST_TOPICS, ...MEMBER_TOPICS],
      writer: `${name}/folder`,
      boot: `boot${++boots}`,
      clock,
      onChange: (topic) => listeners.forEach((listener) => listener(topic)),
      onIntent: ({ body }) => unsaved.push(body),
      onSkip: (id) => assert.fail(`skipped ${id}`),
    });
    const { intents, observations } = replica;
    for (const body of journal) intents.add(intents.parse(body)!);
    for (const [id, [metadata, body]] of checkpoints) {
      observations.take(id, parseMetadata(metadata, wallOffsetMs)!, body, false);
    }
    const status: StoreStatus = {
      redis: 'unreachable',
      unshared: 0,
      skipped: 0,
      diskErrors: 0,
      writable: true,
      strangers: [],
    };
    const store = {
      observations: observations.read.bind(observations),
      observe: replica.observe.bind(replica),
      onChange: (listener: (topic: Topic) => void) => void listeners.push(listener),
      serve: () => undefined,
      status: () => status,
    };
    const fleet = joinWithSignals({ store, clock, log, ...serverNamed(name) });
    function checkpoint() {
      journal.push(...unsaved.splice(0));
      for (const id of observations.unsaved) {
        const entry = observations.get(id)!;
        checkpoints.set(id, [formatMetadata(entry, wallOffsetMs), JSON.stringify(entry.value)]);
      }
      observations.unsaved.clear();
    }
    const known = () => [...journal, ...unsaved].map((body) => decisions.get(body)!);
    const heardMs = new Map<string, number>();
    return {
      replica,
      manifests: manifestsOn(replica, name),
      fleet,
      clock,
      status,
      checkpoint,
      known,
      heardMs,
      loaded: new Set<string>(),
      wasDown: new Map<string, boolean>(),
      waiting: false,
    };
  }

  function exchange(machine: (typeof machines)[number]) {
    const node = machine.process!;
    const request = node.replica.request();
    const sentMs = node.clock.monotonicMs();
    const timeOut = () => {
      node.replica.loseTouch();
      node.status.redis = 'unreachable';
      node.waiting = false;
    };
    const receive = (reply: ExchangeReply) => {
      for (const [id, metadata] of reply.complete ? [] : reply.listed) {
        if (metadata && id.startsWith('member ')) node.heardMs.set(id.slice(7, 9), nowMs);
      }
      node.replica.receive(request, reply, sentMs);
      node.status.redis = 'connected';
      node.waiting = false;
    };
    node.waiting = true;
    if (machine.partitioned) return later(1 + below(4), timeOut);
    const fate = healed ? 1 : random();
    // Repeated; or given up on, and carried out all the same.
    if (fate < 0.06) later(1 + below(MAX_LATE_STEPS), () => redis.exchange(request));
    if (fate < 0.02) return later(1 + below(4), timeOut);
    later(lag(), () => {
      const reply = redis.exchange(request);
      for (const other of machines) {
        if (!other.partitioned && random() < 0.7) other.process?.replica.hint(request.news);
      }
      later(lag(), () => receive(reply));
    });
  }

  function decide({ process: node, journal }: (typeof machines)[number], drain: boolean) {
    if (!node) return;
    const region = pick(REGIONS);
    const reason = drain ? `reason ${decisions.size}` : null;
    const ends = endsOf(node.known(), region);
    if (standingDrains([...decisions.values()], region).some((it) => !ends.has(it)))
      met.contested++;
    const write = node.replica.intents.draft(DRAINS, region, reason);
    decisions.set(write.body, { region, reason, ends });
    journal.push(write.body);
    node.replica.commit(write);
  }

  /** A manifest's versions follow the rules of a region's drains, with its text for the reason. */
  function changeManifest({ process: node, journal }: (typeof machines)[number]) {
    if (!node) return;
    const id = pick(MANIFEST_IDS);
    const text = random() < 0.25 ? null : manifestText(id, decisions.size, random() < 0.6);
    const ends = endsOf(node.known(), id);
    node.manifests.change(id, text, node.clock.wallMs(), ({ body, topic }) => {
      const isLatest = topic === MANIFESTS.name;
      decisions.set(body, { region: isLatest ? id : topic, reason: text, ends });
      journal.push(body);
    });
  }

  function report({ process: node }: (typeof machines)[number], region: string) {
    node?.fleet.loads.report(region, { ratio: reportedMs.push(nowMs) - 1 });
  }

  function disturb() {
    const machine = pick(machines);
    const see = (keys: string[], state: ProbeResult['state']) =>
      (machine.results = new Map([
        ...machine.results,
        ...keys.map((key) => [key, { state }] as const),
      ]));
    pick<() => unknown>([
      () => decide(machine, true),
      () => decide(machine, false),
      () => report(machine, pick(REGIONS)),
      () => see([pick(CHECKS)], pick(['up', 'down', 'down', 'unknown'] as const)),
      () => random() < 0.3 && see(CHECKS, pick(['up', 'down'] as const)),
      () => (machine.partitioned = random() < 0.4),
      () => (machine.process = random() < 0.5 ? undefined : (machine.process ?? boot(machine))),
      () => random() < 0.5 && met.restarts++ >= 0 && (machine.process = boot(machine)),
      () => snapshots.push(redis.save()),
      () => {
        if (random() < 0.5) return;
        met.rollbacks++;
        pick([redis.flush, pick(snapshots)])();
        if (clockSteps) redisSkewMs = (below(3) - 1) * HOUR_MS;
      },
    ])();
  }

  function checkDrains(node: ReturnType<typeof boot>, known: Decision[]) {
    for (const region of REGIONS) {
      const standing = standingDrains(known, region);
      const held = node.replica.intents.read(DRAINS).get(region)?.value;
      if (held === undefined) assert.deepEqual(standing, [], 'a drain was lost');
      else assert(standing.includes(held), 'a lifted drain returned');
    }
    for (const id of MANIFEST_IDS) {
      const [standing, held] = [standingDrains(known, id), node.manifests.latest(id)];
      if (held === undefined) assert.deepEqual(standing, [], 'a manifest was lost');
      else assert(standing.includes(held), 'a replaced or deleted manifest returned');
    }
  }

  function checkFacts(name: string, node: ReturnType<typeof boot>) {
    const health = node.fleet.votes.count(config);
    met.setAside += health.setAside.length;
    for (const [key, { up, votes }] of health.verdicts) {
      const counted = votes.filter((vote) => vote.counted);
      met.abstentions += votes.length - counted.length;
      for (const { vantage } of counted.filter((vote) => vote.vantage !== name)) {
        assert(nowMs - node.heardMs.get(vantage)! <= FRESH_MS, 'a stale or resting vote counted');
      }
      // With no vote, the last verdict stands. A node that has just started may take a peer's.
      const down = counted.length
        ? 2 * counted.filter(({ state }) => state === 'down').length > counted.length
        : (node.wasDown.get(key) ?? !up);
      if (counted.length) node.wasDown.set(key, down);
      assert(up !== down && health.down.has(key) === down, 'a verdict is not the majority');
    }
    const loads = node.fleet.loads.latest();
    for (const region of node.loaded) assert(loads.has(region), 'a load report vanished');
    for (const [region, { ratio, arrivedMs }] of loads) {
      node.loaded.add(region);
      const errorMs = node.clock.monotonicMs() - arrivedMs - (nowMs - reportedMs[ratio]!);
      assert(clockSteps || Math.abs(errorMs) <= 8 * STEP_MS, `a report's age is ${errorMs} ms out`);
    }
  }

  function run(steps: number) {
    for (let step = 0; step < steps; step++) {
      nowMs += STEP_MS;
      const due = agenda.filter(({ atMs }) => atMs <= nowMs);
      agenda = agenda.filter(({ atMs }) => atMs > nowMs);
      for (const event of due) event.run();
      if (!healed) disturb();
      if (!healed && random() < 0.15) changeManifest(pick(machines));
      for (const machine of machines) {
        const node = machine.process;
        if (!node) continue;
        node.fleet.tick();
        node.fleet.votes.cast(config, machine.results);
        if (!node.waiting) exchange(machine);
        if (random() < 0.5) node.checkpoint();
        checkDrains(node, node.known());
        checkFacts(machine.name, node);
      }
    }
  }

  for (const machine of machines) machine.process = boot(machine);
  run(CHAOS_STEPS);

  healed = true;
  for (const machine of machines) {
    machine.partitioned = false;
    machine.process ??= boot(machine);
  }
  run(MAX_LATE_STEPS + 4);
  for (const region of REGIONS) report(pick(machines), region);
  run(6);

  const views = machines.map(({ process: node }) => {
    checkDrains(node!, [...decisions.values()]);
    const { verdicts, setAside, cutOff } = node!.fleet.votes.count(config);
    for (const [key, { votes }] of verdicts) {
      const expected = machines.map(({ name, results }) => {
        const { state } = results.get(key)!;
        return [name, state, state !== 'unknown' && !setAside.includes(name)];
      });
      assert.deepEqual(
        votes.map(({ vantage, state, counted }) => [vantage, state, counted]),
        expected,
      );
    }
    const ratios = REGIONS.map((region) => node!.fleet.loads.latest().get(region)?.ratio);
    assert.deepEqual(
      ratios,
      [reportedMs.length - 2, reportedMs.length - 1],
      'the last report lost',
    );
    assert(!cutOff && [...node!.replica.intents.writes.values()].every(({ shared }) => shared));
    const catalog = node!.manifests.served();
    assert.equal(new Set(catalog.names).size, catalog.names.length, 'a name has two owners');
    met.refused += catalog.refused.length;
    for (const id of MANIFEST_IDS) {
      const kept = node!.manifests.kept(id);
      const standing = standingDrains([...decisions.values()], id);
      assert(
        standing.every((text) => kept.includes(text)),
        'an edit that lost was not kept',
      );
    }
    return {
      catalog,
      setAside,
      drains: REGIONS.map((it) => node!.replica.intents.read(DRAINS).get(it)?.value),
    };
  });
  for (const view of views) assert.deepEqual(view, views[0], 'the nodes did not converge');
  return met;
}
