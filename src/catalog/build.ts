import { z } from 'zod';
import { DEFAULT_POOL, type Config, type Region } from '../model/config.ts';
import { sameItems } from '../model/lists.ts';
import { admit, type Admission, type Settled } from './admit.ts';
import {
  checkFences,
  checkPlacements,
  declarationsShape,
  readDeclarations,
  withoutExtensions,
  type Declarations,
} from './declarations.ts';
import { digestOf } from './digest.ts';
import { dropSteeredHints } from './hints.ts';
import { poolsWanted, readEntries } from './entries.ts';
import { merge } from './merge.ts';
import { Namespace } from './namespace.ts';
import { byPrecedence, type Findings, type Part } from './part.ts';
import { readPools, type DeclaredPool, type DeclaredPools } from './pools.ts';
import { PartReader } from './reader.ts';
import type { Root } from './root.ts';
import { checkTiers } from './tier.ts';
import { aliasTargets, readStaticRecords, staticRecordsSchema } from './static-records.ts';

/** A part is refused, whole, exactly when one of `errors` names it. */
export interface Judgement extends Findings, Admission {}

export interface BuiltCatalog extends Judgement {
  config: Config;
}

interface CheckedPart extends Findings {
  declarations?: Declarations;
  /** The pools of other parts that it was checked with. */
  borrowed: DeclaredPool[];
}

/** What can be told of a part without any other. */
interface OpenedPart {
  pools: DeclaredPools;
  wanted: string[];
  checked?: CheckedPart;
}

const partSchema = z.strictObject({ ...declarationsShape, static_records: staticRecordsSchema });
const openedParts = new WeakMap<Root, WeakMap<Part, OpenedPart>>();

function openPart(root: Root, part: Part): OpenedPart {
  const reader = new PartReader(part);
  const pools = reader.attempt(() => {
    const { pools: written } = reader.read(partSchema, [], withoutExtensions(part.data)) ?? {};
    return readPools(reader, Object.keys(written ?? {}), root.surroundings.capacityKeys);
  });
  return { pools: pools ?? new Map(), wanted: poolsWanted(part.data) };
}

/** All that can be told from a part, the root and the pools that it uses: nearly all the work. */
function checkPart(
  root: Root,
  part: Part,
  offered: DeclaredPools,
  borrowed: DeclaredPool[],
): CheckedPart {
  const reader = new PartReader(part);
  const declarations = reader.attempt(() => {
    const written = reader.read(partSchema, [], withoutExtensions(part.data));
    if (!written) return undefined;
    const { surroundings } = root;
    const pools = readPools(reader, Object.keys(written.pools), surroundings.capacityKeys);
    if (pools.has(DEFAULT_POOL)) {
      reader.report(['pools', DEFAULT_POOL], `only ${root.id} may declare the default pool`, 'key');
    }
    const usable = new Map([...offered, ...pools]);
    const entries = readEntries(reader, written.dns_records, usable);
    const own = readDeclarations(reader, entries, pools, written.rule_sets, surroundings);
    own.records = [...readStaticRecords(reader, written.static_records), ...own.records];
    own.references = [...own.references, ...aliasTargets(own.records)];
    checkTiers(
      reader,
      own,
      new Map([...borrowed.map((each) => [each.pool.name, each] as const), ...pools]),
    );
    const space = new Namespace(root.zones, [own]);
    checkPlacements(reader, space, own);
    checkFences(reader, space, own, root.settings);
    return own;
  });
  return { declarations, borrowed, errors: reader.errors, warnings: reader.warnings };
}

/** Checks each part with the pools that `lenders` declare, unless it already has been. */
function checkParts(root: Root, parts: Part[], lenders: Part[]): CheckedPart[] {
  const known = openedParts.get(root) ?? new WeakMap<Part, OpenedPart>();
  openedParts.set(root, known);
  for (const part of parts) if (!known.has(part)) known.set(part, openPart(root, part));
  const offered = new Map(root.declarations.pools);
  for (const [name, pool] of lenders.flatMap((part) => [...known.get(part)!.pools])) {
    if (!offered.has(name) && name !== DEFAULT_POOL) offered.set(name, pool);
  }
  return parts.map((part) => {
    const opened = known.get(part)!;
    const { pools, wanted, checked } = opened;
    const borrowed = wanted.flatMap((name) => (pools.has(name) ? [] : (offered.get(name) ?? [])));
    if (checked && sameItems(checked.borrowed, borrowed)) return checked;
    return (opened.checked = checkPart(root, part, offered, borrowed));
  });
}

/** A refused part lends no pool, so the parts that used one of its pools are judged again. */
function settle(
  root: Root,
  parts: Part[],
  lenders: Part[],
  settled: Settled,
): Admission & { checked: CheckedPart[] } {
  const checked = checkParts(root, parts, lenders);
  const admission = admit(
    root,
    checked.flatMap((part) => part.declarations ?? []),
    settled,
  );
  const admitted = new Set(admission.admitted.map(({ part }) => part));
  const lent = new Set(checked.flatMap(({ borrowed }) => borrowed.map(({ part }) => part)));
  const sound = lenders.filter(({ id }) => admitted.has(id) || !lent.has(id));
  if (sound.length === lenders.length) return { checked, ...admission };
  // A lender that was refused stays so, for its first cause.
  const dropped = lenders.filter((part) => !sound.includes(part));
  const rest = settle(
    root,
    parts.filter((part) => !dropped.includes(part)),
    sound,
    settled,
  );
  const causes = [...checked.flatMap((part) => part.errors), ...admission.errors].filter(
    ({ part }) => dropped.some(({ id }) => id === part),
  );
  return { ...rest, errors: [...causes, ...rest.errors] };
}

/**
 * Checks each part by itself, and admits those that agree with the ones before them.
 * The result does not depend on the order of `parts`, whose ids must differ. A part that
 * is given again with the same root, as the same object, is not checked by itself again.
 */
export function judgeParts(root: Root, parts: Part[], settled: Settled = new Set()): Judgement {
  const ordered = parts.toSorted(byPrecedence);
  const { checked, admitted, errors, dangling } = settle(root, ordered, ordered, settled);
  return {
    admitted,
    dangling,
    errors: [...checked.flatMap((part) => part.errors), ...errors],
    warnings: checked.flatMap((part) => part.warnings),
  };
}

/** `added` are regions that nothing declares. */
export function catalogOf(root: Root, admitted: Declarations[], added: Region[] = []): Config {
  const { digests, ...catalog } = merge(root.zones, admitted, added);
  const zones = root.zones.map(({ name, file }) => ({ name, file, keys: root.keys.get(name) }));
  const records = dropSteeredHints(root.zones, catalog);
  const config = { file: root.id, zones, ...catalog, records, ...root.settings };
  return { ...config, digest: digestOf(config, root.zones, digests) };
}

export function buildCatalog(root: Root, parts: Part[] = []): BuiltCatalog {
  const judgement = judgeParts(root, parts);
  return { ...judgement, config: catalogOf(root, judgement.admitted) };
}
