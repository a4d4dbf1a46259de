import { existsSync, readdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { DEFAULT_POOL, type Config } from '../model/config.ts';
import { didYouMean } from '../model/nearest.ts';
import { OperatorError } from '../model/problem.ts';
import { parseDuration } from '../model/time.ts';
import { packagePath } from '../system/package.ts';
import { configOption } from './options.ts';
import { print } from './print.ts';

const SHIPPED = packagePath('scenarios');

interface Options {
  config: string;
  pool?: string;
  ttl?: number;
  json?: boolean;
  html?: string;
}

export function simulateCommand(): Command {
  return new Command('simulate')
    .description('Play a traffic scenario against a configuration')
    .argument('<scenario>', 'a scenario file, or the name of a shipped one')
    .addOption(configOption())
    .option('--pool <name>', 'the pool to play it against (default: the only one, or "default")')
    .option('--ttl <duration>', 'give every name this TTL instead of its own', parseTtl)
    .option('--json', 'print JSON, with the load over time')
    .option('--html <file>', 'also write a page of charts')
    .addHelpText('after', () => `\nShipped scenarios:\n  ${shippedNames().join('\n  ')}`)
    .action(run);
}

function parseTtl(text: string): number {
  const seconds = (parseDuration(text) ?? 0) / 1000;
  if (seconds >= 1) return seconds;
  throw new InvalidArgumentError('Give a duration of a second or more, such as 30s or 5m.');
}

function shippedNames(): string[] {
  return readdirSync(SHIPPED).map((file) => basename(file, '.yaml'));
}

function findScenario(word: string): string {
  if (shippedNames().includes(word.toLowerCase()))
    return join(SHIPPED, `${word.toLowerCase()}.yaml`);
  if (existsSync(word)) return word;
  throw new OperatorError(
    `${word} is neither a file nor a shipped scenario (${shippedNames().join(', ')}).`,
  );
}

/** Pools share no capacity, so each is a world of its own. */
async function configOfPool(config: Config, chosen: string | undefined): Promise<Config> {
  const { viewPools } = await import('../catalog/index.ts');
  const views = viewPools(
    config,
    config.routings.map(() => []),
  );
  const used = views.filter((view) => view.config.names.length > 0).map(({ name }) => name);
  const name = chosen?.toLowerCase() ?? (used.length === 1 ? used[0]! : DEFAULT_POOL);
  const view = views.find((each) => each.name === name);
  if (!view)
    throw new OperatorError(
      `There is no pool named ${JSON.stringify(chosen)}${didYouMean(name, used)}`,
    );
  if (used.length === 0 || used.includes(name)) return view.config;
  throw new OperatorError(`Pool ${name} has no records. Give --pool one of ${used.join(', ')}.`);
}

async function run(word: string, options: Options): Promise<void> {
  const { MEGABYTE } = await import('../catalog/index.ts');
  const { causeOf, loadConfiguration, readBoundedText, withIncluded } =
    await import('../catalog/sources/index.ts');
  const { parseScenario } = await import('./scenario.ts');
  const { renderPage, renderTable, simulate } = await import('../steering/simulate/index.ts');

  const file = findScenario(word);
  let text: string;
  try {
    text = readBoundedText(file, MEGABYTE);
  } catch (error) {
    throw new OperatorError(`Cannot read ${file}: ${causeOf(error)}.`);
  }
  const loaded = await configOfPool(
    withIncluded(loadConfiguration(options.config).root).config,
    options.pool,
  );
  const names = loaded.names.map((name) => ({ ...name, ttl: options.ttl ?? name.ttl }));
  const config = { ...loaded, names };
  const simulation = simulate(config, parseScenario(text, file, config));
  print(options.json ? [JSON.stringify(simulation)] : renderTable(simulation).split('\n'));
  if (options.html === undefined) return;
  await writeFile(options.html, renderPage(simulation)).catch((error: unknown) => {
    throw new OperatorError(`Cannot write ${options.html}: ${causeOf(error)}.`);
  });
}
