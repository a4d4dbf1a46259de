/** Spillway as a controller: the real catalog, planner and what-if, with a world's facts. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadConfiguration } from '../../src/catalog/sources/load.ts';
import type { Config, Strategy } from '../../src/model/config.ts';
import { queryKey, type Facts, type LoadFact, type QueryCounts } from '../../src/model/facts.ts';
import type { Groups } from '../../src/model/group.ts';
import { addVector, centreOf, unitVector, type Vector } from '../../src/model/place.ts';
import type { Steering } from '../../src/model/plan.ts';
import { groupAt, groupOfRule, usesDistance } from '../../src/steering/map/order.ts';
import { withoutPause } from '../../src/model/steps.ts';
import { emptyState, plan, whatIf } from '../../src/steering/plan/index.ts';
import { forEachPool } from './compose.ts';
import type { Controller, View } from './controller.ts';

export interface Options {
  strategy?: Strategy;
  /** Whether the planner is given query counts. */
  counts?: boolean;
}

const ZONE = '$TTL 60\n@ SOA ns hostmaster 1 3600 600 86400 60\n@ NS ns\nns A 192.0.2.53\n';
const COUNTS_EVERY_S = 60;
/** Each region has two addresses, checked on ports from here on. The world gives the verdicts. */
const FIRST_PORT = 27_000;

const hostOf = (name: number): string => `n${name}.example.com`;

function configure(view: View, strategy: Strategy): Config {
  const nameOf = (region: number): string => view.regions[region].name;
  const recordsIn = (region: number) =>
    [0, 1].map((half) => ({
      value: `198.51.100.${2 * region + half + 1}`,
      region: nameOf(region),
      weight: Math.max(view.minWeight + 1, (view.regions[region].weight + half) >> 1),
      health_check: { type: 'TCP', endpoint: `127.0.0.1:${FIRST_PORT + 2 * region + half}` },
    }));
  const declared = {
    zones: [{ name: 'example.com', file: 'example.com.zone' }],
    regions: Object.fromEntries(
      view.regions.map(({ name, lat, lon }) => [name, { latitude: lat, longitude: lon }]),
    ),
    capacity_aware_reweight: {
      enabled: true,
      strategy,
      low_watermark: view.low,
      high_watermark: view.high,
      min_weight: view.minWeight,
    },
    dns_records: view.names.map(({ ttl, policy, regions, fence }, name) => ({
      name: hostOf(name),
      type: 'A',
      ttl,
      routing_policy: policy === 'latency' ? 'latency-based-with-failover' : policy,
      spill: true,
      rules: fence && [{ country: fence.countries, regions: fence.regions.map(nameOf) }],
      records: regions.flatMap(recordsIn),
    })),
  };
  const folder = mkdtempSync(join(tmpdir(), 'spillway-world-'));
  try {
    writeFileSync(join(folder, 'example.com.zone'), ZONE);
    writeFileSync(join(folder, 'spillway.yaml'), JSON.stringify(declared));
    return loadConfiguration(join(folder, 'spillway.yaml')).config;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Puts each class in a client group, which has the size and centre of its addresses as the client map's do. */
function locate(view: View, config: Config) {
  const groups: Groups = config.routings.map(() => []);
  const positions = config.routings.map((): Vector[] => []);
  const classes = view.classes.map((each) => {
    const name = config.names.findIndex((other) => other.name.startsWith(hostOf(each.name)));
    const routing = config.routings[config.names[name].routing];
    const list = groups[config.names[name].routing];
    const { country, lat, lon, nets } = view.places[each.place];
    const rule = routing.rules.find(({ match }) => 'code' in match && match.code === country);
    const found = rule
      ? groupOfRule(routing, rule)
      : groupAt(config, routing, { latitude: lat, longitude: lon });
    let group = list.findIndex(
      ({ fenced, order }) => fenced === found.fenced && order.join() === found.order.join(),
    );
    if (group < 0) group = list.push({ ...found, size: 0 }) - 1;
    list[group].size += nets;
    if (usesDistance(routing)) {
      const total = (positions[config.names[name].routing][group] ??= [0, 0, 0]);
      addVector(total, unitVector({ latitude: lat, longitude: lon }), nets);
      list[group].centre = centreOf(total);
    }
    return { ...each, name, group };
  });
  return { groups, classes };
}

const planPool =
  ({ strategy = 'balance', counts = true }: Options) =>
  (view: View): Controller => {
    const config = configure(view, strategy);
    const { groups, classes } = locate(view, config);
    const regionNames = view.regions.map(({ name }) => name);
    const inView = config.regions.map(({ name }) => regionNames.indexOf(name));

    function count(rates: Float64Array): QueryCounts {
      const lists = config.names.map(({ routing }) => new Float64Array(groups[routing].length));
      classes.forEach(({ name, group }, at) => (lists[name][group] += rates[at]));
      return new Map(config.names.map((name, at) => [queryKey(name), lists[at]]));
    }

    function sharesOf({ splits, names }: Steering): Float64Array {
      const answers = new Float64Array(view.size);
      for (const { name, group, start, order } of classes) {
        const { starts, regions, shares } = splits[names[name].split];
        for (let at = starts[group]; at < starts[group + 1]; at++) {
          answers[start + order.indexOf(inView[regions[at]])] = shares[at];
        }
      }
      return answers;
    }

    const loads = new Map<string, LoadFact>();
    let state = emptyState();
    let last: { facts: Facts; nowMs: number; steering: Steering; shares: Float64Array } | undefined;
    return {
      step({ t, reports, healthy, drained, queries }) {
        const nowMs = t * 1000;
        for (const { region, ratio, capacity } of reports) {
          loads.set(regionNames[region], { ratio, capacity, arrivedMs: nowMs });
        }
        const down = config.checks.filter(({ target }) => {
          const address = target.port - FIRST_PORT;
          return healthy[address >> 1] <= (address % 2) / 2;
        });
        const facts: Facts = {
          loads,
          down: new Set(down.map(({ key }) => key)),
          drains: new Map(regionNames.filter((_, at) => drained[at]).map((name) => [name, 1])),
          drilled: new Set(),
          queries: counts && t % COUNTS_EVERY_S === 0 ? count(queries()) : last?.facts.queries,
        };
        const next = plan(config, groups, facts, state, nowMs);
        const { steering } = next.plan;
        const shares = steering === last?.steering ? last.shares : sharesOf(steering);
        state = next.state;
        last = { facts, nowMs, steering, shares };
        return shares;
      },
      whatIf(lost) {
        const { facts, nowMs } = last!;
        const { regions } = withoutPause(
          whatIf(config, groups, facts, state, nowMs, [regionNames[lost]]),
        );
        return regionNames.map((name) => regions.find((each) => each.name === name)?.predictedLoad);
      },
    };
  };

export const spillway = (options: Options = {}) => forEachPool(planPool(options));

export default spillway();
