import { Command } from 'commander';
import { formatProblem } from '../model/problem.ts';
import { loadFiles } from './load-files.ts';
import {
  cacheDirectoryOf,
  cacheDirectoryOption,
  configOption,
  stateDirectoryOption,
} from './options.ts';

export function checkCommand(): Command {
  return new Command('check')
    .description('Load everything that serve would, and open no socket')
    .addOption(configOption())
    .addOption(stateDirectoryOption())
    .addOption(cacheDirectoryOption())
    .action(async (options: { config: string; stateDir: string; cacheDir?: string }) => {
      const { config, warnings } = await loadFiles(options.config);
      for (const warning of warnings)
        console.error(formatProblem({ ...warning, message: `warning: ${warning.message}` }));
      const { compileMap } = await import('../geo/compile.ts');
      await compileMap({ config, cacheDirectory: cacheDirectoryOf(options) });
      const { zones, names, regions, checks, digest } = config;
      console.log(
        `OK. Zones: ${zones.length}, steered names: ${names.length}, regions: ${regions.length}, ` +
          `health checks: ${checks.length}, digest: ${digest}`,
      );
    });
}
