import { describe, expect, test } from 'vitest';
import { groupAt } from '../../../src/steering/map/order.ts';
import { writeDatabase } from '../geo/mmdb.ts';
import { build, flat, PLACE, recordsFor, WORLD } from './support.ts';

const only = (match: object, ...regions: string[]) => ({ ...match, regions });

describe('by distance', () => {
  const { at, built, config } = build();

  test.each([
    ['1.2.3.4', 'tokyo oregon frankfurt /8'],
    ['4.0.0.0', 'oregon tokyo frankfurt /8'],
    ['2.0.0.1', 'frankfurt oregon tokyo /14'],
    ['2.3.255.255', 'frankfurt oregon tokyo /14'],
    ['2a00:1:2:3::', 'tokyo oregon frankfurt /48'],
    ['2a00:1:3::', 'frankfurt oregon tokyo /48'],
    ['2a00:8000::', 'frankfurt oregon tokyo /17'],
    ['64.0.0.0', 'spread frankfurt oregon tokyo /3'],
  ])('%s gets %s', (client, decision) => expect(at(client)).toBe(decision));

  test.each([
    ['10.1.2.0', 8],
    ['100.64.0.0', 10],
    ['127.0.0.1', 8],
    ['172.20.0.0', 12],
    ['192.168.1.0', 16],
    ['198.51.100.0', 24],
    ['224.0.0.1', 4],
    ['250.0.0.1', 4],
    ['fd00::', 7],
    ['fe80::1', 10],
    ['2001:db8::', 32],
    ['2001:0:4136:e378::', 32],
  ])('%s is left to the resolver with scope %i', (client, scope) => {
    expect(at(client)).toBe(`resolver /${scope}`);
  });

  test('IPv4-mapped and 6to4 addresses are the IPv4 clients that they carry', () => {
    expect(at('::ffff:1.2.3.4')).toBe('tokyo oregon frankfurt /104');
    expect(at('2002:102:304::')).toBe('tokyo oregon frankfurt /24');
    expect(at('2002:a01:200::')).toBe('resolver /24');
  });

  test('groups count and locate their networks, and match those for bare coordinates', () => {
    const group = groupAt(config, config.routings[0]!, PLACE.osaka);
    const { latitude, longitude } = PLACE.osaka;
    const centre = {
      latitude: expect.closeTo(latitude, 3),
      longitude: expect.closeTo(longitude, 3),
    };
    expect(built.groups[0]).toContainEqual({ ...group, size: 65_537, centre });
  });
});

describe('orders', () => {
  test('a failover_order entry is complete, and other homes keep the next nearest', () => {
    const { at } = build({ name: { failover_order: { tokyo: ['frankfurt'] } } });
    expect([at('1.0.0.0'), at('4.0.0.0')]).toEqual([
      'tokyo frankfurt /8',
      'oregon tokyo frankfurt /8',
    ]);
  });

  test.each([
    [{ routing_policy: 'failover' }, 'tokyo frankfurt oregon /0'],
    [{ routing_policy: 'failover', failover_order: { tokyo: ['oregon'] } }, 'tokyo oregon /0'],
    [{ routing_policy: 'weighted' }, 'spread frankfurt oregon tokyo /0'],
    [{ records: recordsFor(['oregon']) }, 'oregon /0'],
  ])('%j treats every client alike', (name, decision) => {
    const { at } = build({ name });
    expect([at('2.0.0.0'), at('10.0.0.0'), at('2a00::')]).toEqual(Array(3).fill(decision));
  });

  test('past the first three, regions are ranked from the home', () => {
    const longitudes = { a: 0, b: 7, c: 12, d: 17, e: -14 };
    const regions = Object.entries(longitudes).map(([name, longitude]) => [
      name,
      { latitude: 0, longitude },
    ]);
    const { at } = build({
      databases: [writeDatabase({ '1.0.0.0/8': flat('GA', 'Sea', 0, 3) })],
      name: { records: recordsFor(Object.keys(longitudes)) },
      top: { regions: Object.fromEntries(regions) },
    });
    expect(at('1.0.0.0')).toBe('a b c e d /8');
  });
});

describe('rules', () => {
  test("the scope just outside a rule's network excludes it", () => {
    const rules = [only({ network: '198.51.100.0/24' }, 'tokyo')];
    const { at } = build({ name: { routing_policy: 'failover', rules } });
    expect(at('198.51.100.7')).toBe('only tokyo /24');
    expect(at('198.51.101.0')).toBe('tokyo frankfurt oregon /24');
  });

  test('a narrower rule splits the scopes of a wider one', () => {
    const rules = [
      only({ network: '1.2.0.0/20' }, 'oregon'),
      only({ network: '1.2.3.0/24' }, 'frankfurt'),
    ];
    const { at } = build({ name: { rules } });
    expect([0, 2, 3, 4, 8].map((third) => at(`1.2.${third}.0`))).toEqual([
      ...['only oregon /23', 'only oregon /24', 'only frankfurt /24'],
      ...['only oregon /22', 'only oregon /21'],
    ]);
  });

  test('a rule covers private space, and the rest of the block stays with the resolver', () => {
    const { at } = build({
      name: { rules: [only({ network: ['10.1.0.0/16', 'fd00::/8'] }, 'oregon', 'tokyo')] },
    });
    expect(
      ['10.1.2.0', '10.2.0.0', 'fd12::', '::ffff:10.1.2.3'].map((client) => at(client)),
    ).toEqual([
      ...['only oregon tokyo /16', 'resolver /15'],
      ...['only oregon tokyo /8', 'only oregon tokyo /112'],
    ]);
  });

  test.each(['latency-based-with-failover', 'geolocation', 'weighted', 'failover'])(
    'the most specific wins under %s',
    (policy) => {
      const asns = { '2.0.128.0/17': { autonomous_system_number: 3320 } };
      const rules = [
        only({ continent: 'EU' }, 'oregon'),
        only({ country: 'DE' }, 'frankfurt'),
        only({ subdivision: 'DE-BY' }, 'tokyo'),
        only({ asn: 3320 }, 'frankfurt', 'oregon'),
        only({ network: '2.0.255.0/24' }, 'oregon', 'tokyo'),
      ];
      const databases = [writeDatabase(WORLD), writeDatabase(asns, { type: 'Test-ASN' })];
      const { at } = build({ name: { routing_policy: policy, rules }, databases });
      const only_ = policy === 'weighted' ? 'only spread' : 'only';
      const clients = ['2.2.0.0', '2.1.0.0', '2.0.0.0', '2.0.128.0', '2.0.255.0'];
      expect(clients.map((client) => at(client))).toEqual(
        [
          'oregon /15',
          'frankfurt /16',
          'tokyo /17',
          'frankfurt oregon /18',
          'oregon tokyo /24',
        ].map((decision) => `${only_} ${decision}`),
      );
    },
  );
});

describe('databases', () => {
  const nested = {
    country: { iso_code: 'GB' },
    subdivisions: [{ iso_code: 'ENG' }, { iso_code: 'WBK', names: { en: 'West Berkshire' } }],
    location: { latitude: 51.4, longitude: -1.25 },
  };

  test.each([
    { recordSize: 24, ipVersion: 4 },
    { recordSize: 28, ipVersion: 6, gapBytes: 2 ** 24 },
    { recordSize: 32, ipVersion: 6, gapBytes: 2 ** 24 },
  ] as const)('reads %j', (options) => {
    const { home } = build({
      databases: [writeDatabase({ '1.0.0.0/24': nested, '1.0.1.0/24': PLACE.osaka }, options)],
    });
    expect(['1.0.0.1', '1.0.1.1', '100:100::'].map(home)).toEqual(['frankfurt', 'tokyo', 'spread']);
  });

  test('the smaller of two subdivisions wins', () => {
    const rules = [
      only({ subdivision: 'GB-ENG' }, 'tokyo'),
      only({ subdivision: 'GB-WBK' }, 'oregon'),
    ];
    const { at } = build({ name: { rules }, databases: [writeDatabase({ '1.0.0.0/8': nested })] });
    expect(at('1.0.0.0')).toBe('only oregon /8');
  });

  test('a country without coordinates is placed at its centre', () => {
    const records = {
      '1.0.0.0/8': { country: { iso_code: 'KR' } },
      '2.0.0.0/8': { country_code: 'ca', latitude: 0, longitude: 0 },
      '3.0.0.0/8': { country_code: 'ZZ' },
    };
    const { home } = build({ databases: [writeDatabase(records)] });
    expect(['1.0.0.0', '2.0.0.0', '3.0.0.0'].map(home)).toEqual(['tokyo', 'oregon', 'spread']);
  });

  test('the first database wins, and a later one adds detail within its country', () => {
    const first = { '1.0.0.0/16': { country_code: 'FR' }, '4.0.0.0/8': { country_code: 'US' } };
    const { at } = build({ databases: [writeDatabase(first), writeDatabase(WORLD)] });
    expect(['1.0.0.0', '1.1.0.0', '4.0.0.0'].map((client) => at(client))).toEqual([
      ...['frankfurt oregon tokyo /16', 'tokyo oregon frankfurt /16'],
      'oregon tokyo frankfurt /8',
    ]);
  });
});
