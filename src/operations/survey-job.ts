import { adoptState } from '../steering/plan/index.ts';
import { serveJob } from '../system/job.ts';
import { survivableLosses, type Loss, type SurveyInput } from './survivable.ts';

await serveJob(async ({ pools, nowMs }: SurveyInput) => {
  const found: Loss[][] = [];
  for (const { saved, ...pool } of pools)
    found.push(await survivableLosses({ ...pool, state: adoptState(saved, nowMs) }, nowMs));
  return found;
});
