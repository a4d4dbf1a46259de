import { setImmediate as nextTurn } from 'node:timers/promises';
import { MANIFEST_VERSIONS, tagOf } from '../../catalog/sources/index.ts';
import type { Assembly, Manifest, StoredManifest } from '../../catalog/sources/index.ts';
import { changesOf, describeChanges, pairItems } from '../../control/index.ts';
import type { Controller, Live, Reloader } from '../../control/index.ts';
import type { Config, Token } from '../../model/config.ts';
import type { EventSink } from '../../model/event.ts';
import type { ManifestChange } from '../../model/manifest.ts';
import type { Prediction } from '../../model/plan.ts';
import { ProblemsError, type Problem } from '../../model/problem.ts';
import { createQueue, type Queue } from '../../model/queue.ts';
import { Refusal } from '../../model/refusal.ts';
import type { Store } from '../../model/store.ts';
import type { Clock } from '../../model/time.ts';
import { reopenPools, retireMembers } from '../retired-members.ts';
import { followComing, type Coming } from './coming.ts';
import { newlyDangling, othersLeftDangling, poolsOnlyIn, requireHarmless } from './effects.ts';
import { removalOf, type Removal } from './removal.ts';
import { isOwn, limitRate, ManifestRefusal, owns } from './rules.ts';
import { requireFairShare, requireInBounds, requireRoomFor } from './rules.ts';
import { nextVersion, storeVersion } from './versions.ts';
import { describeStranded, requireBearable, weigh, type Weight } from './weigh.ts';

export interface ManifestRequest {
  id: string;
  token: Token;
  ifMatch?: string;
  ifNoneMatch?: string;
  dryRun?: boolean;
  force?: boolean;
  reason?: string;
}

export interface ManifestOutcome {
  /** Absent after a deletion. */
  stored?: StoredManifest;
  created: boolean;
  changed: boolean;
  changes: ManifestChange[];
  warnings: Problem[];
  prediction?: Prediction;
  shared: boolean;
  /** It is stored, and not yet in this node's answers. */
  pending?: boolean;
}

export interface Manifests {
  apply(request: ManifestRequest, text: string): Promise<ManifestOutcome>;
  remove(request: ManifestRequest): Promise<ManifestOutcome>;
  /** Applies a kept version again: by default the last that differs from the present one. */
  rollBack(request: ManifestRequest, wanted?: string): Promise<ManifestOutcome>;
  /** The kept versions that a token may see, newest first. */
  history(id: string, token: Token): StoredManifest[];
  coming(): Coming;
}

export interface ManifestsParts {
  store: Store;
  live: Live;
  reloader: Reloader;
  controller: Controller;
  events: EventSink;
  clock: Clock;
  nodeId: string;
  /** Whatever takes something out of service is judged in it. */
  losses: Queue;
}

/** What is asked for. Without a text, it is a deletion. */
interface Edit {
  text?: string;
  confined?: boolean;
  done: string;
  isRollback?: boolean;
}

interface Judged {
  before: Assembly;
  after: Assembly;
  all: Manifest[];
  manifest?: Manifest;
}

interface Weighed extends Judged {
  pairs: ReturnType<typeof pairItems>;
  removal: Removal;
  weight: Weight;
}

function matches(header: string, stored: StoredManifest | undefined): boolean {
  const tags = header.split(',').map((tag) => tag.trim().replace(/^(W\/)?"|"$/g, ''));
  return !!stored && tags.some((tag) => ['*', tagOf(stored), `${stored.version}`].includes(tag));
}

function requireFresh({ id, ifMatch, ifNoneMatch }: ManifestRequest, old?: StoredManifest): void {
  const stale = ifMatch !== undefined && !matches(ifMatch, old);
  if (!stale && !(ifNoneMatch !== undefined && matches(ifNoneMatch, old))) return;
  const state = old ? `is at version ${old.version}, applied by ${old.by}` : 'does not exist';
  throw new Refusal('outdated', `The manifest ${id} ${state}, so nothing was changed.`);
}

export function createManifests(parts: ManifestsParts): Manifests {
  const { store, live, reloader, controller, events, clock, nodeId, losses } = parts;
  const { applied } = live;
  const turns = createQueue();
  /** One request is judged in each turn of the event loop, so a flood cannot stall the node. */
  const takeTurn = (): Promise<void> => turns(() => nextTurn());
  const spend = limitRate(clock);
  /** Accepted, and on their way to the disk. Later requests are judged with them. */
  const storing = new Map<string, { manifest?: Manifest; stored: Promise<unknown> }>();

  function present(): Manifest[] {
    const held = live.manifestsOf(reloader.inForce().basis);
    const unstored = [...storing.values()].flatMap(({ manifest }) => manifest ?? []);
    return [...held.filter(({ id, file }) => file ?? !storing.has(id)), ...unstored];
  }
  const coming = followComing(parts, present);

  const history = (id: string, token: Token): StoredManifest[] =>
    applied.history(id).filter((stored) => isOwn(token, applied.versionOf(stored)));

  function draft(
    { id, token }: ManifestRequest,
    edit: Edit,
    all: Manifest[],
  ): Manifest | undefined {
    const { text, confined = !!token.limits } = edit;
    const old = applied.all().get(id);
    const file = all.find((it) => it.id === id)?.file;
    if (file && (text !== undefined || !old))
      throw new Refusal(
        'conflict',
        `The manifest ${id} comes from the file ${file}: change it there.`,
      );
    if (text === undefined && !old) throw new Refusal('unknown', `There is no manifest ${id}.`);
    if (text === undefined) return undefined;
    const latest = old?.versions[0]!.stored;
    if (latest?.text === text && (latest.confined || !confined)) return old;
    const known = all.flatMap(({ versions }) => versions[0]!.stored ?? []);
    const kept = [...store.intents(MANIFEST_VERSIONS).values()].map(({ value }) => value);
    requireRoomFor(token, id, old ? 0 : known.length, kept);
    const fields = { id, text, confined, by: token.name, appliedAt: clock.wallMs() };
    return applied.draft(nextVersion(fields, known, applied.history(id)));
  }

  /** Throws unless the change can be made. It takes no turn of the event loop. */
  function judge(request: ManifestRequest, edit: Edit): Judged {
    const { id, token } = request;
    const { basis } = reloader.inForce();
    const now = present();
    const before = live.assemble(basis, now);
    const old = before.standings.get(id);
    if (old && !owns(token, old.manifest, old.serving))
      throw new Refusal(
        'forbidden',
        `The manifest ${id} has names or pools outside this token's limits.`,
      );
    requireFresh(request, old?.manifest.versions[0]!.stored);
    const manifest = draft(request, edit, now);
    if (manifest) requireInBounds(token, manifest.versions[0]!, before);
    const all = [...now.filter((it) => it !== old?.manifest), ...(manifest ? [manifest] : [])];
    const after = live.assemble(basis, all);
    const { errors = [], rival, declarations } = after.standings.get(id) ?? {};
    if (errors.length > 0) throw new ManifestRefusal(rival ? 'conflict' : 'wrong', errors);
    const dangling = newlyDangling(id, before, after);
    if (dangling.length > 0) throw new ManifestRefusal('wrong', dangling);
    if (declarations) requireFairShare(token, declarations, basis.root.declarations);
    requireHarmless(request, before, after);
    return { before, after, all, manifest };
  }

  /** Only the client map shows whether the databases know a rule's country or network. */
  async function tryRules(request: ManifestRequest, edit: Edit): Promise<void> {
    if (!edit.text || !/rules/i.test(edit.text)) return;
    const { after, all } = judge(request, edit);
    if (
      !after.standings.get(request.id)!.declarations!.routings.some(({ rules }) => rules.length > 0)
    )
      return;
    await reloader
      .tryMap(live.build(reloader.inForce().basis, all).config)
      .catch((error: unknown) => {
        throw error instanceof ProblemsError ? new ManifestRefusal('wrong', error.problems) : error;
      });
  }

  async function change(request: ManifestRequest, editOf: () => Edit): Promise<ManifestOutcome> {
    const { id, token } = request;
    while (storing.has(id)) await storing.get(id)!.stored;
    const edit = editOf();
    spend(token, edit.text?.length ?? 0);
    await takeTurn();
    await tryRules(request, edit);
    return (await decide(request, edit, false)).outcome;
  }

  /** The outcome is wrapped, so that no drain waits in the queue while it is stored and served. */
  async function decide(
    request: ManifestRequest,
    edit: Edit,
    isQueued: boolean,
  ): Promise<{ outcome: Promise<ManifestOutcome> }> {
    const { id, dryRun } = request;
    // Other changes go on during a prediction, so the judgement is made again after it.
    let weighed: { old?: Manifest; weight: Weight } | undefined;
    for (;;) {
      while (storing.has(id)) await storing.get(id)!.stored;
      const judged = judge(request, edit);
      const old = judged.before.standings.get(id)?.manifest;
      const pairs = pairItems(judged.before, judged.after);
      const removal = removalOf(pairs);
      if (removal.narrowed.size === 0) weighed = { old, weight: { stranded: [] } };
      if (weighed && weighed.old === old)
        return { outcome: carryOut(request, edit, { ...judged, ...weighed, pairs, removal }) };
      if (!isQueued && !dryRun)
        return losses(() => controller.refresh().then(() => decide(request, edit, true)));
      const { basis } = reloader.inForce();
      const config = (): Config => live.build(basis, judged.all).config;
      weighed = { old, weight: await weigh(controller, coming(), { removal, config }, dryRun) };
    }
  }

  /** It must start in the turn of the event loop that judged the change. */
  async function carryOut(
    request: ManifestRequest,
    edit: Edit,
    { before, after, manifest, pairs, removal, weight }: Weighed,
  ): Promise<ManifestOutcome> {
    const { id, token, dryRun, force } = request;
    const old = before.standings.get(id)?.manifest;
    const stored = manifest?.versions[0]!.stored;
    const { prediction, stranded } = weight;
    const outcome = {
      stored,
      created: !old,
      changed: manifest !== old,
      changes: changesOf(pairs),
      warnings: [
        ...(after.standings.get(id)?.warnings ?? []),
        ...othersLeftDangling(id, token, before, after),
        ...(stranded.length > 0 ? [{ file: id, message: describeStranded(stranded) }] : []),
      ],
      prediction,
    };
    if (dryRun || !outcome.changed) return { ...outcome, shared: applied.isShared(id) };
    if (!force) requireBearable(controller.snapshot(), removal, weight);

    const written = storeVersion(store, nodeId, id, stored ?? null, clock.wallMs()).then(
      async (result) => {
        await retireMembers(parts, poolsOnlyIn(before, after, id), id);
        await reopenPools(parts, poolsOnlyIn(after, before, id), edit.isRollback ? id : undefined);
        return result;
      },
    );
    const release = (): boolean => storing.delete(id);
    storing.set(id, { manifest, stored: written.then(release, release) });
    const { shared } = await written;
    const names = outcome.changes.flatMap(({ kind, name }) => (kind === 'pool' ? [] : name));
    const [, isServed] = await Promise.all([
      events.record({
        type: 'config',
        message: `${edit.done}${stored ? `, as version ${stored.version}` : ''}${force ? ' (forced)' : ''}`,
        reason: [request.reason, describeChanges(outcome.changes)].filter(Boolean).join('\n'),
        manifest: id,
        names: [...new Set(names)],
        by: token.name,
      }),
      reloader.settled(id),
    ]);
    return { ...outcome, shared, pending: !isServed };
  }

  function rollbackOf({ id, token }: ManifestRequest, wanted?: string): Edit {
    const latest = applied.all().get(id)?.versions[0];
    const target = history(id, token).find((stored) =>
      wanted === undefined ? stored.digest !== latest?.digest : matches(wanted, stored),
    );
    if (!target) {
      const what = wanted === undefined ? 'No earlier version' : `No version ${wanted}`;
      throw new Refusal('unknown', `${what} of the manifest ${id} is kept.`);
    }
    const done = `Rolled the manifest ${id} back to version ${target.version}`;
    return {
      text: target.text,
      confined: target.confined || !!token.limits,
      done,
      isRollback: true,
    };
  }

  return {
    history,
    coming,
    apply: (request, text) =>
      change(request, () => ({ text, done: `Applied the manifest ${request.id}` })),
    remove: (request) => change(request, () => ({ done: `Deleted the manifest ${request.id}` })),
    rollBack: (request, wanted) => change(request, () => rollbackOf(request, wanted)),
  };
}
