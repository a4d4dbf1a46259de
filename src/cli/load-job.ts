import { compileZones } from '../answer/zones.ts';
import { loadConfiguration } from '../config/load.ts';
import type { Loaded } from '../control/reloader.ts';
import { threadJob } from '../system/thread.ts';

await threadJob((file: string): Loaded => {
  const { config, zones, warnings } = loadConfiguration(file);
  return { config, zones: compileZones(zones, config), warnings };
});
