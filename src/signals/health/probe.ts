import { isIP } from 'node:net';
import type { SecureContext } from 'node:tls';
import { isLocalAddress, isPrivateAddress, type Endpoint } from '../../model/address.ts';
import type { CheckTarget, HealthCheck } from '../../model/config.ts';
import type { Lifetime } from '../../model/lifetime.ts';
import { formatDuration } from '../../model/time.ts';
import { openTcp, raceAddresses, startTls, type TlsSettings } from './connect.ts';
import { openDeadline } from './deadline.ts';
import { exchangeDns } from '../../dns/client/index.ts';
import {
  BadReply,
  codeOf,
  describeFailure,
  OwnFailure,
  ownFailureOf,
  type OwnCause,
} from './failure.ts';
import { checkGrpc } from './grpc.ts';
import type { HostNames } from './host-names.ts';
import { checkHttp } from './http.ts';
import { library } from './libraries.ts';

const LIBRARY_OF_TYPE = { HTTPS: 'node:http2', DNS: 'dns2', GRPC: 'node:http2' } as const;
/** Of a host name's addresses, those that are tried for a record that has none of them. */
const MAX_ADDRESSES = 4;
/** Made once: a stack trace for every probe would cost more than a TCP check does. */
const FINISHED = new Error('the probe is over');
const PASSED: ProbeOutcome = { kind: 'passed' };

export type ProbeOutcome =
  | { kind: 'passed' }
  | { kind: 'failed'; detail: string; timedOut: boolean }
  | { kind: 'unknown'; detail: string; cause: OwnCause };

/** With `byAddress`, the rest is the worst of its outcomes. */
type Outcomes = ProbeOutcome & { byAddress?: Map<string | undefined, ProbeOutcome> };

export interface ProbeTools {
  userAgent: string;
  hostNames: HostNames;
  secureContext(ca: string | undefined): SecureContext;
}

const destinations = new WeakMap<CheckTarget, Endpoint>();

export function destinationOf(target: CheckTarget): Endpoint {
  if (!destinations.has(target)) destinations.set(target, findDestination(target));
  return destinations.get(target)!;
}

function findDestination(target: CheckTarget): Endpoint {
  if (!('url' in target)) return { host: target.address, port: target.port };
  const { hostname, port, protocol } = new URL(target.url);
  return {
    host: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port || (protocol === 'https:' ? 443 : 80)),
  };
}

/**
 * One probe, from the name lookup to the last byte, under one deadline. It never rejects. `served`
 * holds the addresses of the records that wait on it: one that the host name leads to is tried alone.
 */
export async function probe(
  check: HealthCheck,
  tools: ProbeTools,
  life: Lifetime,
  served: (string | undefined)[],
): Promise<Outcomes> {
  const { target, timeoutMs } = check;
  try {
    if (target.type !== 'TCP' && target.type !== 'HTTP') library(LIBRARY_OF_TYPE[target.type]);
  } catch (error) {
    // Node reports a file that it had no descriptor to read as a missing module.
    return unknown(ownFailureOf(error) ?? new OwnFailure('descriptors'));
  }
  const deadline = openDeadline(timeoutMs, () =>
    life.end(new Error(`no reply within ${formatDuration(timeoutMs)}`)),
  );
  const { host, port } = destinationOf(target);
  let lookupMs = 0;

  function attempt(addresses: string[]): Promise<ProbeOutcome> {
    return new Promise((resolve, reject) => {
      life.onEnd(reject);
      converse(check, addresses, port, tools, life).then(resolve, reject);
    }).then(() => PASSED, explain);
  }

  function explain(error: unknown): ProbeOutcome {
    const timedOut = life.reason !== undefined;
    // A stall can cause a timeout, or make the target hang up. It cannot close the target's port.
    const isCertain = error instanceof BadReply || codeOf(error) === 'ECONNREFUSED';
    if (!isCertain && deadline.stalledMs() >= timeoutMs / 2)
      return unknown(new OwnFailure('stall'));
    if (timedOut && lookupMs >= timeoutMs / 2) return unknown(new OwnFailure('resolver'));
    const own = ownFailureOf(error);
    if (own) return unknown(own);
    return { kind: 'failed', detail: describeFailure(life.reason ?? error), timedOut };
  }

  try {
    if (isIP(host)) return await attempt([host]);
    const startMs = performance.now();
    const addresses = await tools.hostNames.resolve(host, timeoutMs, life);
    lookupMs = performance.now() - startMs;
    return await attemptEach(addresses, served, attempt);
  } catch (error) {
    return explain(error);
  } finally {
    deadline.close();
    life.end(FINISHED);
  }
}

async function attemptEach(
  addresses: string[],
  served: (string | undefined)[],
  attempt: (addresses: string[]) => Promise<ProbeOutcome>,
): Promise<Outcomes> {
  let any: Promise<ProbeOutcome> | undefined;
  const outcomes = await Promise.all(
    served.map((address) =>
      address !== undefined && addresses.includes(address)
        ? attempt([address])
        : (any ??= attempt(addresses.slice(0, MAX_ADDRESSES))),
    ),
  );
  const worst =
    outcomes.find(({ kind }) => kind === 'failed') ??
    outcomes.find(({ kind }) => kind === 'unknown') ??
    PASSED;
  return { ...worst, byAddress: new Map(served.map((address, at) => [address, outcomes[at]!])) };
}

function unknown({ message, ownCause }: OwnFailure): ProbeOutcome {
  return { kind: 'unknown', detail: message, cause: ownCause };
}

async function converse(
  { target, timeoutMs }: HealthCheck,
  addresses: string[],
  port: number,
  tools: ProbeTools,
  life: Lifetime,
): Promise<void> {
  // Every connection starts here, with the very addresses that it will dial.
  if (target.confined && addresses.some(isLocalAddress)) {
    throw new Error("a limited token's check may not reach a loopback or link-local address");
  }
  if (target.publicOnly && addresses.some(isPrivateAddress)) {
    throw new Error("a limited token's check may ask a private address only for a status");
  }
  if (target.type === 'DNS') {
    const query = { name: target.queryName, type: target.queryType, recursive: true, timeoutMs };
    const { rcode } = await raceAddresses(addresses, life, (host) =>
      exchangeDns({ ...query, server: { host, port }, edns: false }, life),
    );
    if (rcode !== 'NOERROR') throw new BadReply(`the reply is ${rcode}`);
    return;
  }
  let socket = await raceAddresses(addresses, life, (host) => openTcp(host, port, life));
  if (target.type === 'TCP') return;
  if (target.type === 'GRPC' ? target.tls : target.type === 'HTTPS') {
    const settings: TlsSettings = {
      host: target.tlsName ?? target.host,
      verify: target.tlsVerify !== false,
      secureContext: tools.secureContext(target.ca),
      protocols: target.type === 'GRPC' ? ['h2'] : ['http/1.1', 'h2'],
    };
    socket = await startTls(socket, settings, life);
  }
  if (target.type === 'GRPC') await checkGrpc(socket, target, tools.userAgent);
  else await checkHttp(socket, target, tools.userAgent, life);
}
