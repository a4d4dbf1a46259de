// usage: soak.ts [DURATION [mixed]]. Memory under queries, flapping health, reloads and scrapes.
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { formatDuration, parseDuration } from '../src/model/time.ts';
import { loadGeoData } from './support/geo-data.ts';
import { runLoad, writeQueries } from './support/load.ts';
import { residentMegabytes } from './support/processes.ts';
import { REGIONS } from './support/regions.ts';
import { median, printTable, runBenchmark, whole } from './support/report.ts';
import { reload, scrape, startBackends, startSpillway, writeWorkload } from './support/spillway.ts';
import { mixed, oneName } from './support/workloads.ts';

const RATE = 10_000;
const FLAP_SECONDS = 3;
const RELOAD_SECONDS = 10;
const ROWS = 10;

const [duration = '10m', size = 'one'] = process.argv.slice(2);
const seconds = (parseDuration(duration) ?? NaN) / 1000;
if (!(seconds >= ROWS && seconds <= 3600)) throw new Error('Give a duration from 10s to 1h');

await runBenchmark(async () => {
  const workload = (size === 'mixed' ? mixed : oneName)(loadGeoData());
  const backends = await startBackends();
  const config = writeWorkload(workload, backends);
  // The first start fills the cache of the compiled database.
  await (await startSpillway(config)).stop();
  const node = await startSpillway(config, process.env.SPILLWAY_TRANSPORT);
  const load = runLoad(node.dnsPort, writeQueries(workload.queries), { seconds, rate: RATE });

  const sizes: number[][] = Array.from({ length: ROWS }, () => []);
  const began = performance.now();
  for (let second = 0; second < seconds; second++) {
    sizes[Math.floor((second / seconds) * ROWS)].push(residentMegabytes(node.child.pid!));
    if (second % FLAP_SECONDS === 0) {
      backends.down.clear();
      backends.down.add(REGIONS[(second / FLAP_SECONDS) % REGIONS.length].name);
      await scrape(node);
    }
    if (second % RELOAD_SECONDS === RELOAD_SECONDS - 1) {
      const zone = `${workload.zone}version TXT ${second}\n`;
      writeFileSync(join(dirname(config), 'example.com.zone'), zone);
      await reload(node);
    }
    await pause(Math.max(0, began + (second + 1) * 1000 - performance.now()));
  }

  const { sent, received } = await load;
  printTable(
    `Soak: ${workload.title}, ${whole(sent)} queries, ${whole(sent - received)} lost`,
    sizes.map((part, index) => ({
      Until: formatDuration(((index + 1) * seconds * 1000) / ROWS),
      'Median memory (MB)': whole(median(part)),
      'Highest (MB)': whole(Math.max(...part)),
    })),
  );
});
