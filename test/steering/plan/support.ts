import { loadConfiguration } from '../../../src/catalog/sources/load.ts';
import { groupAt, groupOfRule } from '../../../src/steering/map/order.ts';
import type { LoadFact, QueryCounts } from '../../../src/model/facts.ts';
import type { Plan } from '../../../src/model/plan.ts';
import { emptyState } from '../../../src/steering/plan/state.ts';
import { meanSpills, plan } from '../../../src/steering/plan/index.ts';
import { withoutPause } from '../../../src/model/steps.ts';
import { whatIf } from '../../../src/steering/plan/what-if.ts';
import { writeConfig } from '../../support/node.ts';

export const BALANCE = 'capacity_aware_reweight: { enabled: true }\n';
export const HALVE = 'capacity_aware_reweight: { enabled: true, strategy: halve }\n';
const PLACES = `regions:
  a: { latitude: 0, longitude: 0 TIER }
  b: { latitude: 0, longitude: 50 TIER }
  c: { latitude: 0, longitude: 20 TIER }
`;

/** One entry of `dns_records`. Each record is checked, on a port of its own from `port` on. */
export function name(label: string, records: [string, number][], more = '', port = 1000) {
  const lines = records.map(
    ([region, weight], at) =>
      `      - { value: 192.0.2.${at + 1}, region: ${region}, weight: ${weight}, health_check: { type: tcp, endpoint: '127.0.0.1:${port + at}' } }\n`,
  );
  const keys = more.split('\n').map((line) => `    ${line}\n`);
  return `  - name: ${label}.example.com\n    type: A\n    records:\n${lines.join('')}${keys.join('')}`;
}

export const ABC: [string, number][] = [
  ['a', 40],
  ['b', 35],
  ['c', 25],
];

interface Options {
  names?: string;
  slowStart?: string;
  /** Gives every region proxies that act on the feed. */
  tier?: string;
}

export function configOf(settings: string, { names, slowStart = '0s', tier }: Options = {}) {
  const places = PLACES.replaceAll(' TIER', tier ? `, tier: ${tier}` : '');
  const yaml = `${settings}slow_start: ${slowStart}\n${places}dns_records:\n${names ?? name('www', ABC)}`;
  return loadConfiguration(writeConfig(yaml)).config;
}

/** The planner with a clock and facts that a test moves by hand. From a, the order is c, then b. */
export function planner(settings = '', options: Options = {}) {
  const config = configOf(settings, options);
  const groups = config.routings.map((routing) => [
    ...config.regions.map(({ coordinates }) => groupAt(config, routing, coordinates)),
    groupAt(config, routing),
    ...routing.rules.map((rule) => groupOfRule(routing, rule)),
  ]);
  const facts = {
    down: new Set<string>(),
    loads: new Map<string, LoadFact>(),
    drains: new Map<string, number>(),
    drilled: new Set<string>(),
    queries: undefined as QueryCounts | undefined,
  };
  const checksOf = (region: string, names = config.names) =>
    names.flatMap(({ records }) =>
      records.flatMap((each) => (config.regions[each.region].name === region ? [each.check!] : [])),
    );
  const self = {
    config,
    groups,
    facts,
    checksOf,
    state: emptyState(),
    nowMs: 1000,
    plan(): Plan {
      const result = plan(self.config, groups, facts, self.state, self.nowMs);
      self.state = result.state;
      return result.plan;
    },
    wait(seconds: number) {
      self.plan();
      self.nowMs += seconds * 1000;
      return self.plan();
    },
    report(loads: Record<string, number | Omit<LoadFact, 'arrivedMs'>>) {
      for (const [region, load] of Object.entries(loads)) {
        const report = typeof load === 'number' ? { ratio: load } : load;
        facts.loads.set(region, { ...report, arrivedMs: ++self.nowMs });
        self.plan();
      }
    },
    /** Sends the same reports every ten seconds. */
    repeat(loads: Parameters<typeof self.report>[0], seconds: number) {
      for (let passed = 0; passed < seconds; passed += 10) {
        self.wait(10);
        self.report(loads);
      }
    },
    fail(...regions: string[]) {
      for (const check of regions.flatMap((region) => checksOf(region))) facts.down.add(check);
      self.plan();
    },
    region: (region: string) => self.plan().regions.find((each) => each.name === region)!,
    spill(region: string) {
      const planned = self.plan();
      const spills = meanSpills({ facts, plan: planned, state: self.state });
      return spills[planned.regions.findIndex(({ name }) => name === region)];
    },
    split(nameAt = 0) {
      const { splits, names } = self.plan().steering;
      return splits[names[nameAt].split];
    },
    /** Percentages by region, for clients at a region, unlocated ones, or those of the first rule. */
    shares(clients: string, nameAt = 0) {
      const { starts, regions, shares } = self.split(nameAt);
      const group = ['a', 'b', 'c', 'unlocated', 'ruled'].indexOf(clients);
      const result: Record<string, number> = {};
      for (let at = starts[group]; at < starts[group + 1]; at++) {
        result[config.regions[regions[at]].name] = Math.round(shares[at] * 1000) / 10;
      }
      return result;
    },
    whatIf: (...without: string[]) =>
      withoutPause(whatIf(self.config, groups, facts, self.state, self.nowMs, without)),
  };
  self.plan();
  return self;
}
