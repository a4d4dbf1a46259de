import { domainToUnicode } from 'node:url';
import { z } from 'zod';
import type { Snapshot } from '../../control/index.ts';
import { canonicalAddress } from '../../model/address.ts';
import { DEFAULT_POOL } from '../../model/config.ts';
import { parseName, type Name } from '../../model/name.ts';
import { createBreather } from '../../system/breathe.ts';
import { recordView, type RecordView } from './records.ts';

type Records = RecordView['records'];

const isHeld = ({ healthy, weight, effective_weight }: Records[number]): boolean =>
  healthy && effective_weight < weight;

const STATES = {
  failing: (records) => records.some(({ healthy }) => !healthy),
  giving_way: (_, { giving_way }) => giving_way !== null,
  unknown: (records) => records.some(({ health }) => health === 'unknown'),
  held: (records, { withdrawn }) => withdrawn || records.some(isHeld),
  up: (records) => records.every((record) => record.health === 'up' && !isHeld(record)),
} satisfies Record<string, (records: Records, name: RecordView) => boolean>;

const word = z.string().trim().toLowerCase();

export const recordFilterSchema = z.strictObject({
  search: z.string().default('').describe('A part of the name, in any script'),
  pool: word.optional(),
  region: word.optional().describe('Only names with a record there'),
  address: word
    .optional()
    .describe("A record's whole address, or the start of it or of its host name"),
  state: word
    .pipe(z.enum(Object.keys(STATES) as (keyof typeof STATES)[]))
    .optional()
    .describe('Judged by the records that `region` and `address` leave'),
});

/** A part of a label in another script is no part of its ASCII form, so both forms are searched. */
function nameMatcher(search: string): (name: Name) => boolean {
  const typed = search.trim().toLowerCase().normalize('NFKC');
  const part = parseName(search) ?? typed;
  return (name) =>
    name.includes(part) || (name.includes('xn--') && domainToUnicode(name).includes(typed));
}

/** A whole address is matched exactly, so that 192.0.2.1 does not find 192.0.2.10. */
function valueMatcher(typed = ''): (record: { value: string; host?: string }) => boolean {
  const exact = canonicalAddress(typed);
  return ({ value, host }) =>
    exact ? value === exact : value.startsWith(typed) || !!host?.startsWith(typed);
}

/** Of these positions in `Config.names`, those that pass. */
export async function filterNames(
  snapshot: Snapshot,
  positions: number[],
  { search, pool, region, address, state }: z.infer<typeof recordFilterSchema>,
): Promise<number[]> {
  const { names, regions } = snapshot.config;
  const [hasName, hasValue] = [nameMatcher(search), valueMatcher(address)];
  const breathe = createBreather();
  function passes(position: number): boolean {
    const { name, records, pool: own = DEFAULT_POOL } = names[position]!;
    if (!hasName(name) || (pool && pool !== own)) return false;
    const isMeant = (_: unknown, at: number): boolean =>
      (!region || regions[records[at]!.region]!.name === region) && hasValue(records[at]!);
    if ((region || address) && !records.some(isMeant)) return false;
    if (!state) return true;
    const view = recordView(snapshot, position);
    return STATES[state](view.records.filter(isMeant), view);
  }
  const found: number[] = [];
  for (const position of positions) {
    if (passes(position)) found.push(position);
    if (breathe.isDue()) await breathe();
  }
  return found;
}
