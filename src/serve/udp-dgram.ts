import { createSocket, type RemoteInfo, type Socket } from 'node:dgram';
import { once } from 'node:events';
import type { Endpoint } from '../model/address.ts';
import type { Dispatcher } from './dispatcher.ts';
import { readSource } from './source.ts';
import { DATAGRAM_BYTES, SOCKET_BUFFER_BYTES } from './transport.ts';

/** Replies that wait for room in the kernel's buffer. Past this they would only arrive too late. */
const MAX_QUEUED_REPLIES = 256;

/**
 * Only a callback learns of a failed send, and it costs a seventh of the top rate. So only this many
 * sends have one, counted afresh each second and after each failure.
 */
const WATCHED_SENDS = 1000;

let reply = Buffer.alloc(DATAGRAM_BYTES);
/** Views of `reply` by length, which `send` would otherwise make anew each time. */
let replyViews: Buffer[] = [];

export async function listenDgram(dispatcher: Dispatcher, endpoint: Endpoint): Promise<Socket> {
  const { responder, counts } = dispatcher;
  const family = endpoint.host.includes(':') ? 6 : 4;
  const socket = createSocket({
    type: `udp${family}`,
    recvBufferSize: SOCKET_BUFFER_BYTES,
    sendBufferSize: SOCKET_BUFFER_BYTES,
    // The default looks each address up on a later tick, by when `reply` would hold another reply.
    lookup: (address, _options, found) => found(null, address, family),
  });
  const queries: Buffer[] = [];
  const senders: RemoteInfo[] = [];
  let queued = false;
  let second = 0;
  let sends = 0;

  function onSent(error: Error | null): void {
    if (!error) return;
    counts.sendErrors++;
    sends = 0;
  }

  function send(length: number, port: number, address: string): void {
    if (second !== responder.wallSeconds) [second, sends] = [responder.wallSeconds, 0];
    const view = (replyViews[length] ??= reply.subarray(0, length));
    socket.send(view, port, address, sends++ < WATCHED_SENDS ? onSent : undefined);
    queued = socket.getSendQueueCount() > 0;
    // A queued send keeps its buffer.
    if (queued) [reply, replyViews] = [Buffer.alloc(DATAGRAM_BYTES), []];
  }

  function answerArrivals(): void {
    dispatcher.beginTurn(false);
    for (let index = 0; index < queries.length; index++) {
      const query = queries[index]!;
      const { address, port } = senders[index]!;
      responder.sourceBytes = readSource(address, responder.source);
      const length = dispatcher.answerDatagram(query, 0, query.length, reply, 0);
      if (length === 0) continue;
      // A socket throws on a send to port 0, which anyone can forge.
      if (port === 0 || (queued && socket.getSendQueueCount() >= MAX_QUEUED_REPLIES))
        counts.sendErrors++;
      else send(length, port, address);
    }
    queries.length = senders.length = 0;
  }

  // Receiving all that is waiting and then answering it all keeps each path in the processor's cache.
  socket.on('message', (query: Buffer, sender: RemoteInfo) => {
    senders.push(sender);
    if (queries.push(query) === 1) setImmediate(answerArrivals);
  });

  socket.on('close', () => (queries.length = senders.length = 0));

  const listening = once(socket, 'listening');
  socket.bind(endpoint.port, endpoint.host);
  await listening;
  // A failed receive concerns one datagram, and the socket goes on.
  return socket.on('error', () => counts.receiveErrors++);
}
