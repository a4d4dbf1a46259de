import { serveJob } from '../system/job.ts';
import { unpackPool, type SurveyInput } from './survey-input.ts';
import { survivableLosses, type Loss } from './survivable.ts';

await serveJob(async ({ pools, nowMs }: SurveyInput) => {
  const found: Loss[][] = [];
  for (const pool of pools) found.push(await survivableLosses(unpackPool(pool, nowMs), nowMs));
  return found;
});
