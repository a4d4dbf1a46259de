// Each step from a catalog to the workers' tables keeps what it can of its last result.
import { expect, test } from 'vitest';
import { buildCatalog, viewPools } from '../../src/catalog/index.ts';
import { loadConfiguration } from '../../src/catalog/sources/load.ts';
import { yamlPart } from '../../src/catalog/sources/yaml.ts';
import { compileNames, compilePlan } from '../../src/dns/tables/index.ts';
import type { Config } from '../../src/model/config.ts';
import type { Groups } from '../../src/model/group.ts';
import { seededRandom } from '../../src/model/random.ts';
import { emptyState } from '../../src/steering/plan/index.ts';
import { joinSteering, planPools } from '../../src/control/index.ts';
import { load, names, RECORDS } from '../catalog/support.ts';
import { writeConfig, ZONE } from '../support/node.ts';

const REGIONS = ['ap-northeast-1', 'eu-central-1', 'us-east-1', 'us-west-2'];
const TEAMS = ['a', 'b', 'c', 'd'];

function drawManifest(random: () => number, team: string) {
  const pick = <Item>(items: Item[]) => items[Math.floor(random() * items.length)]!;
  const entry = (name: string, type: string) => ({
    name,
    type,
    pool: pick([team, team, team, 'default']),
    routing_policy: pick(['weighted', 'weighted', 'failover']),
    max_answers: pick([1, undefined]),
    records: pick([REGIONS.slice(1, 3), REGIONS.slice(1, 3), REGIONS.slice(pick([0, 1]))]).map(
      (region, at) => ({
        value: `${type === 'A' ? '192.0.2.' : '2001:db8::'}${10 * at + pick([1, 2])}`,
        region,
        weight: pick([50, 100]),
        health_check: pick([undefined, { type: 'TCP', endpoint: `127.0.0.${pick([1, 2, 3])}:80` }]),
      }),
    ),
  });
  const entries = ['one', 'two'].flatMap((label) => {
    const name = `${label}.${team}.${pick(['example.com', 'inner.example.com'])}`;
    return pick([[], ['A'], ['A'], ['A', 'AAAA']]).map((type) => entry(name, type));
  });
  return JSON.stringify({ pools: { [team]: {} }, dns_records: entries });
}

const groupsOf = ({ routings }: Config): Groups =>
  routings.map(({ regions, policy }) => [
    { order: regions, spread: policy === 'weighted', fenced: false, size: 1 },
  ]);

function createPipeline(file: string) {
  const { root } = loadConfiguration(file);
  const parts = new Map<string, ReturnType<typeof yamlPart>>();
  let last: any;
  return (texts: Map<string, string>, failing: string) => {
    const wanted = [...texts].map(([team, text]) => {
      if (!parts.has(text)) parts.set(text, yamlPart(text, team));
      return parts.get(text)!;
    });
    const { config, errors } = buildCatalog(root, wanted);
    expect(errors).toEqual([]);
    const fresh = groupsOf(config);
    const groups = JSON.stringify(fresh) === JSON.stringify(last?.groups) ? last.groups : fresh;
    const views = viewPools(config, groups, last?.views);
    const failed = config.checks.filter(({ target }: any) => target.address === failing);
    const down = new Set(failed.map(({ key }) => key));
    const facts = { loads: NO_LOADS, drains: new Map(), drilled: new Set<string>(), down };
    const inputs = {
      factsOf: () => facts,
      recall: (_: string, state: any) => state ?? emptyState(),
      hasTime: () => true,
    };
    const pools = planPools(views, inputs, last?.pools, 0);
    const steering = joinSteering(pools, last);
    const zones = root.zones.map(({ table }) => table);
    const names = compileNames({ ...config, zones }, last?.names);
    const compiled = compilePlan({ config, groups, steering, order: names.order }, last?.compiled);
    last = { groups, views, pools, plan: { steering }, names, compiled };
    return { config, views, pools, steering, ...names.tables, plan: compiled.tables };
  };
}

const NO_LOADS = new Map();
const file = writeConfig('  - { name: inner.example.com, file: inner }\nslow_start: 0s\n', {
  inner: ZONE,
});

test.each([1, 2])('any run of changes gives what a fresh build gives (seed %i)', (seed) => {
  const random = seededRandom(seed);
  const advance = createPipeline(file);
  const texts = new Map<string, string>();
  let failing = '';
  for (let step = 0; step < 25; step++) {
    do {
      const team = TEAMS[Math.floor(random() * TEAMS.length)]!;
      if (random() < 0.2) texts.delete(team);
      else texts.set(team, drawManifest(random, team));
    } while (random() < 0.25);
    if (random() < 0.2) failing = `127.0.0.${Math.floor(random() * 4)}`;
    const [kept, fresh] = [advance, createPipeline(file)].map((run) => run(texts, failing));
    for (const key of ['config', 'views', 'steering', 'overlays', 'plan'] as const)
      expect(kept![key], `${key} at step ${step}`).toEqual(fresh![key]);
  }
});

test("a name that one team adds leaves another's view, plan and tables as they are", () => {
  const manifest = (pool: string, ...owners: string[]) =>
    [pool, `pools: { ${pool}: {} }\n${names(...owners.map((name) => ({ name, pool })))}`] as const;
  const other = manifest('b', 'b.inner.example.com');
  const advance = createPipeline(file);
  const before = advance(new Map([manifest('a', 'a.example.com'), other]), '');
  const after = advance(new Map([manifest('a', 'a.example.com', 'new.example.com'), other]), '');
  expect(after.pools.get('b')!.positions.names).toEqual([2]);
  expect(after.pools.get('b')!.config).toBe(before.pools.get('b')!.config);
  expect(after.pools.get('b')!.state).toBe(before.pools.get('b')!.state);
  expect(after.overlays[1]).toBe(before.overlays[1]);
});

test('the digest is the one that version 0.1.0 gives', () => {
  const checked = (type: string, endpoint: string) => [
    { ...RECORDS[0], health_check: { type, endpoint } },
  ];
  const yaml = names(
    { name: 'a.example.com', max_answers: 1, health_check_id: 'a', affinity: 'subnet' },
    { name: 'b.example.com', rules: [{ network: '10.0.0.0/8', regions: ['us-west-2'] }] },
    { name: 'c.example.com', records: checked('TCP', '127.0.0.1:80') },
    { name: 'd.example.com', records: checked('HTTP', 'http://127.0.0.1/up') },
  );
  expect(load(yaml).digest).toBe('5120b1d66581ede7');
});
