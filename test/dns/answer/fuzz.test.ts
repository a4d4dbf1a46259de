import { expect, test } from 'vitest';
import { createResponder, foreseeClients } from '../../../src/dns/answer/index.ts';
import { seededRandom } from '../../../src/model/random.ts';
import { serveNames } from './steered.ts';
import { decodeReply, encodeQuery, option } from './support.ts';

const SECONDS = Number(process.env.SPILLWAY_FUZZ_SECONDS ?? 0);
const SEED = Number(process.env.SPILLWAY_FUZZ_SEED ?? 1);
const QUICK_PACKETS = 60_000;

const records = [0, 1, 2, 3].map((index) => ({
  value: `192.0.2.${index}`,
  region: `region-${index % 2}`,
}));
const rules = [{ network: ['1.2.3.0/24', '2a00:1::/32'], regions: ['region-1'] }];
const server = serveNames(
  [
    { name: 'www.example.com', type: 'A', routing_policy: 'failover', records, rules },
    {
      name: '*.pool.example.com',
      type: 'A',
      routing_policy: 'weighted',
      affinity: 'subnet',
      max_answers: 1,
      records,
    },
  ],
  `@ MX 1 ns1
_sip._udp SRV 1 1 1 ns1
alias CNAME www
ping CNAME pong
pong CNAME ping
*.wild CNAME a.old
old DNAME example.com.
grow DNAME more.grow
child NS ns.child
ns.child AAAA 2001:db8::1
big TXT ${'x'.repeat(900)}
`,
  { largeRepliesPerSecond: 100 },
  [
    {
      name: '_acme-challenge.a.example.com',
      type: 16,
      ttl: 5,
      data: '\x05token',
      keepsWildcard: true,
    },
  ],
);

const random = seededRandom(SEED);
const below = (limit: number) => Math.floor(random() * limit);
const oneOf = <Item>(items: Item[]) => items[below(items.length)]!;
const noise = (length: number) => Buffer.from(Array.from({ length }, () => below(256)));

const LABELS = [
  'www',
  'pool',
  'alias',
  'ping',
  'wild',
  'old',
  'grow',
  'child',
  'big',
  '_sip._udp',
  '_acme-challenge.a',
  '*',
  'OLD',
  'x'.repeat(58),
];
const TYPES = ['A', 'A', 'AAAA', 'NS', 'SOA', 'MX', 'SRV', 'TXT', 'CNAME', 'DS', 'ANY', 'AXFR'];
const SUBNETS = [
  undefined,
  undefined,
  '1.2.3.0/24',
  '10.0.0.0/9',
  '0.0.0.0/0',
  '2a00:1::/56',
  '2002:102:304::/48',
];

function soundQuery() {
  const name = [...Array.from({ length: below(5) }, () => oneOf(LABELS)), 'example.com'].join('.');
  if (below(5) === 0) return encodeQuery(name, oneOf(TYPES));
  const options = [
    option(3),
    option(10, noise(oneOf([8, 24]))),
    option(11),
    option(below(20), noise(below(9))),
  ].filter(() => below(3) === 0);
  return encodeQuery(name, oneOf(TYPES), {
    subnet: oneOf(SUBNETS),
    options,
    edns: { size: below(2000) },
  });
}

const MUTATIONS: ((bytes: Buffer, at: number) => Buffer)[] = [
  (bytes, at) => ((bytes[at]! ^= 1 << below(8)), bytes),
  (bytes, at) => ((bytes[at] = oneOf([0, 1, 2, 12, 41, 63, 64, 0xc0, 0xff])), bytes),
  (bytes, at) => ((bytes[at] = below(256)), bytes),
  (bytes, at) => bytes.subarray(0, at),
  (bytes, at) =>
    Buffer.concat([bytes.subarray(0, at), noise(below(20)), bytes.subarray(at + below(4))]),
  (bytes, at) => Buffer.concat([bytes.subarray(0, at), soundQuery().subarray(below(40))]),
];

/** Gives the reply's status, and throws if the reply breaks a rule. */
function exchange(query: Buffer, monotonicMs: number) {
  const tcp = below(4) === 0;
  const bytes = server.send(query, { tcp, monotonicMs, source: oneOf(['1.2.3.4', '127.0.0.1']) });
  const silent = query.length < 12 || query[2]! >= 0x80;
  if (silent !== (bytes.length === 0)) throw new Error(`A reply of ${bytes.length} bytes`);
  if (silent) return 'silence';
  const { message, opt, status, truncated } = decodeReply(bytes);
  if (message.id !== query.readUInt16BE() || !message.flag_qr) throw new Error('A wrong header');
  if (tcp ? truncated : bytes.length > (opt ? 1232 : 512)) throw new Error('A wrong size');
  return truncated ? 'truncated' : status;
}

test('mutated packets get a sound reply or silence', { timeout: (SECONDS + 60) * 1000 }, () => {
  const deadline = performance.now() + SECONDS * 1000;
  const outcomes: Record<string, number> = {};
  let count = 0;
  for (; count < QUICK_PACKETS || performance.now() < deadline; count++) {
    let query = soundQuery();
    for (let left = below(4); left > 0; left--)
      query = oneOf(MUTATIONS)(query, below(query.length));
    try {
      const outcome = exchange(query, count / 10);
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    } catch (cause) {
      throw new Error(`Seed ${SEED}, packet ${count}: ${query.toString('hex')}`, { cause });
    }
  }
  if (SECONDS > 0) console.log(`${count} packets`, outcomes);
  const reached = [
    'NOERROR',
    'NXDOMAIN',
    'FORMERR',
    'REFUSED',
    'NOTIMP',
    'BADVERS',
    'truncated',
    'silence',
  ];
  expect(Object.keys(outcomes)).toEqual(expect.arrayContaining(reached));
});

test('looking ahead in a batch stays within it, whatever its packets hold', () => {
  const responder = createResponder(SEED);
  for (let round = 0; round < 3000; round++) {
    const sound = soundQuery();
    const query = oneOf(MUTATIONS)(sound, below(sound.length));
    const batch = {
      queries: Buffer.concat([query, query]),
      slotBytes: query.length,
      lengths: Int32Array.of(query.length, query.length),
    };
    expect(() => foreseeClients(server.tables, responder, batch, 2)).not.toThrow();
  }
});
