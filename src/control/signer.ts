import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { holdsAt, periodAt, signNames } from '../dns/dnssec/index.ts';
import type { Period, SignedNames, SignedSources, SignedZone } from '../dns/dnssec/index.ts';
import type { SigningHelp } from '../dns/dnssec/index.ts';
import type { Config } from '../model/config.ts';
import { groupBy } from '../model/lists.ts';
import type { Name } from '../model/name.ts';
import type { Steering } from '../model/plan.ts';
import { coalesce, createQueue } from '../model/queue.ts';
import type { Clock } from '../model/time.ts';
import type { DeclaredRecord } from '../model/zone.ts';
import { withoutPause, type Steps } from '../model/steps.ts';
import { createBreather } from '../system/breathe.ts';
import { recallSignatures, saveSignatures } from './signature-cache.ts';
import type { CompiledConfig } from './snapshot.ts';

/** What changed since the last save is signed again after a crash, and no more. */
const SAVE_EVERY_MS = 600_000;

type Declared = Pick<CompiledConfig, 'config' | 'zones'>;

export interface SignerParts {
  /** Where signatures are kept through a restart. */
  folder?: string;
  clock: Clock;
  log: Logger;
}

export interface Signer {
  /** Signs what changed, in slices. Turns go on meanwhile, and the next must have `declared`. */
  prepare(declared: Declared, records: DeclaredRecord[]): Promise<void>;
  /** The names for a turn. Anything that was not prepared, such as a challenge, is signed at once. */
  namesFor(declared: Declared, records: DeclaredRecord[], steering: Steering): SignedNames;
  /**
   * If a key's time or a renewal has come, signs all that is in force afresh. Changes go on meanwhile
   * with the old signatures, and the next `prepare` brings the two together.
   */
  renew(): Promise<void>;
  /** A renewal is ready, or health has made answers that may not be signed. */
  isDue(): boolean;
  /** By signed zone: the keys and the validity in force. */
  periods(): ReadonlyMap<Name, Period>;
  /** `signatures` counts those made since the start. `failing` is of the last signing. */
  statistics: { signatures: number; failing: boolean };
  stop(): Promise<void>;
}

export const signsAny = ({ zones }: Config): boolean => zones.some(({ keys }) => keys);

interface Planned {
  config: Config;
  steering: Steering;
}

/** Names are matched by what they are called, so that a plan still serves after a reload. */
function planFinder({ config: { names }, steering }: Planned): SigningHelp['planOf'] {
  let positions: Map<Name, number[]> | undefined;
  return ({ name, type, records }) => {
    positions ??= groupBy(names.keys(), (at) => names[at]!.name);
    const position = positions.get(name)?.find((at) => names[at]!.type === type);
    const plan = position === undefined ? undefined : steering.names[position];
    return plan?.serving.length === records.length ? plan : undefined;
  };
}

export function createSigner({ folder, clock, log }: SignerParts): Signer {
  const statistics = { signatures: 0, failing: false };
  const nowSeconds = (): number => Math.floor(clock.wallMs() / 1000);
  let inForce: SignedNames | undefined;
  /** What was in force when a renewal began, with its new signatures. */
  let renewal: SignedNames | undefined;
  let planned: Planned | undefined;
  let signedFor: Steering | undefined;
  let saved = new Map<Name, SignedZone>();
  let savedMs = -Infinity;
  let stopped = false;

  function sourcesOf(
    { config, zones }: Declared,
    records: DeclaredRecord[],
    old: SignedSources | undefined,
  ): SignedSources {
    const periods = new Map<Name, Period>();
    for (const { name, keys } of config.zones) {
      if (!keys) continue;
      const period = old?.periods.get(name);
      const stays = period !== undefined && period.keys === keys;
      periods.set(name, stays ? period : periodAt(name, keys, nowSeconds(), period));
    }
    const same =
      old?.names === config.names &&
      old.zones === zones &&
      old.periods.size === periods.size &&
      [...periods].every(([name, period]) => old.periods.get(name) === period) &&
      isDeepStrictEqual(old.records, records);
    return same
      ? old
      : { zones, names: config.names, emptyNames: config.emptyNames, records, periods };
  }

  const save = coalesce(createQueue(), async () => {
    const zones = inForce?.zones ?? saved;
    const changed = [...zones].filter(([name, signed]) => saved.get(name) !== signed);
    if (!folder || (changed.length === 0 && zones.size === saved.size)) return;
    saved = zones;
    await saveSignatures(folder, changed, [...zones.keys()]).catch((error: unknown) => {
      saved = new Map();
      log.warn({ err: error }, 'Could not save signatures; the next start signs afresh');
    });
  });

  function putInForce(next: SignedNames, earlier: SignedNames | undefined): SignedNames {
    let renewed = false;
    for (const [name, signed] of next.zones) {
      const old = earlier?.zones.get(name) ?? saved.get(name);
      if (signed === old) continue;
      if (signed !== renewal?.zones.get(name)) statistics.signatures += signed.made;
      if (signed.stamp === old?.stamp && signed.own === old.own) continue;
      renewed = true;
      const { roles, validity } = next.sources.periods.get(name)!;
      const keys = [...new Set([...roles.signingKeys, ...roles.signingZone])].map(({ tag }) => tag);
      const expires = new Date(validity.expiration * 1000).toISOString();
      log.info({ zone: name, signatures: signed.made, keys, expires }, `Signed ${name}`);
    }
    for (const { name } of next.sources.zones) {
      if (!earlier?.zones.has(name) || next.zones.has(name)) continue;
      log.warn({ zone: name }, `${name} is no longer signed; its parent must hold no DS for it`);
    }
    inForce = next;
    if (renewed || clock.monotonicMs() - savedMs > SAVE_EVERY_MS) {
      savedMs = clock.monotonicMs();
      void save();
    }
    return next;
  }

  async function inSlices<Result>(work: Steps<Result>): Promise<Result> {
    for (const breathe = createBreather(); !stopped;) {
      const step = work.next();
      if (step.done) return step.value;
      if (breathe.isDue()) await breathe();
    }
    throw new Error('The node is stopping');
  }

  async function sign(work: Steps<SignedNames>): Promise<SignedNames> {
    const signed = await inSlices(work).catch((error: unknown) => {
      statistics.failing = true;
      throw error;
    });
    statistics.failing = false;
    return signed;
  }

  const renew = coalesce(createQueue(), async () => {
    if (!inForce || renewal) return;
    const { sources } = inForce;
    const now = nowSeconds();
    if ([...sources.periods.values()].every((period) => holdsAt(period, now))) return;
    const periods = new Map(
      Array.from(sources.periods, ([name, old]) => [name, periodAt(name, old.keys, now, old)]),
    );
    const earlier = inForce;
    const planOf = planned && planFinder(planned);
    const next = await sign(signNames({ ...sources, periods }, earlier, { planOf }));
    for (const [name, signed] of next.zones)
      if (signed !== earlier.zones.get(name)) statistics.signatures += signed.made;
    renewal = next;
  });

  /** A reload that has read the keys since has signed for its own time. */
  function isOvertaken({ sources }: SignedNames): boolean {
    const now = inForce!.sources.periods;
    return [...sources.periods].some(([name, { keys }]) => now.get(name)?.keys !== keys);
  }

  return {
    renew,
    statistics,
    periods: () => inForce?.sources.periods ?? new Map(),
    async prepare(declared, records) {
      if (renewal && isOvertaken(renewal)) renewal = undefined;
      const earlier = inForce;
      const basis = renewal ?? earlier;
      const sources = sourcesOf(declared, records, basis?.sources);
      for (const zone of folder && !earlier ? sources.periods.keys() : []) {
        const recalled = await recallSignatures(folder!, zone);
        if (recalled) saved.set(zone, recalled);
      }
      const replan = declared.config === planned?.config;
      signedFor = replan ? planned?.steering : undefined;
      const planOf = planned && planFinder(planned);
      const work = signNames(sources, basis, { planOf, replan, recalled: saved });
      putInForce(await sign(work), earlier);
      if (basis === renewal) renewal = undefined;
    },
    namesFor(declared, records, steering) {
      planned = { config: declared.config, steering };
      const sources = sourcesOf(declared, records, inForce?.sources);
      if (sources === inForce?.sources) return inForce;
      signedFor = undefined;
      return putInForce(withoutPause(signNames(sources, inForce)), inForce);
    },
    isDue() {
      return !!renewal || (!!inForce?.followsPlan && signedFor !== planned?.steering);
    },
    stop() {
      stopped = true;
      return save();
    },
  };
}
