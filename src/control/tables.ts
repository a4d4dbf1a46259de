import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { compileChallenges } from '../answer/challenges.ts';
import { compileSteering } from '../answer/steering.ts';
import type { Tables } from '../answer/tables.ts';
import type { Challenge } from '../model/zone.ts';
import type { Situation } from './situation.ts';

const COOKIE_SECRET_BYTES = 16;

type TableBuilder = (situation: Situation, challenges: Challenge[]) => Tables | undefined;

/** Compiles only the parts whose inputs changed, and gives nothing if none did. */
export function createTableBuilder(nodeId: string): TableBuilder {
  const ownSecret = randomBytes(COOKIE_SECRET_BYTES).toString('hex');
  let last: { situation: Situation; challenges: Challenge[]; tables: Tables } | undefined;

  return (situation, challenges) => {
    const { config, zones, compiled, plan } = situation;
    const kept =
      last?.situation.config === config && last.situation.zones === zones ? last : undefined;
    const sameSteering =
      kept?.situation.compiled === compiled && kept.situation.plan.steering === plan.steering;
    const sameChallenges = kept !== undefined && isDeepStrictEqual(kept.challenges, challenges);
    if (sameSteering && sameChallenges) return undefined;

    const cookieSecret = config.dns.cookieSecret ?? ownSecret;
    const tables: Tables = {
      generation: (last?.tables.generation ?? 0) + 1,
      settings: kept?.tables.settings ?? { ...config.dns, cookieSecret, nodeId },
      zones,
      map: compiled.map,
      steering: sameSteering
        ? kept.tables.steering
        : compileSteering(config, compiled.groups, plan.steering),
      challenges: sameChallenges ? kept.tables.challenges : compileChallenges(zones, challenges),
    };
    last = { situation, challenges, tables };
    return tables;
  };
}
