// A query's two reads of the client map nearly always miss the processor's cache, and took a third of
// an answer's time. So a batch's are started together, ahead of the answers. A wrong guess only costs time.
import { warmGroups } from '../../steering/map/index.ts';
import type { Tables } from '../tables/index.ts';
import { HEADER_BYTES, OptionCode, pointAt, skipName } from '../wire/index.ts';
import type { Responder } from './responder.ts';

/** The question's type and class, and the head of the OPT. */
const BEFORE_OPTIONS = 4 + 11;
/** The option's code and length, the family, two prefix lengths, and three bytes of address. */
const SUBNET_BYTES = 11;

const heads = new Int32Array(64);

/** Queries that arrived together, each at the start of a slot. */
export interface Batch {
  queries: Uint8Array;
  slotBytes: number;
  lengths: Int32Array;
}

export function foreseeClients(
  { map }: Tables,
  { query, routing }: Responder,
  { queries, slotBytes, lengths }: Batch,
  count: number,
): void {
  if (count < 2 || routing >= map.unlocated.length) return;
  pointAt(query, queries);
  const { view } = query;
  let found = 0;
  for (let slot = 0; slot < count && found < heads.length; slot++) {
    const end = slot * slotBytes + lengths[slot]!;
    const question = skipName(queries, slot * slotBytes + HEADER_BYTES, end);
    for (let at = question + BEFORE_OPTIONS; question > 0 && at + SUBNET_BYTES <= end;) {
      const option = view.getInt32(at);
      if (option >> 16 === OptionCode.SUBNET) {
        heads[found++] = (view.getInt32(at + 7) << 8) | (queries[at + 5] === 2 ? 1 : 0);
        break;
      }
      at += 4 + (option & 0xffff);
    }
  }
  warmGroups(map, routing, heads, found);
}
