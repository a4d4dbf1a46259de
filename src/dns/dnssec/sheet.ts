// The words of one signed table while it is written. A signature is known by a digest of all that
// it covers, so one that an earlier table holds is copied, wherever its set has moved to.
import type { ZoneKey } from '../../model/keys.ts';
import { nameToWire, type Bytes, type Name } from '../../model/name.ts';
import { KEY_TYPES, RecordType, type ZoneRecord } from '../../model/zone.ts';
import type { Steps } from '../../model/steps.ts';
import { readRun } from '../tables/index.ts';
import { packRecord, packText, skipPacked, wordsFor } from '../wire/index.ts';
import { signBytes } from './algorithms.ts';
import { canonicalSet, labelCount, type RecordSet } from './canonical.ts';
import { HASH_BYTES, sha1Of } from './hash.ts';
import { long, short } from './key-records.ts';
import type { KeyRoles, Validity } from './timing.ts';

/** A table for the workers, with what is needed to find its signatures again. */
export interface SignedPart<Table extends { words: Int32Array } = { words: Int32Array }> {
  table: Table;
  /** The digest of each run, end to end, and where each run starts. */
  digests: Bytes;
  runs: Int32Array;
}

/** What one signing of a zone signs with. */
export interface Pen {
  apex: Bytes;
  roles: KeyRoles;
  validity: Validity;
  /** Earlier runs, by digest. */
  known: Map<Bytes, { words: Int32Array; run: number }>;
  /** How many signatures it has made. */
  made: number;
}

export function* recall(pen: Pen, { table: { words }, digests, runs }: SignedPart): Steps<void> {
  for (let at = 0; at < runs.length; at++) {
    const digest = digests.slice(at * HASH_BYTES, (at + 1) * HASH_BYTES);
    pen.known.set(digest, { words, run: runs[at]! });
    if (at % 256 === 0) yield;
  }
}

export class Sheet {
  words = new Int32Array(1024);
  /** Word 0 stays 0: the run of a set that is not signed. */
  length = 1;
  readonly #digests: Bytes[] = [];
  readonly #runs: number[] = [];
  readonly #pen: Pen;

  constructor(pen: Pen) {
    this.#pen = pen;
  }

  /** Gives where `count` new words start. */
  #take(count: number): number {
    if (this.length + count > this.words.length) {
      const words = new Int32Array(2 * (this.length + count));
      words.set(this.words);
      this.words = words;
    }
    return (this.length += count) - count;
  }

  addWords(words: ArrayLike<number>): number {
    const at = this.#take(words.length);
    this.words.set(words, at);
    return at;
  }

  addText(text: Bytes): number {
    const at = this.#take(wordsFor(text.length));
    packText(this.words, at, text);
    return at;
  }

  addRecord(type: number, data: Bytes): number {
    const at = this.#take(1 + wordsFor(data.length));
    packRecord(this.words, at, type, data);
    return at;
  }

  /** Adds the run of a set's signatures. */
  addRun(set: RecordSet): number {
    const pen = this.#pen;
    const keys = KEY_TYPES.includes(set.type) ? pen.roles.signingKeys : pen.roles.signingZone;
    const records = canonicalSet(set);
    const heads = keys.map((key) => signatureHead(pen, key, set));
    // Two keys may have one tag.
    const covered = keys.reduce((text, key, at) => key.data.slice(-8) + heads[at]! + text, records);
    const digest = sha1Of(covered);
    const known = pen.known.get(digest);
    this.#digests.push(digest);
    this.#runs.push(this.length);
    if (known) return this.addWords(known.words.subarray(known.run, endOfRun(known)));
    const run = this.#take(1);
    this.words[run] = keys.length;
    keys.forEach((key, index) => {
      const signature = signBytes(key, Buffer.from(heads[index]! + records, 'latin1'));
      this.addRecord(RecordType.RRSIG, heads[index]! + signature.toString('latin1'));
    });
    pen.made += keys.length;
    return run;
  }

  finish<Rest>(rest: Rest): SignedPart<Rest & { words: Int32Array }> {
    return {
      table: { ...rest, words: this.words.slice(0, this.length) },
      digests: this.#digests.join(''),
      runs: Int32Array.from(this.#runs),
    };
  }
}

export function createPen(apex: Name, { roles, validity }: Pick<Pen, 'roles' | 'validity'>): Pen {
  return { apex: nameToWire(apex), roles, validity, known: new Map(), made: 0 };
}

/** The RRSIG records of one set, made at once. */
export function signSet(
  apex: Name,
  period: Pick<Pen, 'roles' | 'validity'>,
  records: ZoneRecord[],
): ZoneRecord[] {
  const { name, type, ttl } = records[0]!;
  const sheet = new Sheet(createPen(apex, period));
  const data = records.map((record) => record.data);
  const run = sheet.addRun({ owner: nameToWire(name), type, ttl, data });
  return readRun({ name, ttl }, sheet.words, run);
}

function endOfRun({ words, run }: { words: Int32Array; run: number }): number {
  let end = run + 1;
  for (let left = words[run]!; left > 0; left--) end = skipPacked(words, end);
  return end;
}

/** The data of an RRSIG record, up to the signature. */
function signatureHead({ apex, validity }: Pen, key: ZoneKey, set: RecordSet): Bytes {
  const kind = short(set.type) + String.fromCharCode(key.algorithm, labelCount(set.owner));
  const times = long(validity.expiration) + long(validity.inception);
  return kind + long(set.ttl) + times + short(key.tag) + apex;
}
