import { loadAddon } from '../../system/addon.ts';
import type { Release } from '../../system/package.ts';
import type { Batch } from '../answer/index.ts';
import type { Dispatcher } from './dispatcher.ts';

const SOURCE_SLOT_BYTES = 16;

export const Count = { SEND_ERRORS: 0, XDP_SEND_ERRORS: 1, BAD_FRAMES: 2 } as const;

/** What native/udp.c and tcp.c export. Each array has a part for each slot of a batch. */
export interface NativeAddon extends Batch {
  replies: Uint8Array;
  sources: Uint8Array;
  sourceLengths: Uint8Array;
  /** Of the queries when `onBatch` is called, and of the replies (0 for none) when it returns. */
  lengths: Int32Array;
  /** By `Count`. */
  counts: Float64Array;
  /** Gives the descriptor of a bound socket. */
  open(host: string, port: number, bufferBytes: number): number;
  listen(descriptor: number, onBatch: (count: number) => void): void;
  /** Leaves what waits in the sockets to the other processes that hold them. */
  stop(): void;
  /** Of the connections that a batch was read from. Where a read failed, its length is -1. */
  descriptors: Int32Array;
  pollConnections(onBatch: (count: number) => void): void;
  /** Both numbers are 0 or 1. The result says whether the change was made. */
  watchConnection(descriptor: number, watched: number): number;
  /** Sends a part of `replies`, and gives how many bytes the kernel took. */
  sendReply(descriptor: number, start: number, length: number): number;
}

export function loadNativeAddon(release?: Release | null): NativeAddon {
  return loadAddon(release) as NativeAddon;
}

export function answerBatch(addon: NativeAddon, dispatcher: Dispatcher, count: number): void {
  const { queries, replies, sources, sourceLengths, lengths, slotBytes } = addon;
  const { responder } = dispatcher;
  dispatcher.foresee(addon, count);
  for (let slot = 0; slot < count; slot++) {
    const sourceBytes = (responder.sourceBytes = sourceLengths[slot] as 4 | 16);
    for (let at = 0; at < sourceBytes; at++) {
      responder.source[at] = sources[slot * SOURCE_SLOT_BYTES + at]!;
    }
    const start = slot * slotBytes;
    lengths[slot] = dispatcher.answerDatagram(queries, start, lengths[slot]!, replies, start);
  }
}
