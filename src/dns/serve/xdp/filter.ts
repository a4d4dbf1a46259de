// The program that the kernel runs on each frame. What it does not take goes on as if it were not there.
import {
  add,
  assemble,
  call,
  copy,
  exit,
  jump,
  jumpIf,
  jumpIfAbove,
  load,
  set,
  setMap,
  store,
  storeValue,
  type Line,
} from './assembler.ts';

/** An address padded to 16 bytes, a port, the address's length, and our MAC address padded to 8. */
export const KEY_BYTES = 28;
/** In a key, it marks an address that no query may come from. */
export const NO_PORT = 0;
/** The largest IP packet that this path takes or sends. */
export const PACKET_BYTES = 1500;

const [RESULT, FIRST, SECOND, THIRD, CONTEXT, FRAME, END, STACK] = [0, 1, 2, 3, 6, 7, 8, 10];
const Context = { DATA: 0, DATA_END: 4, INTERFACE: 12, QUEUE: 16 };
const Helper = { LOOK_UP: 1, REDIRECT: 51 };
const XDP_PASS = 2;
const UDP = 17;
const IP = 14;
const TAG_BYTES = 4;
const KEY = -KEY_BYTES;

const swapped = (value: number): number => ((value & 0xff) << 8) | (value >> 8);

export function keyOf(address: Uint8Array, port: number, mac: Uint8Array): Buffer {
  const key = Buffer.alloc(KEY_BYTES);
  key.set(address);
  key.writeUInt16BE(port, 16);
  key.writeUInt16LE(address.length, 18);
  key.set(mac, 20);
  return key;
}

const jumpIfShorter = (bytes: number, label: string): Line[] => [
  copy(FIRST, FRAME),
  add(FIRST, bytes),
  jumpIfAbove(FIRST, END, label),
];

const passIf = (size: 1 | 2, at: number, test: '!=' | '&', value: number): Line[] => [
  load(size, FIRST, FRAME, at),
  jumpIf(FIRST, test, size === 2 ? swapped(value) : value, 'pass'),
];

const skipTag = (label: string): Line[] => [
  load(2, FIRST, FRAME, IP - 2),
  jumpIf(FIRST, '==', swapped(0x8100), label),
  jumpIf(FIRST, '!=', swapped(0x88a8), 'untagged'),
  label,
  add(FRAME, TAG_BYTES),
];

function checkAddresses(addresses: number, source: number, bytes: number, udp: number): Line[] {
  const lookUp = (at: number): Line[] => [
    ...[0, 4, 8, 12].flatMap((word) =>
      word < bytes
        ? [load(4, FIRST, FRAME, at + word), store(4, STACK, KEY + word, FIRST)]
        : [storeValue(4, STACK, KEY + word, 0)],
    ),
    ...setMap(FIRST, addresses),
    copy(SECOND, STACK),
    add(SECOND, KEY),
    call(Helper.LOOK_UP),
  ];
  return [
    storeValue(4, STACK, KEY + 16, bytes << 16),
    load(2, FIRST, FRAME, udp + 2),
    jumpIf(FIRST, '==', NO_PORT, 'pass'),
    store(2, STACK, KEY + 16, FIRST),
    ...lookUp(source + bytes),
    jumpIf(RESULT, '==', 0, 'pass'),
    storeValue(2, STACK, KEY + 16, NO_PORT),
    ...lookUp(source),
    jumpIf(RESULT, '!=', 0, 'pass'),
  ];
}

/** Takes unfragmented UDP with plain headers, if it is for `addresses` and a worker has the queue. */
export function buildFilter(index: number, addresses: number, queues: number): Buffer {
  return assemble([
    copy(CONTEXT, FIRST),
    // A bond hands the filter to its members, whose frames the kernel would drop short of our queues.
    load(4, FIRST, CONTEXT, Context.INTERFACE),
    jumpIf(FIRST, '!=', index, 'pass'),
    load(4, FRAME, CONTEXT, Context.DATA),
    load(4, END, CONTEXT, Context.DATA_END),
    ...jumpIfShorter(IP + 2 * TAG_BYTES + PACKET_BYTES + 1, 'fits'),
    jump('pass'),
    'fits',
    ...jumpIfShorter(IP + 2 * TAG_BYTES, 'pass'),
    // A reply from another host's MAC address would draw that host's traffic to our switch port.
    load(4, FIRST, FRAME, 0),
    store(4, STACK, KEY + 20, FIRST),
    load(2, FIRST, FRAME, 4),
    store(4, STACK, KEY + 24, FIRST),
    ...skipTag('outer tag'),
    ...skipTag('inner tag'),
    'untagged',
    ...jumpIfShorter(IP + 28, 'pass'),
    load(2, FIRST, FRAME, IP - 2),
    jumpIf(FIRST, '==', swapped(0x86dd), 'IPv6'),
    jumpIf(FIRST, '!=', swapped(0x0800), 'pass'),

    // Options, a fragment, or another protocol.
    ...passIf(1, IP, '!=', 0x45),
    ...passIf(2, IP + 6, '&', 0x3fff),
    ...passIf(1, IP + 9, '!=', UDP),
    ...checkAddresses(addresses, IP + 12, 4, IP + 20),
    jump('take'),

    'IPv6',
    ...jumpIfShorter(IP + 48, 'pass'),
    ...passIf(1, IP + 6, '!=', UDP),
    ...checkAddresses(addresses, IP + 8, 16, IP + 40),

    'take',
    ...setMap(FIRST, queues),
    load(4, SECOND, CONTEXT, Context.QUEUE),
    set(THIRD, XDP_PASS),
    call(Helper.REDIRECT),
    exit,

    'pass',
    set(RESULT, XDP_PASS),
    exit,
  ]);
}
