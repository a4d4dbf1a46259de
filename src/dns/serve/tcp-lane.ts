// Most resolvers keep a connection open and ask one query at a time. Node's streams cost such a query
// two thirds as much again as the kernel does, so the addon reads these connections in batches.
// Whatever else arrives is handed back to tcp.ts.
import type { Dispatcher } from './dispatcher.ts';
import { loadNativeAddon } from './native-addon.ts';
import { answerFramed, framedBytes, MAX_FRAMED_BYTES, type Stream } from './tcp-stream.ts';

export interface LaneStream extends Stream {
  descriptor: number;
}

export interface LaneEvents<Connection> {
  /** Has the bytes only during the call. None means that the connection has ended or failed. */
  received: (connection: Connection, bytes: Uint8Array) => void;
  /** Also gives what the kernel had no room for. */
  replied: (connection: Connection, unsent?: Buffer) => void;
}

export interface Lane<Connection> {
  /** For a connection with nothing half read or half sent. False if the kernel refuses. */
  admit(connection: Connection): boolean;
  /** Must come before the descriptor is closed or passed on. */
  dismiss(connection: Connection): void;
}

export function openLane<Connection extends LaneStream>(
  dispatcher: Dispatcher,
  { received, replied }: LaneEvents<Connection>,
): Lane<Connection> {
  const addon = loadNativeAddon();
  const { descriptors, queries, replies, lengths, slotBytes } = addon;
  const admitted = new Map<number, Connection>();
  /** Where each slot's reply ends, or -1 if it was not answered here. */
  const ends = new Int32Array(lengths.length);

  function answerAll(count: number): void {
    dispatcher.beginTurn(true);
    for (let slot = 0, at = 0; slot < count; slot++) {
      const [start, length] = [slot * slotBytes, lengths[slot]!];
      const connection = admitted.get(descriptors[slot]!)!;
      if (length === framedBytes(queries, start) && at + MAX_FRAMED_BYTES <= replies.length) {
        ends[slot] = at = answerFramed(dispatcher, connection, queries, start, replies, at);
      } else ends[slot] = -1;
    }
  }

  function sendAll(count: number): void {
    for (let slot = 0, at = 0; slot < count; slot++) {
      // An earlier one may have had it evicted.
      const connection = admitted.get(descriptors[slot]!);
      const end = ends[slot]!;
      if (connection && end < 0) {
        const start = slot * slotBytes;
        received(connection, queries.subarray(start, start + Math.max(0, lengths[slot]!)));
      } else if (connection && end > at) {
        at += addon.sendReply(connection.descriptor, at, end - at);
        replied(connection, at < end ? Buffer.from(replies.subarray(at, end)) : undefined);
      }
      at = Math.max(at, end);
    }
  }

  addon.pollConnections((count) => {
    answerAll(count);
    sendAll(count);
  });

  return {
    admit(connection) {
      const { descriptor } = connection;
      if (!admitted.has(descriptor) && !addon.watchConnection(descriptor, 1)) return false;
      admitted.set(descriptor, connection);
      return true;
    },
    dismiss(connection) {
      if (admitted.get(connection.descriptor) !== connection) return;
      admitted.delete(connection.descriptor);
      addon.watchConnection(connection.descriptor, 0);
    },
  };
}
