import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import packet from 'dns-packet';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { resolveThrough } from '../../../src/cli/doctor/ask.ts';
import { findParent } from '../../../src/cli/doctor/parent.ts';
import { makeFolder } from '../../support/folder.ts';
import { startKnot } from '../../support/knot.ts';
import { writeConfig } from '../../support/node.ts';
import { freePort } from '../../support/ports.ts';
import { spillway } from '../../support/program.ts';

// Each zone under `test` has one fault. The parent is at .1, and the name servers at .2 and .3.
const master = (records: string, serial = 7) =>
  `$TTL 300\n@ SOA ns1 hostmaster ${serial} 7200 1800 1209600 60\n${records}\n`;
const NS1 = '@ NS ns1\nns1 A 127.0.0.2\n';
const PAIR = `${NS1}@ NS ns2\nns2 A 127.0.0.3\n`;
const withThird = (address: string) => `${PAIR}@ NS ns3\nns3 A ${address}\n`;
const OUTSIDE = `${NS1}@ NS host.test.\n`;

const ZONES: Record<string, { parent: string; child?: string; second?: string | null }> = {
  good: { parent: PAIR },
  outside: { parent: OUTSIDE },
  single: { parent: NS1 },
  serial: { parent: PAIR, second: master(PAIR, 8) },
  split: { parent: PAIR, second: master(NS1) },
  lame: { parent: PAIR, second: null },
  unlisted: { parent: PAIR, child: withThird('127.0.0.3') },
  leftover: { parent: withThird('127.0.0.3'), child: PAIR },
  moved: { parent: withThird('127.0.0.2'), child: withThird('127.0.0.3') },
  glueless: { parent: `${NS1}@ NS ns2\n`, child: PAIR },
  nameless: { parent: `${NS1}@ NS nowhere.test.\n` },
  signed: { parent: `${PAIR}@ DS 1 13 2 ${'ab'.repeat(32)}\n`, child: PAIR },
  dead: { parent: withThird('127.0.0.9') },
  plain: { parent: withThird('127.0.0.4') },
  filtered: { parent: withThird('127.0.0.5') },
};

let port: number;
let parent: string;

beforeAll(async () => {
  port = await freePort();
  parent = `127.0.0.1:${port}`;
  const entries = Object.entries(ZONES).map(([label, zone]) => ({
    name: `${label}.test`,
    ...zone,
  }));
  const delegations = entries.map(({ name, parent }) => `$ORIGIN ${name}.\n${parent}`).join('');
  const first = Object.fromEntries(entries.map((it) => [it.name, master(it.child ?? it.parent)]));
  const second = { ...first };
  for (const { name, second: text } of entries) {
    if (text === null) delete second[name];
    else if (text) second[name] = text;
  }
  const apex = '@ NS ns1\nns1 A 127.0.0.1\n';
  await Promise.all([
    startKnot('127.0.0.1', port, {
      test: master(`${apex}host A 127.0.0.3\n${delegations}`),
      com: master(apex),
    }),
    startKnot('127.0.0.2', port, { ...first, 'example.com': master(NS1) }),
    startKnot('127.0.0.3', port, second),
    startKnot('127.0.0.4', port, { 'plain.test': first['plain.test']! }, false),
  ]);
});

// The resolver is always named, so that nothing goes to the system's.
const doctor = (zone: string, ...flags: string[]) =>
  spillway([
    'doctor',
    zone,
    '--parent',
    parent,
    '--resolver',
    parent,
    '--port',
    `${port}`,
    ...flags,
  ]);

async function diagnose(zone: string, ...flags: string[]) {
  const { code, stdout } = await doctor(zone, '--json', ...flags);
  const report = JSON.parse(stdout);
  expect(code).toBe(report.ok ? 0 : 1);
  return { ...report, codes: report.findings.map((finding: any) => finding.code) };
}

test('a sound delegation passes, however its name is typed', async () => {
  expect(await doctor('GOOD.test.')).toMatchObject({
    code: 0,
    stdout: `The parent (${parent}) delegates good.test to ns1.good.test, ns2.good.test.

NAME SERVER    ADDRESS    UDP  TCP  EDNS  ECS  SERIAL
ns1.good.test  127.0.0.2  ok   ok   ok    ok   7
ns2.good.test  127.0.0.3  ok   ok   ok    ok   7

good.test has no problems.
`,
  });
});

test.each([
  ['outside', [], ''],
  ['single', ['one_name_server'], 'Add a second'],
])('%s passes with %j', async (label, codes, words) => {
  const report = await diagnose(`${label}.test`);
  expect(report).toMatchObject({ ok: true, codes });
  expect(JSON.stringify(report.findings)).toContain(words);
});

test.each([
  ['serial', 'serial_differs', '8 at ns2.serial.test'],
  ['split', 'ns_differs', '[ns1.split.test 127.0.0.2] at ns2.split.test'],
  ['lame', 'not_serving', 'REFUSED'],
  ['unlisted', 'ns_missing_at_parent', 'ns3.unlisted.test. IN A 127.0.0.3'],
  ['leftover', 'ns_missing_in_zone', 'ns3.leftover.test'],
  ['moved', 'glue_differs', 'is 127.0.0.2, and the zone has 127.0.0.3'],
  ['glueless', 'glue_missing', 'at the parent: 127.0.0.3'],
  ['nameless', 'no_address', 'nowhere.test'],
  ['signed', 'ds_without_keys', 'Remove the DS record'],
  ['dead', 'not_serving', 'connection refused'],
  ['plain', 'ecs', 'the subnet is not echoed'],
  ['absent', 'not_delegated', 'With --config'],
])('%s fails with %s', async (label, code, words) => {
  const report = await diagnose(`${label}.test`);
  expect(report).toMatchObject({ ok: false, codes: [code] });
  expect(JSON.stringify(report.findings)).toContain(words);
});

test('a server behind a filter that strips EDNS and blocks TCP', async () => {
  const [filter, onward] = [createSocket('udp4'), createSocket('udp4')];
  onTestFinished(() => [filter, onward].forEach((socket) => socket.close()));
  const clients = new Map<number, { port: number; address: string }>();
  filter.on('message', (query, from) => {
    clients.set(query.readUInt16BE(), from);
    onward.send(packet.encode({ ...packet.decode(query), additionals: [] }), port, '127.0.0.2');
  });
  onward.on('message', (reply) => {
    const client = clients.get(reply.readUInt16BE())!;
    filter.send(reply, client.port, client.address);
  });
  await once(onward.bind(0, '127.0.0.1'), 'listening');
  await once(filter.bind(port, '127.0.0.5'), 'listening');
  const report = await diagnose('filtered.test');
  expect(report.codes).toEqual(['tcp', 'edns']);
  expect(report.servers[2]).toMatchObject({ udp: true, tcp: false, edns: false, serial: 7 });
});

test('with a configuration, it checks servers before the delegation and prints the records', async () => {
  // The name server's address comes from a manifest.
  const config = writeConfig("include: ['*.team']", {
    'example.com.zone': '$TTL 300\n@ SOA ns1 hostmaster 9 7200 1800 1209600 60\n@ NS ns1\n',
    'ns.team': 'static_records: [ns1.example.com. A 127.0.0.2]',
  });
  const { code, stdout } = await doctor('example.com', '--config', config);
  expect(code).toBe(1);
  expect(stdout).toContain(
    '    example.com. IN NS ns1.example.com.\n    ns1.example.com. IN A 127.0.0.2',
  );
  expect(stdout).toContain(`7 at ns1.example.com (127.0.0.2:${port}); 9 at the zone file`);
  expect((await doctor('good.test', '--config', config)).stderr).toContain('has no zone good.test');
});

test('an address or a serial that only the servers can know is no disagreement', async () => {
  const folder = makeFolder({
    'good.zone': master(`${NS1}@ NS ns2\n`, 3),
    'spillway.yaml': `tsig_keys: [{ name: transfer, secret: ${btoa('0123456789abcdef')} }]
zones: [{ name: good.test, file: good.zone, secondaries: { key: transfer } }]`,
  });
  expect((await diagnose('good.test', '--config', `${folder}/spillway.yaml`)).codes).toEqual([]);
});

test('says when the parent cannot be asked, or hides the delegation', async () => {
  const from = async (server: string) => (await diagnose('good.test', '--parent', server)).codes;
  expect(await from(`127.0.0.9:${port}`)).toEqual(['parent_unreachable']);
  expect(await from(`127.0.0.4:${port}`)).toEqual(['parent_unreachable']);
  expect(await from(`127.0.0.2:${port}`)).toEqual(['delegation_hidden']);
});

test('finds the closest zone above, past a resolver that is dead', async () => {
  const resolve = resolveThrough(
    [
      { host: '127.0.0.9', port },
      { host: '127.0.0.1', port },
    ],
    8000,
  );
  expect(await findParent('a.b.host.test', resolve)).toEqual(['127.0.0.1']);
});

test.each([
  [['bad name'], 'is not a domain name'],
  [['good.test', '--parent', 'ns.test:53'], 'Give an IP address'],
  [['good.test', '--port', '70000'], 'from 1 to 65535'],
  [['good.test', '--timeout', 'soon'], 'Give a duration'],
])('refuses %j', async ([zone, ...flags], message) => {
  expect(await doctor(zone!, ...flags)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
});
