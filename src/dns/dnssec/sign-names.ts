import type { SteeredName } from '../../model/config.ts';
import type { ZoneKey } from '../../model/keys.ts';
import type { Name } from '../../model/name.ts';
import { sameItems } from '../../model/lists.ts';
import type { DeclaredRecord } from '../../model/zone.ts';
import type { Steps } from '../../model/steps.ts';
import { compileNames, type CompiledNames, type NameSources } from '../tables/index.ts';
import type { ZoneOverlays, ZoneSignatures } from '../tables/index.ts';
import { keyRecords } from './key-records.ts';
import { signaturesOf, signZone, type SignedZone, type Signing } from './sign-zone.ts';
import { rolesAt, steadySpan, validityAt } from './timing.ts';

/** How a zone is signed from one of its keys' times, or one renewal, to the next. */
export interface Period extends Pick<Signing, 'roles' | 'validity'> {
  keys: ZoneKey[];
  /** In seconds. */
  from: number;
  until: number;
  records: DeclaredRecord[];
}

export const holdsAt = ({ from, until }: Period, now: number): boolean =>
  from <= now && now < until;

/** Gives `earlier` back while it holds. */
export function periodAt(zone: Name, keys: ZoneKey[], now: number, earlier?: Period): Period {
  if (earlier?.keys === keys && holdsAt(earlier, now)) return earlier;
  const [from, until] = steadySpan(zone, keys, now);
  const roles = rolesAt(keys, now);
  const validity = validityAt(zone, now);
  return { keys, from, until, roles, validity, records: keyRecords(zone, roles) };
}

export interface SignedSources extends NameSources {
  /** By signed zone. */
  periods: Map<Name, Period>;
}

/** Names' tables, and the signatures that go with exactly those. */
export interface SignedNames {
  sources: SignedSources;
  names: CompiledNames;
  zones: Map<Name, SignedZone>;
  signatures: (ZoneSignatures | undefined)[];
  /** Some name's answers are signed as health gives them. */
  followsPlan: boolean;
}

export interface SigningHelp extends Pick<Signing, 'planOf' | 'replan'> {
  /** Zones as they were signed before a restart. */
  recalled?: Map<Name, SignedZone | undefined>;
}

const followsPlan = ({ overlays }: SignedZone): boolean => overlays.some((it) => it.followsPlan);

function isSame(one: ZoneOverlays, other: ZoneOverlays): boolean {
  return (
    one.contents.zone === other.contents.zone &&
    sameItems(one.tables, other.tables) &&
    sameItems<SteeredName>(one.contents.names, other.contents.names) &&
    sameItems(one.contents.nested, other.contents.nested)
  );
}

/** Compiles names with each signed zone's keys among them, and signs what `earlier` lacks. */
export function* signNames(
  sources: SignedSources,
  earlier?: SignedNames,
  { planOf, replan, recalled }: SigningHelp = {},
): Steps<SignedNames> {
  const { periods } = sources;
  const keys = [...periods.values()].flatMap(({ records }) => records);
  const names =
    earlier?.sources === sources
      ? earlier.names
      : compileNames({ ...sources, records: [...sources.records, ...keys] }, earlier?.names);
  const zones = new Map<Name, SignedZone>();
  for (const [zone, period] of periods) {
    const overlays = names.byZone.get(zone)!;
    const old = earlier?.zones.get(zone);
    const stands =
      earlier?.sources.periods.get(zone) === period &&
      !(replan && followsPlan(old!)) &&
      isSame(earlier.names.byZone.get(zone)!, overlays);
    const signing = { ...period, overlays, planOf, replan };
    zones.set(zone, stands ? old! : yield* signZone(signing, old ?? recalled?.get(zone)));
  }
  const signatures = sources.zones.map(({ name }) => {
    const signed = zones.get(name);
    return signed && signaturesOf(signed);
  });
  const same = earlier && sameItems(earlier.signatures, signatures);
  const kept = same ? earlier.signatures : signatures;
  return {
    sources,
    names,
    zones,
    signatures: kept,
    followsPlan: [...zones.values()].some(followsPlan),
  };
}
