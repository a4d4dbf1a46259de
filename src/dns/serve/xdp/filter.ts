// The program that the kernel runs on each frame. What it does not take goes on as if it were not there.
import { keepMac, lookUp, NO_PORT } from './address-set.ts';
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
  Register,
  set,
  setMap,
  type Line,
} from './assembler.ts';

/** The largest IP packet that this path takes or sends. */
export const PACKET_BYTES = 1500;

const { RESULT, FIRST, SECOND, THIRD, CONTEXT, FRAME, END, TAG } = Register;
const Context = { DATA: 0, DATA_END: 4, INTERFACE: 12, QUEUE: 16 };
const REDIRECT = 51;
const XDP_PASS = 2;
const UDP = 17;
const IP = 14;
const TAG_BYTES = 4;

const swapped = (value: number): number => ((value & 0xff) << 8) | (value >> 8);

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

/** Takes a frame that is for a served address and port, and not from a barred address. */
function checkAddresses(addresses: number, source: number, bytes: number, udp: number): Line[] {
  const served = `served, with ${bytes} bytes`;
  return [
    load(2, TAG, FRAME, udp + 2),
    jumpIf(TAG, '==', NO_PORT, 'pass'),
    add(TAG, bytes << 16),
    ...lookUp(addresses, { at: source + bytes, bytes }, { found: served, missing: 'pass' }),
    served,
    set(TAG, (bytes << 16) | NO_PORT),
    ...lookUp(addresses, { at: source, bytes }, { found: 'pass', missing: 'take' }),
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
    ...keepMac,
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

    'IPv6',
    ...jumpIfShorter(IP + 48, 'pass'),
    ...passIf(1, IP + 6, '!=', UDP),
    ...checkAddresses(addresses, IP + 8, 16, IP + 40),

    'take',
    ...setMap(FIRST, queues),
    load(4, SECOND, CONTEXT, Context.QUEUE),
    set(THIRD, XDP_PASS),
    call(REDIRECT),
    exit,

    'pass',
    set(RESULT, XDP_PASS),
    exit,
  ]);
}
