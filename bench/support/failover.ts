// Times a change of health, from the probe that first sees it to a node's answers.
import { setTimeout as pause } from 'node:timers/promises';
import { queryDns } from '../../src/dns/client/index.ts';
import { median } from '../../src/model/numbers.ts';
import { TOKEN, type TestNode } from '../../test/support/node.ts';
import { ROOT, startProgram, untilReady } from '../../test/support/program.ts';
import { startStandIn } from '../../test/support/stand-in.ts';

const GIVE_UP_MS = 30_000;

/** A backend whose health shows in the answers for one name. */
export async function startWatchedBackend(name: string, answers: [up: string, down: string]) {
  const standIn = await startStandIn();
  let failing = false;
  /** When the first probe was given the present state. */
  let probedMs: number | undefined;
  standIn.respond((_, response) => {
    probedMs ??= performance.now();
    response.writeHead(failing ? 503 : 200).end();
  });
  const thresholds = { failure_threshold: 1, success_threshold: 1 };
  return {
    // Without a host, each name would have a check of its own, probed at another moment.
    check: {
      type: 'HTTP',
      endpoint: standIn.url,
      host: 'example.com',
      interval: '1s',
      ...thresholds,
    },
    /** Fails or recovers, and gives the time from the next probe to the answers. */
    async flip(node: TestNode): Promise<number> {
      [failing, probedMs] = [!failing, undefined];
      const server = { host: '127.0.0.1', port: node.dnsPort };
      const query = { server, name, type: 'A', timeoutMs: 5000 } as const;
      const limitMs = performance.now() + GIVE_UP_MS;
      while ((await queryDns(query)).answers[0]!.value !== answers[Number(failing)]) {
        if (performance.now() > limitMs) throw new Error(`No change of answers:\n${node.output()}`);
        await pause(5);
      }
      if (probedMs === undefined) throw new Error('The answer changed before any probe');
      return performance.now() - probedMs;
    },
  };
}

export async function timeChanges(
  node: TestNode,
  backend: Awaited<ReturnType<typeof startWatchedBackend>>,
  changes: number,
  apartMs: number,
): Promise<string> {
  const delays: number[] = [];
  for (let change = 0; change < changes; change++) {
    const rest = pause(apartMs);
    delays.push(await backend.flip(node));
    await rest;
  }
  return `median ${median(delays)!.toFixed(0)} ms, worst ${Math.max(...delays).toFixed(0)} ms`;
}

/** Measures while another process reads the costliest lists without rest. */
export async function whileFlooded(
  node: TestNode,
  measure: () => Promise<string>,
): Promise<string> {
  const flooded = ['/metrics', '/v1/regions', '/v1/pools'].map((path) => node.url + path);
  const flood = startProgram(
    process.execPath,
    ['--import', 'tsx', `${ROOT}bench/support/flood.ts`, ...flooded],
    { env: { SPILLWAY_API_TOKEN: TOKEN } },
  );
  await untilReady(flood, () => flood.output().includes('Flooding'));
  const measured = await measure();
  const { code, stdout, stderr } = await flood.stop();
  if (code !== 0) throw new Error(stderr);
  return `during a flood of ${stdout} reads: ${measured}`;
}
