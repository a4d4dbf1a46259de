import { createHash } from 'node:crypto';
import type { RecordTables } from './record-sets.ts';

const digests = new WeakMap<RecordTables, string>();

/** Equal for tables that were compiled from the same records. */
export function digestOfRecords(records: RecordTables): string {
  if (!digests.has(records)) {
    const { words, labels, bytes } = records;
    digests.set(
      records,
      createHash('sha256').update(words).update(labels).update(bytes).digest('hex'),
    );
  }
  return digests.get(records)!;
}
