import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

const PORTS_PER_WORKER = 3000;
// A port is free until its server binds it, so test files that run together draw from separate ranges.
const FIRST_PORT = 16_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 5) * PORTS_PER_WORKER;

const taken = new Set<number>();

/** A loopback port that is free for TCP and UDP, below the range that outgoing sockets draw from. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = FIRST_PORT + randomInt(PORTS_PER_WORKER);
    if (taken.has(port)) continue;
    taken.add(port);
    const sockets = [
      createServer().listen(port, '127.0.0.1'),
      createSocket('udp4').bind(port, '127.0.0.1'),
    ];
    const bound = await Promise.allSettled(sockets.map((socket) => once(socket, 'listening')));
    await Promise.all(sockets.map((socket) => new Promise((closed) => socket.close(closed))));
    if (bound.every(({ status }) => status === 'fulfilled')) return port;
  }
}
