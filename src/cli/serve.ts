import { Command } from 'commander';
import { addServerOptions, configOption, type ServerOptions } from './options.ts';

export function serveCommand(): Command {
  return addServerOptions(
    new Command('serve').description('Run a name server').addOption(configOption()),
  ).action(async (options: ServerOptions & { config: string }) => {
    const { runServer } = await import('./daemons/run-server.ts');
    await runServer(options);
  });
}
