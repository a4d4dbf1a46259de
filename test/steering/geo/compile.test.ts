import {
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cachePath, readEntry, writeEntry } from '../../../src/steering/geo/cache.ts';
import { compileMap } from '../../../src/steering/geo/compile.ts';
import { loadDatabases } from '../../../src/steering/geo/databases.ts';
import { openDatabase } from '../../../src/steering/geo/mmdb.ts';
import { bundledDatabases } from '../../../src/steering/geo/sources.ts';
import { surveyDatabases } from '../../../src/steering/geo/survey.ts';
import { watchMapFiles } from '../../../src/steering/geo/watch.ts';
import type { NeighbourTimes } from '../../../src/steering/map/round-trips.ts';
import { makeFolder } from '../../support/folder.ts';
import { CACHE } from '../../support/node.ts';
import { eventually } from '../../support/wait.ts';
import { writeDatabase } from './mmdb.ts';
import {
  build,
  compile,
  decisionOf,
  estimator,
  flat,
  PLACE,
  WORLD,
  writeSetup,
} from '../map/support.ts';

const MOVED = writeDatabase({ '1.0.0.0/8': PLACE.paris });
const ASNS = writeDatabase(
  { '141.2.0.0/16': { autonomous_system_number: 20633 } },
  { type: 'GeoLite2-ASN' },
);
const inodes = (folder: string) =>
  readdirSync(folder).map((name) => `${name} ${statSync(join(folder, name)).ino}`);

test('the map in use is kept through a reload, unless its routing has changed', async () => {
  const cacheDirectory = makeFolder();
  const { config } = writeSetup();
  const inUse = await compileMap({ config, cacheDirectory });
  expect((await compileMap({ config, cacheDirectory, inUse })).map).toBe(inUse.map);
  const routings = config.routings.map((routing) => ({
    ...routing,
    regions: routing.regions.slice(1),
  }));
  const changed = await compileMap({ config: { ...config, routings }, cacheDirectory, inUse });
  expect(changed.groups).not.toEqual(inUse.groups);
});

test('a reload does not wait for the map to take in new samples', async () => {
  const { config } = writeSetup();
  const options = { config, cacheDirectory: makeFolder() };
  const inUse = await compileMap(options);
  const { feed, measurements } = estimator();
  feed('1.0.0.1', { tokyo: 90, frankfurt: 30 });
  const sampled = { ...options, inUse, measurements: measurements() };
  expect((await compileMap({ ...sampled, keepsSamples: true })).map).toBe(inUse.map);
  expect((await compileMap(sampled)).map).not.toEqual(inUse.map);
});

describe('the bundled database', () => {
  test('places real clients, and takes ISO subdivision codes', async () => {
    const rules = [{ subdivision: 'US-CA', regions: ['frankfurt'] }];
    const { at, explain } = await compile({ databases: [], name: { rules } }, CACHE);
    const clients = ['133.11.0.0', '141.2.0.0', '128.223.0.0', '2001:218::1', '171.64.0.0'];
    expect(clients.map((client) => at(client).split(' ')[0])).toEqual([
      'tokyo',
      'frankfurt',
      'oregon',
      'tokyo',
      'only',
    ]);
    expect(await explain('128.223.0.9')).toMatchObject({
      by: 'distance',
      location: { continent: 'NA', country: 'US', city: 'Eugene', subdivisions: [{ code: 'OR' }] },
      reason: 'oregon is the nearest region, at 332 km.',
    });
    expect((await explain('2001:218::1')).location?.country).toBe('JP');
  });

  test("is read beside a database that has only AS numbers, and not beside a city's", async () => {
    const { geoDatabases } = writeSetup({ databases: [ASNS, MOVED] }).config;
    const read = async (files: string[]) => (await loadDatabases(files)).map(({ file }) => file);
    const asns = geoDatabases.slice(0, 1);
    expect(await read(asns)).toEqual([...asns, ...bundledDatabases()]);
    expect(await read(geoDatabases)).toEqual(geoDatabases);
  });
});

test('a database of AS numbers and one of places work together', () => {
  const { at } = build({
    databases: [ASNS, writeDatabase({ '141.0.0.0/8': PLACE.osaka })],
    name: { rules: [{ asn: 20633, regions: ['oregon'] }] },
  });
  expect([at('141.2.0.0'), at('141.3.0.0')]).toEqual([
    'only oregon /16',
    'tokyo oregon frankfurt /16',
  ]);
});

describe('the cache', () => {
  test('serves a second compile, also of a copy of the files, and follows a change', async () => {
    const { options, compiled, pathOf } = await compile();
    const written = inodes(options.cacheDirectory);
    expect(await compileMap(options)).toEqual(compiled);
    expect(inodes(options.cacheDirectory)).toEqual(written);

    const copy = await compile({}, options.cacheDirectory);
    expect(copy.compiled.geoDigest).toBe(compiled.geoDigest);
    expect(inodes(options.cacheDirectory)).toContain(
      written.find((name) => name.startsWith('atlas')),
    );

    writeFileSync(pathOf('0.mmdb'), MOVED);
    const moved = await compileMap(options);
    expect(decisionOf(options.config, moved, '1.0.0.0')).toMatch(/^frankfurt/);
    expect(moved.geoDigest).not.toBe(compiled.geoDigest);
  });

  test.each([
    ['cut short', (file: string) => truncateSync(file, statSync(file).size - 9)],
    [
      'with a flipped bit',
      (file: string) =>
        writeFileSync(
          file,
          readFileSync(file).map((byte, at, all) => byte ^ Number(at === all.length - 30)),
        ),
    ],
    ['of another format', (file: string) => writeFileSync(file, readFileSync(file).fill(99, 0, 1))],
  ])('is rebuilt from files %s', async (_, damage) => {
    const { options, compiled } = await compile();
    const files = readdirSync(options.cacheDirectory).map((name) =>
      join(options.cacheDirectory, name),
    );
    files.forEach(damage);
    expect(await compileMap(options)).toEqual(compiled);
    for (const file of files) expect(await readEntry(file)).toBeDefined();
  });

  test('serves a restart that holds the neighbours’ times of its last map, and no other', async () => {
    const { feed, measurements } = estimator();
    for (const third of [1, 2, 3]) feed(`2.0.${third}.1`, { frankfurt: 50, oregon: 47 });
    const { options, compiled, config } = await compile({}, undefined, measurements());
    const holding = (heldNeighbours: NeighbourTimes) =>
      compileMap({ ...options, measurements: { ...measurements(), heldNeighbours } });
    const written = inodes(options.cacheDirectory);
    expect(await holding(compiled.neighbours!)).toEqual(compiled);
    expect(inodes(options.cacheDirectory)).toEqual(written);
    const rttMs = compiled.neighbours!.rttMs.map((each) => (each === 47 ? 45 : each));
    const moved = await holding({ ...compiled.neighbours!, rttMs });
    expect(decisionOf(config, moved, '2.0.200.0')).toMatch(/^oregon/);
  });

  test('can be filled by several compiles at once', async () => {
    const folder = makeFolder();
    const all = await Promise.all([1, 2, 3].map(() => compile({}, folder)));
    expect(all.map(({ at, compiled }) => [at('1.0.0.0'), compiled.warnings])).toEqual(
      Array(3).fill(['tokyo oregon frankfurt /8', []]),
    );
  });

  test('is only a warning where it cannot be written, and explain still works', async () => {
    const { at, compiled, explain, pathOf } = await compile(
      {},
      join(makeFolder({ file: '' }), 'file', 'cache'),
    );
    expect(compiled.warnings).toMatchObject([
      { message: expect.stringContaining('Cannot write the cache') },
    ]);
    expect(at('1.0.0.0')).toBe('tokyo oregon frankfurt /8');
    expect(await explain('1.0.0.0')).toMatchObject({ by: 'distance', location: { country: 'JP' } });
    writeFileSync(pathOf('0.mmdb'), MOVED);
    expect(await explain('1.0.0.0')).toMatchObject({
      by: 'unknown',
      regions: [{ name: 'tokyo' }, {}, {}],
    });
  });

  test('drops its oldest files and abandoned drafts, and nothing else', async () => {
    const draft = `map-${'0'.repeat(32)}.bin.x.draft`;
    const folder = makeFolder({ 'notes.txt': '', [draft]: '' });
    for (const name of ['notes.txt', draft]) utimesSync(join(folder, name), 1, 1);
    const files = [1, 2, 3, 4, 5, 6].map((key) => cachePath(folder, 'measured', key));
    for (const [index, file] of files.entries()) {
      await writeEntry(file, { head: index, sections: [] });
      utimesSync(file, index, index);
    }
    expect(
      readdirSync(folder)
        .map((name) => join(folder, name))
        .sort(),
    ).toEqual([...files.slice(2), join(folder, 'notes.txt')].sort());
  });

  test('reads no database where no name depends on location', async () => {
    const name = {
      routing_policy: 'weighted',
      rules: [{ network: '10.0.0.0/8', regions: ['tokyo'] }],
    };
    const { at, explain } = await compile({ name, databases: [Buffer.from('never read')] });
    expect(at('10.1.0.0')).toBe('only spread tokyo /8');
    expect((await explain('1.0.0.0')).by).toBe('policy');
  });
});

describe('bad data', () => {
  const sound = writeDatabase({ '1.0.0.0/8': PLACE.osaka }, { ipVersion: 4, recordSize: 32 });
  const patched = (change: (bytes: Buffer) => unknown) => {
    const bytes = Buffer.from(sound);
    change(bytes);
    return bytes;
  };
  const chain = writeDatabase({ '1.0.0.0/32': PLACE.osaka }, { ipVersion: 4, recordSize: 32 });
  for (let at = 0; at < 31 * 2; at++) chain.writeUInt32BE((at >> 1) + 1, at * 4);

  test.each([
    ['is empty', Buffer.alloc(0)],
    ['cut short or of another format', sound.subarray(0, 70)],
    ['cut short or of another format', Buffer.from('<html>401 Unauthorized</html>')],
    ['is compressed', gzipSync(sound)],
    ['not the size that its metadata gives', sound.subarray(8)],
    ['points outside its data', patched((bytes) => bytes.writeUInt32BE(1e9, 4))],
    ['deeper than an address is long', patched((bytes) => bytes.writeUInt32BE(0, 8))],
    ['repeats itself without end', chain],
    ['Unknown type', patched((bytes) => bytes.writeUInt16BE(0x00f0, 8 * 8 + 16))],
    ['has a location or an AS number', writeDatabase({ '1.0.0.0/8': { is_anonymous: 1 } })],
  ])('a database is refused with "%s"', (cause, bytes) => {
    expect(() => surveyDatabases([openDatabase('my.mmdb', bytes)])).toThrow(
      new RegExp(`^my.mmdb: Not a usable MaxMind DB file: .*${cause}`),
    );
  });

  test('rules that can never match are errors that name their lines', async () => {
    const rules = [{ country: 'DE' }, { asn: 3320 }, { subdivision: 'DE-HH' }, { country: 'NZ' }];
    const error = await compile({
      name: { rules: rules.map((rule) => ({ ...rule, regions: ['tokyo'] })) },
    }).catch((error) => error);
    expect(error.problems.map(({ line, message }: any) => `${line} ${message}`)).toEqual([
      '5 The rule for asn 3320 can never match: no database has ASN data; add one to geoip.database',
      '6 The rule for subdivision DE-HH can never match: the geo data has no such subdivision. It has DE-BE, DE-BY',
      '7 The rule for country NZ can never match: the geo data has no such country',
    ]);
  });

  test('a subdivision that has no code is named as the error lists it', async () => {
    const databases = [writeDatabase({ '1.0.0.0/8': flat('HK', 'Sai Kung', 22.38, 114.27) })];
    const ruled = (subdivision: string) =>
      compile({ databases, name: { rules: [{ subdivision, regions: ['oregon'] }] } });
    await expect(ruled('HK-Nowhere')).rejects.toThrow('It has HK-Sai Kung');
    expect((await ruled('HK-Sai Kung')).at('1.0.0.0')).toBe('only oregon /8');
  });

  test('one missing AS number beside others that match is a warning', async () => {
    const name = { rules: [{ asn: [20633, 64500], regions: ['tokyo'] }] };
    const { compiled } = await compile({ name, databases: [writeDatabase(WORLD), ASNS] });
    expect(compiled.warnings).toMatchObject([
      { line: 4, message: expect.stringContaining('asn 64500') },
    ]);
  });

  test('after the files turn corrupt, explain and new measurements go by the old ones', async () => {
    const { options, compiled, explain, pathOf } = await compile({
      table: 'FR,frankfurt,90\nFR,oregon,20',
    });
    const before = await explain('2.2.0.0');
    writeFileSync(pathOf('0.mmdb'), 'corrupt');
    await expect(compileMap(options)).rejects.toThrow('0.mmdb: Not a usable');
    rmSync(pathOf('latency.csv'));
    await expect(compileMap(options)).rejects.toThrow(
      'latency.csv: Cannot read the file: it does not exist',
    );
    expect(await explain('2.2.0.0')).toEqual(before);

    const { feed, measurements } = estimator();
    feed('1.0.0.1', { tokyo: 90, frankfurt: 20 });
    const measured = await compileMap({
      ...options,
      measurements: measurements(),
      keepFilesOf: compiled,
    });
    expect(decisionOf(options.config, measured, '1.0.0.0')).toBe('frankfurt tokyo oregon /24');
    expect(decisionOf(options.config, measured, '2.2.0.0')).toMatch(/^oregon/);
  });
});

test('explain gives the cause and its figures', async () => {
  const { feed, measurements } = estimator();
  feed('1.0.1.1', { tokyo: 90, oregon: 20 });
  feed('1.0.2.1', { tokyo: 22, oregon: 20 });
  for (const third of [1, 2, 3]) feed(`4.0.${third}.1`, { oregon: 60, tokyo: 30 });
  const name = { rules: [{ country: 'DE', regions: ['frankfurt', 'oregon'] }] };
  const table = 'FR,frankfurt,90\nFR,tokyo,50';
  const { explain } = await compile({ name, table }, undefined, measurements());
  const reasons = [
    '2.0.0.0',
    '1.0.1.9',
    '1.0.2.9',
    '4.9.0.0',
    '2a00::',
    '2002:909::',
    '10.0.0.1',
  ].map(async (client) => (await explain(client)).reason);
  expect(await Promise.all(reasons)).toEqual([
    'The rule for country DE on line 4 allows only frankfurt, oregon.',
    "oregon is the fastest by this network's samples: oregon 20 ms, tokyo 90 ms.",
    "tokyo is the nearest region, at 396 km. No region is measured as clearly faster than it by this network's samples: tokyo 22 ms, oregon 20 ms.",
    'tokyo is the fastest by samples from networks in the same location: tokyo 30 ms, oregon 60 ms.',
    "tokyo is the fastest by the latency table's rows for this country: tokyo 50 ms, frankfurt 90 ms.",
    'No database places this address, so it is split by weight.',
    "This address is not routed on the internet, so the resolver's address decides.",
  ]);
});

test('the watcher sees a write, a rename, a link and a change made before it began', async () => {
  const { config, pathOf } = writeSetup({ table: 'FR,tokyo,1' });
  let changes = 0;
  onTestFinished(watchMapFiles(config, () => changes++, 'an earlier stamp'));
  await eventually(() => changes === 1);
  writeFileSync(pathOf('latency.csv'), 'FR,tokyo,2');
  await eventually(() => changes === 2);
  writeFileSync(pathOf('new'), MOVED);
  renameSync(pathOf('new'), pathOf('0.mmdb'));
  await eventually(() => changes === 3);
  symlinkSync(pathOf('latency.csv'), pathOf('link'));
  renameSync(pathOf('link'), pathOf('0.mmdb'));
  await eventually(() => changes === 4);
});
