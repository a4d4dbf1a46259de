import { clamp, mean, sum } from '../../src/model/numbers.ts';
import { createCaches } from './caches.ts';
import type { CreateController, Report, Truth, View } from './controller.ts';
import { diceOf } from './random.ts';
import { daily, STEP_S, viewOf, WARM_UP_S, type World } from './world.ts';

/** All but `peaks` leave out the warm-up. */
export interface Result {
  /** Traffic above capacity, as a percentage of all traffic. */
  over: number;
  /** The mean round trip of the names that are routed by distance. */
  latencyMs: number;
  /** Changes of answers, in multiples of all traffic an hour. */
  churn: number;
  /** By step: the load ratio of the hottest server. */
  peaks: number[];
  /** The largest error in a region's load ratio, 15 to 25 minutes after a loss or drain. */
  whatIfError?: number;
}

const DETECTION_S = 30;

/** By step, and then by class. It runs on past the end, for the oracle to look ahead. */
function demandOf(world: World, { classes }: View): Float64Array[] {
  const { normal } = diceOf(world.seed + 1e6);
  const wander = world.places.map(() => 0);
  const kept = Math.exp(-STEP_S / 300);
  return Array.from({ length: world.durationS / STEP_S + 60 }, (_, step) => {
    const t = step * STEP_S;
    const levels = world.places.map((place, at) => {
      wander[at] = kept * wander[at] + Math.sqrt(1 - kept ** 2) * world.jitter * normal();
      return place.demand * daily(world, place, t) * Math.exp(wander[at]);
    });
    const flash = world.events.find((event) => event.kind === 'flash');
    const risen = flash
      ? clamp(Math.min((t - flash.at) / flash.rampS, 1 - (t - flash.at - flash.forS) / 300), 0, 1)
      : 0;
    const row = new Float64Array(classes.length);
    classes.forEach(({ name, place }, at) => {
      const isHit = risen > 0 && flash!.places.includes(place) && (flash!.name ?? name) === name;
      const { share, bias } = world.names[name];
      row[at] = levels[place] * share * bias[place] * (isHit ? 1 + (flash!.factor - 1) * risen : 1);
    });
    return row;
  });
}

export function play(world: World, create: CreateController): Result {
  const { regions, names, reports, autoscale } = world;
  const view = viewOf(world);
  const { classes } = view;
  const demand = demandOf(world, view);
  const dice = diceOf(world.seed + 2e6);
  const { follow, followed, reach } = createCaches(world, view, dice);
  // Caches flatten query counts, and each class has its own ratio of queries to traffic.
  const perQuery = classes.map(({ name }) => dice.logNormal(0.5) / Math.sqrt(names[name].ttl));

  const servers = Array.from({ length: world.pools }, (_, pool) =>
    regions.map(({ capacities, fixed }, region) => ({
      pool,
      region,
      planned: capacities[pool],
      fixed: pool ? 0 : fixed,
      scale: 1,
    })),
  ).flat();
  const under = (kind: string, t: number): boolean[] =>
    regions.map((_, region) =>
      world.events.some(
        (event) =>
          event.kind === kind &&
          'region' in event &&
          event.region === region &&
          t >= event.at &&
          t < event.at + event.forS,
      ),
    );
  const aliveAt = (t: number): number[] => {
    const halved = under('half', t);
    return under('fail', t).map((failed, region) => (failed ? 0 : halved[region] ? 0.5 : 1));
  };
  const truth: Truth = {
    server: Int32Array.from(
      classes.flatMap(({ name, order }) =>
        order.map((at) => names[name].pool * regions.length + at),
      ),
    ),
    fixed: Float64Array.from(servers, ({ fixed }) => fixed),
    capacityAt(t) {
      const alive = aliveAt(t);
      return Float64Array.from(
        servers,
        ({ planned, scale, region }) => planned * scale * alive[region],
      );
    },
    demandAt: (t) => demand[Math.floor(t / STEP_S)],
    drainedAt: (t) => under('drain', t),
  };
  const controller = create(view, truth);
  const phases = regions.map(() => (reports.withCapacity ? Math.floor(dice.roll() * 6) : 0));
  const history: { loads: Float64Array; capacities: Float64Array; ratios: Float64Array }[] = [];

  function report(step: number): Report[] {
    const silent = under('silence', step * STEP_S);
    const end = Math.max(0, step - reports.delayS / STEP_S) + 1;
    const window = history.slice(Math.max(0, end - reports.windowS / STEP_S), end);
    return servers.flatMap(({ region, pool }, server) => {
      const [noise, isDropped] = [1 + reports.noise * dice.normal(), dice.roll() < reports.drop];
      const capacity = history[step].capacities[server];
      const isDue = (step + phases[region]) % (reports.everyS / STEP_S) === 0;
      if (!isDue || isDropped || capacity === 0 || silent[region]) return [];
      const load = mean(
        window.map(({ loads, capacities }) => (capacities[server] ? loads[server] : 0)),
      )!;
      return {
        region,
        pool,
        ratio: (load / capacity) * noise,
        capacity: reports.withCapacity ? capacity : undefined,
      };
    });
  }

  const loss = world.events.find(({ kind }) => kind === 'fail' || kind === 'drain');
  const lost = loss && 'region' in loss ? loss.region : -1;
  const totals = { offered: 0, over: 0, located: 0, latency: 0, moved: 0 };
  let predicted: ArrayLike<number | undefined> | undefined;
  let inbox: Report[] = [];
  let before: Float64Array | undefined;
  for (let step = 0, t = 0; t < world.durationS; t = ++step * STEP_S) {
    if (t === WARM_UP_S)
      Object.assign(totals, { offered: 0, over: 0, located: 0, latency: 0, moved: 0 });
    if (t === loss?.at) predicted = controller.whatIf?.(lost);
    const shares = controller.step({
      ...{ t, reports: inbox, healthy: aliveAt(t - DETECTION_S), drained: truth.drainedAt(t) },
      queries: () => demand[Math.max(0, step - 6)].map((each, at) => each ** 0.7 * perQuery[at]),
    });
    follow(shares, aliveAt(t));
    const [loads, capacities, all] = [truth.fixed.slice(), truth.capacityAt(t), sum(demand[step])];
    for (let each = 0; each < classes.length; each++) {
      const { start, rtt, byDistance } = classes[each];
      const amount = demand[step][each];
      for (let rank = 0, at = start; rank < reach[each]; rank++, at++) {
        loads[truth.server[at]] += amount * followed[at];
        if (byDistance) totals.latency += amount * followed[at] * rtt[rank];
        if (before && before !== shares)
          totals.moved += (Math.abs(shares[at] - before[at]) * amount) / 2 / all;
      }
      if (byDistance) totals.located += amount;
    }
    totals.offered += sum(loads);
    totals.over += sum(
      loads.map((load, at) => (capacities[at] ? Math.max(0, load - capacities[at]) : 0)),
    );
    history.push({
      loads,
      capacities,
      ratios: loads.map((load, at) => (capacities[at] ? load / capacities[at] : 0)),
    });
    // Each minute, a fleet may grow by a tenth or shrink by a fiftieth, within bounds.
    for (const [at, server] of autoscale && step % 6 === 0 ? servers.entries() : []) {
      const seen = history[Math.max(0, step - autoscale!.delayS / STEP_S)].loads[at];
      const wanted = Math.min(1.4, seen / autoscale!.target / server.planned, server.scale * 1.1);
      server.scale = Math.max(0.7, server.scale * 0.98, wanted);
    }
    inbox = report(step);
    before = shares;
  }

  const settled = loss
    ? history.slice((loss.at + 900) / STEP_S, (loss.at + loss.forS) / STEP_S)
    : [];
  const errors = Array.from(predicted ?? [], (load, region) =>
    region === lost || load === undefined
      ? 0
      : Math.abs(load - mean(settled.map(({ ratios }) => ratios[region]))!),
  );
  return {
    over: (100 * totals.over) / totals.offered,
    latencyMs: totals.latency / (totals.located || 1),
    churn: totals.moved / ((world.durationS - WARM_UP_S) / 3600),
    peaks: history.map(({ ratios }) => Math.max(...ratios)),
    whatIfError: predicted && Math.max(...errors),
  };
}
