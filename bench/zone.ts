// Time to ready and peak memory of `spillway serve` on large zones. Linux only. Needs `npm run build`.
import { readFileSync } from 'node:fs';
import { cleanUp } from '../test/support/clean-up.ts';
import { dig } from '../test/support/dig.ts';
import { startNode, writeConfig, ZONE } from '../test/support/node.ts';

const ROUNDS = 3;
const SAMPLE_MS = 20;

/** Half A, a fifth AAAA, and a tenth each of CNAME, MX and TXT. Every record has its own name. */
function recordLine(index: number) {
  const a = `A 10.${index >> 16}.${(index >> 8) & 255}.${index & 255}`;
  const aaaa = `AAAA 2001:db8::${(index >> 16).toString(16)}:${(index & 0xffff).toString(16)}`;
  const others = [
    `CNAME host-${index - 7}`,
    `MX 10 host-${index - 8}`,
    `TXT "v=spf1 a:host-${index} -all"`,
  ];
  return `host-${index} ${[a, a, a, a, a, aaaa, aaaa, ...others][index % 10]}\n`;
}

function readProc(path: string) {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return ''; // The process or thread has just ended.
  }
}

function descendants(pid: number | string): string[] {
  const children = readProc(`${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  return children.flatMap((child) => [child, ...descendants(child)]);
}

/** A sum over the node and its workers. */
function total(file: string, figure: (text: string) => number) {
  return descendants(process.pid)
    .filter((pid) => readProc(`${pid}/cmdline`).startsWith(process.execPath))
    .reduce((sum, pid) => sum + (figure(readProc(`${pid}/${file}`)) || 0), 0);
}

/** Shared pages count once in each process. */
const residentMegabytes = () =>
  total('status', (text) => Number(/VmRSS:\s+(\d+)/.exec(text)?.[1]) / 1024);
const cpuSeconds = () =>
  total('stat', (text) => {
    const [userTicks, systemTicks] = text.split(' ').slice(13);
    return (Number(userTicks) + Number(systemTicks)) / 100;
  });

async function measure(config: string, records: number) {
  let peak = 0;
  const sampler = setInterval(() => (peak = Math.max(peak, residentMegabytes())), SAMPLE_MS);
  const started = performance.now();
  const node = await startNode(config);
  const seconds = (performance.now() - started) / 1000;
  const { values } = await dig(node.dnsPort, `host-${records - 1}.example.com`, 'TXT');
  clearInterval(sampler);
  const [ready, cpu] = [residentMegabytes(), cpuSeconds()];
  await node.stop();
  if (values[0] !== `"v=spf1 a:host-${records - 1} -all"`)
    throw new Error('The last record is not served');
  return { seconds, cpu, peak: Math.max(peak, ready), ready };
}

async function medianOf(records: number) {
  const zone = ZONE + Array.from({ length: records }, (_, index) => recordLine(index)).join('');
  const config = writeConfig('', { 'example.com.zone': zone });
  const runs: Awaited<ReturnType<typeof measure>>[] = [];
  for (let round = 0; round < ROUNDS; round++) runs.push(await measure(config, records));
  const median = (key: keyof (typeof runs)[0]) =>
    runs.map((run) => run[key]).sort((a, b) => a - b)[ROUNDS >> 1]!;
  const [seconds, peak, ready] = [median('seconds'), median('peak'), median('ready')];
  console.log(
    `${records} records: ready in ${seconds.toFixed(2)} s (${median('cpu').toFixed(2)} CPU s), peak ${peak.toFixed(0)} MB, ${ready.toFixed(0)} MB once ready`,
  );
  return { seconds, peak };
}

try {
  const small = await medianOf(100_000);
  const large = await medianOf(1_000_000);
  const ratio = (key: 'seconds' | 'peak') => (large[key] / small[key]).toFixed(1);
  console.log(
    `Ten times the records: ${ratio('seconds')} times the time, ${ratio('peak')} times the memory`,
  );
} finally {
  await cleanUp();
}
