// The NSEC3 chain, in ranges. A name that comes or goes rebuilds its own range, and the one before
// if it is the first there.
import { sameItems } from '../../model/lists.ts';
import type { Bytes, Name } from '../../model/name.ts';
import { RecordType } from '../../model/zone.ts';
import type { Steps } from '../../model/steps.ts';
import { LINK_WORDS, rangeOf, type ChainRange } from '../tables/index.ts';
import { SHA1_WORDS } from '../wire/index.ts';
import { NSEC3_PARAMETERS } from './key-records.ts';
import { HASH_BYTES } from './hash.ts';
import { bitmapsOf, hashName, type Link } from './links.ts';
import { recall, Sheet, type Pen, type SignedPart } from './sheet.ts';

/** On average, at most, when the ranges are cut. */
const LINKS_PER_RANGE = 64;
const MAX_RANGES = 2 ** 15;
const BASE_32 = '0123456789abcdefghijklmnopqrstuv';

export interface SignedRange extends SignedPart<ChainRange> {
  links: Link[];
  /** The hash after its last. */
  next: Bytes;
}

type LinkOf = (name: Name) => Link | undefined;

function wordOf(hash: Bytes, word: number): number {
  let value = 0;
  for (let at = 4 * word; at < 4 * word + 4; at++) value = (value << 8) | hash.charCodeAt(at);
  return value;
}

function labelOf(hash: Bytes): Bytes {
  let label = '\x20';
  for (let bit = 0; bit < 8 * HASH_BYTES; bit += 5) {
    const pair = (hash.charCodeAt(bit >> 3) << 8) | hash.charCodeAt((bit >> 3) + 1);
    label += BASE_32[(pair >> (11 - (bit & 7))) & 31]!;
  }
  return label;
}

/** The owner of a name's NSEC3 record. */
export function hashedOwner(apex: Name, name: Name): Name {
  return `${labelOf(hashName(name)).slice(1)}.${apex}`;
}

export function rangesFor(links: number): number {
  let count = 1;
  while (count * LINKS_PER_RANGE < links && count < MAX_RANGES) count *= 2;
  return count;
}

/** The links of all these names, by range. */
export function* listLinks(names: Iterable<Name>, linkOf: LinkOf): Steps<Link[][]> {
  const links: Link[] = [];
  for (const name of names) {
    const link = linkOf(name);
    if (link) links.push(link);
    yield;
  }
  const ranges = Array.from({ length: rangesFor(links.length) }, (): Link[] => []);
  for (const link of links) {
    ranges[rangeOf(wordOf(link, 0), ranges.length)]!.push(link);
    yield;
  }
  for (const range of ranges) {
    range.sort();
    yield;
  }
  return ranges;
}

/** The earlier links, but for those of `names`. A range that they leave alone stays the same list. */
export function* reviseLinks(earlier: Link[][], names: Set<Name>, linkOf: LinkOf): Steps<Link[][]> {
  const ranges = [...earlier];
  for (const name of names) {
    const link = linkOf(name);
    const hash = link?.slice(0, HASH_BYTES) ?? hashName(name);
    const index = rangeOf(wordOf(hash, 0), ranges.length);
    if (!link || !ranges[index]!.includes(link)) {
      const others = ranges[index]!.filter((each) => !each.startsWith(hash));
      ranges[index] = link ? [...others, link].sort() : others;
    }
    yield;
  }
  return ranges;
}

function* signRange(pen: Pen, links: Link[], next: Bytes, ttl: number): Steps<SignedRange> {
  const sheet = new Sheet(pen);
  const index = new Int32Array(links.length * LINK_WORDS);
  for (const [at, link] of links.entries()) {
    const label = labelOf(link.slice(0, HASH_BYTES));
    const following = (links[at + 1] ?? next).slice(0, HASH_BYTES);
    for (let word = 0; word < SHA1_WORDS; word++)
      index[at * LINK_WORDS + word] = wordOf(link, word);
    index[at * LINK_WORDS + SHA1_WORDS] = sheet.addText(label);
    const lastForm = sheet.addWords([0]);
    for (const bitmap of bitmapsOf(link)) {
      const data = NSEC3_PARAMETERS + String.fromCharCode(HASH_BYTES) + following + bitmap;
      const form = sheet.addRecord(RecordType.NSEC3, data);
      sheet.addRun({ owner: label + pen.apex, type: RecordType.NSEC3, ttl, data: [data] });
      sheet.words[lastForm] = form;
    }
    yield;
  }
  return { ...sheet.finish({ links: index }), links, next };
}

/** `current` says that the `earlier` ranges have the present keys, validity and TTL. */
export function* signChain(
  pen: Pen,
  ranges: Link[][],
  ttl: number,
  earlier: SignedRange[],
  current: boolean,
): Steps<SignedRange[]> {
  const sameCuts = earlier.length === ranges.length;
  if (!sameCuts) for (const range of earlier) yield* recall(pen, range);
  const signed: SignedRange[] = [];
  let after = ranges.find(({ length }) => length > 0)![0]!;
  for (let index = ranges.length - 1; index >= 0; index--) {
    const links = ranges[index]!;
    const old = sameCuts ? earlier[index] : undefined;
    const sameLinks = old && (old.links === links || sameItems(old.links, links));
    if (current && sameLinks && after.startsWith(old.next)) {
      signed.push(old);
    } else {
      if (old) yield* recall(pen, old);
      signed.push(yield* signRange(pen, links, after.slice(0, HASH_BYTES), ttl));
    }
    after = links[0] ?? after;
  }
  return signed.reverse();
}
