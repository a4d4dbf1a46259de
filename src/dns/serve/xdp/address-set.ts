// The set in which the filter looks up a frame's addresses. The kernel's hash map took a twentieth of a
// query's time, so this is an array of buckets, which the filter reads without a call.
import {
  add,
  addRegister,
  call,
  copy,
  jump,
  jumpIf,
  jumpIfDifferent,
  load,
  multiply,
  Register,
  setMap,
  shiftRight,
  store,
  type Line,
} from './assembler.ts';

const { RESULT, FIRST, SECOND, FRAME, TAG, STACK } = Register;
const LOOK_UP = 1;

/** A key is an address padded to 16 bytes, a port, the address's length, and our MAC padded to 8. */
const Key = { TAG: 16, MAC: 20, BYTES: 28 };
const BUCKET_BITS = 12;
const BUCKET_KEYS = 8;
const MIXER = 0x9e3779b1 | 0;
const [BUCKET_ON_STACK, MAC_ON_STACK] = [-12, -8];

export const BUCKETS = 1 << BUCKET_BITS;
export const BUCKET_BYTES = BUCKET_KEYS * Key.BYTES;
/** In a key, it marks an address that no query may come from. */
export const NO_PORT = 0;

const wordsOf = (bytes: number): number[] => Array.from({ length: bytes / 4 }, (_, at) => 4 * at);

export function keyOf(address: Uint8Array, port: number, mac: Uint8Array): Buffer {
  const key = Buffer.alloc(Key.BYTES);
  key.set(address);
  key.writeUInt16BE(port, Key.TAG);
  key.writeUInt16LE(address.length, Key.TAG + 2);
  key.set(mac, Key.MAC);
  return key;
}

export function bucketOf(key: Buffer): number {
  const hash = wordsOf(key.readUInt16LE(Key.TAG + 2)).reduce(
    (sum, at) => Math.imul(sum + key.readInt32LE(at), MIXER),
    key.readInt32LE(Key.TAG),
  );
  return hash >>> (32 - BUCKET_BITS);
}

/** The buckets that have keys. A full one leaves out its last, whose frames go to the sockets. */
export function fillBuckets(keys: Buffer[]): Map<number, Buffer> {
  const lists = new Map<number, Buffer[]>();
  for (const key of keys) {
    const list = lists.get(bucketOf(key)) ?? [];
    if (!list.some((known) => known.equals(key))) lists.set(bucketOf(key), [...list, key]);
  }
  return new Map([...lists].map(([bucket, list]) => [bucket, Buffer.concat(list, BUCKET_BYTES)]));
}

/** Keeps the frame's destination MAC for `lookUp`, since `FRAME` then moves past any tags. */
export const keepMac: Line[] = [
  load(4, FIRST, FRAME, 0),
  store(4, STACK, MAC_ON_STACK, FIRST),
  load(2, FIRST, FRAME, 4),
  store(4, STACK, MAC_ON_STACK + 4, FIRST),
];

/** Jumps by whether the set has the frame's address at `at`, with the port and length in `TAG`. */
export function lookUp(
  set: number,
  { at, bytes }: { at: number; bytes: number },
  { found, missing }: { found: string; missing: string },
): Line[] {
  function compareKey(start: number): Line[] {
    const next = `${bytes} bytes at ${at}, after the key at ${start}`;
    const compareWord = (word: number, base: number, offset: number): Line[] => [
      load(4, FIRST, RESULT, start + word),
      load(4, SECOND, base, offset),
      jumpIfDifferent(FIRST, SECOND, next),
    ];
    return [
      load(4, FIRST, RESULT, start + Key.TAG),
      jumpIf(FIRST, '==', 0, missing),
      jumpIfDifferent(FIRST, TAG, next),
      ...wordsOf(bytes).flatMap((word) => compareWord(word, FRAME, at + word)),
      ...wordsOf(8).flatMap((word) => compareWord(Key.MAC + word, STACK, MAC_ON_STACK + word)),
      jump(found),
      next,
    ];
  }

  return [
    copy(SECOND, TAG),
    ...wordsOf(bytes).flatMap((word) => [
      load(4, FIRST, FRAME, at + word),
      addRegister(SECOND, FIRST),
      multiply(SECOND, MIXER),
    ]),
    shiftRight(SECOND, 32 - BUCKET_BITS),
    store(4, STACK, BUCKET_ON_STACK, SECOND),
    ...setMap(FIRST, set),
    copy(SECOND, STACK),
    add(SECOND, BUCKET_ON_STACK),
    call(LOOK_UP),
    jumpIf(RESULT, '==', 0, missing),
    ...Array.from({ length: BUCKET_KEYS }, (_, key) => compareKey(key * Key.BYTES)).flat(),
    jump(missing),
  ];
}
