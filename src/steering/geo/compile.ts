import {
  checkRules,
  dependsOnLocation,
  usesLatency,
  firmRoundTrips,
  type RoundTripTable,
  type Measurements,
} from '../map/index.ts';
import type { Config } from '../../model/config.ts';
import { ProblemsError, type Problem } from '../../model/problem.ts';
import { cachePath, digestOf, readEntry, touch } from './cache.ts';
import type { CompileJob } from './compile-job.ts';
import { runJob } from '../../system/job.ts';
import { readBytes } from '../../system/package.ts';
import { mapPath, readMap, type SourceDigests, type StoredMap } from './map-file.ts';
import { COUNTRIES_FILE, SUBDIVISIONS_FILE } from './record.ts';
import { bundledStamp, mapFiles, stampOf } from './sources.ts';

export interface CompiledMap extends StoredMap {
  /** Of the databases and the latency table: equal on nodes that have the same data. */
  geoDigest: string;
  /** Those of `warnings` that are not about rules, whose lines an edit may move. */
  buildWarnings: StoredMap['warnings'];
  /** The state of the operator's files before they were read. */
  stamp: string;
  /** Its place in the cache, which is the same for maps that are built from the same things. */
  file: string;
  /** The same, leaving measurements aside. */
  unmeasuredFile: string;
  /** The cached walk of the databases, absent if no routing depends on location. */
  geoIndexFile?: string;
  /** The networks' own round-trip times in this map, for `explain`. */
  samples?: RoundTripTable<Float64Array>;
}

export interface CompileOptions {
  config: Config;
  cacheDirectory: string;
  measurements?: Measurements;
  /**
   * A map of the same configuration, whose databases and table are used in place of the files.
   * With it, new measurements take effect even while a file on disk is corrupt.
   */
  keepFilesOf?: CompiledMap;
  /** Kept whole if it would come out the same, and otherwise for the routings that it has. */
  inUse?: CompiledMap;
  /** New measurements alone are no reason to replace `inUse`. */
  keepsSamples?: boolean;
}

let tablesDigest: string | undefined;

/** Of the running version's own data, whatever is installed now. */
function shippedStamp(): string {
  tablesDigest ??= digestOf(readBytes(COUNTRIES_FILE), readBytes(SUBDIVISIONS_FILE));
  return `${bundledStamp()} ${tablesDigest}`;
}

async function buildAfresh(job: CompileJob): Promise<StoredMap> {
  const reply = await runJob<StoredMap | string>(
    { module: 'steering/geo/compile-job', purpose: 'reads geo data' },
    job,
  );
  if (typeof reply !== 'string') return reply;
  // Another node that shares the cache may have removed the file already.
  return (await readMap(reply)) ?? buildAfresh({ ...job, whole: true });
}

/** Throws where a rule cannot be served. */
function warningsOf(config: Config, faults: StoredMap['faults'], ofBuild: Problem[]): Problem[] {
  const { errors, warnings } = checkRules(config, faults);
  if (errors.length > 0) throw new ProblemsError(errors);
  return [...warnings, ...ofBuild];
}

/** Gives the cached map if nothing has changed, and otherwise builds it in another process. */
export async function compileMap(options: CompileOptions): Promise<CompiledMap> {
  const { config, cacheDirectory, keepFilesOf, inUse } = options;
  const measured = config.routings.some(usesLatency) && options.measurements?.keys.length;
  const measurements = measured ? options.measurements : undefined;
  const located = config.routings.some(dependsOnLocation);
  const stamp = keepFilesOf?.stamp ?? (await stampOf(mapFiles(config)));
  const shipped = located ? shippedStamp() : '';
  const stampFile = cachePath(cacheDirectory, 'stamp', [stamp, shipped, located]);
  const digests = keepFilesOf?.digests ?? (await readEntry<SourceDigests>(stampFile))?.head;
  const geoIndexOf = ({ databases }: SourceDigests): string | undefined =>
    databases && cachePath(cacheDirectory, 'atlas', databases);

  const unmeasuredFileOf = (sources: SourceDigests): string =>
    mapPath(cacheDirectory, config, sources, undefined, undefined);

  let stored: StoredMap | undefined;
  // A map is only as good as its geo index, which `explain` reads.
  if (digests && (!located || (await touch(geoIndexOf(digests)!)))) {
    if (options.keepsSamples && inUse?.unmeasuredFile === unmeasuredFileOf(digests))
      return { ...inUse, stamp, warnings: warningsOf(config, inUse.faults, inUse.buildWarnings) };
    const file = mapPath(
      cacheDirectory,
      config,
      digests,
      measurements,
      measurements?.heldNeighbours,
    );
    stored =
      file === inUse?.file ? { ...inUse, warnings: inUse.buildWarnings } : await readMap(file);
  }
  stored ??= await buildAfresh({
    // The job parses others' databases, and has no use for a private key, nor for 10,000 names.
    config: { ...config, zones: [], names: [], records: [], checks: [], pools: [] },
    cacheDirectory,
    measurements,
    stamp,
    stampFile,
    digests,
    table: keepFilesOf?.table,
    // A rebuild for new measurements can keep nothing.
    earlierFile: keepFilesOf ? undefined : inUse?.file,
  });
  const warnings = warningsOf(config, stored.faults, stored.warnings);
  const geoDigest = digestOf(stored.digests.databases ?? '', stored.digests.table ?? '').slice(
    0,
    16,
  );
  const samples = measurements && !stored.unmeasured ? firmRoundTrips(measurements) : undefined;
  const file = mapPath(cacheDirectory, config, stored.digests, measurements, stored.neighbours);
  return {
    ...stored,
    buildWarnings: stored.warnings,
    warnings,
    geoDigest,
    stamp,
    file,
    unmeasuredFile: unmeasuredFileOf(stored.digests),
    geoIndexFile: geoIndexOf(stored.digests),
    samples,
  };
}
