import {
  DEGRADED_MODES,
  FAILING_OPEN,
  namesDegraded,
  type DegradedMode,
  isLossSurvivable,
  namesFailingOpen,
} from '../../operations/index.ts';
import { checksOfRegion, isRegionDown, usesOfChecks } from '../../model/checks.ts';
import type { PlannedPool, Snapshot } from '../../control/index.ts';
import type { FailingOpen, RegionPlan } from '../../model/plan.ts';
import { remember } from '../../model/carry-over.ts';
import { sameItems } from '../../model/lists.ts';
import { DEFAULT_POOL } from '../../model/config.ts';
import { meanSpills } from '../../steering/plan/index.ts';
import { byLabel, labelText, writeSamples, type Family, type Sample } from './family.ts';

const PLACE_LABELS = ['region', 'pool'];
const labelsByConfig = new WeakMap<PlannedPool['config'], string[]>();

function labelsOf({ name: pool, config }: PlannedPool): string[] {
  return remember(labelsByConfig, config, () =>
    config.regions.map(({ name: region }) =>
      labelText(pool === DEFAULT_POOL ? { region } : { region, pool }, PLACE_LABELS),
    ),
  );
}

/** Few figures change between two scrapes, and reading one costs far less than writing it. */
function createLineWriter(name: string): (labels: string[], values: Sample[1][]) => Buffer {
  const known = new WeakMap<string[], { values: Sample[1][]; bytes: Buffer }>();
  return (labels, values) => {
    const last = known.get(labels);
    if (last && sameItems(last.values, values)) return last.bytes;
    const bytes = writeSamples(
      name,
      labels.map((text, index): Sample => [text, values[index]]),
    );
    known.set(labels, { values, bytes });
    return bytes;
  };
}

function perRegion(
  name: string,
  help: string,
  read: (region: RegionPlan, pool: PlannedPool, index: number, snapshot: Snapshot) => Sample[1],
): Family<Snapshot> {
  const write = createLineWriter(`region_${name}`);
  return {
    name: `region_${name}`,
    help,
    labels: PLACE_LABELS,
    read: (snapshot) => ({
      written: Array.from(snapshot.pools.values(), (pool) =>
        write(
          labelsOf(pool),
          pool.plan.regions.map((region, index) => read(region, pool, index, snapshot)),
        ),
      ),
    }),
  };
}

function perCheck(name: string, help: string): Family<Snapshot> {
  const order = ['health_check_id', 'region', 'check'];
  const write = createLineWriter(name);
  const known = new WeakMap<Snapshot['config'], { checks: string[]; labels: string[] }>();
  return {
    name,
    help,
    labels: order,
    read({ config, facts }) {
      const { checks, labels } = remember(known, config, () => {
        const all = [...usesOfChecks(config)].flatMap(([check, uses]) =>
          uses.map(({ id, region }) => ({ health_check_id: id, region, check })),
        );
        return {
          checks: all.map(({ check }) => check),
          labels: all.map((each) => labelText(each, order)),
        };
      });
      const values = checks.map((check) => !facts.down.has(check));
      return { written: [write(labels, values)] };
    },
  };
}

function thresholdsOf({ config: { capacity } }: PlannedPool): ReturnType<typeof byLabel> {
  const { lowWatermark: low, highWatermark: high, ceiling } = capacity;
  return byLabel('threshold', { low, high, ceiling });
}

export const STEERING_METRICS: Family<Snapshot>[] = [
  perRegion('weight', 'Configured weight.', ({ weight }) => weight),
  perRegion(
    'effective_weight',
    'Weight after health, load, drains and drills.',
    ({ effectiveWeight }) => effectiveWeight,
  ),
  perRegion(
    'healthy',
    '0 when it is down or ejected.',
    ({ name, breaker }, { config, facts }) =>
      breaker !== 'open' && !isRegionDown(config, facts.down, name),
  ),
  perRegion('drain_progress', 'From 0 to 1.', ({ name }, { facts }) => facts.drains.get(name) ?? 0),
  {
    name: 'drain_progress',
    help: 'Each drain, of any width, from 0 to 1.',
    labels: ['region', 'pool', 'address'],
    read: ({ drains }) =>
      drains.map(({ target: { region = '', pool = '', address = '' }, progress }) => [
        { region, pool, address },
        progress,
      ]),
  },
  {
    name: 'drains_unmatched',
    help: 'Drains of what was renamed or removed.',
    read: ({ drains }) => drains.filter(({ pools, heirs }) => !pools.size || heirs.length).length,
  },
  perRegion('drilled', '1 during a drill.', ({ name }, { facts }) => facts.drilled.has(name)),
  perRegion('breaker_open', '1 when open or half-open.', ({ breaker }) => breaker !== 'closed'),
  perRegion(
    'load_ratio',
    'The last reported load.',
    ({ name }, { facts }) => facts.loads.get(name)?.ratio,
  ),
  perRegion(
    'error_ratio',
    'The last reported errors.',
    ({ name }, { facts }) => facts.loads.get(name)?.errorRatio,
  ),
  perRegion('load_age_seconds', 'Since the last report.', ({ name }, { facts }, _, { nowMs }) => {
    const load = facts.loads.get(name);
    return load && Math.round(nowMs - load.arrivedMs) / 1000;
  }),
  perRegion(
    'silent_reporters',
    'Named reporters that are fading out of its load.',
    ({ name }, { facts }) => facts.loads.get(name)?.silentReporters,
  ),
  perRegion(
    'load_alternating',
    '1 while unnamed reports leap up and down.',
    ({ name }, { facts }) => facts.loads.get(name)?.alternating,
  ),
  perRegion('load_stale', '1 when it has stopped reporting.', ({ stale }) => stale),
  perRegion(
    'spill_ratio',
    'The part of its own clients that DNS sends elsewhere.',
    (_, pool, index) => meanSpills(pool)[index]!.shares.reduce((sum, { share }) => sum + share, 0),
  ),
  perRegion('forward_ratio', 'What its proxies are told to forward.', ({ feed }) =>
    feed.forward.reduce((sum, { share }) => sum + share, 0),
  ),
  perRegion('shed_ratio', 'What its proxies are told to shed.', ({ feed }) => feed.shed),
  perRegion('loss_survivable', '1 when the others could carry its loss.', (_, pool, index) =>
    isLossSurvivable(pool, index),
  ),
  {
    name: 'load_threshold',
    help: 'The configured watermarks and ceiling.',
    labels: ['threshold'],
    read: ({ pools }) => thresholdsOf(pools.get(DEFAULT_POOL)!),
  },
  {
    name: 'pool_load_threshold',
    help: 'The same for each pool but the default one.',
    labels: ['threshold', 'pool'],
    read: ({ pools }) =>
      [...pools.values()]
        .slice(1)
        .flatMap((pool) =>
          thresholdsOf(pool).map(([labels, value]): Sample => [
            { ...labels, pool: pool.name },
            value,
          ]),
        ),
  },
  {
    name: 'region_checks_unknown',
    help: 'Checks on which nobody can vote, so that their last verdicts stand.',
    labels: ['region'],
    read: ({ config, health }) =>
      config.regions.map(({ name: region }) => [
        { region },
        checksOfRegion(config, region).filter(({ key }) => health.unknown.has(key)).length,
      ]),
  },
  perCheck('health_check_up', "The fleet's verdict on each distinct check."),
  {
    name: 'names_giving_way',
    help: 'Names whose clients have no region left, by what is overruled. With health, they fail open.',
    labels: ['overruled'],
    read: (snapshot) =>
      (Object.keys(FAILING_OPEN) as FailingOpen[]).map((overruled) => [
        { overruled },
        namesFailingOpen(snapshot, overruled).length,
      ]),
  },
  {
    name: 'names_degraded',
    help: 'Names whose AAAA is withdrawn, or that have a region below min_healthy.',
    labels: ['mode'],
    read: (snapshot) =>
      (Object.keys(DEGRADED_MODES) as DegradedMode[]).map((mode) => [
        { mode },
        namesDegraded(snapshot, mode).length,
      ]),
  },
  {
    name: 'fleet_cut_off',
    help: '1 when this node hears from no other member.',
    read: ({ health }) => health.cutOff,
  },
  {
    name: 'vantages_set_aside',
    help: 'Vantages whose votes are not trusted.',
    read: ({ health }) => health.setAside.length,
  },
];
