import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { judgeParts, reachOf, type Root } from '../catalog/index.ts';
import { assemble, copyOf, followManifests, includedManifests } from '../catalog/sources/index.ts';
import { readManifestCopies, saveManifestCopies } from '../catalog/sources/index.ts';
import type { AppliedManifests, Assembly, Loaded, Manifest } from '../catalog/sources/index.ts';
import type { ManifestCopy, Standing, Version } from '../catalog/sources/index.ts';
import type { Config, HealthCheck } from '../model/config.ts';
import type { EventSink } from '../model/event.ts';
import { sameItems } from '../model/lists.ts';
import { formatProblem, messageOf, ProblemsError, type Problem } from '../model/problem.ts';
import { createQueue } from '../model/queue.ts';
import type { Store } from '../model/store.ts';
import type { Prober } from '../signals/health/index.ts';
import type { Values } from './values.ts';

/** What a node's files hold. */
export interface Basis {
  loaded: Loaded;
  root: Root;
  included: Manifest[];
}

/** A configuration, with what it was made from. */
export interface Build extends Assembly {
  basis: Basis;
  config: Config;
  /** By part: what the addresses of its host names and members still wait for. */
  pending: ReturnType<Values['pendingIn']>;
}

export interface LiveParts {
  store: Pick<Store, 'intents'>;
  prober: Pick<Prober, 'setChecks'>;
  events: Pick<EventSink, 'emit'>;
  stateDirectory: string;
  values: Pick<Values, 'complete' | 'pendingIn' | 'watch' | 'commit'>;
}

/** Makes configurations from the files as last read and the fleet's manifests, in this process. */
export interface Live {
  applied: AppliedManifests;
  open(loaded: Loaded): Promise<Basis>;
  manifestsOf(basis: Basis): Manifest[];
  assemble(basis: Basis, manifests: Manifest[]): Assembly;
  build(basis: Basis, manifests?: Manifest[]): Build;
  /** Refuses the manifests whose rules the client map could not take. Any other error is thrown. */
  bar(build: Build, error: unknown): void;
  /** Runs their checks and resolves their host names, and no others. It resolves after a first round of the new ones. */
  watch(...configs: (Config | undefined)[]): Promise<void>;
  /** This is now served. It resolves once the last good manifests are on disk. */
  commit(build: Build): Promise<void>;
}

const ASSEMBLIES_KEPT = 3;

/** With them, the team's own token sees the event. */
function namesOf({ manifest, serving = manifest.versions[0]! }: Standing): string[] {
  const part = serving.open();
  return Array.isArray(part) ? [] : [...new Set(reachOf(part).names.map(({ value }) => value))];
}

function describeRefusal({ manifest, serving }: Standing): string {
  const outcome = serving ? 'its last good version keeps serving' : 'none of it is served';
  return `The manifest ${manifest.id} is refused; ${outcome}`;
}

export function createLive(parts: LiveParts): Live {
  const { store, prober, events, stateDirectory, values } = parts;
  const applied = followManifests(store);
  const barred = new WeakMap<Basis, WeakMap<Version, Problem[]>>();
  const saving = createQueue();
  let lastGood = recall();
  /** A request judges what is and what would be, and then one of them is put in force. */
  let recent: { basis: Basis; manifests: Set<Manifest>; assembly: Assembly }[] = [];
  let watched = { checks: new Map<string, HealthCheck>(), round: Promise.resolve() };
  let refusals = new Map<string, string>();
  let dangling = new Map<string, string>();

  function alert(message: string, error: unknown): void {
    events.emit({ type: 'alert', message, reason: messageOf(error) });
  }

  function recall(): ManifestCopy[] {
    try {
      return readManifestCopies(stateDirectory);
    } catch {
      // A parser's message quotes the file, which holds secrets.
      queueMicrotask(() => alert('Could not read the last good manifests', 'The file is damaged.'));
      return [];
    }
  }

  const manifestsOf = ({ included }: Basis): Manifest[] => [...included, ...applied.all().values()];

  function assembleOnce(basis: Basis, manifests: Manifest[]): Assembly {
    const found = recent.find(
      (it) =>
        it.basis === basis &&
        it.manifests.size === manifests.length &&
        manifests.every((manifest) => it.manifests.has(manifest)),
    ) ?? {
      basis,
      manifests: new Set(manifests),
      assembly: assemble(basis.root, manifests, barred.get(basis), lastGood),
    };
    const others = recent.filter((it) => it !== found && it.basis === basis);
    recent = [found, ...others].slice(0, ASSEMBLIES_KEPT);
    return found.assembly;
  }

  function tellRefusals({ standings }: Build): void {
    const before = refusals;
    refusals = new Map();
    for (const [id, standing] of standings) {
      const reason = standing.errors.map(formatProblem).join('\n');
      if (reason) refusals.set(id, reason);
      if (reason === (before.get(id) ?? '')) continue;
      const message = `The manifest ${standing.manifest.id} is no longer refused`;
      const names = namesOf(standing);
      if (reason) events.emit({ type: 'alert', message: describeRefusal(standing), reason, names });
      else events.emit({ type: 'config', message, names });
    }
  }

  function tellOfDangling({ standings }: Build): void {
    const before = dangling;
    dangling = new Map();
    for (const [id, standing] of standings) {
      if (standing.dangling.length === 0) continue;
      const reason = standing.dangling.map(formatProblem).join('\n');
      dangling.set(id, reason);
      const message = `The manifest ${standing.manifest.id} points at a name that has gone`;
      if (reason !== before.get(id))
        events.emit({ type: 'alert', message, reason, names: namesOf(standing) });
    }
  }

  return {
    applied,
    manifestsOf,
    assemble: assembleOnce,
    async open(loaded) {
      const { root } = loaded;
      const basis = { loaded, root, included: includedManifests(root, loaded.included, lastGood) };
      barred.set(basis, new WeakMap());
      // Every manifest is checked against the new root, and probes and the API go on in between.
      for (const { versions } of manifestsOf(basis)) {
        const part = versions[0]!.open();
        if (!Array.isArray(part)) judgeParts(root, [part]);
        await nextTurn();
      }
      return basis;
    },
    build(basis, manifests = manifestsOf(basis)) {
      const assembly = assembleOnce(basis, manifests);
      const config = values.complete(basis.root, assembly.admitted);
      return { ...assembly, basis, config, pending: values.pendingIn(config) };
    },
    bar({ basis, standings }, error) {
      const problems = error instanceof ProblemsError ? error.problems : [];
      if (problems.length === 0 || !problems.every(({ file }) => standings.has(file))) throw error;
      for (const [id, { serving }] of standings) {
        const own = problems.filter(({ file }) => file === id);
        if (own.length > 0) barred.get(basis)!.set(serving!, own);
      }
      recent = [];
    },
    watch(...configs) {
      values.watch(configs.filter((config) => config !== undefined));
      const checks = new Map<string, HealthCheck>();
      for (const config of new Set(configs))
        for (const check of config?.checks ?? []) checks.set(check.key, check);
      const same =
        checks.size === watched.checks.size &&
        [...checks.values()].every((check) =>
          isDeepStrictEqual(check, watched.checks.get(check.key)),
        );
      watched = { checks, round: same ? watched.round : prober.setChecks([...checks.values()]) };
      return watched.round;
    },
    async commit(build) {
      values.commit(build.config);
      tellRefusals(build);
      tellOfDangling(build);
      const copies = [...build.standings.values()].flatMap(({ manifest, serving }) => {
        const good = serving ?? manifest.versions[1];
        return (good && copyOf(good)) ?? [];
      });
      if (sameItems(copies, lastGood)) return;
      lastGood = copies;
      await saving(() => saveManifestCopies(stateDirectory, copies)).catch((error: unknown) =>
        alert('Could not save a copy of the included manifests', error),
      );
    },
  };
}
