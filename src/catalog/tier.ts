import { z } from 'zod';
import {
  canonicalAddress,
  formatEndpoint,
  formatNetwork,
  parseEndpoint,
} from '../model/address.ts';
import type { Catalog, Pool, SteeredName } from '../model/config.ts';
import { isHashed, type ProxySettings, type Tier, type TierSettings } from '../model/tier.ts';
import { DAY_MS } from '../model/time.ts';
import { SAFE_PATH, settingFaults, tierFaults } from './tier-faults.ts';
import { duration, network, parsed } from './values.ts';
import { didYouMean } from '../model/nearest.ts';
import { withTiers } from '../model/regions.ts';
import type { Path } from './part.ts';
import type { PartReader } from './reader.ts';

const MAX_BACKENDS = 1000;
const DEFAULT_LOAD_BOUND = 1.25;

// Every string below is rebuilt from its parsed parts or held to a few plain characters, so that
// none can carry a directive into a proxy's configuration.
const endpoint = parsed((text, refuse) => {
  const { host = '', port = 0 } = parseEndpoint(text) ?? {};
  const address = canonicalAddress(host);
  if (address) return formatEndpoint({ host: address, port });
  return refuse('must be an IP address and a port, such as 10.0.0.5:8080 or "[fd00::5]:8080"');
});

const span = duration(100, DAY_MS).transform((durationMs) => `${durationMs}ms`);

const path = z
  .string()
  .regex(SAFE_PATH, 'must start with / and hold only letters, digits and /._~%:@+=-');

const backend = z.preprocess(
  (value) => (typeof value === 'string' ? { address: value } : value),
  z.strictObject({ address: endpoint, weight: z.int().min(1).max(256).default(100) }),
);

const block = z.strictObject({
  proxy: z.enum(['haproxy', 'nginx', 'envoy']).optional(),
  mode: z.enum(['http', 'tcp']).optional(),
  listen: z.array(endpoint).max(16).optional(),
  tls_certificate: path.optional(),
  backends: z.array(backend).max(MAX_BACKENDS).optional(),
  forward_address: endpoint.optional(),
  forward_listen: endpoint.optional(),
  forward_sources: z.array(network.transform(formatNetwork)).max(256).optional(),
  health_paths: z.array(path).max(64).optional(),
  health_listen: endpoint.optional(),
  metrics_listen: endpoint.optional(),
  policy: z.enum(['round_robin', 'least_request', 'ring_hash', 'maglev']).optional(),
  hash_header: z
    .string()
    .regex(/^[a-z][a-z\d-]{0,63}$/i, 'must be a header name')
    .toLowerCase()
    .optional(),
  hash_load_bound: z
    .number()
    .refine(
      (bound) => bound === 0 || (bound >= 1.01 && bound <= 10),
      'must be from 1.01 to 10, or 0',
    )
    .optional(),
  slow_start: span.optional(),
  outlier_ejection: z
    .strictObject({
      errors: z.int().min(1).max(1000).default(5),
      duration: span.default('30000ms'),
    })
    .optional(),
  max_connections: z.int().min(1).max(1_000_000).optional(),
  retries: z.int().min(0).max(10).optional(),
  retry_budget: z.number().gt(0).max(1).optional(),
  timeout: span.optional(),
});

type Block = z.output<typeof block>;
type Refuse = (key: string, message: string) => void;

function fillDefaults(proxy: ProxySettings['proxy'], given: Block): ProxySettings {
  const { forward_address, ...keys } = given;
  const settings: ProxySettings = {
    ...keys,
    proxy,
    mode: keys.mode ?? 'http',
    listen: keys.listen ?? [],
    backends: keys.backends ?? [],
    forward_listen: keys.forward_listen ?? forward_address,
    forward_sources: keys.forward_sources ?? [],
    health_paths: keys.health_paths ?? [],
    policy: keys.policy ?? 'round_robin',
    retries: keys.retries ?? 1,
    timeout: keys.timeout ?? '60000ms',
  };
  if (isHashed(settings)) settings.hash_load_bound ??= DEFAULT_LOAD_BOUND;
  return settings;
}

function checkAddresses(settings: ProxySettings, refuse: Refuse): void {
  for (const key of ['listen', 'backends'] as const) {
    if (settings[key].length === 0) refuse(key, 'is required with a proxy');
  }
  if (settings.forward_listen && settings.forward_sources.length === 0) {
    refuse(
      'forward_sources',
      "must list the networks of the other regions' proxies, so that no client can pose as one",
    );
  }
  const uses: Record<string, (string | undefined)[]> = {
    listen: settings.listen,
    forward_listen: [settings.forward_listen],
    health_listen: [settings.health_listen],
    metrics_listen: [settings.metrics_listen],
    backends: settings.backends.map(({ address }) => address),
  };
  const owners = new Map<string, string>();
  for (const [key, addresses] of Object.entries(uses)) {
    for (const address of addresses.filter((text) => text !== undefined)) {
      if (owners.has(address)) refuse(key, `${address} is already in ${owners.get(address)}`);
      owners.set(address, key);
    }
  }
}

function readProxy(given: Block, context: z.RefinementCtx): ProxySettings | undefined {
  const refuse: Refuse = (key, message) =>
    context.addIssue({ code: 'custom', path: [key], message });
  if (!given.proxy) {
    if (Object.keys(given).some((key) => key !== 'forward_address')) {
      refuse('proxy', 'is required with these keys: haproxy, nginx or envoy');
    }
    return undefined;
  }
  const settings = fillDefaults(given.proxy, given);
  checkAddresses(settings, refuse);
  for (const { key, message } of settingFaults(settings)) refuse(key, message);
  return settings;
}

/** A region's `tier` block. */
export const tierSchema = block.transform((given, context): TierSettings => ({
  forwardAddress: given.forward_address ? parseEndpoint(given.forward_address) : undefined,
  proxy: readProxy(given, context),
}));

/** Reports what is wrong between a tier and the rest of its pool. */
export function checkTiers(
  reader: PartReader,
  { regions, names, checks }: Pick<Catalog, 'regions' | 'names' | 'checks'>,
  pools: ReadonlyMap<string, { pool: Pool; part: string }>,
): void {
  const namesOf = (wanted?: string): SteeredName[] => names.filter(({ pool }) => pool === wanted);
  for (const { region, message } of tierFaults({ regions, names: namesOf(), checks })) {
    if (reader.peek(['regions', region])) reader.report(['regions', region, 'tier'], message);
    else reader.report(['dns_records'], `the tier of region "${region}": ${message}`);
  }
  const known = regions.map(({ name }) => name);
  for (const { pool, part } of pools.values()) {
    if (pool.tiers.length === 0) continue;
    const own = { regions: withTiers(regions, pool), names: namesOf(pool.name), checks };
    const isLocal = part === reader.part.id;
    const pathOf = (region: string): Path => ['pools', pool.name, 'tiers', region];
    for (const { region, message } of tierFaults(own)) {
      if (isLocal) reader.report(pathOf(region), message);
      else reader.report(['dns_records'], `the tier of ${pool.name} in "${region}": ${message}`);
    }
    for (const { region } of isLocal ? pool.tiers : []) {
      if (known.includes(region)) continue;
      reader.report(
        pathOf(region),
        `unknown region "${region}"${didYouMean(region, known)}`,
        'key',
      );
    }
  }
}

/** What a proxy host accepts from the API. */
export const servedTierSchema: z.ZodType<Tier> = z.object({
  region: z.string(),
  pool: z.string().optional(),
  settings: block
    .required({ proxy: true })
    .transform((given, context) => readProxy(given, context) ?? z.NEVER),
  peers: z.array(z.object({ region: z.string(), address: endpoint })),
  probe_paths: z.array(path),
});
