import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { TLSSocket } from 'node:tls';
import { onCleanUp } from './clean-up.ts';
import { freePort } from './ports.ts';

export interface SeenRequest {
  path: string;
  headers: IncomingHttpHeaders;
  servername?: string;
  clientPort?: number;
}

const healthy: RequestListener = (_, response) => response.end('ok');

/** A loopback HTTP server that stands in for a region. It starts healthy. */
export async function startStandIn(options: { tls?: { cert: string; key: string } } = {}) {
  const port = await freePort();
  const requests: SeenRequest[] = [];
  let handler = healthy;
  const server = options.tls ? createSecureServer(options.tls) : createServer();
  server.on('request', (request, response) => {
    requests.push({
      path: request.url!,
      headers: request.headers,
      servername: (request.socket as TLSSocket & { servername?: string }).servername || undefined,
      clientPort: request.socket.remotePort,
    });
    handler(request, response);
  });

  const standIn = {
    port,
    url: `${options.tls ? 'https' : 'http'}://127.0.0.1:${port}/healthz`,
    requests,
    respond: (listener: RequestListener) => void (handler = listener),
    fail: (status = 503) => standIn.respond((_, response) => response.writeHead(status).end()),
    /** Takes requests and never answers them. */
    hang: () => standIn.respond(() => {}),
    /** Closes the port and every connection. */
    async kill() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
    /** Healthy again on the same port, whatever was done to it. */
    async revive() {
      handler = healthy;
      if (!server.listening) await once(server.listen(port, '127.0.0.1'), 'listening');
    },
  };
  await standIn.revive();
  onCleanUp(standIn.kill);
  return standIn;
}

export type StandIn = Awaited<ReturnType<typeof startStandIn>>;
