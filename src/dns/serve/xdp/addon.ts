import { messageOf } from '../../../model/problem.ts';
import type { Release } from '../../../system/package.ts';
import { loadNativeAddon } from '../native-addon.ts';

/** What native/xdp.c exports. Maps, arrays and filters go by descriptor, and flags are 0 or 1. */
export interface XdpAddon {
  findInterface(name: string): number;
  describeInterface(index: number): Record<'mtu' | 'queues' | 'ethernet' | 'stripsTags', number>;
  /** Zeros, if the interface is gone. */
  readMac(index: number): Buffer;
  createQueueMap(entries: number): number;
  createArray(elementBytes: number, length: number): number;
  /** `element` is of the array's `elementBytes`. */
  setElement(array: number, index: number, element: Buffer): void;
  loadFilter(instructions: Buffer): number;
  /** The filter stays attached while the descriptor that this gives is open. */
  attachFilter(filter: number, index: number): number;
  /** Has the filter send this process a queue's frames. Gives whether that is without copying. */
  takeQueue(map: number, index: number, queue: number, onBatch: (count: number) => void): number;
  /** Has the filter pass on to the sockets what it would have sent this process. */
  leaveQueues(): void;
  /** Tries unsent replies again, and gives how many frames still wait, either way. */
  flushQueues(): number;
  /** Frames lost because the worker was too far behind. */
  countOverflows(): number;
}

const CAUSES: Record<string, string> = {
  ENODEV: 'there is no such interface',
  EBUSY: 'another program has it',
  EEXIST: 'another program has it',
  EPERM: 'the kernel refuses, as it does in a user namespace or under a filter on system calls',
  EAFNOSUPPORT: 'the kernel lacks AF_XDP, or this service may not use that address family',
  ENOBUFS: 'too little memory may be locked',
};

export function causeOf(error: unknown): string {
  return CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
}

export function loadXdpAddon(release?: Release): XdpAddon {
  try {
    const { xdp } = loadNativeAddon(release) as { xdp?: XdpAddon };
    if (xdp) return xdp;
  } catch (error) {
    throw new Error(`it needs the native addon, and ${messageOf(error)}`, { cause: error });
  }
  throw new Error('the native addon was built without the headers of Linux 5.9 or later');
}
