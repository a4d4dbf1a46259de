import type {
  Config,
  MinHealthy,
  Policy,
  RegionIndex,
  SteeredName,
  SteeredRecord,
} from '../../model/config.ts';
import type { Name } from '../../model/name.ts';
import { maySpill, recordsByRegion } from '../../model/steered.ts';

/** In place of a partner: the A is not planned here, and is taken to be in service. */
export const FOREIGN_A = -2;

const HALF: MinHealthy = { part: 0.5 };

/** What a family has in common with those that differ only in their addresses and checks. */
interface Profile {
  profile: number;
  routing: number;
  policy: Policy;
  spill: boolean;
  minHealthy: MinHealthy;
  /** By region: the sum of its records' weights. */
  weights: number[];
  /** The positions of each region's records. */
  byRegion: [RegionIndex, number[]][];
}

/** Names with the same routing, records and checks, which always get the same plan. */
export interface Family extends Profile {
  records: SteeredRecord[];
  /** For AAAA: the family of the same names' A, or `FOREIGN_A`. */
  partner: number | undefined;
  /** Positions in `Config.names`. */
  names: number[];
}

export function findFamilies(config: Config): { families: Family[]; familyOfName: number[] } {
  const layoutOf = createInterner<Profile['byRegion']>(
    (one, other) => one.region === other.region,
    ({ region }) => `${region}`,
  );
  const profileOf = createInterner<Profile>(
    (one, other) => one.weight === other.weight && one.region === other.region,
    ({ region, weight }) => `${region} ${weight}`,
  );
  // One address can be drained, so the addresses count too.
  const positionOf = createInterner<number>(
    (one, other) =>
      one.value === other.value && one.check === other.check && one.healthy === other.healthy,
    ({ value, check, healthy }) => `${value} ${healthy} ${check}`,
  );
  const families: Family[] = [];

  function familyOf(name: SteeredName, partner?: number): number {
    const { routing, records, minHealthy = HALF } = name;
    const spill = maySpill(config, name);
    const least = 'part' in minHealthy ? minHealthy.part : -minHealthy.count;
    const profile = profileOf(`${routing} ${spill} ${least}`, records, (profile) => {
      const weights = config.regions.map(() => 0);
      for (const { region, weight } of records) weights[region]! += weight;
      const byRegion = layoutOf('', records, () => [...recordsByRegion(records)]);
      const { policy } = config.routings[routing]!;
      return { profile, routing, policy, spill, minHealthy, weights, byRegion };
    });
    return positionOf(
      `${profile.profile} ${partner}`,
      records,
      () => families.push({ records, partner, names: [], ...profile }) - 1,
    );
  }

  const familyOfName = config.names.map(() => 0);
  const ofA = new Map<Name, number>();
  config.names.forEach((name, position) => {
    if (name.type === 'A') ofA.set(name.name, (familyOfName[position] = familyOf(name)));
  });
  config.names.forEach((name, position) => {
    const partner = name.foreignA ? FOREIGN_A : ofA.get(name.name);
    if (name.type !== 'A') familyOfName[position] = familyOf(name, partner);
    families[familyOfName[position]!]!.names.push(position);
  });
  return { families, familyOfName };
}

/**
 * Gives the same value for lists of records that are alike and have the same key, and has `make`
 * number each new one. Spelling out whole lists would take most of a plan's time, so a key grows
 * only by the first record that tells its list from the one that holds that key.
 */
function createInterner<Value>(
  isAlike: (one: SteeredRecord, other: SteeredRecord) => boolean,
  spell: (record: SteeredRecord) => string,
): (key: string, records: SteeredRecord[], make: (number: number) => Value) => Value {
  const known = new Map<string, { records: SteeredRecord[]; value: Value }>();
  return (start, records, make) => {
    let key = `${start} ${records.length}`;
    for (let holder = known.get(key); holder; holder = known.get(key)) {
      let at = 0;
      while (at < records.length && isAlike(records[at]!, holder.records[at]!)) at++;
      if (at === records.length) return holder.value;
      key += `\n${at} ${spell(records[at]!)}`;
    }
    const value = make(known.size);
    known.set(key, { records, value });
    return value;
  };
}
