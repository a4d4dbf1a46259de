import { serveJob } from '../system/job.ts';
import { unpackPools, type SurveyInput } from './survey-input.ts';
import { survivableLosses, type Loss } from './survivable.ts';

await serveJob(async (input: SurveyInput, pieces) => {
  const found: Loss[][] = [];
  for (const pool of unpackPools(input, pieces))
    found.push(await survivableLosses(pool, input.nowMs));
  return found;
});
