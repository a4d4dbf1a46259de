import type { Token } from '../model/config.ts';
import { startWorkers } from '../serve/workers.ts';
import { createLog } from '../system/log.ts';
import { loadFiles } from './load-files.ts';
import type { RunningNode } from './node.ts';
import type { ServerOptions } from './options.ts';
import { handleSignals } from './signals.ts';

export interface RunOptions extends ServerOptions {
  config: string;
  /** Where drains and other facts are kept, if not in the state folder itself. */
  storeDirectory?: string;
  extraTokens?: Token[];
}

/** Resolves once DNS is answered. The node then runs until a signal ends the process. */
export async function runServer(options: RunOptions): Promise<RunningNode> {
  // The files, the workers and the node's own modules each take a while to load, so all start now.
  const loading = loadFiles(options.config);
  const log = createLog(options.logLevel);
  const workers = startWorkers({ count: options.workers, log });
  const starting = Promise.all([import('./node.ts'), loading]).then(([{ startNode }, loaded]) =>
    startNode(options, loaded, workers, log),
  );
  handleSignals(starting, log);
  return starting;
}
