import { isUnwritten, type Declarations, type OpenName } from '../catalog/index.ts';
import type { Assembly } from '../catalog/sources/index.ts';
import { typeName } from '../dns/zone/index.ts';
import { DEFAULT_POOL, type SteeredName } from '../model/config.ts';
import { jsonDigest } from '../model/digest.ts';
import { groupBy } from '../model/lists.ts';
import type { ManifestChange } from '../model/manifest.ts';
import { listFirst } from '../model/text.ts';

const SHOWN = 20;

/** One name, record set or pool, as far as a person would compare it. */
export interface Item extends Pick<ManifestChange, 'kind' | 'name' | 'type'> {
  pool?: string;
  /** Equal where a name's rules are. */
  rules?: string;
  /** By setting: its value, which is shown. */
  shown: Record<string, string | number | boolean | undefined>;
  /** By setting: something to compare that is not shown, since it is long or secret. */
  hidden: Record<string, string>;
  /** By value and region. */
  records: Map<string, { value: string; region: string; weight: number }>;
}

function nameItems({ names, regions, routings, checks }: Declarations): Item[] {
  const regionOf = (index: number): string => regions[index]!.name;
  const orders = routings.map(({ policy, regions: own, failoverOrder, rules }) => ({
    'the failover order': JSON.stringify([
      policy === 'failover' && own.map(regionOf),
      [...failoverOrder].map(([home, order]) => [home, ...order].map(regionOf)),
    ]),
    'the rules': jsonDigest(rules.map((rule) => [rule.match, rule.regions.map(regionOf)])),
  }));
  // A check is compared apart from where it aims, which follows the record.
  const definitions = new Map(
    checks.map(({ key, ...check }) => [key, { ...check, targetKey: 0, byName: 0 }]),
  );
  const checkOf = ({ check, value }: SteeredName['records'][number]): string =>
    check ? JSON.stringify(definitions.get(check)).replaceAll(value, '') : '';
  return names.map(({ name, type, pool = DEFAULT_POOL, routing, records, ...rest }) => ({
    kind: 'name',
    name,
    type,
    pool,
    rules: orders[routing]?.['the rules'],
    shown: {
      pool,
      ttl: rest.ttl,
      routing_policy: routings[routing]?.policy,
      affinity: rest.affinity ? 'subnet' : 'none',
      max_answers: rest.maxAnswers,
      spill: rest.spill,
      health_check_id: rest.healthCheckId,
    },
    hidden: {
      ...orders[routing],
      min_healthy: JSON.stringify(rest.minHealthy ?? null),
      'the health checks': [...new Set(records.map(checkOf))].sort().join(),
    },
    records: new Map(
      records.map(({ value, region: index, weight }) => {
        const region = regionOf(index);
        return [`${value} in ${region}`, { value, region, weight }];
      }),
    ),
  }));
}

/** A name that waits for members or a resolver is compared as it is written. */
function asWritten(item: Item, open: OpenName | undefined): Item {
  if (!open) return item;
  const { source, routing } = open;
  const checks = [source.members?.check, ...source.records.map(({ host }) => host?.check)];
  const rules = routing.rules.map(({ match, regions }) => [match, regions]);
  return {
    ...item,
    rules: JSON.stringify(rules),
    shown: { ...item.shown, routing_policy: routing.policy },
    hidden: {
      min_healthy: item.hidden.min_healthy!,
      'its rules or failover order': JSON.stringify([routing.failoverOrder, rules]),
      'the checks of its addresses': [...new Set(checks.flatMap((each) => each?.check.key ?? []))]
        .sort()
        .join(),
    },
    records: new Map(
      source.records.map(({ value, region, weight }) => [
        `${value} in ${region}`,
        { value, region, weight },
      ]),
    ),
  };
}

function itemsOf(part: Declarations): Map<string, Item> {
  const records: Item['records'] = new Map();
  const sets = [...groupBy(part.records, ({ name, type }) => `${name} ${type}`).values()];
  const open = new Map(
    part.open.filter(isUnwritten).map((each) => [`${each.name.name} ${each.name.type}`, each]),
  );
  const items: Item[] = [
    ...[...part.pools].map(([name, { pool, keys }]): Item => ({
      kind: 'pool',
      name,
      shown: {},
      hidden: {
        'its capacity or tiers': JSON.stringify(pool),
        'what it gives its names': JSON.stringify(keys),
      },
      records,
    })),
    ...nameItems(part).map((item) => asWritten(item, open.get(`${item.name} ${item.type}`))),
    ...sets.map((set): Item => ({
      kind: 'record',
      name: set[0]!.name,
      type: typeName(set[0]!.type),
      shown: { ttl: set[0]!.ttl, records: set.length },
      hidden: { 'the data': JSON.stringify(set.map(({ data }) => data).sort()) },
      records,
    })),
  ];
  return new Map(items.map((it) => [`${it.kind} ${it.name} ${it.type}`, it]));
}

/** Each item of the parts that differ, before and after. A pool's change reaches those that use it. */
export function pairItems(before: Assembly, after: Assembly): [Item?, Item?][] {
  const onlyIn = (these: Assembly, those: Assembly): Map<string, Item> => {
    const common = new Set(those.admitted);
    return new Map(these.admitted.flatMap((part) => (common.has(part) ? [] : [...itemsOf(part)])));
  };
  const [old, next] = [onlyIn(before, after), onlyIn(after, before)];
  return [...new Set([...next.keys(), ...old.keys()])].map((key) => [old.get(key), next.get(key)]);
}

function detailsOf(old: Item | undefined, next: Item | undefined): string[] {
  const details: string[] = [];
  for (const [key, { weight }] of next?.records ?? []) {
    const was = old?.records.get(key)?.weight;
    if (was === undefined) details.push(`+ ${key}`);
    else if (was !== weight) details.push(`${key}: weight ${was} -> ${weight}`);
  }
  for (const key of old?.records.keys() ?? [])
    if (!next?.records.has(key)) details.push(`- ${key}`);
  if (!old || !next) return details;
  for (const [key, value] of Object.entries(next.shown)) {
    if (value !== old.shown[key])
      details.push(`${key} ${old.shown[key] ?? 'unset'} -> ${value ?? 'unset'}`);
  }
  for (const [key, value] of Object.entries(next.hidden))
    if (value !== (old.hidden[key] ?? value)) details.push(`changed ${key}`);
  return details;
}

export function changesOf(pairs: [Item?, Item?][]): ManifestChange[] {
  return pairs.flatMap(([old, next]) => {
    const { kind, name, type } = next ?? old!;
    const details = detailsOf(old, next);
    if (old && next && details.length === 0) return [];
    return { action: !old ? 'add' : next ? 'change' : 'remove', kind, name, type, details };
  });
}

const VERBS = { add: 'Added', change: 'Changed', remove: 'Removed' };

export function describeChanges(changes: ManifestChange[]): string {
  const sentences = changes.slice(0, SHOWN).map(({ action, kind, name, type, details }) => {
    const subject = kind === 'pool' ? `the pool ${name}` : `${name} ${type}`;
    return `${VERBS[action]} ${subject}${details.length ? `: ${listFirst(SHOWN, details)}` : ''}.`;
  });
  if (changes.length > SHOWN) sentences.push(`And ${changes.length - SHOWN} more.`);
  return sentences.join(' ') || 'No name changed.';
}
