import type { Logger } from 'pino';
import { loadFiles, loadLastGood, withLastGoodMap } from '../catalog/sources/index.ts';
import type { Fallback, Loaded } from '../catalog/sources/index.ts';
import { mapFiles, type CompileOptions } from '../steering/geo/index.ts';
import type { Config } from '../model/config.ts';
import { formatProblem, messageOf, ProblemsError, type Problem } from '../model/problem.ts';
import type { Prober } from '../signals/health/index.ts';
import type { Controller } from './controller.ts';
import type { EventSink } from '../model/event.ts';
import { coalesce, createQueue } from '../model/queue.ts';
import { createCopyKeeper, type CopyKeeper } from './copy-keeper.ts';
import {
  describeNewKeys,
  describeNewSecrets,
  describeRemoved,
  removedBetween,
  type Removed,
} from './differences.ts';
import type { CompiledConfig } from './snapshot.ts';
import type { Live } from './live.ts';
import { createRollout, type MapMaker, type Rollout } from './rollout.ts';
import { changesOf, describeChanges, pairItems } from './catalog-changes.ts';

export interface ReloaderParts {
  file: string;
  stateDirectory: string;
  compileMap(
    config: Config,
    earlier: Pick<CompileOptions, 'inUse' | 'keepFilesOf' | 'keepsSamples'>,
  ): Promise<CompiledConfig['clientMap']>;
  watchMapFiles(config: Config, onChange: () => void, stamp: string): () => void;
  live: Live;
  prober: Pick<Prober, 'results'>;
  controller: Controller;
  events: EventSink;
  log: Logger;
}

export interface Reloader extends Pick<Rollout, 'rebuild' | 'settled' | 'inForce' | 'standings'> {
  start(loaded: Loaded): Promise<void>;
  /** Reads every file again. On any failure it throws, and the old configuration keeps serving. */
  reload(
    by: string,
  ): Promise<{ changed: boolean; digest: string; removed: Removed; warnings: Problem[] }>;
  /** Builds the client map that a configuration would need, and throws what is wrong with its rules. */
  tryMap(config: Config): Promise<void>;
  /** Rebuilds the client map alone, with new latency figures. */
  remeasure(): void;
  statistics: { reloads: number; reloadFailed: boolean; mapFailed: boolean };
  lastGood: CopyKeeper['state'];
  stop(): void;
}

/** Builds configurations one at a time, so that a slow old one can never replace a newer one. */
export function createReloader(parts: ReloaderParts): Reloader {
  const { file, stateDirectory, live, controller, events, log } = parts;
  const queue = createQueue();
  const statistics = { reloads: 0, reloadFailed: false, mapFailed: false };
  const askers = new Set<string>();
  const keeper = createCopyKeeper(stateDirectory, events, log);
  let inForce: Loaded;
  /** Why the client map comes from the last good databases and table, while it does. */
  let mapCause: string | undefined;
  let stopped = false;
  let stopWatching: (() => void) | undefined;

  const extendMap: MapMaker = (config) => {
    const inUse = rollout.builtMap();
    return parts.compileMap(config, { inUse, keepsSamples: true });
  };
  const rollout = createRollout({ ...parts, queue, extendMap, onMapFailure });

  function onMapFailure(error: unknown): void {
    statistics.mapFailed = true;
    const message = 'Could not rebuild the client map; the old one keeps serving';
    events.emit({ type: 'alert', message, reason: messageOf(error) });
  }

  function keepFiles(): Promise<void> {
    const { fallback: files, config } = inForce;
    const fallback: Fallback | undefined = !mapCause
      ? files
      : {
          cause: [...new Set([files?.cause ?? mapCause, mapCause])].join('\n'),
          taken: [...(files?.taken ?? []), ...mapFiles(config)],
          savedTokens: files?.savedTokens ?? [],
        };
    controller.noteLastGood(fallback !== undefined);
    return keeper.keep(inForce, fallback, controller.snapshot().clientMap.stamp);
  }

  async function compileFirstMap(config: Config): Promise<CompiledConfig['clientMap']> {
    mapCause = undefined;
    try {
      return await parts.compileMap(config, {});
    } catch (error) {
      const saved = await withLastGoodMap(stateDirectory, config).catch((damage: unknown) =>
        log.error(messageOf(damage)),
      );
      const clientMap = saved && (await parts.compileMap(saved, {}).catch(() => undefined));
      if (!clientMap) throw error;
      mapCause = messageOf(error);
      return clientMap;
    }
  }

  async function start(loaded: Loaded): Promise<void> {
    try {
      await putInForce(loaded);
    } catch (error) {
      // Some mistakes show only in the client map: a rule that the databases cannot serve, say.
      if (!(error instanceof ProblemsError)) throw error;
      await putInForce(await loadLastGood(file, stateDirectory, error));
    }
  }

  /** Gives the warnings of the files and of the client map. */
  async function putInForce(loaded: Loaded, old?: Config): Promise<Problem[]> {
    const { config, warnings } = loaded;
    await rollout.replace(await live.open(loaded), old ? extendMap : compileFirstMap);
    inForce = loaded;
    if (old) mapCause = undefined;
    await keepFiles();
    statistics.mapFailed = false;
    stopWatching?.();
    stopWatching = parts.watchMapFiles(
      config,
      () => void reread(),
      controller.snapshot().clientMap.stamp,
    );
    const manifests = [...rollout.inForce().standings.values()].flatMap((standing) => [
      ...standing.errors.map((error) => ({ ...error, message: `refused: ${error.message}` })),
      ...standing.warnings,
    ]);
    const all = [
      ...warnings,
      ...loaded.included.unlisted,
      ...manifests,
      ...controller.snapshot().clientMap.warnings,
    ];
    for (const warning of all) log.warn(formatProblem(warning));
    return all;
  }

  const reload = coalesce(queue, async () => {
    const by = [...askers].join(', ');
    askers.clear();
    const old = controller.snapshot().config;
    const before = rollout.inForce();
    let warnings: Problem[];
    try {
      const held = inForce.inventory.keys;
      const loaded = await loadFiles(file, inForce.zoneFiles, stateDirectory, { held });
      warnings = await putInForce(loaded, old);
    } catch (error) {
      statistics.reloadFailed = true;
      const message = 'A reload was refused; the old configuration keeps serving';
      events.emit({ type: 'alert', message, reason: messageOf(error), by });
      // This clears away what was copied of the refused files.
      await keepFiles();
      throw error;
    }
    statistics.reloads++;
    statistics.reloadFailed = false;
    // The map may have kept older samples. It takes in the latest after the reload, not during it.
    if (rollout.builtMap().samples) void remeasure();
    const { config } = controller.snapshot();
    const { digest } = config;
    const removed = removedBetween(old, config);
    const edits = digest === old.digest ? [] : changesOf(pairItems(before, rollout.inForce()));
    const others = edits.filter(({ kind, action }) => kind !== 'name' || action !== 'remove');
    const reason = [
      ...(digest === old.digest ? [] : [`The digest went from ${old.digest} to ${digest}.`]),
      ...describeRemoved(removed),
      ...(others.length > 0 ? [describeChanges(others)] : []),
      ...describeNewSecrets(old, config),
      ...describeNewKeys(old, config),
    ].join(' ');
    const changed = reason !== '' || config.tokens.length !== old.tokens.length;
    if (changed) {
      const names = removed.names.length > 0 ? removed.names : undefined;
      await events.record({
        type: 'config',
        message: 'Reloaded the configuration',
        reason,
        names,
        by,
      });
    } else {
      events.emit({ type: 'config', message: 'Reloaded the configuration, unchanged', by });
    }
    return { changed, digest, removed, warnings };
  });

  /** Builds outside the queue, so that no reload waits for it, and again if one has overtaken it. */
  async function remap(rereadFiles: boolean): Promise<void> {
    const { old, config } = await queue(() =>
      Promise.resolve({ old: rollout.builtMap(), config: rollout.builtFor() }),
    );
    const keepFilesOf = rereadFiles ? undefined : old;
    const making = parts.compileMap(config, { inUse: old, keepFilesOf });
    await Promise.allSettled([making]);
    const isSwapped = await queue(async () => {
      const { file, stamp } = rollout.builtMap();
      if (file !== old.file || stamp !== old.stamp) return false;
      await swapIn(await making, config, rereadFiles);
      return true;
    });
    if (!isSwapped && !stopped) await remap(rereadFiles);
  }

  async function swapIn(
    made: CompiledConfig['clientMap'],
    madeFor: Config,
    rereadFiles: boolean,
  ): Promise<void> {
    const old = rollout.builtMap();
    await rollout.replace(rollout.inForce().basis, (config) => {
      if (config === madeFor) return Promise.resolve(made);
      const keepFilesOf = rollout.fits(config) ? made : undefined;
      return parts.compileMap(config, { inUse: made, keepFilesOf, keepsSamples: true });
    });
    const { clientMap } = controller.snapshot();
    if (rereadFiles) {
      statistics.mapFailed = false;
      mapCause = undefined;
      await keepFiles();
    }
    // Samples rebuild the map every few seconds, so only what is new is said.
    const said = new Set(old.warnings.map(formatProblem));
    for (const text of clientMap.warnings.map(formatProblem)) if (!said.has(text)) log.warn(text);
    if (clientMap.geoDigest !== old.geoDigest) {
      const reason = `The digest went from ${old.geoDigest} to ${clientMap.geoDigest}.`;
      events.emit({ type: 'config', message: 'Swapped in new geo data', reason });
    }
  }
  const remaps = createQueue();
  const reread = coalesce(remaps, () => remap(true).catch(onMapFailure));
  const remeasure = coalesce(remaps, () => remap(false).catch(onMapFailure));

  return {
    statistics,
    lastGood: keeper.state,
    rebuild: () => rollout.rebuild(),
    settled: (id) => rollout.settled(id),
    standings: () => rollout.standings(),
    inForce: () => rollout.inForce(),
    tryMap: async (config) => void (rollout.fits(config) || (await queue(() => extendMap(config)))),
    start: (loaded) => queue(() => start(loaded)),
    reload(by) {
      askers.add(by);
      return reload();
    },
    remeasure: () => void remeasure(),
    stop() {
      stopped = true;
      rollout.stop();
      stopWatching?.();
      keeper.stop();
    },
  };
}
