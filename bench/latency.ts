// Samples a second through the API of a real node, and its memory with a million networks.
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { seededRandom } from '../src/model/random.ts';
import { cleanUp } from '../test/support/clean-up.ts';
import { dig } from '../test/support/dig.ts';
import { ADDRESS, FRANKFURT, OREGON, threeRegions, TOKYO } from '../test/support/example.ts';
import { startNode, TOKEN, writeConfig } from '../test/support/node.ts';
import { childrenOf } from '../test/support/processes.ts';
import { eventually } from '../test/support/wait.ts';

const NETWORKS = 1_000_000;
const NETWORKS_PER_CALL = 3333;
/** Long enough for every shard to be saved, and for V8 to hand back its idle heap. */
const SETTLE_MS = 100_000;

// Not a fixed seed: the same samples as in an earlier run would find their map in the cache.
const random = seededRandom(Date.now());
const node = await startNode(writeConfig(threeRegions()));
const pid = node.child.pid!;

function megabytes(field: string, of = pid): number {
  const status = readFileSync(`/proc/${of}/status`, 'utf8');
  return Math.round(Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)![1]) / 1024);
}

/** All processes map Node's own code, which is in memory once but in each one's resident size. */
function printMemory(when: string): void {
  const ofChildren = (field: string): number =>
    childrenOf(pid).reduce((sum, child) => sum + megabytes(field, child), 0);
  const [main, others] = [megabytes('VmRSS'), ofChildren('VmRSS')];
  console.log(
    `Resident MB, ${when}: ${main + others} (supervisor ${main}, control process and worker ${others}); ` +
      `${main + others - ofChildren('RssFile')} with shared code counted once`,
  );
}

/** Distinct /24s all over the IPv4 space, each with a sample for every region. */
function bodyFrom(first: number): string {
  const count = Math.min(NETWORKS_PER_CALL, NETWORKS - first);
  const samples = Array.from({ length: count }, (_, index) => {
    const network = 0x010000 + (first + index) * 14;
    const client = `${network >> 16}.${(network >> 8) & 255}.${network & 255}.1`;
    return [TOKYO, FRANKFURT, OREGON].map((region) => ({
      client,
      region,
      rtt_ms: Math.round(10 + 200 * random()),
    }));
  });
  return JSON.stringify({ samples: samples.flat() });
}

async function sendRound(bodies: string[]): Promise<number> {
  const startMs = performance.now();
  for (const body of bodies) {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const reply = await fetch(`${node.url}/v1/latency`, { method: 'POST', headers, body });
    const { rejected } = (await reply.json()) as { rejected?: unknown[] };
    if (rejected?.length !== 0) throw new Error('The node refused samples');
  }
  return Math.round((NETWORKS * 3 * 1000) / (performance.now() - startMs));
}

try {
  const bodies = Array.from({ length: Math.ceil(NETWORKS / NETWORKS_PER_CALL) }, (_, call) =>
    bodyFrom(call * NETWORKS_PER_CALL),
  );
  printMemory('idle');
  console.log(`Samples a second, to new networks: ${await sendRound(bodies)}`);
  console.log(`Samples a second, to known networks: ${await sendRound(bodies)}`);

  // Those samples are now being built into a map.
  const reloadMs = performance.now();
  await node.api('POST', '/v1/reload');
  console.log(
    `Seconds for a reload meanwhile: ${((performance.now() - reloadMs) / 1000).toFixed(1)}`,
  );

  // A private network, which no neighbour's samples can have moved already.
  const times = { [TOKYO]: 300, [FRANKFURT]: 300, [OREGON]: 1 };
  const round = Object.entries(times).map(([region, rtt_ms]) => ({
    client: '10.0.1.1',
    region,
    rtt_ms,
  }));
  const startMs = performance.now();
  await node.api('POST', '/v1/latency', { samples: Array(20).fill(round).flat() });
  await eventually(async () => {
    await pause(250);
    const { values, scope } = await dig(node.dnsPort, 'www.example.com', '+subnet=10.0.1.0/24');
    return scope === 24 && values[0] === ADDRESS.oregon;
  }, 120_000);
  console.log(
    `Seconds for twenty samples to move a network: ${((performance.now() - startMs) / 1000).toFixed(1)}`,
  );

  await pause(SETTLE_MS);
  console.log(
    `Networks tracked, with two samples for each of three regions: ${await node.metric('spillway_latency_networks')}`,
  );
  printMemory('settled');
  console.log(`Resident MB of the main process at its peak: ${megabytes('VmHWM')}`);
} finally {
  await cleanUp();
}
