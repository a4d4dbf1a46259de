import assert from 'node:assert/strict';
import { pino } from 'pino';
import { LAPSES, LEASE_TOPICS, POOL_MEMBERS, trackLeases } from '../../src/fleet/leases.ts';
import { MEMBERS } from '../../src/fleet/members.ts';
import { joinFleet } from '../../src/fleet/membership.ts';
import { Replica } from '../../src/fleet/replica.ts';
import { contentOf, type PoolMember } from '../../src/model/member.ts';
import { seededRandom } from '../../src/model/random.ts';
import type { IntentTopic, StoreStatus } from '../../src/model/store.ts';
import { modelRedis } from './model-redis.ts';
import { serverNamed } from './member.ts';

const STEP_MS = 250;
const LEASE_MS = 3000;
const log = pino({ enabled: false });

/** What an onlooker knows of one member. Each id is used once, as by an autoscaler. */
interface Life {
  id: string;
  leaseMs?: number;
  /** The nodes that its replicas talk to. */
  via: number[];
  fate?: 'silent' | 'removed';
}

/**
 * Plays one seed: the real replica, membership and leases of three nodes, with partitions, restarts,
 * late requests, and flushes and rollbacks of Redis. It throws when an invariant breaks.
 */
export function simulateLeases(seed: number) {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <Item>(items: Item[]) => items[below(items.length)]!;
  const met = { lapses: 0, removals: 0, renewalsApart: 0, restarts: 0, flushes: 0 };
  let nowMs = 0;
  let serials = 0;
  let healed = false;
  const redis = modelRedis(() => 1.8e12 + nowMs);
  const snapshots = [redis.save()];
  const late: { atMs: number; run(): void }[] = [];
  const lives: Life[] = [];
  const removals = new Map<string, string>();

  function boot(name: string, journal: string[], skewMs: number) {
    const originMs = nowMs - below(1e6);
    const clock = { monotonicMs: () => nowMs - originMs, wallMs: () => 1.8e12 + nowMs + skewMs };
    const unsaved: string[] = [];
    const replica = new Replica({
      topics: [MEMBERS, ...LEASE_TOPICS],
      writer: `${name}/folder`,
      boot: `boot${++serials}`,
      clock,
      onChange: () => undefined,
      onIntent: ({ body }) => unsaved.push(body),
      onSkip: (id) => assert.fail(`skipped ${id}`),
    });
    const { intents, observations } = replica;
    for (const body of journal) intents.add(intents.parse(body)!);
    const status = { redis: 'unreachable', strangers: [] as string[] } as StoreStatus;
    const store = {
      intents: intents.read.bind(intents),
      observations: observations.read.bind(observations),
      observe: replica.observe.bind(replica),
      serve: () => undefined,
      status: () => status,
    };
    const fleet = joinFleet({ store, clock, log, ...serverNamed(name) });
    const leases = trackLeases({ store, fleet, clock });
    function decide<Value>(topic: IntentTopic<Value>, key: string, value: Value | null) {
      const write = intents.draft(topic, key, value);
      journal.push(write.body);
      replica.commit(write);
      return write.body;
    }
    const ids = () => (leases.members().get('shop') ?? []).map(({ id }) => id);
    return { replica, status, clock, fleet, leases, decide, ids, unsaved, startedMs: nowMs };
  }

  const machines = [0, 1, 2].map((index) => {
    const [journal, skewMs] = [[] as string[], (below(3) - 1) * 3_600_000];
    const start = () => boot(`n${index}`, journal, skewMs);
    return { journal, start, node: start(), apart: false, acknowledged: new Set<string>() };
  });

  function register({ id, leaseMs }: Life, at: number) {
    const { node, apart, acknowledged } = machines[at]!;
    const serial = String(++serials);
    const member: PoolMember = {
      pool: 'shop',
      id,
      serial,
      value: id,
      region: 'r',
      weight: 1,
      healthy: 1,
      leaseMs,
      by: 't',
    };
    const before = node.leases.renewable(`shop ${id}`);
    if (!before || contentOf(before) !== contentOf(member))
      node.decide(POOL_MEMBERS, `shop ${id}`, member);
    if (leaseMs) node.leases.renew(`shop ${id}`);
    if (apart) met.renewalsApart++;
    acknowledged.add(id);
    assert(node.ids().includes(id), 'an acknowledged member is not served');
  }

  function remove(life: Life | undefined, at: number) {
    const { node } = machines[at]!;
    if (!life || life.fate || !node.ids().includes(life.id)) return;
    // A registration that the remover has not heard of is truly concurrent, and may win.
    const held = new Set([...node.replica.intents.writes.values()].map(({ body }) => body));
    const written = machines
      .flatMap(({ journal }) => journal)
      .filter((body) => body.includes(`"key":"shop ${life.id}"`));
    if (!written.every((body) => held.has(body))) return;
    life.fate = 'removed';
    removals.set(life.id, node.decide(POOL_MEMBERS, `shop ${life.id}`, null));
    met.removals++;
  }

  function disturb() {
    const at = below(3);
    const machine = machines[at]!;
    const add = () => {
      const life = {
        id: `m${lives.length}`,
        leaseMs: below(3) ? LEASE_MS : undefined,
        via: below(3) ? [at] : [at, below(3)],
      };
      lives.push(life);
      for (const via of life.via) register(life, via);
    };
    pick<() => unknown>([
      add,
      add,
      () => remove(pick(lives), at),
      () => below(2) && lives.length > 0 && (pick(lives).fate ??= 'silent'),
      () => below(4) || (machine.apart = !machine.apart),
      () => below(6) || (met.restarts++, (machine.node = machine.start())),
      () => snapshots.push(redis.save()),
      () => below(4) || (met.flushes++, pick([redis.flush, pick(snapshots)])()),
    ])();
  }

  function step(machine: (typeof machines)[number], at: number) {
    const { node, journal, apart } = machine;
    node.fleet.tick();
    node.leases.tick();
    if (apart) {
      node.replica.loseTouch();
      // A link that drops packets is not known to be down at first.
      if (!below(8)) node.status.redis = 'unreachable';
    } else {
      const request = node.replica.request();
      if (!healed && !below(20))
        late.push({ atMs: nowMs + below(6000), run: () => redis.exchange(request) });
      node.replica.receive(request, redis.exchange(request), node.clock.monotonicMs());
      node.status.redis = 'connected';
    }
    if (below(2)) journal.push(...node.unsaved.splice(0));

    const { lapsing } = node.leases.review(() => []);
    if (lapsing.length > 0) {
      assert(nowMs - node.startedMs >= LEASE_MS, 'a lease ran out on a node that had just started');
      assert(
        !node.fleet.isCutOff() && node.status.redis === 'connected',
        'a lease ran out on a node that was cut off',
      );
      node.decide(
        LAPSES,
        String(++serials),
        lapsing.map(({ serial }) => serial),
      );
      met.lapses += lapsing.length;
    }
    const served = new Set(node.ids());
    const known = new Set([...journal, ...node.unsaved]);
    for (const { id, leaseMs, via, fate } of lives) {
      if (fate === 'removed')
        assert(!served.has(id) || !known.has(removals.get(id)!), 'a removed member came back');
      else if (!leaseMs)
        assert(served.has(id) || !machine.acknowledged.has(id), 'a lasting member was lost');
      else if (!fate && via.includes(at) && nowMs - node.startedMs > 1000)
        assert(served.has(id), 'a renewed member was lost');
    }
  }

  function run(steps: number) {
    for (let count = 0; count < steps; count++) {
      nowMs += STEP_MS;
      for (const event of late)
        if (nowMs >= event.atMs && nowMs - STEP_MS < event.atMs) event.run();
      if (!healed) disturb();
      const renewing =
        nowMs % 1000 === 0 ? lives.filter(({ leaseMs, fate }) => leaseMs && !fate) : [];
      for (const life of renewing) for (const via of life.via) register(life, via);
      machines.forEach(step);
    }
  }

  run(120);
  healed = true;
  for (const machine of machines) machine.apart = false;
  run(60);
  const expected = lives
    .filter(({ fate, leaseMs }) => !fate || (fate === 'silent' && !leaseMs))
    .map(({ id }) => id)
    .sort();
  for (const { node } of machines)
    assert.deepEqual(node.ids(), expected, 'the nodes did not converge');
  for (const machine of machines) {
    machine.journal.push(...machine.node.unsaved);
    assert.deepEqual(machine.start().ids(), expected, 'a restart changed the members');
  }
  return met;
}
