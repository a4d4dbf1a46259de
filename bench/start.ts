// From launch to the first steered answer, with the compiled database in the cache.
import { cleanUp } from '../test/support/clean-up.ts';
import { freePort } from '../test/support/ports.ts';
import { loadGeoData } from './support/geo-data.ts';
import { residentMegabytes } from './support/processes.ts';
import { median, printTable, runBenchmark, whole } from './support/report.ts';
import { firstAnswer } from './support/queries.ts';
import { startBackends, startSpillway, writeWorkload } from './support/spillway.ts';
import { mixed, oneName } from './support/workloads.ts';

const STARTS = 7;

await runBenchmark(async () => {
  const geo = loadGeoData();
  const rows = [];
  for (const workload of [oneName(geo), mixed(geo)]) {
    const config = writeWorkload(workload, await startBackends());
    await (await startSpillway(config)).stop();
    const [times, sizes]: number[][] = [[], []];
    while (times.length < STARTS) {
      const port = await freePort();
      const began = performance.now();
      const starting = startSpillway(config, undefined, port);
      await firstAnswer(port, `${workload.steered[0]}.example.com`);
      times.push(performance.now() - began);
      const node = await starting;
      sizes.push(residentMegabytes(node.child.pid!));
      await node.stop();
    }
    rows.push({
      Configuration: workload.title,
      'Median (ms)': whole(median(times)),
      'Longest (ms)': whole(Math.max(...times)),
      'Memory when ready (MB)': whole(median(sizes)),
    });
    await cleanUp();
  }
  printTable('Warm start, with the first round of health checks', rows);
});
