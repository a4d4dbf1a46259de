import { groupBy, sameItems } from '../../model/lists.ts';
import { ProblemsError, type Problem } from '../../model/problem.ts';
import type { Store } from '../../model/store.ts';
import type { Part, Resources } from '../index.ts';
import { readDocument } from './document.ts';
import type { FilePart } from './yaml.ts';
import {
  MANIFEST_VERSIONS,
  MANIFESTS,
  VERSIONS_KEPT,
  type StoredManifest,
} from './stored-manifests.ts';

/** One text of a manifest. */
export interface Version {
  text: string;
  digest: string;
  /** Absent for a file. */
  stored?: StoredManifest;
  /** Parses it at the first call, and gives the problems of text that is not a manifest at all. */
  open(): FilePart | Problem[];
}

/** One team's part of the configuration. It never changes: an edit is a new one. */
export interface Manifest {
  id: string;
  /** Absent for one from the API. */
  file?: string;
  /** The latest, and then those that may stand in for it. */
  versions: Version[];
}

export function opener(
  text: string,
  fields: Omit<Part, 'data' | 'text'>,
  maxValues?: number,
): Version['open'] {
  let opened: FilePart | Problem[] | undefined;
  function open(): FilePart | Problem[] {
    try {
      const document = readDocument(text, fields.id, maxValues);
      if (document.data !== null) return { ...fields, data: document.data, text: document };
      // A file that was cut off, or a template that gave nothing, must not remove every name.
      return [{ file: fields.id, message: 'the manifest is empty: to declare nothing, write {}' }];
    } catch (error) {
      if (error instanceof ProblemsError) return error.problems;
      throw error;
    }
  }
  return () => (opened ??= open());
}

function refuse(): never {
  throw new Error('a manifest from the API may name no file or variable of the node');
}

const NO_RESOURCES: Resources = {
  resolve: (written) => written,
  checkFile: refuse,
  readFile: refuse,
  readVariable: refuse,
};

export const tagOf = ({ version, digest }: StoredManifest): string => `${version}-${digest}`;

const newestFirst = (a: StoredManifest, b: StoredManifest): number =>
  b.version - a.version || (a.digest < b.digest ? -1 : 1);

/** The manifests that were applied through the API, at any node. */
export interface AppliedManifests {
  /** By id. A manifest is the same object until it changes. */
  all(): ReadonlyMap<string, Manifest>;
  /** The versions that are kept, newest first, of a deleted manifest too. */
  history(id: string): StoredManifest[];
  versionOf(stored: StoredManifest): Version;
  isShared(id: string): boolean;
  /** The manifest as it would be with this version. It is not parsed again once it is stored. */
  draft(stored: StoredManifest): Manifest;
}

/** Aliases may not make more of a manifest from the API than its text could hold. */
const MAX_VALUES = 1_000_000;

function versionOf(stored: StoredManifest): Version {
  const { id, since, confined, text, digest } = stored;
  const fields = { id, since, confined, resources: NO_RESOURCES };
  return { text, digest, stored, open: opener(text, fields, MAX_VALUES) };
}

const isSame = (a: StoredManifest, b: StoredManifest): boolean =>
  a.version === b.version &&
  a.digest === b.digest &&
  a.appliedAt === b.appliedAt &&
  a.since === b.since &&
  a.confined === b.confined;

export function followManifests(store: Pick<Store, 'intents'>): AppliedManifests {
  let manifests = new Map<string, Manifest>();
  let histories = new Map<string, StoredManifest[]>();
  let seen: unknown[] = [];
  const drafts = new Map<string, WeakRef<Manifest>>();

  /** Earlier versions start unparsed, so they take no room unless they have to stand in. */
  function manifestOf(latest: StoredManifest): Manifest {
    const { id } = latest;
    const earlier = (histories.get(id) ?? []).filter(
      ({ since, version }) =>
        since === latest.since &&
        version < latest.version &&
        version > latest.version - VERSIONS_KEPT,
    );
    const known = [manifests.get(id), drafts.get(id)?.deref()].find(
      (it) => it && isSame(it.versions[0]!.stored!, latest),
    );
    const isWhole =
      known?.versions.length === earlier.length + 1 &&
      earlier.every((stored, at) => isSame(stored, known.versions[at + 1]!.stored!));
    if (isWhole) return known;
    return { id, versions: [known?.versions[0] ?? versionOf(latest), ...earlier.map(versionOf)] };
  }

  function all(): ReadonlyMap<string, Manifest> {
    const [latest, kept] = [store.intents(MANIFESTS), store.intents(MANIFEST_VERSIONS)];
    if (sameItems(seen, [latest, kept])) return manifests;
    seen = [latest, kept];
    const values = [...kept.values()].map(({ value }) => value);
    histories = groupBy(values.sort(newestFirst), ({ id }) => id);
    manifests = new Map([...latest].map(([id, { value }]) => [id, manifestOf(value)]));
    for (const [id, draft] of drafts) if (!draft.deref()) drafts.delete(id);
    return manifests;
  }

  return {
    all,
    versionOf,
    isShared: (id) => store.intents(MANIFESTS).get(id)?.shared ?? true,
    history(id) {
      const latest = all().get(id)?.versions[0]!.stored;
      const kept = (histories.get(id) ?? []).filter((it) => !latest || tagOf(it) !== tagOf(latest));
      const distinct = new Map(kept.map((stored) => [tagOf(stored), stored]));
      return [...(latest ? [latest] : []), ...distinct.values()];
    },
    draft(stored) {
      all();
      const manifest = manifestOf(stored);
      drafts.set(stored.id, new WeakRef(manifest));
      return manifest;
    },
  };
}
