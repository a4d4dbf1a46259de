// An estate with some of everything. Its scale multiplies all that it has, but for the regions.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { makeFolder } from '../../test/support/folder.ts';
import { ZONE } from '../../test/support/node.ts';
import { apex, times } from '../support/estate.ts';
import { yamlOf } from '../support/settings.ts';

export const REGIONS = times(12, (at) => `r${at}`);
const POOLS = 20;
const ZONES = 10;
const NAMES_PER_POOL = 5;
const RECORDS_PER_ZONE = 500;
/** The first zone goes to secondaries, and grows with the estate. */
const TRANSFERRED_RECORDS = 2000;
const MEMBERS = 25;
const MANIFESTS = 3;
const NAMES_PER_MANIFEST = 10;

export const TRANSFER_SECRET = randomBytes(32).toString('base64');

/** A service runs in every region, in half of them or in three. */
const regionsOf = (pool: number) => REGIONS.filter((_, at) => at % [1, 2, 4][pool % 3]! === 0);
export const addressOf = (pool: number, region: string) => `10.${pool}.${region.slice(1)}.1`;

const TIER = {
  proxy: 'haproxy',
  listen: '192.0.2.1:80',
  backends: ['192.0.2.2:8080'],
  forward_address: '192.0.2.1:8081',
  forward_sources: ['192.0.2.0/24'],
};

function settingsOf(scale: number, checkUrl: string, weight: number) {
  const poolOf = (pool: number) => ({
    ttl: 30,
    tiers: pool === 0 ? { r0: TIER } : undefined,
    records: regionsOf(pool).map((region, at) => ({
      value: addressOf(pool, region),
      region,
      weight: pool === 0 && at === 0 ? weight : 100,
      health_check: { type: 'HTTP', endpoint: `${checkUrl}/${pool}/${region}`, interval: '10s' },
    })),
  });
  return {
    tsig_keys: [{ name: 'transfer', secret: TRANSFER_SECRET }],
    zones: times(ZONES * scale, (zone) => ({
      name: apex(zone),
      file: apex(zone),
      secondaries: zone === 0 ? { key: 'transfer' } : undefined,
    })),
    capacity_aware_reweight: { enabled: true },
    regions: Object.fromEntries(
      REGIONS.map((name, at) => [name, { latitude: 50 - (at % 3) * 35, longitude: at * 30 - 170 }]),
    ),
    pools: {
      ...Object.fromEntries(times(POOLS * scale, (pool) => [`p${pool}`, poolOf(pool)])),
      registered: {},
    },
    dns_records: [
      ...times(POOLS * scale * NAMES_PER_POOL, (name) => ({
        name: `app-${name}.${apex(name % (ZONES * scale))}`,
        pool: `p${Math.floor(name / NAMES_PER_POOL)}`,
      })),
      { name: `registered.${apex(1)}`, pool: 'registered' },
    ],
  };
}

const zoneText = (records: number) =>
  ZONE + times(records, (at) => `host-${at} A 172.16.${at >> 8}.${at & 255}\n`).join('');

/** A team's names. The version changes one address. */
export function manifestText(team: number, version: number): string {
  const records = (last: number) =>
    regionsOf(2).map((region, at) => ({ value: `11.${team}.${at}.${at ? 1 : last}`, region }));
  return JSON.stringify({
    pools: { [`team-${team}`]: { records: records(1 + version) } },
    dns_records: times(NAMES_PER_MANIFEST, (name) => ({
      name: `team-${team}-${name}.${apex(1)}`,
      pool: `team-${team}`,
    })),
  });
}

export const memberOf = (index: number) => ({
  value: `198.18.${index >> 8}.${index & 255}`,
  region: regionsOf(2)[index % 3]!,
});

export function writeScaledEstate(scale: number, checkUrl: string) {
  const text = (weight: number) => yamlOf(settingsOf(scale, checkUrl, weight));
  const zones = times(ZONES * scale, (zone) => [
    apex(zone),
    zoneText(zone === 0 ? TRANSFERRED_RECORDS * scale : RECORDS_PER_ZONE),
  ]);
  const folder = makeFolder({ ...Object.fromEntries(zones), 'spillway.yaml': text(100) });
  return {
    folder,
    config: join(folder, 'spillway.yaml'),
    /** The configuration, with another weight for one record. */
    text,
    places: times(POOLS * scale, (pool) =>
      regionsOf(pool).map((region) => `/v1/pools/p${pool}/regions/${region}`),
    ).flat(),
    members: MEMBERS * scale,
    manifests: MANIFESTS * scale,
    scale,
  };
}

export type Estate = ReturnType<typeof writeScaledEstate>;
