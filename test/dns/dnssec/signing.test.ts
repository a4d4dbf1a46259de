import { createHash } from 'node:crypto';
import { beforeAll, expect, test } from 'vitest';
import { periodAt, signNames, type SignedNames } from '../../../src/dns/dnssec/index.ts';
import { compileZone, listChain } from '../../../src/dns/tables/index.ts';
import { sha1 } from '../../../src/dns/wire/index.ts';
import type { ZoneKey } from '../../../src/model/keys.ts';
import { nameToWire } from '../../../src/model/name.ts';
import { seededRandom } from '../../../src/model/random.ts';
import { RecordType } from '../../../src/model/zone.ts';
import { withoutPause } from '../../../src/model/steps.ts';
import { makeKey } from '../../support/dnssec.ts';
import { OREGON } from '../../support/example.ts';
import { makeFolder } from '../../support/folder.ts';
import { serveNames, steeringFor, tally } from '../answer/steered.ts';
import { APEX, serverFor, zoneOf } from '../answer/support.ts';
import { isSignedBy, keysIn, NOW, proofIn, signedTables, WITH_DO } from './support.ts';

let keys: ZoneKey[];
let periods: SignedNames['sources']['periods'];

beforeAll(async () => {
  const folder = makeFolder();
  await makeKey(folder, 'example.com', '-f', 'KSK');
  keys = keysIn(folder);
  periods = new Map([['example.com', periodAt('example.com', keys, NOW)]]);
});

const hosts = (count: number) =>
  Array.from({ length: count }, (_, at) => `h${at} A 192.0.2.1\n`).join('');

test('SHA-1 is right for a name of every length', () => {
  const bytes = Uint8Array.from({ length: 260 }, (_, at) => at * 37);
  const hash = new Int32Array(5);
  for (let length = 0; length <= 255; length++) {
    sha1(hash, bytes, 3, length);
    const expected = createHash('sha1')
      .update(bytes.subarray(3, 3 + length))
      .digest('hex');
    expect(Array.from(hash, (word) => (word >>> 0).toString(16).padStart(8, '0')).join('')).toBe(
      expected,
    );
  }
});

test('every random name is denied by a whole proof, in a chain of many ranges', () => {
  const server = serverFor(signedTables(zoneOf('example.com', APEX + hosts(600)), keys));
  for (let at = 0; at < 300; at++) {
    const encloser = at % 3 ? 'example.com' : `h${at}.example.com`;
    const { authorities } = server.ask(`a.x${at}.${encloser}`, 'A', WITH_DO).message;
    expect(proofIn(authorities, encloser).types).toContain('RRSIG');
    expect(proofIn(authorities, `x${at}.${encloser}`).absent).toBe(true);
    expect(proofIn(authorities, `*.${encloser}`).absent).toBe(true);
    expect(isSignedBy(keys[0], [authorities.at(-2)], authorities.at(-1))).toBe(true);
  }
});

test('a signed reply fits the size that was asked for, or is truncated', () => {
  const server = serverFor(signedTables(zoneOf('example.com', APEX + hosts(50)), keys));
  const whole = server.ask('x.example.com', 'A', WITH_DO).bytes.length;
  for (let size = 512; size < whole + 8; size++) {
    const { bytes, truncated } = server.ask('x.example.com', 'A', {
      edns: { flags: 0x8000, size },
    });
    expect(bytes.length).toBeLessThanOrEqual(size);
    expect(truncated).toBe(bytes.length !== whole);
  }
  expect(whole).toBeGreaterThan(512);
});

test('a proof that lies past the reach of a pointer is still whole', () => {
  const texts = Array.from({ length: 100 }, (_, at) => `*.big TXT "${at}${'x'.repeat(200)}"\n`);
  const server = serverFor(signedTables(zoneOf('example.com', APEX + texts.join('')), keys));
  const { authorities } = server.ask('x.big.example.com', 'TXT', WITH_DO).message;
  expect(proofIn(authorities, 'x.big.example.com').absent).toBe(true);
  expect(authorities[1].name).toBe(authorities[0].name);
});

test('after any run of changes the chain is as if made afresh, and each signed only what it touched', () => {
  const random = seededRandom(7);
  const pick = <Item>(items: Item[]) => items[Math.floor(random() * items.length)];
  const zones = [compileZone(zoneOf('example.com', `${APEX}${hosts(150)}x.cut A 192.0.2.1\n`))];
  const text = (name: string) => ({
    name: `${name}.example.com`,
    type: RecordType.TXT as number,
    ttl: 60,
    data: '\x01a',
  });
  const cut = { ...text('cut'), type: RecordType.NS, data: nameToWire('ns.example.net') };
  const choices = [cut, ...['h1', 'a.h2', 'a.b.c', 'd.b.c', 'c', '*.e', 'y.cut'].map(text)];
  // Near the size at which overlays are dealt again.
  let records = Array.from({ length: 122 }, (_, at) => text(`t${at}`));
  const chainOf = ({ signatures }: SignedNames) =>
    [...listChain('example.com', signatures[0]!)].filter(({ type }) => type === RecordType.NSEC3);
  let signed = withoutPause(signNames({ zones, names: [], records, periods }));
  for (let round = 0; round < 40; round++) {
    const record = random() < 0.7 ? pick(choices) : pick(records);
    records = records.includes(record)
      ? records.filter((it) => it !== record)
      : [...records, record];
    const sources = { zones, names: [], records, periods };
    const before = signed;
    signed = withoutPause(signNames(sources, before));
    const made = signed.zones.get('example.com')!.made;
    expect(made).toBeLessThanOrEqual(7);
    const kept = signed.signatures[0]!.chain.filter((range) =>
      before.signatures[0]!.chain.includes(range),
    );
    if (round % 4 === 0) expect(chainOf(signed)).toEqual(chainOf(withoutPause(signNames(sources))));
    if (!record.name.includes('cut')) expect(kept.length).toBeGreaterThan(0);
  }
});

function serveSigned(weights: number[], more = {}) {
  const values = weights.map((_, at) => `192.0.2.${at + 1}`);
  const records = values.map((value, at) => ({ value, region: OREGON, weight: weights[at] }));
  const server = serveNames([{ name: 'www.example.com', type: 'A', records, ...more }]);
  const sources = { zones: server.tables.zones, names: server.config.names, records: [], periods };
  let signed = withoutPause(signNames(sources));
  const steer = (down: string[], replan = false) => {
    server.steer({ down });
    const planOf = () => steeringFor(server.config, [[]], { down }).names[0];
    if (replan) signed = withoutPause(signNames(sources, signed, { planOf, replan }));
    Object.assign(server.tables, signed.names.tables, { signatures: signed.signatures });
  };
  const ask = () => {
    const { answers } = server.ask('www.example.com', 'A', WITH_DO).message;
    expect(isSignedBy(keys[0], answers.slice(0, -1), answers.at(-1))).toBe(true);
    return answers.slice(0, -1).map(({ data }: any) => data) as string[];
  };
  return { values, steer, ask };
}

test.each([
  [[1, 1, 1], {}, true],
  [[5, 2, 1], { max_answers: 2 }, true],
  [[1, 1, 1, 1, 1], {}, false],
  [[4, 2, 1, 1, 0], { max_answers: 3, affinity: 'subnet' }, false],
])('weights %j with %j are signed in every state of health', (weights, more, whole) => {
  const { values, steer, ask } = serveSigned(weights, more);
  for (let state = 0; state < 2 ** values.length - 1; state++) {
    const down = values.filter((_, at) => state & (1 << at));
    steer(down);
    for (let round = 0; round < 4; round++) {
      const answer = ask();
      expect(answer.filter((value) => down.includes(value))).toEqual([]);
      if (whole && !('max_answers' in more))
        expect(answer).toHaveLength(values.length - down.length);
    }
  }
});

test('until a large region’s new answer is signed, single records keep its shares', () => {
  const { values, steer, ask } = serveSigned([1, 1, 1, 1, 1]);
  steer([]);
  expect(ask()).toHaveLength(5);
  steer([values[0]]);
  const answers = Array.from({ length: 600 }, ask);
  expect(new Set(answers.map(({ length }) => length))).toEqual(new Set([1]));
  const shares = tally(answers.flat());
  for (const value of values.slice(1)) expect(shares[value]).toBeCloseTo(0.25, 1);
  steer([values[0]], true);
  expect(ask().sort()).toEqual(values.slice(1));
});
