import type { Endpoint, Network } from './address.ts';
import type { ZoneKey } from './keys.ts';
import type { Name } from './name.ts';
import type { Coordinates } from './place.ts';
import type { Problem } from './problem.ts';
import type { TierSettings } from './tier.ts';
import type { TransferSettings } from './transfer.ts';
import type { ZoneRecord } from './zone.ts';

/** A position in `Config.regions`. It means nothing under another configuration. */
export type RegionIndex = number;

/** A validated configuration, with every default filled in. It is plain data and never changes. */
export interface Config extends Catalog, Settings {
  file: string;
  /** Of what the configuration and its zones mean: not of their spelling, paths or secrets. */
  digest: string;
}

/** What is served. */
export interface Catalog {
  /** A zone with `keys` is signed. */
  zones: { name: Name; file: string; keys?: ZoneKey[] }[];
  /** Every region that is declared or used, sorted by name. */
  regions: Region[];
  /** Distinct ways to map clients to regions. Names that map alike share one. */
  routings: Routing[];
  names: SteeredName[];
  /** Names whose pool has no record for them yet. They exist, and hold no steered set. */
  emptyNames: Name[];
  /** The default pool, and then the others by name. */
  pools: Pool[];
  /** Distinct checks, by `key`. */
  checks: HealthCheck[];
  /** Static records that are declared outside zone files. */
  records: ZoneRecord[];
}

/** How a node runs. */
export interface Settings {
  /** How many of the fresh votes take a target down. A tie is never a majority. */
  quorum: 'majority' | 'any' | 'all' | number;
  capacity: CapacitySettings;
  slowStartMs: number;
  /** For host names that stand as values. Empty means the system's. */
  resolvers: Endpoint[];
  /** Absolute paths. Empty means the bundled database. */
  geoDatabases: string[];
  latency: { tableFile?: string; maxNetworks: number };
  dns: DnsSettings;
  tokens: Token[];
  webhooks: { url: string; secret: string }[];
  /** Absent where no zone is transferred. */
  transfers?: TransferSettings[];
}

export interface Region {
  name: string;
  /** Absent only where no name measures a distance to the region. */
  coordinates?: Coordinates;
  tier?: TierSettings;
}

export const DEFAULT_POOL = 'default';

/** One service's servers in every region. It has its own load, capacity, drains and drills. */
export interface Pool {
  name: string;
  /** Absent where the top-level settings apply as they are. */
  capacity?: Omit<CapacitySettings, 'prometheus'>;
  /** Prometheus queries of its own. */
  queries?: LoadQueries;
  /** The default pool has none here: its tiers are the regions' own. */
  tiers: { region: string; tier: TierSettings }[];
}

export type Policy = 'latency-based-with-failover' | 'geolocation' | 'weighted' | 'failover';

export interface Routing {
  policy: Policy;
  /** The name's regions: in record order under `failover`, else ascending. */
  regions: RegionIndex[];
  /** By home region. A list is complete, and does not hold the home itself. */
  failoverOrder: Map<RegionIndex, RegionIndex[]>;
  rules: Rule[];
}

/** Most specific first. Codes are upper case: `US-CA`, `DE`, `EU`. */
export type RuleMatch =
  | { kind: 'network'; network: Network }
  | { kind: 'asn'; asn: number }
  | { kind: 'subdivision' | 'country' | 'continent'; code: string }
  | { kind: 'default' };

/** One match. A rule that lists several values becomes one of these for each. */
export interface Rule {
  match: RuleMatch;
  /** The fence, in order of preference. */
  regions: RegionIndex[];
  source: Omit<Problem, 'message'>;
}

export const STEERED_TYPES = ['A', 'AAAA', 'CNAME'] as const;
type SteeredType = (typeof STEERED_TYPES)[number];

/** What a region needs healthy to keep all its clients: a part of its weight, or some records. */
export type MinHealthy = { part: number } | { count: number };

/** One entry of `dns_records`: a name and a type. */
export interface SteeredName {
  name: Name;
  type: SteeredType;
  ttl: number;
  /** A position in `Config.routings`. */
  routing: number;
  affinity: boolean;
  maxAnswers?: number;
  /** Absent means half of the weight. */
  minHealthy?: MinHealthy;
  /** Whether load and ramps may split clients. Absent means under every policy but `failover`. */
  spill?: boolean;
  /** An AAAA whose name has an A that is not planned with it: a static one, or another pool's. */
  foreignA?: true;
  healthCheckId?: string;
  records: SteeredRecord[];
  /** Only as it is declared: the host names among its values. It then has no records yet. */
  hosts?: Name[];
  /** Absent for the default pool. */
  pool?: string;
}

export interface SteeredRecord {
  /** An address in canonical text, or a `Name`. */
  value: string;
  region: RegionIndex;
  weight: number;
  /** The `key` of its health check. */
  check?: string;
  /** The host name that this is an address of. */
  host?: Name;
  /** The id of the pool's member that it comes from. */
  member?: string;
  /** The part of the servers behind it that work, where its member reports less than all. */
  healthy?: number;
  /** It leads nowhere, and holds a fence that has no address. Only that fence's clients get it. */
  sink?: true;
}

/** A name in lower case, and a value that is a secret. */
export type Header = [name: string, value: string];

interface TlsTrust {
  /** PEM text, in place of the system's roots. */
  ca?: string;
  /** For SNI and the certificate, in place of `host`. */
  tlsName?: string;
  /** False accepts any certificate. */
  tlsVerify?: boolean;
}

export interface HttpTarget extends TlsTrust {
  type: 'HTTP' | 'HTTPS';
  url: string;
  /** For SNI, the certificate and the Host header. */
  host: string;
  /** Empty means any 2xx. */
  expectedStatus: number[];
  expectedBody?: string;
  /** Absent for GET. */
  method?: string;
  /** Never logged, shown, shared or hashed. */
  secrets?: { headers: Header[]; body?: string };
}

/** What a team's token may touch. A name that starts with `*.` stands for all names below it. */
export interface Limits {
  pools: string[];
  names: Name[];
}

export type CheckTarget = Destination & {
  /** It came from a limited token, so it may not reach this machine or its link. */
  confined?: true;
  /** It also does more than look at a status, so it may not reach a private address either. */
  publicOnly?: true;
};

type Destination =
  | HttpTarget
  | { type: 'TCP'; address: string; port: number }
  | { type: 'DNS'; address: string; port: number; queryName: Name; queryType: string }
  | ({
      type: 'GRPC';
      address: string;
      port: number;
      tls: boolean;
      host: string;
      service: string;
    } & TlsTrust);

export interface HealthCheck {
  /** A short hash of the definition, the same on every node. */
  key: string;
  /** The same without the timing and thresholds. State follows it when they change. */
  targetKey: string;
  target: CheckTarget;
  /** Where the endpoint is a host name: the record's address, and the key without that. */
  byName?: { address: string; key: string };
  intervalMs: number;
  timeoutMs: number;
  failureThreshold: number;
  successThreshold: number;
}

export const STRATEGIES = ['balance', 'halve'] as const;
export type Strategy = (typeof STRATEGIES)[number];

export interface CapacitySettings {
  enabled: boolean;
  strategy: Strategy;
  highWatermark: number;
  lowWatermark: number;
  minWeight: number;
  /** The load above which proxies forward, and which a drain or drill must not cause. */
  ceiling: number;
  prometheus?: PrometheusSource;
}

export type LoadQueries = Partial<Record<'load' | 'capacity' | 'errors', string>>;

export interface PrometheusSource {
  url: string;
  query: string;
  capacityQuery?: string;
  errorQuery?: string;
  intervalMs: number;
  bearerToken?: string;
  headers?: Header[];
}

export interface DnsSettings {
  udpPayloadBytes: number;
  /** 32 hex digits. Without it, each start makes its own. */
  cookieSecret?: string;
  /** Large UDP replies a second, for each source network. 0 turns the limit off. */
  largeRepliesPerSecond: number;
  tcpMaxConnections: number;
  tcpIdleMs: number;
  proxyProtocolSources: Network[];
  /** The fraction of queries that is logged. */
  queryLogSample: number;
}

export const ROLES = ['read', 'report', 'acme', 'deploy', 'admin'] as const;
export type Role = (typeof ROLES)[number];

export interface Token {
  name: string;
  role: Role;
  /** Limits a `report` token to one region. */
  region?: string;
  limits?: Limits;
  secret: string;
}
