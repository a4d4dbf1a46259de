import type { Handle } from '../../system/calls.ts';
import type { Dispatcher } from './dispatcher.ts';
import { withoutCovered } from './endpoints.ts';
import { bindUdp } from '../../system/handles.ts';
import { answerBatch, Count, loadNativeAddon } from './native-addon.ts';
import { openLane } from './tcp-lane.ts';
import { SOCKET_BUFFER_BYTES } from './udp-sizes.ts';
import type { Transport, UdpServer } from './udp.ts';

function serveNative(dispatcher: Dispatcher): UdpServer {
  const addon = loadNativeAddon();

  // One function for all sockets: V8 treats what it refers to as constant only if it has no twin.
  function onBatch(count: number): void {
    dispatcher.beginTurn(false);
    answerBatch(addon, dispatcher, count);
  }

  return {
    listen: (_, socket) => addon.listen(socket.fd, onBatch),
    stop: () => addon.stop(),
    collectCounts() {
      dispatcher.counts.sendErrors = addon.counts[Count.SEND_ERRORS]!;
    },
  };
}

/** Batches of datagrams through native/udp.c, which also learns the address that each came to. */
export const nativeTransport: Transport = {
  probe: loadNativeAddon,
  fixedEndpoints: withoutCovered,
  followedEndpoints: () => Promise.resolve([]),
  async open(endpoint, workerCount) {
    const sockets: Handle[] = [];
    while (sockets.length < workerCount) {
      const descriptor = loadNativeAddon().open(endpoint.host, endpoint.port, SOCKET_BUFFER_BYTES);
      sockets.push(await bindUdp(endpoint, descriptor));
    }
    return sockets;
  },
  openLane,
  serve: serveNative,
};
