import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { sum } from '../../../src/model/numbers.ts';
import { ADDRESS, threeRegions } from '../../support/example.ts';
import { makeFolder } from '../../support/folder.ts';
import { CACHE, CLIENT, writeConfig } from '../../support/node.ts';
import { SPILLWAY, startProgram } from '../../support/program.ts';
import { eventually } from '../../support/wait.ts';
import { startUnbound } from '../../support/unbound.ts';

// A referral names no port, so all of this runs on port 53 in a network namespace with no way out.
const PARENT = '127.0.0.2';
const CHILD = '127.0.0.3';

const head = (address: string) =>
  `$TTL 300\n@ SOA ns1 hostmaster 1 7200 1800 1209600 60\n@ NS ns1\nns1 A ${address}\n`;

// A wildcard, so that each client's question is new to the resolver's cache.
const CANARY = `  - name: '*.canary.example.com'
    type: A
    records:
      - { value: 192.0.2.1, region: us-west-2, weight: 990 }
      - { value: 192.0.2.2, region: us-west-2, weight: 10 }
`;
const CLIENTS = 8000;

let namespace: string[];
const start = (...words: string[]) => startProgram('nsenter', [...namespace, ...words]);

async function dig(server: string, ...words: string[]) {
  return (await start('dig', `@${server}`, '+time=3', '+tries=1', ...words).ended).stdout;
}

async function serve(address: string, zone: string, config: string) {
  const places = ['--dns', `${address}:53`, '--api', `${address}:8053`, '--workers', '1'];
  const folders = ['--state-dir', makeFolder(), '--cache-dir', CACHE];
  const node = start(
    process.execPath,
    SPILLWAY,
    'serve',
    '--config',
    config,
    ...places,
    ...folders,
  );
  await eventually(
    async () => expect(await dig(address, zone, 'SOA'), node.output()).toContain('NOERROR'),
    100_000,
  );
}

beforeAll(async () => {
  const script = 'ip link set lo up && echo ready && exec sleep 600';
  const holder = startProgram('unshare', ['--map-root-user', '--net', 'sh', '-c', script]);
  await eventually(() => expect(holder.output()).toBe('ready\n'));
  namespace = ['--target', String(holder.child.pid), '--user', '--net', '--preserve-credentials'];

  const parent = makeFolder({
    'spillway.yaml': 'zones:\n  - { name: com, file: com.zone }\n',
    'com.zone': `${head(PARENT)}example NS ns1.example\nns1.example A ${CHILD}\n`,
  });
  const child = writeConfig(threeRegions().replace('dns_records:\n', `$&${CANARY}`), {
    'example.com.zone': `${head(CHILD)}a.b.c CNAME www\n`,
  });
  await Promise.all([
    serve(PARENT, 'com', join(parent, 'spillway.yaml')),
    serve(CHILD, 'example.com', child),
  ]);
});

function startResolver(address: string, zone: string, server: string, verbosity = 3) {
  const settings = `
  verbosity: ${verbosity}
  module-config: "subnetcache iterator"
  send-client-subnet: 127.0.0.0/8
  qname-minimisation: yes
  qname-minimisation-strict: yes
  use-caps-for-id: yes
stub-zone:
  name: "."
  stub-addr: 127.0.0.9
stub-zone:
  name: ${zone}
  stub-addr: ${server}
`;
  return startUnbound(address, settings, ['nsenter', ...namespace]);
}

test('a canary at 1% gets 1% of the clients of Unbound, whichever address they take', async () => {
  await startResolver('127.0.0.6', 'example.com', CHILD, 1);
  const names = Array.from({ length: CLIENTS }, (_, client) => `c${client}.canary.example.com`);
  const list = join(makeFolder({ list: names.join('\n') }), 'list');
  const answers = new Map<string, string[]>();
  for (const line of (await dig('127.0.0.6', '+noall', '+answer', '-f', list)).trim().split('\n')) {
    const [name, , , , value] = line.split(/\s+/);
    answers.set(name, [...(answers.get(name) ?? []), value]);
  }
  expect(answers.size).toBe(CLIENTS);
  const all = [...answers.values()];
  const first = all.filter((values) => values[0] === '192.0.2.2').length;
  const any = sum(all.map((values) => Number(values.includes('192.0.2.2')) / values.length));
  // 80 are due, and the draws are random: this is 4.5 standard deviations.
  for (const clients of [first, any]) expect(Math.abs(clients - CLIENTS / 100)).toBeLessThan(40);
});

describe.each([
  ['following a delegation', '127.0.0.4', 'com', PARENT],
  ['with a stub zone', '127.0.0.5', 'example.com', CHILD],
])('Unbound, %s', (_, address, zone, server) => {
  let unbound: ReturnType<typeof start>;
  beforeAll(async () => void (unbound = await startResolver(address, zone, server)));
  const resolve = async (name: string, subnet: string, ...words: string[]) =>
    (await dig(address, name, `+subnet=${subnet}`, '+short', ...words)).trim().split('\n').at(-1);

  test('gives Tokyo, Frankfurt and Oregon their own answers, and then the same from its cache', async () => {
    const questions = () => unbound.output().match(/sending query: www\.example\.com/gi)?.length;
    const everyone = async () => ({
      tokyo: await resolve('www.example.com', CLIENT.tokyo),
      frankfurt: await resolve('www.example.com', CLIENT.frankfurt),
      oregon: await resolve('www.example.com', CLIENT.oregon),
    });
    expect(await everyone()).toEqual(ADDRESS);
    const asked = questions();
    expect(asked).toBeGreaterThanOrEqual(3);
    expect(await everyone()).toEqual(ADDRESS);
    expect(questions()).toBe(asked);
  });

  test('minimises its way through empty non-terminals, and takes every reply as it cased it', async () => {
    expect(await resolve('a.b.c.example.com', CLIENT.frankfurt)).toBe(ADDRESS.frankfurt);
    expect(await resolve('a.b.c.example.com', CLIENT.tokyo)).toBe(ADDRESS.tokyo);
    expect(await dig(address, 'x.y.c.example.com')).toContain('NXDOMAIN');
    expect(unbound.output()).toMatch(/sending query: b\.c\.example\.com/i);
    expect(unbound.output()).not.toMatch(/wrong 0x20|capsforid/i);
  });
});
