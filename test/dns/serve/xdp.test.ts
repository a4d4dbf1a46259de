import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { bucketOf, keyOf } from '../../../src/dns/serve/xdp/address-set.ts';
import { parseAddress } from '../../../src/model/address.ts';
import { seededRandom } from '../../../src/model/random.ts';
import { makeFolder } from '../../support/folder.ts';
import { startLinkedNode, type LinkedNode } from '../../support/linked-node.ts';
import { CACHE, writeConfig, ZONE } from '../../support/node.ts';
import { runProgram, SPILLWAY } from '../../support/program.ts';
import { eventually } from '../../support/wait.ts';
import { frameOf, reversed, tapWire, type Framing } from './frames.ts';
import { queryOf, read, rightReply, upTo, whileFrozen, WWW } from './support.ts';

const QUEUES = 3;
const NEEDED = '-all,+net_bind_service,+net_admin,+net_raw,+ipc_lock,+bpf';
const OTHER_MAC = '02:00:00:00:00:09';
const big = upTo(8).map((n) => `big TXT ${String(n).padEnd(240, 'x')}\n`);
const config = writeConfig('dns: { udp_payload_size: 4096, query_log_sample: 1 }\n', {
  'example.com.zone': `${ZONE}* A ${WWW}\n${big.join('')}`,
});

const [slowCard, full] = ['slow-card.so', 'full'].map((name) => join(makeFolder(), name));
const source = new URL('slow-card.c', import.meta.url).pathname;
execFileSync('cc', ['-shared', '-fPIC', '-o', slowCard, source]);

let node: LinkedNode;
const taken = () => node.metric('spillway_dns_xdp_queries_total');
const allQueuesTaken = () =>
  eventually(async () => (await node.metric('spillway_dns_xdp_queues{mode="copy"}')) === QUEUES);
/** From the client's own address, so that the sockets can reply too. */
const routable = (id: number) =>
  frameOf(queryOf(id), { from: node.client.ipv4, ports: [1024 + id, 53] });

async function takenDuring(work: () => Promise<unknown>) {
  const before = await taken();
  await work();
  return (await taken()) - before;
}

/** Asks until XDP replies, and leaves no reply on its way to the next test. */
async function untilTaken(framing: Framing) {
  const { send, ids } = tapWire(node);
  await eventually(() => {
    send(frameOf(queryOf(1), framing));
    return ids().includes(1);
  });
  send(frameOf(queryOf(2), framing));
  await eventually(() => ids().includes(2));
}

/** Has `count` queries wait in one queue before its worker sees the first, and expects every reply. */
async function askAtOnce(count: number) {
  const { send, ids } = tapWire(node);
  const arrived = () =>
    Number(
      /server0: *\d+ +(\d+)/.exec(readFileSync(`/proc/${node.server.pid}/net/dev`, 'utf8'))![1],
    );
  const [first, second] = node.workerPids();
  const sendAll = async () => {
    const before = arrived();
    for (const id of upTo(count)) {
      send(frameOf(queryOf(id)));
      // A veth holds only 256 frames on their way to the filter.
      if (id % 200 === 199) await eventually(() => arrived() > before + id);
    }
  };
  await whileFrozen(first, () => whileFrozen(second, sendAll));
  await eventually(() => expect(ids()).toEqual(upTo(count)));
}

beforeAll(async () => {
  // With only the capabilities that the manual lists, and one that lets root reach others' files.
  const runner = ['setpriv', `--bounding-set=${NEEDED},+dac_override`];
  runner.push('env', `LD_PRELOAD=${slowCard}`, `FULL=${full}`);
  const flags = ['--workers', '2'];
  node = await startLinkedNode(config, { transport: 'xdp', queues: QUEUES, flags, runner });
  await allQueuesTaken();
});

test('UDP comes through XDP in both families, from its true source, and TCP does not', async () => {
  expect(node.output()).toContain('Answering DNS with the xdp transport');
  const count = await takenDuring(async () => {
    for (const host of [node.server.ipv4, node.server.ipv6]) {
      for (const protocol of ['+notcp', '+tcp']) {
        expect((await node.dig(`@${host}`, protocol, 'www.example.com')).values).toEqual([WWW]);
      }
    }
  });
  expect(count).toBe(2);
  for (const source of [node.client.ipv4, node.client.ipv6]) {
    await eventually(() => node.output().includes(`"transport":"udp","source":"${source}"`));
  }
});

test('on every queue, a reply goes back as its query came, with its tags', async () => {
  const { send, replies, ids } = tapWire(node);
  const tags = [[], [0x8100, 100], [0x88a8, 7, 0x8100, 0xa064]];
  const framings = upTo(120).map((id): Framing => ({
    ipv6: id % 2 === 1,
    tags: tags[id % 3],
    ports: [1024 + id, 53],
  }));
  framings.push({ udpChecksum: 0 });
  // Ethernet pads short frames.
  framings.forEach((one, id) =>
    send(Buffer.concat([frameOf(queryOf(id), one), Buffer.alloc(id % 5)])),
  );
  await eventually(() => expect(ids()).toEqual(upTo(framings.length)));
  for (const { id, frame, payload } of replies) {
    expect(read(payload)).toEqual(rightReply(id));
    expect(frame).toEqual(frameOf(payload, reversed(framings[id])));
  }
});

test('bad frames get no reply, and harm no other query', async () => {
  await node.server.run('ip link set server0 mtu 3000');
  await node.client.run('ip link set client0 mtu 3000');
  const { send, ids } = tapWire(node);
  const query = queryOf(0xbad);
  const framed = (framings: Framing[]) => framings.map((framing) => frameOf(query, framing));
  const inBoth = (framing: Framing) => [framing, { ...framing, ipv6: true }];
  const { mac } = node.server;
  const dropped = [
    ...framed([
      ...[-1, 1, 2000, -query.length - 8]
        .flatMap((by) => [{ ipLength: by }, { udpLength: by }])
        .flatMap(inBoth),
      ...inBoth({ udpChecksum: 1 }),
      { udpChecksum: 0, ipv6: true },
      ...inBoth({ ports: [0, 53] }),
      ...['255.255.255.255', '224.0.0.1', '0.0.0.0', '127.0.0.1'].map((from) => ({ from })),
      ...['ff02::1', '::', '::1', '::ffff:192.0.2.9'].map((from) => ({ from, ipv6: true })),
      { macs: [mac, 'ff:ff:ff:ff:ff:ff'] },
      { macs: [mac, '01:00:5e:00:00:01'] },
    ]),
    // The IPv4 header's checksum no longer holds.
    frameOf(query).fill(9, 22, 23),
    frameOf(query).subarray(0, -1),
  ];
  const passed = [
    ...framed([
      ...inBoth({ options: true }),
      ...inBoth({ ports: [4000, 54] }),
      ...inBoth({ ports: [4000, 0] }),
      { fragment: 0x2000 },
      { fragment: 1 },
      ...['198.18.0.255', node.server.ipv4].map((from) => ({ from })),
      ...['198.18.0.9', '198.18.0.255', '127.0.0.1'].map((to) => ({ to })),
      { to: '::1', ipv6: true },
      { macs: ['ff:ff:ff:ff:ff:ff', node.client.mac] },
      ...inBoth({ macs: [OTHER_MAC, node.client.mac] }),
      { macs: [mac.replace('02', '06'), node.client.mac] },
      { tags: [0x88a8, 1, 0x8100, 2, 0x8100, 3] },
    ]),
    ...[14, 21, 33, 41].map((length) => frameOf(query).subarray(0, length)),
    frameOf(query, { ipv6: true }).subarray(0, 61),
    frameOf(Buffer.concat([query], 2500)),
  ];
  const bad = [...dropped, ...passed];
  const count = await takenDuring(async () => {
    bad.forEach((frame, id) => [frame, frameOf(queryOf(id))].forEach(send));
    await eventually(() => expect(ids()).toEqual(upTo(bad.length)));
    const counted = () => node.metric('spillway_dns_errors_total{kind="frame"}');
    await eventually(async () => expect(await counted()).toBe(dropped.length));
  });
  expect(count).toBe(bad.length);
});

test('damaged frames end no worker', async () => {
  const { send, ids } = tapWire(node);
  const random = seededRandom(1);
  const below = (limit: number) => Math.floor(random() * limit);
  for (const round of upTo(Number(process.env.SPILLWAY_TEST_ROUNDS ?? 2))) {
    for (const index of upTo(500)) {
      const frame = frameOf(queryOf(0xffff), {
        ipv6: index % 2 === 1,
        udpChecksum: index % 2 ? undefined : 0,
      });
      frame[12 + below(frame.length - 12)] = below(256);
      send(index % 5 ? frame : frame.subarray(0, 18 + below(frame.length)));
    }
    send(frameOf(queryOf(round)));
    await eventually(() => ids().includes(round));
  }
  expect(await node.metric('spillway_dns_worker_restarts_total')).toBe(0);
});

test('the sockets answer a query with IP options or an extension header', async () => {
  const { send, replies } = tapWire(node);
  const count = await takenDuring(async () => {
    send(frameOf(queryOf(1), { options: true, from: node.client.ipv4 }));
    send(frameOf(queryOf(1), { options: true, from: node.client.ipv6, ipv6: true }));
    await eventually(() => expect(replies.filter(({ id }) => id === 1)).toHaveLength(2));
  });
  expect(count).toBe(0);
});

test('a reply that would need fragments is truncated', async () => {
  const ask = (...words: string[]) => node.dig('+bufsize=4096', ...words, 'big.example.com', 'TXT');
  expect((await ask('+ignore')).flags).toContain('tc');
  expect((await ask()).answer).toHaveLength(big.length);
});

test("a wildcard follows the machine's addresses", async () => {
  await node.server.run('ip address add 192.0.2.53/32 dev lo');
  await untilTaken({ to: '192.0.2.53' });
});

test.each([
  { ipv6: false, addressOf: (n: number) => `198.19.${n >> 8}.${n & 255}` },
  { ipv6: true, addressOf: (n: number) => `2001:db8:aa::${(n + 1).toString(16)}:1` },
])('the sockets answer for an address that a full bucket leaves out', async (family) => {
  const { ipv6, addressOf } = family;
  const bucket = (address: string) => bucketOf(keyOf(parseAddress(address)!, 53, Buffer.alloc(6)));
  const alike = upTo(65_000)
    .map(addressOf)
    .filter((address) => bucket(address) === bucket(addressOf(0)))
    .slice(0, 9);
  const change = (verb: string, address: string) =>
    node.server.run(`ip address ${verb} ${address}/${ipv6 ? 128 : 32} dev lo`);
  for (const address of alike) await change('add', address);
  const from = ipv6 ? node.client.ipv6 : node.client.ipv4;
  const { send, ids } = tapWire(node);
  let sent = 0;
  const askEach = (addresses: string[]) =>
    takenDuring(async () => {
      for (const to of addresses) send(frameOf(queryOf(sent++), { ipv6, from, to }));
      await eventually(() => expect(ids()).toEqual(upTo(sent)));
    });
  await eventually(async () => (await askEach(alike)) === 8);
  await change('delete', alike[4]);
  await eventually(async () => (await askEach(alike.toSpliced(4, 1))) === 8);
});

test("the filter follows the interface's MAC address, and the sockets answer meanwhile", async () => {
  for (const mac of [OTHER_MAC, node.server.mac]) {
    // The change empties the table of neighbours.
    await node.server.run(`ip link set server0 address ${mac}
      ip neighbour replace ${node.client.ipv4} lladdr ${node.client.mac} dev server0`);
    const { send, ids } = tapWire(node);
    send(frameOf(queryOf(7), { macs: [mac, node.client.mac], from: node.client.ipv4 }));
    await eventually(() => ids().includes(7));
    await untilTaken({ macs: [mac, node.client.mac] });
  }
});

test('a burst loses no reply on a kernel that sends 32 frames a call', () => askAtOnce(2400));

test('replies that a full card held back are sent with no further query', async () => {
  // More refusals than the check that a worker makes each second would get through in time.
  writeFileSync(full, Buffer.alloc(1000));
  await askAtOnce(200);
  expect(readFileSync(full)).toHaveLength(0);
});

test('an upgrade loses no query, and the new workers take the queues', async () => {
  const { send, replies, ids } = tapWire(node);
  let sent = 0;
  const asking = setInterval(() => sent - replies.length < 100 && send(routable(sent++)), 2);
  onTestFinished(() => clearInterval(asking));
  node.child.kill('SIGUSR2');
  await eventually(() => node.output().includes('"Upgraded"'));
  await allQueuesTaken();
  await eventually(async () => (await taken()) > 0);
  clearInterval(asking);
  await eventually(() => expect(ids()).toEqual(upTo(sent)));
});

test('with no worker, queries wait in the sockets; then the queues are taken again', async () => {
  const { send, ids } = tapWire(node);
  const isGone = (pid: number) =>
    readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ') &&
    readdirSync(`/proc/${pid}/task`).length === 1;
  const workers = node.workerPids();
  await whileFrozen(node.child.pid!, async () => {
    for (const pid of workers) process.kill(pid, 'SIGKILL');
    await eventually(() => workers.every(isGone));
    upTo(20).map(routable).forEach(send);
    await eventually(async () => /UNCONN +[1-9]/.test(await node.server.run('ss -uln')));
  });
  await eventually(() => expect(ids()).toEqual(upTo(20)));
  await allQueuesTaken();
  expect(await takenDuring(() => node.dig('www.example.com'))).toBe(1);
});

test.each([
  ['nosuch0', NEEDED, 'there is no such interface'],
  ['lo', NEEDED, 'it is not an Ethernet interface'],
  ['server0', '-all,+net_admin', 'this process lacks CAP_NET_RAW, CAP_IPC_LOCK, CAP_BPF'],
  ['server0', NEEDED, 'another program has it'],
])('--xdp %s with %s stops the start: %s', async (name, capabilities, cause) => {
  const [command, ...words] = [
    ...[...node.server.runner, 'setpriv', `--bounding-set=${capabilities},+dac_override`],
    ...[process.execPath, SPILLWAY, 'serve', '--config', config, '--xdp', name, '--workers', '1'],
    ...['--dns', '0.0.0.0:5300', '--api', '127.0.0.1:8054', '--state-dir', makeFolder()],
    ...['--cache-dir', CACHE],
  ];
  const { code, stderr } = await runProgram(command, words);
  expect(stderr).toContain(`Cannot use XDP on ${name}: ${cause}`);
  expect(code).toBe(1);
});

test('kill -9 leaves nothing attached', async () => {
  const shown = () => node.server.run('ip link show server0');
  expect(await shown()).toContain('prog/xdp');
  await node.stop('SIGKILL');
  await eventually(async () => expect(await shown()).not.toContain('xdp'));
});

test('an interface that goes away shows in the log, the metrics and the status', async () => {
  const other = await startLinkedNode(config, { transport: 'xdp' });
  await other.server.run('ip link delete server0');
  await eventually(() => other.output().includes('XDP is not in full use'));
  expect(await other.metric('spillway_dns_xdp_queues{mode="sockets"}')).toBe(1);
  expect(await other.status()).toContain('in place of XDP (there is no such interface)');
});
