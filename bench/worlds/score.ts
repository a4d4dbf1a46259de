/**
 * Plays seeded random worlds against controllers, and prints how each did:
 *
 *     npx tsx bench/worlds/score.ts [--from 9000] [--worlds 160] [--only balance,three-nodes,./mine.ts]
 */
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { mean } from '../../src/model/numbers.ts';
import { printTable } from '../support/report.ts';
import { none, oracle } from './baselines.ts';
import { onThreeNodes } from './compose.ts';
import type { CreateController } from './controller.ts';
import { generate } from './generate.ts';
import { play, type Result } from './play.ts';
import balance, { spillway } from './spillway.ts';
import { STEP_S, WARM_UP_S, type World } from './world.ts';

const CONTROLLERS: Record<string, CreateController> = {
  none,
  halve: spillway({ strategy: 'halve' }),
  balance,
  'no-counts': spillway({ counts: false }),
  'three-nodes': onThreeNodes(balance),
};
/** Latency, churn and settling are judged in the worlds that pass this load with no steering. */
const STRESSED = 0.75;

const { values } = parseArgs({
  options: {
    from: { type: 'string', default: '9000' },
    worlds: { type: 'string', default: '160' },
    only: { type: 'string', default: Object.keys(CONTROLLERS).join() },
  },
});
const trials = Array.from({ length: Number(values.worlds) }, (_, at) => {
  const world = generate(Number(values.from) + at);
  return { world, unsteered: play(world, none), best: play(world, oracle) };
});

/** Seconds until the hottest server stays, for five minutes, unstressed or near the oracle's. */
function settlingS({ events, kind }: World, run: Result, best: Result): number | undefined {
  if (['steady', 'wave', 'pools'].includes(kind)) return undefined;
  const [event] = events;
  const minuteOf = ({ peaks }: Result, t: number) =>
    mean(peaks.slice(t / STEP_S, (t + 60) / STEP_S))!;
  const watchedS = ('rampS' in event ? event.rampS : 0) + 300;
  let calmS = 0;
  for (let s = 0; s < event.forS - 60 && (s - calmS < 300 || s < watchedS); s += STEP_S) {
    const t = event.at + s;
    if (minuteOf(run, t) > Math.max(STRESSED, minuteOf(best, t) + 0.1)) calmS = s + STEP_S;
  }
  return calmS >= event.forS - 300 ? Infinity : calmS;
}

function percentiles(list: (number | undefined)[], digits: number, ranks = [0.5, 0.9]): string {
  const sorted = Float64Array.from(list.filter((each) => each !== undefined)).sort();
  const shown = ranks.map(
    (rank) => sorted[Math.floor(rank * sorted.length)]?.toFixed(digits) ?? '-',
  );
  return shown.join(' / ').replaceAll('Infinity', 'never');
}

function score(controller: string, create: CreateController) {
  const runs = trials.map((trial) => ({ ...trial, run: play(trial.world, create) }));
  const stressed = runs.filter(
    ({ unsteered }) => Math.max(...unsteered.peaks.slice(WARM_UP_S / STEP_S)) > STRESSED,
  );
  const losses = runs.filter(
    ({ world }) => ['loss', 'drain'].includes(world.kind) && !world.autoscale,
  );
  const avoidable = runs.map(({ run, best }) => Math.max(0, run.over - best.over));
  return {
    controller,
    'avoidable overload %, mean / p90': `${mean(avoidable)!.toFixed(3)} / ${percentiles(avoidable, 3, [0.9])}`,
    'worse than none': runs.filter(({ run, unsteered }) => run.over > 1.2 * unsteered.over + 0.05)
      .length,
    'ms over oracle': percentiles(
      stressed.map(({ run, best }) => run.latencyMs - best.latencyMs),
      1,
    ),
    'churn an hour': percentiles(
      stressed.map(({ run }) => run.churn),
      2,
    ),
    'settling s': percentiles(
      stressed.map(({ world, run, best }) => settlingS(world, run, best)),
      0,
    ),
    'what-if error': percentiles(
      losses.map(({ run }) => run.whatIfError),
      2,
    ),
  };
}

const rows = [];
for (const name of values.only.split(',')) {
  rows.push(score(name, CONTROLLERS[name] ?? (await import(pathToFileURL(name).href)).default));
}
printTable(
  `${trials.length} worlds from seed ${values.from}; pairs are median / 90th percentile`,
  rows,
);
