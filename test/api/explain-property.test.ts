import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ask } from '../../src/api/explain/ask.ts';
import { readNetwork } from '../../src/api/explain/question.ts';
import { explanationView } from '../../src/api/explain/view.ts';
import { joinSteering, planPools, type Snapshot } from '../../src/control/index.ts';
import { parseAddress } from '../../src/model/address.ts';
import { emptyState } from '../../src/steering/plan/index.ts';
import { viewPools } from '../../src/catalog/index.ts';
import {
  APEX,
  compileTables,
  decodeReply,
  encodeQuery,
  serverFor,
  zoneOf,
} from '../dns/answer/support.ts';
import { build, REGIONS } from '../steering/map/support.ts';

const SEED = 21;
const DRAWS = 1000;
const PLACES = Object.keys(REGIONS);
const region = fc.constantFrom(...PLACES);
const VALUE = {
  A: (at: number) => `203.0.113.${at + 1}`,
  AAAA: (at: number) => `2001:db8::${at + 1}`,
  CNAME: (at: number) => `lb${at}.example.net`,
};

const names = fc.record({
  type: fc.constantFrom('A', 'A', 'AAAA', 'CNAME'),
  routing_policy: fc.constantFrom('geolocation', 'geolocation', 'weighted', 'failover'),
  affinity: fc.constantFrom(undefined, 'subnet'),
  max_answers: fc.constantFrom(undefined, 1, 2),
  records: fc.array(fc.tuple(region, fc.constantFrom(0, 10, 10, 40, 90), fc.nat(3)), {
    minLength: 1,
    maxLength: 9,
  }),
  match: fc.constantFrom(undefined, { country: 'DE' }, { network: '10.1.0.0/16' }),
});

const situations = fc.record({
  failing: fc.subarray([0, 1, 2]),
  loads: fc.array(fc.constantFrom(0.2, 0.6, 0.9, 1.2), { minLength: 3, maxLength: 3 }),
  drains: fc.array(fc.tuple(region, fc.constantFrom(0.5, 1)), { maxLength: 2 }),
  addresses: fc.subarray([VALUE.A(0), VALUE.A(2), VALUE.AAAA(1)]),
});

const clients = fc.record({
  client: fc.oneof(
    fc
      .tuple(fc.constantFrom('1.2', '2.0', '2.2', '4.4', '9.9', '10.1', '10.2'), fc.nat(255))
      .map(([start, third]) => `${start}.${third}.0/24`),
    fc.nat(999).map((third) => `2a00:1:${third}::/56`),
    fc.constantFrom('2.0.0.0/8', '0.0.0.0/0', 'fd00::/56', '64:ff9b::102:300/120', '2002:200::/40'),
  ),
  resolver: fc.constantFrom('1.1.1.1', '4.4.4.4', '2a00:5::53', '10.0.0.53'),
  name: fc.nat(),
});

type Value<Of> = Of extends fc.Arbitrary<infer Each> ? Each : never;

function declare({ type, records, match, max_answers, ...rest }: Value<typeof names>, at: number) {
  return {
    ...rest,
    name: `n${at}.example.com`,
    type,
    max_answers: type === 'CNAME' ? undefined : max_answers,
    rules: match && [{ ...match, regions: [records.at(-1)![0]] }],
    records: records.map(([region, weight, site], at) => ({
      value: VALUE[type](at),
      region,
      weight: at === 0 ? weight || 10 : weight,
      health_check: { type: 'tcp', endpoint: `127.0.0.1:${1000 + site}` },
    })),
  };
}

function snapshotOf({ config, built }: ReturnType<typeof build>, given: Value<typeof situations>) {
  const failing = config.checks.filter(({ target }: any) =>
    given.failing.includes(target.port - 1000),
  );
  const facts = {
    down: new Set(failing.map(({ key }) => key)),
    loads: new Map(
      PLACES.map((place, at) => [place, { ratio: given.loads[at]!, arrivedMs: 1000 }]),
    ),
    drains: new Map(given.drains),
    drainedAddresses: new Map(given.addresses.map((address) => [address, 1])),
    drilled: new Set<string>(),
  };
  const inputs = { factsOf: () => facts, recall: emptyState, hasTime: () => true };
  const pools = planPools(viewPools(config, built.groups, []), inputs, undefined, 1000);
  const steering = joinSteering(pools);
  const tables = compileTables([zoneOf('example.com', APEX)], { ...built, config, steering });
  const health = { verdicts: new Map() };
  return {
    config,
    clientMap: built,
    facts,
    health,
    pools,
    plan: { steering },
    tables,
  } as unknown as Snapshot;
}

async function compare(snapshot: Snapshot, { client, resolver, name: at }: Value<typeof clients>) {
  const { config, tables } = snapshot;
  const { name, type } = config.names[at % config.names.length]!;
  const question = {
    name,
    type,
    subnet: readNetwork(client, 'client'),
    resolver: parseAddress(resolver),
  };
  const { steered, ...asked } = ask(tables, question);
  const view = await explanationView(snapshot, client, question, { ...asked, steered: steered! });
  const label = `${name} for ${client} through ${resolver}`;

  const server = serverFor(tables, at);
  const query = encodeQuery(name, type, { subnet: client });
  const draws = view.answers.length > 1 ? DRAWS : 20;
  const replies = new Map<string, number>();
  for (let draw = 0; draw < draws; draw++) {
    const reply = server.send(query, { source: resolver }).toString('hex');
    replies.set(reply, (replies.get(reply) ?? 0) + 1 / draws);
  }
  const spell = (values: string[]) => (view.affinity ? values : values.toSorted()).join();
  const gaps = new Map(view.answers.map(({ values, share }) => [spell(values), share]));
  for (const [reply, share] of replies) {
    const { values, scope } = decodeReply(Buffer.from(reply, 'hex'));
    expect(view.scope, label).toBe(scope);
    expect([...gaps.keys()], label).toContain(spell(values));
    gaps.set(spell(values), gaps.get(spell(values))! - share);
  }
  for (const gap of gaps.values()) expect(Math.abs(gap), label).toBeLessThan(0.06);
  expect(view.reasons.join(), label).not.toMatch(/undefined|NaN|Infinity|for \d+ name/);
  return view;
}

test("explain's answers, shares and scope are those that DNS gives", async () => {
  const kinds = new Set<string>();
  for (let seed = SEED; seed < SEED + 3; seed++) {
    const dns_records = fc.sample(names, { seed, numRuns: 15 }).map(declare);
    const world = build({ top: { dns_records, capacity_aware_reweight: { enabled: true } } });
    for (const [round, situation] of fc.sample(situations, { seed, numRuns: 4 }).entries()) {
      const snapshot = snapshotOf(world, situation);
      for (const client of fc.sample(clients, { seed: seed * 10 + round, numRuns: 25 })) {
        const { affinity, resolver, shares, answers, reasons } = await compare(snapshot, client);
        if (affinity) kinds.add('fixed');
        if (resolver) kinds.add('by resolver');
        if (shares.length > 1) kinds.add('several regions');
        if (answers.length > shares.length) kinds.add('several replies in a region');
        if (reasons.join().includes('no region left')) kinds.add('failing open');
      }
    }
  }
  expect(kinds.size).toBe(5);
});
