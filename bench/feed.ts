// How fast a change of feed reaches 1,000 subscribers, and how fast a drain quiets real backends.
// Run `npm run build` first.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, get, type IncomingMessage } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import { cleanUp } from '../test/support/clean-up.ts';
import { OREGON, TOKYO } from '../test/support/example.ts';
import { startNode, writeConfig, type TestNode } from '../test/support/node.ts';
import { eventually } from '../test/support/wait.ts';
import { makeRegions, READ_TOKEN, twoTiers } from '../test/integrations/proxies/layout.ts';
import { keepCalling, runRecipe } from '../test/integrations/proxies/support.ts';

const SUBSCRIBERS = 1000;
const CHANGES = 40;
const DRAINS = 5;

async function setDrained(node: TestNode, drained: boolean): Promise<void> {
  const { status } = await node.api(drained ? 'POST' : 'DELETE', `/v1/regions/${TOKYO}/drain`);
  if (status !== 200) throw new Error(`The drain gave ${status}`);
}

async function request(node: TestNode, query: string, headers: object): Promise<IncomingMessage> {
  const url = `${node.url}/v1/regions/${TOKYO}/feed${query}`;
  const sent = get(url, { headers: { authorization: `Bearer ${READ_TOKEN}`, ...headers } });
  return (
    await once(
      sent.on('error', () => {}),
      'response',
    )
  )[0].on('error', () => {});
}

const openStream = (node: TestNode) => request(node, '', { accept: 'text/event-stream' });

const SUBSCRIBE = {
  async 'event streams'(node: TestNode, onFeed: () => void) {
    (await openStream(node)).on('data', (chunk) => String(chunk).includes('data: ') && onFeed());
  },
  async 'long polls'(node: TestNode, onFeed: () => void) {
    for (let tag = '"none"'; ;) {
      const response = await request(node, '?wait=60', { 'if-none-match': tag });
      await response.toArray();
      if (response.statusCode === 200) onFeed();
      tag = response.headers.etag!;
    }
  },
};

function summary(times: number[]): string {
  times.sort((a, b) => a - b);
  return `median ${times[times.length >> 1]!.toFixed(0)} ms, worst ${times.at(-1)!.toFixed(0)} ms`;
}

function controlMegabytes(node: TestNode): string {
  const kilobytes = /VmRSS:\s+(\d+)/.exec(
    readFileSync(`/proc/${node.controlPid()}/status`, 'utf8'),
  )![1];
  return (Number(kilobytes) / 1024).toFixed(0);
}

async function fanOut(kind: keyof typeof SUBSCRIBE): Promise<void> {
  const node = await startNode(writeConfig(twoTiers(await makeRegions('haproxy'))));
  let received = 0;
  let lastMs = 0;
  (await openStream(node)).socket.pause();
  for (let count = 1; count <= SUBSCRIBERS; count++) {
    // Each ends with an error when the node stops; one that ends sooner stalls the count below.
    SUBSCRIBE[kind](node, () => (received++, (lastMs = performance.now()))).catch(() => {});
    if (count % 100 === 0) await eventually(() => received === count);
  }
  const times: number[] = [];
  for (let change = 0; change < CHANGES; change++) {
    await eventually(
      async () => (await node.metric('spillway_feed_subscribers')) === SUBSCRIBERS + 1,
    );
    received = 0;
    const startedMs = performance.now();
    await setDrained(node, change % 2 === 0);
    await eventually(() => received === SUBSCRIBERS);
    times.push(lastMs - startedMs);
  }
  console.log(
    `API call to the last of ${SUBSCRIBERS} ${kind}, beside a stalled one: ${summary(times)}; API process ${controlMegabytes(node)} MB`,
  );
  await cleanUp();
}

async function drain(proxy: string, mode: string, keepAlive: boolean): Promise<void> {
  const regions = await makeRegions(proxy, { mode });
  const [tokyo] = regions;
  const node = await startNode(writeConfig(twoTiers(regions)));
  await Promise.all(regions.map((region) => runRecipe(region, [node.url], READ_TOKEN)));
  const clients = keepCalling(tokyo.listen, { agent: new Agent({ keepAlive }) });
  const times: number[] = [];
  for (let round = 0; round < DRAINS; round++) {
    await eventually(() => clients.outcomes.at(-1) === TOKYO);
    const startedMs = performance.now();
    await setDrained(node, true);
    await eventually(() => performance.now() - Math.max(startedMs, tokyo.backend.lastMs) > 2000);
    times.push(Math.max(0, tokyo.backend.lastMs - startedMs));
    await setDrained(node, false);
    await pause(100);
  }
  await clients.stop();
  const failed = clients.outcomes.filter((outcome) => outcome !== TOKYO && outcome !== OREGON);
  console.log(
    `Drain to quiet backends, ${proxy} in ${mode} mode, ${keepAlive ? 'kept-alive' : 'new'} connections: ${summary(times)}; ${failed.length} of ${clients.outcomes.length} requests failed`,
  );
  await cleanUp();
}

try {
  await fanOut('event streams');
  await fanOut('long polls');
  // In TCP mode an open connection stays where it is.
  await drain('haproxy', 'tcp', false);
  for (const proxy of ['haproxy', 'nginx']) {
    for (const keepAlive of [false, true]) await drain(proxy, 'http', keepAlive);
  }
} finally {
  await cleanUp();
}
