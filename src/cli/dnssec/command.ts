import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf, OperatorError } from '../../model/problem.ts';
import { DAY_MS, parseDuration } from '../../model/time.ts';
import { addSurveyOptions, runSurvey, type SurveyFlags } from '../doctor/command.ts';
import { readDomain } from '../doctor/name-servers.ts';
import type { KeyFolder } from './folder.ts';
import { print, printJson } from '../print.ts';

const ALGORITHM_NUMBERS = { ECDSAP256SHA256: 13, ED25519: 15, RSASHA256: 8 };
/** BIND keeps nothing longer, and other resolvers less. */
const DEFAULT_CACHE_MS = 7 * DAY_MS;
const SPREAD = 'Copy the folder to every node within the hour, and reload each.';

interface Options extends SurveyFlags {
  keys: string;
  json?: boolean;
  algorithm?: number;
  zsk?: boolean;
  insecure?: boolean;
  maxTtl?: number;
}

function parseAlgorithm(text: string): number {
  const entries = Object.entries(ALGORITHM_NUMBERS);
  const known = entries.find((entry) => entry.map(String).includes(text.toUpperCase()));
  if (known) return known[1];
  throw new InvalidArgumentError(`Give one of ${Object.keys(ALGORITHM_NUMBERS).join(', ')}.`);
}

function parseTtl(text: string): number {
  const ttlMs = parseDuration(text);
  if (ttlMs && ttlMs <= 365 * DAY_MS) return ttlMs;
  throw new InvalidArgumentError('Give a duration such as 1h or 2d.');
}

function subcommand(
  name: string,
  step: (folder: KeyFolder, options: Options, now: number) => Promise<void> | void,
  advise: (next: string[], folder: KeyFolder) => string[],
): Command {
  return new Command(name)
    .argument('<zone>', 'the zone')
    .requiredOption('--keys <dir>', 'the folder of its keys')
    .option('--json', 'print the report as JSON')
    .action(async (zone: string, options: Options) => {
      const { KeyFolder } = await import('./folder.ts');
      const { formatKeys, reportKeys } = await import('./status.ts');
      const folder = new KeyFolder(readDomain(zone), options.keys);
      const now = Math.floor(Date.now() / 1000);
      try {
        await step(folder, options, now);
      } catch (error) {
        if (!(error as NodeJS.ErrnoException).syscall) throw error;
        throw new OperatorError(`Cannot write to ${folder.path}: ${messageOf(error)}.`);
      }
      const found = reportKeys(folder.zone, folder.read(), now);
      const report = { ...found, next: advise(found.next, folder) };
      if (options.json) printJson(report);
      else print(formatKeys(report).split('\n'));
    });
}

function initCommand(): Command {
  return subcommand(
    'init',
    async (folder, { algorithm = ALGORITHM_NUMBERS.ECDSAP256SHA256 }, now) => {
      const { init } = await import('./steps.ts');
      await init(folder, algorithm, now);
    },
    (_, { zone }) => [
      "Copy the folder to every node, name it in the zone's `dnssec: { keys: FOLDER }`, and reload each.",
      `Run \`spillway doctor ${zone}\`, which must show every server with the key.`,
      "Wait out the zone's longest TTL, so that no resolver holds an unsigned answer.",
      'Add the DS at the parent, or through the registrar.',
    ],
  )
    .description("Make a zone's first key, and print its DS")
    .option('--algorithm <name>', 'default: ECDSAP256SHA256', parseAlgorithm);
}

function rollCommand(): Command {
  const command = subcommand(
    'roll',
    async (folder, options, now) => {
      const { roll } = await import('./steps.ts');
      const cacheSeconds = Math.ceil((options.maxTtl ?? DEFAULT_CACHE_MS) / 1000);
      const survey = (): ReturnType<typeof runSurvey> => runSurvey(folder.zone, options);
      await roll(folder, { ...options, now, cacheSeconds, survey });
    },
    (next) => [SPREAD, ...next],
  )
    .description('Take the next step of a rollover, if it is safe')
    .option('--algorithm <name>', "of the new key (default: the old one's)", parseAlgorithm)
    .option('--zsk', 'replace only the ZSK')
    .addOption(new Option('--insecure', 'go insecure instead').conflicts(['zsk', 'algorithm']))
    .option(
      '--max-ttl <duration>',
      'the longest TTL of the zone and its DS (default: 7d)',
      parseTtl,
    );
  return addSurveyOptions(command);
}

export function dnssecCommand(): Command {
  const status = subcommand(
    'status',
    () => {},
    (next) => next,
  ).description('Show the keys, the DS and the next step');
  return new Command('dnssec')
    .description("Make and roll a zone's DNSSEC keys")
    .addCommand(initCommand())
    .addCommand(status)
    .addCommand(rollCommand());
}
