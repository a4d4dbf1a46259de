import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.ts';
import { onCleanUp } from '../support/clean-up.ts';
import { makeFolder } from '../support/folder.ts';
import { CACHE, startNode, TOKEN, writeConfig } from '../support/node.ts';
import { freePort } from '../support/ports.ts';
import { spillway, SPILLWAY, startProgram } from '../support/program.ts';
import { eventually } from '../support/wait.ts';

async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const run = (words: string[], env: Record<string, string> = {}) =>
  spillway(words, { env: { SPILLWAY_API_TOKEN: TOKEN, SPILLWAY_TIMEOUT: '30s', ...env } });

const sentence = (code: number, part: string) => ({
  code,
  stdout: '',
  stderr: expect.stringMatching(new RegExp(`^[ -~]*${part}[ -~]*\\n$`)),
});

test("the node's own settings find it and its token, and a dead URL is passed over", async () => {
  const node = await startNode(writeConfig(''), { env: { SPILLWAY_API_TOKEN: '' } });
  const env = {
    SPILLWAY_API_TOKEN: '',
    SPILLWAY_API: `0.0.0.0:${node.apiPort}`,
    SPILLWAY_STATE_DIR: node.stateDirectory,
  };
  const dead = `http://127.0.0.1:${await freePort()}`;
  expect((await run(['status'], env)).code).toBe(0);
  expect((await run(['status', '--url', dead, '--url', node.url], env)).code).toBe(0);
  expect(await run(['status', '--url', node.url])).toEqual(
    sentence(1, 'The token from SPILLWAY_API_TOKEN is wrong'),
  );
  expect(await run(['status'], { ...env, SPILLWAY_STATE_DIR: makeFolder() })).toEqual(
    sentence(1, 'There is no token'),
  );
});

test("the state folder's token goes to an address that is not loopback only when named", async () => {
  const seen: unknown[] = [];
  // The IPv4-mapped form reaches this test's server without being a name for loopback to the client.
  const url = (
    await serve((request, response) => {
      seen.push(request.headers.authorization);
      response.end('{}');
    })
  ).replace('127.0.0.1', '[::ffff:127.0.0.1]');
  const folder = makeFolder({ 'api-token': '\ufeffsecret\r\n', empty: '' });
  const env = { SPILLWAY_API_TOKEN: '', SPILLWAY_STATE_DIR: folder, SPILLWAY_URL: url };
  expect(await run(['status'], env)).toEqual(sentence(1, 'goes only to loopback'));
  expect(await run(['status', '--token-file', join(folder, 'empty')], env)).toEqual(
    sentence(1, 'is empty'),
  );
  expect(seen).toEqual([]);
  await run(['status', '--token-file', join(folder, 'api-token')], env);
  expect(seen).toEqual(['Bearer secret']);
});

test('a private authority is trusted only with --ca-file', async () => {
  const { caFile, certFile, keyFile } = makeCertificates('127.0.0.1');
  const env = {
    SPILLWAY_API: `127.0.0.1:${await freePort()}`,
    SPILLWAY_API_CERT: certFile,
    SPILLWAY_API_KEY: keyFile,
    SPILLWAY_API_TOKEN: TOKEN,
    SPILLWAY_DNS: `127.0.0.1:${await freePort()}`,
    SPILLWAY_STATE_DIR: makeFolder(),
    SPILLWAY_CACHE_DIR: CACHE,
    SPILLWAY_WORKERS: '1',
  };
  const words = [SPILLWAY, 'serve', '--config', writeConfig('')];
  const node = startProgram(process.execPath, words, { env });
  await eventually(() => node.output().includes('Answering DNS'));
  expect(await run(['status'], env)).toEqual(sentence(2, 'certificate'));
  expect((await run(['status', '--ca-file', caFile], env)).code).toBe(0);
  expect(await run(['status', '--ca-file', `${caFile}.gone`], env)).toEqual(
    sentence(1, 'Cannot read the CA file'),
  );
});

test.each<[string, RequestListener]>([
  ['a page', (_, response) => response.end('<html>\x1b[2J')],
  ['other JSON', (_, response) => response.end('null')],
  [
    "another API's error",
    (_, response) =>
      response.writeHead(404, { 'content-type': 'application/json' }).end('{"detail":"No"}'),
  ],
  ['a redirect', (_, response) => response.writeHead(302, { location: '/login' }).end()],
])('%s is not taken for Spillway', async (_, listener) => {
  expect(await run(['drain', 'a', '--url', await serve(listener)])).toEqual(
    sentence(2, 'not (from )?a Spillway API'),
  );
});

test('a closed port, a hanging server and a bad URL each get one sentence', async () => {
  const closed = `http://127.0.0.1:${await freePort()}`;
  expect(await run(['status', '--url', closed])).toEqual(sentence(2, 'did not answer'));
  expect(JSON.parse((await run(['status', '--url', closed, '--json'])).stdout)).toEqual({
    error: expect.stringContaining('did not answer'),
  });
  expect(await run(['status', '--url', await serve(() => {}), '--timeout', '200ms'])).toEqual(
    sentence(2, 'no reply in time'),
  );
  const refused = await run(['status', '--url', closed.replace('//', '//me:hunter2@')]);
  expect(refused).toEqual(sentence(1, 'without credentials'));
  expect(refused.stderr).not.toContain('hunter2');
});

test('a change whose reply is lost is not sent again', async () => {
  let changes = 0;
  const url = await serve((request, response) => {
    if (request.method === 'GET') return response.end('{"name":"admin","role":"admin"}');
    changes++;
    response.destroy();
  });
  expect(await run(['drill', 'a', '--url', url])).toEqual(sentence(2, 'may have been made'));
  expect(changes).toBe(1);
});
