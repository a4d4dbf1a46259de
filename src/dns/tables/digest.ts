import { createHash } from 'node:crypto';
import { remember } from '../../model/carry-over.ts';
import type { RecordTables } from './record-sets.ts';

const digests = new WeakMap<RecordTables, string>();

/** Equal for tables that were compiled from the same records. */
export function digestOfRecords(records: RecordTables): string {
  const { words, labels, bytes } = records;
  return remember(digests, records, () =>
    createHash('sha256').update(words).update(labels).update(bytes).digest('hex'),
  );
}
