import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { parseAddress } from '../model/address.ts';
import type { CheckTarget, HealthCheck, HttpTarget, SteeredName } from '../model/config.ts';
import { jsonDigest } from '../model/digest.ts';
import { HOUR_MS } from '../model/time.ts';
import { typeCode } from '../dns/zone/index.ts';
import { fillAddress, readEndpoint, type Dial } from './check-endpoint.ts';
import { headersSchema, readHeaders } from './headers.ts';
import { MEGABYTE, useNamedFile } from './resources.ts';
import { duration, filePath, hostName, parsed, quote } from './values.ts';
import type { Path } from './part.ts';
import type { PartReader } from './reader.ts';

const DEFAULT_TIMEOUT_MS = 2000;
const threshold = z.number().int().min(1).max(100);

export const checkSchema = z.strictObject({
  type: z.enum(['HTTP', 'HTTPS', 'TCP', 'DNS', 'GRPC']),
  endpoint: z.string().trim().min(1),
  interval: duration(50, HOUR_MS).default(10_000),
  timeout: duration(10, 60_000).optional(),
  failure_threshold: threshold.default(3),
  success_threshold: threshold.default(2),
  host: hostName.optional(),
  method: z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']).optional(),
  headers: headersSchema.optional(),
  body: z.string().max(16_384).optional(),
  ca_file: filePath.optional(),
  tls_name: hostName.optional(),
  tls_verify: z.boolean().optional(),
  expected_status: z.array(z.number().int().min(200).max(599)).min(1).optional(),
  expected_body: z.string().min(1).max(1024).optional(),
  query_name: hostName.optional(),
  query_type: parsed((text, refuse) =>
    typeCode(text) ? text.toUpperCase() : refuse(`${quote(text)} is not a record type`),
  ).optional(),
  service: z.string().max(255).optional(),
});

type Block = z.output<typeof checkSchema>;
export type { Block as CheckBlock };
/** The record that a check is for. Its value is in canonical form. */
export type Owner = Pick<SteeredName, 'name' | 'type'> & {
  value: string;
  region: string;
  confined?: boolean;
};

const TYPES_BY_KEY: Partial<Record<keyof Block, Block['type'][]>> = {
  host: ['HTTP', 'HTTPS', 'GRPC'],
  method: ['HTTP', 'HTTPS'],
  headers: ['HTTP', 'HTTPS'],
  body: ['HTTP', 'HTTPS'],
  ca_file: ['HTTPS', 'GRPC'],
  tls_name: ['HTTPS', 'GRPC'],
  tls_verify: ['HTTPS', 'GRPC'],
  expected_status: ['HTTP', 'HTTPS'],
  expected_body: ['HTTP', 'HTTPS'],
  query_name: ['DNS'],
  query_type: ['DNS'],
  service: ['GRPC'],
};

/** The checks of a configuration, as they are found. */
export interface Checks {
  byKey: Map<string, HealthCheck>;
  /** The host names that checks dial, each with the first place that says so. */
  hosts: Map<string, Path>;
  certificates: Map<string, string | undefined>;
  /** By what was written, so that a block shared by 10,000 names is worked out once. */
  known: Map<string, Definition>;
}

interface Definition {
  check: HealthCheck;
  /** Its endpoint is a host name. */
  named: boolean;
}

export const emptyChecks = (): Checks => ({
  byKey: new Map(),
  hosts: new Map(),
  certificates: new Map(),
  known: new Map(),
});

function readCertificates(reader: PartReader, path: Path, file: string): string | undefined {
  const text = useNamedFile(reader, path, file, (whole) =>
    reader.part.resources.readFile(whole, 4 * MEGABYTE),
  );
  if (text === undefined) return undefined;
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [text];
  try {
    return blocks.map((block) => new X509Certificate(block).toString()).join('');
  } catch {
    return reader.report(path, `${quote(file)} does not hold certificates in PEM form`);
  }
}

function readRequest(
  reader: PartReader,
  path: Path,
  block: Block,
  { credentials }: Dial,
): Pick<HttpTarget, 'method' | 'secrets'> {
  const { body, method = body === undefined ? 'GET' : 'POST' } = block;
  const headers = readHeaders(reader, [...path, 'headers'], block.headers);
  if (credentials && headers.some(([name]) => name === 'authorization')) {
    reader.report([...path, 'endpoint'], 'give a user or an Authorization header, not both');
  }
  if (credentials) headers.push(['authorization', credentials]);
  if (method === 'HEAD' && block.expected_body !== undefined) {
    reader.report([...path, 'expected_body'], 'a reply to HEAD has no body to look in', 'key');
  }
  return {
    method: method === 'GET' ? undefined : method,
    secrets: headers.length > 0 || body !== undefined ? { headers, body } : undefined,
  };
}

/** Optional keys are left out at their defaults, so that equal checks have one key in any version. */
function readTarget(
  reader: PartReader,
  path: Path,
  block: Block,
  dial: Dial,
  owner: Owner,
  checks: Checks,
): CheckTarget {
  const { host: address, port, tls, url } = dial;
  if (dial.named && !checks.hosts.has(address)) checks.hosts.set(address, [...path, 'endpoint']);
  const ownName = (key: string): string => {
    if (owner.name.startsWith('*') && reader.isSound(path)) {
      reader.report(path, `${key} is required here: a wildcard name cannot stand in for it`);
    }
    return owner.name;
  };
  const { type, ca_file: caFile } = block;
  if (type === 'TCP') return { type, address, port };
  if (type === 'DNS') {
    const queryName = block.query_name ?? ownName('query_name');
    return { type, address, port, queryName, queryType: block.query_type ?? owner.type };
  }
  const host = block.host ?? (dial.named ? address : ownName('host'));
  if (caFile && !checks.certificates.has(caFile)) {
    checks.certificates.set(caFile, readCertificates(reader, [...path, 'ca_file'], caFile));
  }
  const trust = {
    ca: caFile && checks.certificates.get(caFile),
    tlsName: block.tls_name === host ? undefined : block.tls_name,
    tlsVerify: block.tls_verify === false ? false : undefined,
  };
  if (type !== 'GRPC') {
    const expectedStatus = [...new Set(block.expected_status)].sort((a, b) => a - b);
    const request = readRequest(reader, path, block, dial);
    return {
      type,
      url,
      host,
      expectedStatus,
      expectedBody: block.expected_body,
      ...trust,
      ...request,
    };
  }
  for (const key of ['ca_file', 'tls_name', 'tls_verify']) {
    if (key in block && !tls) {
      reader.report([...path, key], `${key} needs TLS: start the endpoint with grpcs://`, 'key');
    }
  }
  return { type, address, port, tls, host, service: block.service ?? '', ...trust };
}

type RequestKey = 'method' | 'endpoint' | 'headers' | 'body' | 'expected_body';

/** Whether a check could change something, log in, or read what a page says. */
export function isIntrusive(read: (key: RequestKey) => unknown): boolean {
  const [method, endpoint] = [read('method'), read('endpoint')];
  return (
    (typeof method === 'string' && !/^(GET|HEAD)$/i.test(method.trim())) ||
    (typeof endpoint === 'string' && /^(\w+:\/\/)?[^/?#]*@/.test(endpoint.trim())) ||
    (['headers', 'body', 'expected_body'] as const).some((key) => read(key) !== undefined)
  );
}

function readDefinition(
  reader: PartReader,
  path: Path,
  block: Block,
  owner: Owner,
  checks: Checks,
): Definition | undefined {
  for (const [key, types] of Object.entries(TYPES_BY_KEY)) {
    if (key in block && !types.includes(block.type)) {
      reader.report([...path, key], `${key} is only for checks of type ${types.join(', ')}`, 'key');
    }
  }
  const { interval: intervalMs, timeout: timeoutMs = Math.min(DEFAULT_TIMEOUT_MS, intervalMs) } =
    block;
  if (timeoutMs > intervalMs && reader.isSound(path)) {
    reader.report([...path, 'timeout'], 'timeout must not be longer than interval');
  }
  const dial = readEndpoint(block.type, block.endpoint);
  if (typeof dial === 'string') return reader.report([...path, 'endpoint'], `endpoint ${dial}`);
  const target = readTarget(reader, path, block, dial, owner, checks);
  if (owner.confined) target.confined = true;
  if (owner.confined && isIntrusive((key) => block[key])) target.publicOnly = true;
  const timing = {
    intervalMs,
    timeoutMs,
    failureThreshold: block.failure_threshold,
    successThreshold: block.success_threshold,
  };
  return { check: checkOfTarget(target, timing, owner), named: dial.named };
}

export function checkOfTarget(
  target: CheckTarget,
  {
    intervalMs,
    timeoutMs,
    failureThreshold,
    successThreshold,
  }: Omit<HealthCheck, 'key' | 'targetKey' | 'target'>,
  owner: Owner,
): HealthCheck {
  const timing = { intervalMs, timeoutMs, failureThreshold, successThreshold };
  // Keys are shown and shared, and a hash of a password can be guessed at. Checks that differ only
  // in their secrets are told apart by the first record that has each.
  const secrets = 'secrets' in target ? target.secrets : undefined;
  const shown = secrets ? { ...target, secrets: secrets.headers.map(([name]) => name) } : target;
  const key = jsonDigest({
    target: shown,
    ...timing,
    owner: secrets && { ...owner, confined: undefined },
  });
  return { key, targetKey: jsonDigest(shown), target, ...timing };
}

/** A host name may lead to many records' addresses, so each address has a verdict of its own. */
export function forAddress(check: HealthCheck, address: string): HealthCheck {
  return {
    ...check,
    key: jsonDigest([check.key, address]),
    targetKey: jsonDigest([check.targetKey, address]),
    byName: { key: check.key, address },
  };
}

export function defineCheck(
  reader: PartReader,
  path: Path,
  given: Block,
  owner: Owner,
  checks: Checks,
): Definition | undefined {
  const block = { ...given, endpoint: fillAddress(given.endpoint, owner.value) };
  const ownerMatters = block.type === 'DNS' || (block.type !== 'TCP' && block.host === undefined);
  const written = JSON.stringify([block, owner.confined, ownerMatters && [owner.name, owner.type]]);
  const definition =
    checks.known.get(written) ?? readDefinition(reader, path, block, owner, checks);
  if (definition) checks.known.set(written, definition);
  return definition;
}

/** Adds the check at `path` for one record, and gives its key. */
export function addCheck(
  reader: PartReader,
  path: Path,
  given: Block,
  owner: Owner,
  checks: Checks,
): string | undefined {
  const definition = defineCheck(reader, path, given, owner, checks);
  if (!definition) return undefined;
  const isOwn = definition.named && parseAddress(owner.value);
  const check = isOwn ? forAddress(definition.check, owner.value) : definition.check;
  checks.byKey.set(check.key, check);
  return check.key;
}
