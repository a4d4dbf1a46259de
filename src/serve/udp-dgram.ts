import { createSocket, type RemoteInfo, type Socket } from 'node:dgram';
import { once } from 'node:events';
import type { Endpoint } from '../model/address.ts';
import type { Dispatcher } from './dispatcher.ts';
import { readSource } from './source.ts';
import { DATAGRAM_BYTES, SOCKET_BUFFER_BYTES } from './transport.ts';

/** Replies that wait for room in the kernel's buffer. Past this they would only arrive too late. */
const MAX_QUEUED_REPLIES = 256;

let reply = new Uint8Array(DATAGRAM_BYTES);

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
  const onSent = (error: Error | null): void => {
    if (error) counts.sendErrors++;
  };

  socket.on('message', (query: Buffer, { address, port }: RemoteInfo) => {
    dispatcher.beginTurn(false);
    responder.sourceBytes = readSource(address, responder.source);
    const length = dispatcher.answerDatagram(query, 0, query.length, reply, 0);
    if (length === 0) return;
    // `send` throws on port 0, which anyone can forge.
    if (port === 0 || socket.getSendQueueCount() >= MAX_QUEUED_REPLIES) {
      counts.sendErrors++;
      return;
    }
    socket.send(reply, 0, length, port, address, onSent);
    // A queued send keeps its buffer.
    if (socket.getSendQueueCount() > 0) reply = new Uint8Array(DATAGRAM_BYTES);
  });

  const listening = once(socket, 'listening');
  socket.bind(endpoint.port, endpoint.host);
  await listening;
  // A failed receive concerns one datagram, and the socket goes on.
  return socket.on('error', () => counts.receiveErrors++);
}
