// The latency of answers while the main process is kept busy.
import { appendFileSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { makeFolder } from '../test/support/folder.ts';
import { writeConfig } from '../test/support/node.ts';
import { loadGeoData } from './support/geo-data.ts';
import { runLoad, writeQueries } from './support/load.ts';
import { cpuSeconds } from './support/processes.ts';
import { percent, printTable, runBenchmark, whole } from './support/report.ts';
import { reload, scrape, startBackends, startSpillway, steeringYaml } from './support/spillway.ts';
import { mixed, numbered, steeredQueries } from './support/workloads.ts';

const LOAD = { seconds: 6, rate: 10_000 };

await runBenchmark(async () => {
  const geo = loadGeoData();
  const { steered, zone } = mixed(geo);
  const yaml = steeringYaml(steered, await startBackends());
  const config = writeConfig(yaml, { 'example.com.zone': zone });
  const configText = readFileSync(config, 'utf8');
  const node = await startSpillway(config, process.env.SPILLWAY_TRANSPORT);
  const file = writeQueries(steeredQueries(geo, steered));
  const hosts = numbered('many', 100_000)
    .map((label) => `${label} A 198.51.100.2\n`)
    .join('');
  let version = 0;

  function reloadZone(records: string): Promise<void> {
    const text = `${zone}${records}version TXT ${++version}\n`;
    writeFileSync(join(dirname(config), 'example.com.zone'), text);
    return reload(node);
  }

  /** Bytes after the metadata make it a database that no cache has seen. */
  function compileDatabase(): Promise<void> {
    const database = join(makeFolder(), 'city.mmdb');
    copyFileSync(geo.database, database);
    appendFileSync(database, String(Date.now()));
    writeFileSync(config, `${configText}geoip: { database: ${database} }\n`);
    return reload(node);
  }

  const apiCall = (): Promise<unknown> =>
    node.api('POST', '/v1/regions/tokyo/load', { load_ratio: 0.5 });
  const disturbances: Record<string, () => Promise<unknown>> = {
    Nothing: () => pause(1000),
    Scrapes: () => scrape(node),
    'API calls, 50 at a time': () => Promise.all(Array.from({ length: 50 }, apiCall)),
    Reloads: () => reloadZone(''),
    'Reloads of 100,000 records': () => reloadZone(hosts),
    'Database compiles': compileDatabase,
  };

  await runLoad(node.dnsPort, file, { seconds: 1 });
  const rows = [];
  for (const [name, disturb] of Object.entries(disturbances)) {
    const before = cpuSeconds(node.child.pid!);
    const load = runLoad(node.dnsPort, file, LOAD);
    const end = performance.now() + LOAD.seconds * 1000;
    let times = 0;
    for (; performance.now() < end; times++) await disturb();
    const { sent, received, medianUs, p99Us, maxUs } = await load;
    rows.push({
      Meanwhile: name,
      Times: whole(times),
      'CPU (s)': (cpuSeconds(node.child.pid!) - before).toFixed(1),
      'Median (µs)': whole(medianUs),
      'p99 (µs)': whole(p99Us),
      'Longest (µs)': whole(maxUs),
      Loss: percent(1 - received / sent),
    });
  }
  printTable(`Answers at ${whole(LOAD.rate)} a second`, rows);
});
