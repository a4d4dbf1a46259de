import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createSecureServer, createServer } from 'node:http2';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import type { CheckTarget } from '../../../src/model/config.ts';
import { seededRandom } from '../../../src/model/random.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { freePort } from '../../support/ports.ts';
import { eventually } from '../../support/wait.ts';
import { checkOf, httpTarget, testProber } from './support.ts';

// An error that escaped from any socket would end the process, and fails this file.
test('probes that are cut off at any moment leave no error and no descriptor behind', async () => {
  const random = seededRandom(1);
  const tls = makeCertificates('www.example.com');
  const [plain, secure] = [await freePort(), await freePort()];
  const servers = [
    createServer().listen(plain, '127.0.0.1'),
    createSecureServer({ cert: tls.cert, key: tls.key, allowHTTP1: true }).listen(
      secure,
      '127.0.0.1',
    ),
  ];
  await Promise.all(servers.map((server) => once(server, 'listening')));
  for (const server of servers) {
    server.on('request', (_, response) =>
      random() < 0.3 ? response.destroy() : response.end('ok'),
    );
    onTestFinished(() => void server.close());
  }
  const common = { address: 'localhost', host: 'www.example.com', service: '', ca: tls.ca };
  const targets: CheckTarget[] = [
    httpTarget(`http://127.0.0.1:${plain}/`),
    httpTarget(`https://localhost:${secure}/`, { ca: tls.ca }),
    { type: 'GRPC', ...common, port: plain, tls: false },
    { type: 'GRPC', ...common, port: secure, tls: true },
    { type: 'TCP', address: '127.0.0.1', port: plain },
    { type: 'DNS', address: '127.0.0.1', port: plain, queryName: 'a', queryType: 'A' },
  ];
  const prober = testProber();
  const descriptors = () => readdirSync('/dev/fd').length;
  await prober.setChecks(targets.map((target) => checkOf(target)));
  const before = descriptors();
  for (let round = 0; round < 100; round++) {
    const settings = { intervalMs: 5, timeoutMs: 1 + random() * 20 };
    void prober.setChecks(targets.map((target) => checkOf(target, settings)));
    await pause(random() * 20);
  }
  prober.stop();
  await eventually(() => expect(prober.statistics()).toMatchObject({ running: 0, waiting: 0 }));
  await eventually(() => expect(descriptors()).toBeLessThanOrEqual(before));
});
