import { closeSync, existsSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { parseAddress, type Endpoint } from '../../../model/address.ts';
import { OperatorError } from '../../../model/problem.ts';
import type { Release } from '../../../system/package.ts';
import { wildcardOf } from '../endpoints.ts';
import { causeOf, loadXdpAddon } from './addon.ts';
import { BUCKET_BYTES, BUCKETS, fillBuckets, keyOf, NO_PORT } from './address-set.ts';
import { buildFilter } from './filter.ts';

const MOST_QUEUES = 1024;
const CAPABILITIES = { CAP_NET_ADMIN: 12n, CAP_NET_RAW: 13n, CAP_IPC_LOCK: 14n, CAP_BPF: 39n };
const VLANS = '/proc/net/vlan/config';

/** The supervisor's part of XDP: the filter, which outlasts the workers and ends with this process. */
export interface Attachment {
  /** Of the interface. */
  index: number;
  /** The descriptor of the map in which workers enter their queues. */
  queueMap: number;
  attach(): void;
  /** Has the filter take these endpoints, on the addresses that the machine has now. */
  follow(endpoints: Endpoint[]): void;
  close(): void;
}

function requirePrivileges(): void {
  const status = readFileSync('/proc/self/status', 'utf8');
  const held = BigInt(`0x${/^CapEff:\s*(\w+)/m.exec(status)![1]}`);
  const missing = Object.entries(CAPABILITIES).filter(([, bit]) => !((held >> bit) & 1n));
  if (missing.length === 0) return;
  throw new Error(`this process lacks ${missing.map(([name]) => name).join(', ')}`);
}

function carriesVlans(name: string): boolean {
  const lines = existsSync(VLANS) ? readFileSync(VLANS, 'utf8').split('\n') : [];
  return lines.some((line) => line.endsWith(`| ${name}`));
}

/** Loopback and link-local addresses are left to the kernel, which knows who may reach them. */
function keysFor(endpoints: Endpoint[], mac: Buffer): Buffer[] {
  const local = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  const [barred, served]: [Buffer[], Buffer[]] = [[], []];
  for (const { address, netmask, scopeid } of local) {
    if (scopeid || address === '::1' || address.startsWith('127.')) continue;
    const [bytes, mask] = [parseAddress(address)!, parseAddress(netmask)!];
    const hasBroadcast = bytes.length === 4 && mask[3]! < 0xfe;
    const sources = hasBroadcast ? [bytes, bytes.map((byte, at) => byte | ~mask[at]!)] : [bytes];
    barred.push(...sources.map((source) => keyOf(source, NO_PORT, mac)));
    for (const { host, port } of endpoints)
      if (host === address || host === wildcardOf(address)) served.push(keyOf(bytes, port, mac));
  }
  // The set keeps the first of too many, and a served address that it lacks only costs speed.
  return [...barred, ...served];
}

export function prepareXdp(name: string, release?: Release): Attachment {
  function explained<Result>(step: () => Result): Result {
    try {
      return step();
    } catch (error) {
      throw new OperatorError(`Cannot use XDP on ${name}: ${causeOf(error)}`);
    }
  }

  return explained(() => {
    const xdp = loadXdpAddon(release);
    const index = xdp.findInterface(name);
    requirePrivileges();
    const { ethernet, stripsTags } = xdp.describeInterface(index);
    if (!ethernet) throw new Error('it is not an Ethernet interface');
    if (stripsTags && carriesVlans(name)) {
      throw new Error(
        `it strips VLAN tags, so replies would lack them. Run: ethtool -K ${name} rxvlan off`,
      );
    }
    const queueMap = xdp.createQueueMap(MOST_QUEUES);
    const addresses = xdp.createArray(BUCKET_BYTES, BUCKETS);
    const filter = xdp.loadFilter(buildFilter(index, addresses, queueMap));
    const descriptors = [queueMap, addresses, filter];
    let entered = new Map<number, Buffer>();

    return {
      index,
      queueMap,
      attach: () => void descriptors.push(explained(() => xdp.attachFilter(filter, index))),
      follow(endpoints) {
        const wanted = fillBuckets(keysFor(endpoints, xdp.readMac(index)));
        for (const bucket of new Set([...entered.keys(), ...wanted.keys()])) {
          const keys = wanted.get(bucket) ?? Buffer.alloc(BUCKET_BYTES);
          if (!entered.get(bucket)?.equals(keys)) xdp.setElement(addresses, bucket, keys);
        }
        entered = wanted;
      },
      close: () => descriptors.splice(0).forEach((descriptor) => closeSync(descriptor)),
    };
  });
}
