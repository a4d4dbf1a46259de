import { freePort } from '../../test/support/ports.ts';
import { startProgram } from '../../test/support/program.ts';
import type { GeoData } from './geo-data.ts';
import { SERVER_CORE } from './load.ts';
import { gdnsd, knot, powerDns, type Peer } from './peers.ts';
import { pinToCore } from './processes.ts';
import { firstAnswer } from './queries.ts';
import { scrape, startBackends, startSpillway, writeWorkload } from './spillway.ts';
import type { Workload } from './workloads.ts';

export interface Contender {
  name: string;
  pid: number;
  port: number;
  /** From launch to the first answer. */
  startSeconds: number;
  scrape?: () => Promise<void>;
}

type Start = (workload: Workload, geo: GeoData) => Promise<Omit<Contender, 'name'>>;

function spillwayOn(transport: string): Start {
  return async (workload) => {
    const config = writeWorkload(workload, await startBackends());
    // The first start fills the cache of the compiled database.
    await (await startSpillway(config, transport)).stop();
    const began = performance.now();
    const node = await startSpillway(config, transport);
    const startSeconds = (performance.now() - began) / 1000;
    return { pid: node.child.pid!, port: node.dnsPort, startSeconds, scrape: () => scrape(node) };
  };
}

function peer(prepare: Peer): Start {
  return async (workload, geo) => {
    const port = await freePort();
    const [command, ...words] = prepare(workload, geo, port);
    const began = performance.now();
    const { child, ended, output } = startProgram(command, words);
    await Promise.race([ended, firstAnswer(port, `${workload.steered[0]}.example.com`)]);
    if (child.exitCode !== null) throw new Error(`${command} did not start:\n${output()}`);
    return { pid: child.pid!, port, startSeconds: (performance.now() - began) / 1000 };
  };
}

const STARTS: Record<string, Start> = {
  'Spillway, native': spillwayOn('native'),
  gdnsd: peer(gdnsd),
  'Knot, by country': peer(knot),
  'Spillway, node:dgram': spillwayOn('dgram'),
  'PowerDNS, pickclosest': peer(powerDns),
};

export const CONTENDERS = Object.keys(STARTS);

export async function startContender(
  name: string,
  workload: Workload,
  geo: GeoData,
): Promise<Contender> {
  const started = await STARTS[name](workload, geo);
  pinToCore(started.pid, SERVER_CORE);
  return { name, ...started };
}
