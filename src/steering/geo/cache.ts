import { createHash } from 'node:crypto';
import { mkdir, open, readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { HOUR_MS } from '../../model/time.ts';
import { replaceFile } from '../../system/files.ts';
import { VERSION } from '../../system/package.ts';

/** Raise it whenever the layout or the meaning of anything cached changes. */
const FORMAT = 3;
/** The format, a checksum of all that follows, and the length of the header. */
const PREAMBLE_BYTES = 12;
/** The most recently used files of each kind that are kept. A geo index is named `atlas` on disk. */
const KEPT = { atlas: 4, map: 64, measured: 4, stamp: 64 };
const KEPT_BYTES_OF_A_KIND = 400 * 2 ** 20;
const ABANDONED_DRAFT_MS = HOUR_MS;

type Kind = keyof typeof KEPT;

/** Small data, and large arrays that are stored as they lie in memory. */
export interface Entry<Head> {
  head: Head;
  sections: ArrayBufferView[];
}

export function digestOf(...parts: (string | Uint8Array)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest('hex').slice(0, 32);
}

/** A file's name comes from all that its content depends on, so processes can share a folder. */
export function cachePath(directory: string, kind: Kind, key: unknown): string {
  return join(directory, `${kind}-${digestOf(JSON.stringify([FORMAT, VERSION, key]))}.bin`);
}

export function viewAs<View>(
  type: {
    new (buffer: ArrayBuffer, offset: number, length: number): View;
    BYTES_PER_ELEMENT: number;
  },
  { buffer, byteOffset, byteLength }: ArrayBufferView,
): View {
  return new type(buffer as ArrayBuffer, byteOffset, byteLength / type.BYTES_PER_ELEMENT);
}

const padding = (bytes: number): number => -bytes & 7;

function readHeader<Head>(header: Uint8Array): { head: Head; spans: [number, number][] } {
  const { head, lengths } = deserialize(header) as { head: Head; lengths: number[] };
  let end = PREAMBLE_BYTES + header.length;
  const spans = lengths.map((length): [number, number] => [(end += padding(end)), (end += length)]);
  return { head, spans };
}

/** Marks a file as used, and says whether it is there. */
export async function touch(file: string): Promise<boolean> {
  await utimes(file, new Date(), new Date()).catch(() => {});
  return stat(file).then(Boolean, () => false);
}

/** A file that is missing, torn or of another format is no entry. */
export async function readEntry<Head>(file: string): Promise<Entry<Head> | undefined> {
  try {
    const bytes = await readFile(file);
    if (bytes.readUInt32LE(0) !== FORMAT || bytes.readUInt32LE(4) !== crc32(bytes.subarray(8))) {
      return undefined;
    }
    const header = bytes.subarray(PREAMBLE_BYTES, PREAMBLE_BYTES + bytes.readUInt32LE(8));
    const { head, spans } = readHeader<Head>(header);
    await touch(file);
    return { head, sections: spans.map((span) => bytes.subarray(...span)) };
  } catch {
    return undefined;
  }
}

/** Reads bytes `from` up to `to` of a section, or to its end if that comes first. */
export type ReadSection = (section: number, from: number, to: number) => Promise<Uint8Array>;

/** Lets `look` read a few pieces of an entry that is too large to load. */
export async function peekEntry<Head, Result>(
  file: string,
  look: (head: Head, read: ReadSection) => Promise<Result>,
): Promise<Result> {
  const handle = await open(file);
  try {
    const { size } = await handle.stat();
    const read = async (from: number, to: number): Promise<Buffer> => {
      if (to > size) throw new Error(`${file} is cut short`);
      return (await handle.read(Buffer.alloc(to - from), 0, to - from, from)).buffer;
    };
    const headerBytes = (await read(0, PREAMBLE_BYTES)).readUInt32LE(8);
    const { head, spans } = readHeader<Head>(
      await read(PREAMBLE_BYTES, PREAMBLE_BYTES + headerBytes),
    );
    return await look(head, (section, from, to) => {
      const [start, end] = spans[section]!;
      return read(start + from, Math.min(end, start + to));
    });
  } finally {
    await handle.close();
  }
}

export async function writeEntry(file: string, { head, sections }: Entry<unknown>): Promise<void> {
  const header = serialize({ head, lengths: sections.map(({ byteLength }) => byteLength) });
  const preamble = Buffer.alloc(PREAMBLE_BYTES);
  preamble.writeUInt32LE(FORMAT, 0);
  preamble.writeUInt32LE(header.length, 8);
  const body: Uint8Array[] = [header];
  let end = PREAMBLE_BYTES + header.length;
  for (const section of sections) {
    body.push(new Uint8Array(padding(end)), viewAs(Uint8Array, section));
    end += padding(end) + section.byteLength;
  }
  const parts = body.filter(({ length }) => length > 0);
  preamble.writeUInt32LE(
    parts.reduce((sum, part) => crc32(part, sum), crc32(preamble.subarray(8))),
    4,
  );
  const directory = join(file, '..');
  await mkdir(directory, { recursive: true });
  await replaceFile(file, [preamble, ...parts], 0o644);
  await prune(directory);
}

async function prune(directory: string): Promise<void> {
  const files = [];
  for (const name of await readdir(directory)) {
    const [, kind, draft] = /^([a-z]+)-[\da-f]{32}\.bin(\..+\.draft)?$/.exec(name) ?? [];
    const file = join(directory, name);
    const status = kind && kind in KEPT && (await stat(file).catch(() => undefined));
    if (status) files.push({ file, kind: kind as Kind, draft, status });
  }
  const kept = new Map<Kind, number[]>();
  for (const { file, kind, draft, status } of files.sort(
    (a, b) => b.status.mtimeMs - a.status.mtimeMs,
  )) {
    const newer = kept.get(kind) ?? [];
    const unwanted = draft
      ? Date.now() - status.mtimeMs > ABANDONED_DRAFT_MS
      : newer.length >= KEPT[kind] ||
        newer.reduce((sum, size) => sum + size, 0) > KEPT_BYTES_OF_A_KIND;
    if (unwanted) await rm(file, { force: true });
    else if (!draft) kept.set(kind, [...newer, status.size]);
  }
}
