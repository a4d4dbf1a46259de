import { createHash } from 'node:crypto';
import type { SteeredName } from '../../model/config.ts';
import type { Name } from '../../model/name.ts';
import { sameItems } from '../../model/lists.ts';
import { sum } from '../../model/numbers.ts';
import type { NamePlan } from '../../model/plan.ts';
import type { Steps } from '../../model/steps.ts';
import { digestOfRecords, listNodes, negativeTtl } from '../tables/index.ts';
import type { SignatureTable, ZoneOverlays, ZoneSignatures } from '../tables/index.ts';
import { answersKey, followsPlan, largerAnswers } from './answers.ts';
import { listLinks, rangesFor, reviseLinks, signChain, type SignedRange } from './chain.ts';
import { isCut, linkFinder, type Link } from './links.ts';
import { createPen, recall, type Pen, type SignedPart } from './sheet.ts';
import { signTable } from './sign-table.ts';
import type { KeyRoles, Validity } from './timing.ts';

/** How far the chain may outgrow its ranges before they are cut again. */
const MAX_GROWTH = 4;

export interface Signing {
  overlays: ZoneOverlays;
  roles: KeyRoles;
  validity: Validity;
  /** Gives the answers that health now gives a name with a large region, so that they are signed too. */
  planOf?: (name: SteeredName) => NamePlan | undefined;
  /** Asks `planOf` about names that have not changed, too. */
  replan?: boolean;
}

interface SignedTable extends SignedPart<SignatureTable> {
  /** A digest of the records' table. */
  source: string;
}

interface SignedOverlay extends SignedTable {
  /** A digest of which answers are signed. */
  answers: string;
  /** That depends on health. */
  followsPlan: boolean;
  owners: Name[];
  cuts: Name[];
}

/** Plain data with no secret in it. The next signing starts from it, after a restart too. */
export interface SignedZone {
  /** The keys and the validity of every signature. */
  stamp: string;
  nested: Name[];
  own: SignedTable;
  overlays: SignedOverlay[];
  chain: SignedRange[];
  denialTtl: number;
  /** How many signatures had to be made for it. */
  made: number;
}

function stampOf({ roles, validity }: Signing): string {
  const keys = [roles.signingKeys, roles.signingZone].map((some) => some.map(({ data }) => data));
  return createHash('sha256')
    .update(JSON.stringify([keys, validity]))
    .digest('base64');
}

/** The steered names that an overlay's signatures were last found to suit. */
const suited = new WeakMap<SignedOverlay, SteeredName[]>();

function* signOverlays(
  pen: Pen,
  { overlays: { contents, dealt, tables }, planOf, replan }: Signing,
  earlier: SignedOverlay[],
  current: boolean,
): Steps<SignedOverlay[]> {
  const sameDeal = earlier.length === tables.length;
  if (!sameDeal) for (const old of earlier) yield* recall(pen, old);
  const signed: SignedOverlay[] = [];
  for (const [index, records] of tables.entries()) {
    const owners = dealt[index]!;
    const names: SteeredName[] = [];
    for (const { steered } of owners) for (const at of steered) names.push(contents.names[at]!);
    const source = digestOfRecords(records);
    const old = sameDeal ? earlier[index] : undefined;
    let part = current && old?.source === source ? old : undefined;
    if (!part || (replan && part.followsPlan) || !sameItems(suited.get(part) ?? [], names)) {
      const plans = names.map((name) => (followsPlan(name) ? planOf?.(name) : undefined));
      const keys = names.map((name, number) => answersKey(name, plans[number]));
      const answers = createHash('sha256').update(keys.join(), 'latin1').digest('base64');
      if (part?.answers !== answers) {
        if (old) yield* recall(pen, old);
        const table = yield* signTable(pen, contents.zone.name, records, (number) => ({
          records: names[number]!.records.length,
          larger: largerAnswers(names[number]!, plans[number]),
        }));
        const cuts = owners.filter(isCut).map(({ name }) => name);
        const facts = { source, answers, followsPlan: names.some(followsPlan), cuts };
        part = { ...table, ...facts, owners: owners.map(({ name }) => name) };
      }
      suited.set(part, names);
      yield;
    }
    signed.push(part);
  }
  return signed;
}

function* everyName({ contents: { zone }, owners }: ZoneOverlays): Generator<Name> {
  yield* owners.keys();
  for (const { name } of listNodes(zone.records, zone.name)) if (!owners.has(name)) yield name;
}

/** Only the owners of changed overlays are looked at, unless a cut or the zone's own table changed. */
function* findLinks(
  { overlays }: Signing,
  now: Pick<SignedZone, 'own' | 'overlays' | 'nested'>,
  earlier: SignedZone | undefined,
): Steps<Link[][]> {
  const linkOf = linkFinder(overlays);
  if (earlier?.own.source === now.own.source && sameItems(earlier.nested, now.nested)) {
    const changed = (some: SignedOverlay[], others: SignedOverlay[]): SignedOverlay[] =>
      some.filter(({ source }, index) => source !== others[index]?.source);
    const before = changed(earlier.overlays, now.overlays);
    const after = changed(now.overlays, earlier.overlays);
    const cutsOf = (some: SignedOverlay[]): Name[] => some.flatMap(({ cuts }) => cuts).sort();
    const ranges = earlier.chain.map(({ links }) => links);
    const fits = rangesFor(sum(ranges.map(({ length }) => length))) <= MAX_GROWTH * ranges.length;
    if (fits && sameItems(cutsOf(before), cutsOf(after))) {
      const touched = new Set([...before, ...after].flatMap(({ owners }) => owners));
      return yield* reviseLinks(ranges, touched, linkOf);
    }
  }
  return yield* listLinks(everyName(overlays), linkOf);
}

/** Signs only what `earlier` has no signature for. A part that is unchanged stays the same object. */
export function* signZone(signing: Signing, earlier?: SignedZone): Steps<SignedZone> {
  const { zone, nested } = signing.overlays.contents;
  const pen = createPen(zone.name, signing);
  const stamp = stampOf(signing);
  const current = earlier?.stamp === stamp;
  const source = digestOfRecords(zone.records);
  yield;
  let own = earlier?.own;
  if (!own || !current || own.source !== source) {
    if (own) yield* recall(pen, own);
    own = { ...(yield* signTable(pen, zone.name, zone.records)), source };
  }
  const overlays = yield* signOverlays(pen, signing, earlier?.overlays ?? [], current);
  const ranges = yield* findLinks(signing, { own, overlays, nested }, earlier);
  const denialTtl = negativeTtl(zone.records);
  const standing = current && earlier.denialTtl === denialTtl;
  const chain = yield* signChain(pen, ranges, denialTtl, earlier?.chain ?? [], standing);
  const same =
    standing &&
    own === earlier.own &&
    sameItems(nested, earlier.nested) &&
    sameItems(overlays, earlier.overlays) &&
    sameItems(chain, earlier.chain);
  return same ? earlier : { stamp, nested, own, overlays, chain, denialTtl, made: pen.made };
}

const workerParts = new WeakMap<SignedZone, ZoneSignatures>();

/** What the workers get. */
export function signaturesOf(signed: SignedZone): ZoneSignatures {
  if (!workerParts.has(signed)) {
    workerParts.set(signed, {
      own: signed.own.table,
      overlays: signed.overlays.map(({ table }) => table),
      chain: signed.chain.map(({ table }) => table),
      denialTtl: signed.denialTtl,
    });
  }
  return workerParts.get(signed)!;
}
