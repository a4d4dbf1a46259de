import { beforeAll, describe, expect, test } from 'vitest';
import { delvFrom, makeKey } from '../../support/dnssec.ts';
import { ADDRESS, threeRegions } from '../../support/example.ts';
import { makeFolder } from '../../support/folder.ts';
import { startLinkedNode, type LinkedNode } from '../../support/linked-node.ts';
import { CLIENT, writeConfig, ZONE } from '../../support/node.ts';
import { eventually } from '../../support/wait.ts';

const PLAIN = '+noedns +noad +norec';
const EDNS = '+nocookie +edns=0 +noad +norec';
const LATER = '+nocookie +edns=1 +noednsneg +noad +norec';

const answered = { status: 'NOERROR', flags: 'qr aa', types: 'SOA', edns: undefined };
const withOpt = { ...answered, edns: 'version: 0, flags:;' };
const badVersion = { ...withOpt, status: 'BADVERS', flags: 'qr', types: '' };
const withDo = { edns: 'version: 0, flags: do;' };

const SECTION_8: [string, string, object][] = [
  ['8.1.1', `${PLAIN} soa`, answered],
  ['8.1.2', `${PLAIN} type1000`, { ...answered, types: '' }],
  ['8.1.3.1', `${PLAIN} +cd soa`, { ...answered, flags: 'qr aa cd' }],
  ['8.1.3.2', '+noedns +norec +ad soa', answered],
  ['8.1.3.3', `${PLAIN} +zflag soa`, answered],
  ['8.1.3.4', '+noedns +noad +rec soa', { ...answered, flags: 'qr aa rd' }],
  [
    '8.1.4',
    `${PLAIN} +opcode=15 +header-only`,
    { ...answered, status: 'NOTIMP', flags: 'qr', types: '' },
  ],
  ['8.1.5', `${PLAIN} +tcp soa`, answered],
  ['8.2.1', `${EDNS} soa`, withOpt],
  ['8.2.2', `${LATER} soa`, badVersion],
  ['8.2.3', `${EDNS} +ednsopt=100 soa`, withOpt],
  ['8.2.4', `${EDNS} +ednsflags=0x40 soa`, withOpt],
  ['8.2.5', `${LATER} +ednsflags=0x40 soa`, badVersion],
  ['8.2.6', `${LATER} +ednsopt=100 soa`, badVersion],
  ['8.2.7', '+norec +dnssec +bufsize=512 +ignore dnskey', { ...answered, ...withDo, types: '' }],
  ['8.2.8', `${EDNS} +dnssec soa`, { ...answered, ...withDo }],
  ['8.2.9', `${LATER} +dnssec soa`, { ...badVersion, ...withDo }],
  ['8.2.10', '+edns=0 +noad +norec +cookie +nsid +expire +subnet=0.0.0.0/0 soa', withOpt],
];

const keys = makeFolder();
beforeAll(async () => void (await makeKey(keys, 'example.net', '-f', 'KSK')));

const SETTINGS = `  - { name: example.net, file: example.com.zone, dnssec: { keys: ${keys} } }
dns: { large_replies_per_second: 5 }
${threeRegions()}`;

describe.each(['native', 'dgram', 'xdp'])('dig, on the %s transport', (transport) => {
  let node: LinkedNode;
  beforeAll(async () => {
    const config = writeConfig(SETTINGS, {
      'example.com.zone': `${ZONE}@ TXT ${'x'.repeat(600)}\n`,
    });
    node = await startLinkedNode(config, { transport, flags: ['--node-id', 'first'] });
  });
  const ask = (words: string) => node.dig('example.com', ...words.split(' '));

  test.each(SECTION_8)('RFC 8906 section %s, over UDP and TCP: %s', async (_, words, expected) => {
    for (const { text, status, flags, answer } of [await ask(words), await ask(`${words} +tcp`)]) {
      expect({
        status,
        flags: flags.join(' '),
        types: answer.map((record) => record.split(' ')[3]).join(),
        edns: /; EDNS: (.*) udp/.exec(text)?.[1],
      }).toEqual(expected);
      expect(text).not.toMatch(/MBZ|; OPT=100|malformed|mismatch|extra bytes/i);
    }
  });

  // An unsigned zone has no DNSKEY set, so the query of section 8.2.7 is not truncated.
  test('a truncated reply keeps its OPT, and TCP then gives the answer', async () => {
    const cut = await ask('+norec +dnssec +bufsize=512 +ignore txt');
    expect(cut.flags).toEqual(['qr', 'aa', 'tc']);
    expect(cut.text).toContain('; EDNS: version: 0');
    expect((await ask('+bufsize=512 txt')).answer).toHaveLength(1);
  });

  test('dig reads the cookie, NSID, keepalive, subnet and extended error', async () => {
    const { text } = await ask('+tcp +cookie +nsid +keepalive +subnet=0 soa');
    for (const line of [
      /COOKIE: \w{48} \(good\)/,
      /NSID: .*"first"/,
      /TCP.KEEPALIVE: [\d.]+ secs/,
      /CLIENT-SUBNET: \S+\/0\/0/,
    ]) {
      expect(text).toMatch(line);
    }
    expect((await node.dig('example.org')).text).toContain('EDE: 20 (Not Authoritative)');
    expect((await ask('axfr')).text).toContain('Transfer failed');
  });

  test('a client subnet steers the answer, and comes back with a scope', async () => {
    for (const host of [node.server.ipv4, node.server.ipv6]) {
      for (const city of ['tokyo', 'frankfurt'] as const) {
        const reply = await node.dig(`@${host}`, `+subnet=${CLIENT[city]}`, 'www.example.com');
        expect(reply.values).toEqual([ADDRESS[city]]);
        expect(reply.scope).toBeGreaterThan(0);
      }
    }
  });

  test('a signed answer and a signed denial fit a datagram, and validate', async () => {
    for (const name of ['ns1.example.net', 'none.example.net']) {
      const { flags, text } = await node.dig('+dnssec', '+ignore', name);
      expect(flags).not.toContain('tc');
      expect(text).toContain('RRSIG');
      const server = `@${node.server.ipv4}`;
      const printed = await delvFrom(node.client.runner, keys, 'example.net', server, name);
      expect(printed).toContain('fully validated');
    }
  });

  test('large replies are limited, but not with a cookie that was given to the same address', async () => {
    const cookie = /COOKIE: (\w{48})/.exec((await ask('+cookie soa')).text)![1];
    async function truncatedOf20(host: string) {
      const questions = Array.from({ length: 20 }, () => ['example.com', 'txt']).flat();
      const { text } = await node.dig(`@${host}`, `+cookie=${cookie}`, '+ignore', ...questions);
      expect(text.match(/status: NOERROR/g)).toHaveLength(20);
      return text.match(/flags: qr aa tc/g)?.length ?? 0;
    }
    expect(await truncatedOf20(node.server.ipv4)).toBe(0);
    await eventually(async () => (await truncatedOf20(node.server.ipv6)) > 0);
  });

  test('the queries came through XDP only if it was asked for', async () => {
    expect((await node.metric('spillway_dns_xdp_queries_total')) > 0).toBe(transport === 'xdp');
  });
});
