import { loadConfiguration } from '../src/catalog/sources/load.ts';
import { groupAt } from '../src/steering/map/order.ts';
import type { Config } from '../src/model/config.ts';
import type { Facts } from '../src/model/facts.ts';
import type { ClientGroup } from '../src/model/group.ts';
import { seededRandom } from '../src/model/random.ts';
import { emptyState } from '../src/steering/plan/state.ts';
import { plan } from '../src/steering/plan/index.ts';
import { withoutPause } from '../src/model/steps.ts';
import { whatIf } from '../src/steering/plan/what-if.ts';
import { favourSmallMemory } from '../src/system/memory.ts';
import { cleanUp } from '../test/support/clean-up.ts';
import { writeConfig } from '../test/support/node.ts';

// A node plans under these settings, which make collecting garbage dearer.
favourSmallMemory();

const REGIONS = 30;
const GROUPS = 300;
const ROUNDS = 5;
const random = seededRandom(1);
const somewhere = () => ({ latitude: random() * 110 - 45, longitude: random() * 360 - 180 });

function baseConfig(): Config {
  const regions = Array.from({ length: REGIONS }, (_, at) => `r${at}`);
  const yaml = `capacity_aware_reweight: { enabled: true }
regions: ${JSON.stringify(Object.fromEntries(regions.map((name) => [name, somewhere()])))}
dns_records:
  - name: www.example.com
    type: A
    records: ${JSON.stringify(regions.map((region, at) => ({ region, value: `192.0.2.${at}` })))}
`;
  return loadConfiguration(writeConfig(yaml)).config;
}

const base = baseConfig();
const routing = base.routings[0]!;
const distinct = new Map<string, ClientGroup>([['unlocated', groupAt(base, routing)]]);
for (let tries = 0; distinct.size < GROUPS && tries < 100_000; tries++) {
  const group = groupAt(base, routing, somewhere());
  distinct.set(group.order.join(), { ...group, size: 1 + Math.floor(random() * 1000) });
}
const groups = [[...distinct.values()]];

/** Varied names each have weights and checks of their own, and one check in thirty fails. */
function withNames(count: number, varied: boolean): { config: Config; down: Set<string> } {
  const names = Array.from({ length: count }, (_, at) => ({
    ...base.names[0]!,
    name: `n${at}.example.com`,
    records: base.names[0]!.records.map((record) => ({
      ...record,
      weight: varied ? 50 + Math.floor(random() * 50) : 100,
      check: varied ? `${at}-${record.region}` : `${record.region}`,
    })),
  }));
  const checks = names.flatMap(({ records }) => records.map(({ check }) => check));
  const down = new Set(checks.filter(() => varied && random() < 1 / REGIONS));
  // As a node gets them, from the process that reads the files.
  return structuredClone({ config: { ...base, names }, down });
}

function medianMs(work: () => unknown, repeats = 1): string {
  const times = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    for (let repeat = 0; repeat < repeats; repeat++) work();
    return (performance.now() - start) / repeats;
  });
  return times.sort((left, right) => left - right)[ROUNDS >> 1]!.toPrecision(3);
}

const LOADS = {
  calm: () => 0.4,
  'a third hot': (region: number) => (region % 3 === 0 ? 0.95 : 0.45),
  'all hot': (region: number) => 0.72 + (region % 5) * 0.06,
};

function measure(count: number, varied: boolean, load: keyof typeof LOADS) {
  const { config, down } = withNames(count, varied);
  const reports = (arrivedMs: number) =>
    new Map(config.regions.map(({ name }, at) => [name, { ratio: LOADS[load](at), arrivedMs }]));
  const facts: Facts = { down, loads: reports(0), drains: new Map(), drilled: new Set() };
  const { state } = plan(config, groups, facts, emptyState(), 0);
  const after = (change: Partial<Facts>) => {
    const changed = { ...facts, ...change };
    return () => plan(config, groups, changed, state, 250);
  };
  return {
    names: `${count} ${varied ? 'varied' : 'alike'}`,
    load,
    'first plan': medianMs(() => plan(config, groups, facts, emptyState(), 0)),
    'region drained': medianMs(after({ drains: new Map([['r1', 1]]) })),
    'check fails': medianMs(after({ down: new Set([...down, varied ? '7-3' : '3']) })),
    'new reports': medianMs(after({ loads: reports(250) })),
    'one report': medianMs(
      after({ loads: new Map([...facts.loads, ...[...reports(250)].slice(1, 2)]) }),
    ),
    unchanged: medianMs(after({}), 100),
    'what-if': medianMs(() => withoutPause(whatIf(config, groups, facts, state, 250, ['r1']))),
  };
}

console.log(`Median milliseconds over ${REGIONS} regions and ${distinct.size} client groups`);
console.table([
  measure(1000, false, 'a third hot'),
  measure(1000, true, 'calm'),
  measure(1000, true, 'a third hot'),
  measure(1000, true, 'all hot'),
  measure(10_000, false, 'a third hot'),
]);
await cleanUp();
