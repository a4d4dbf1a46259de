import { getServers } from 'node:dns';
import { Command, InvalidArgumentError } from 'commander';
import { readDomain, viewOfZone, type ZoneView } from './name-servers.ts';
import type { Survey } from './survey.ts';
import { DNS_PORT, parseServer, type Endpoint } from '../../model/address.ts';
import type { Name } from '../../model/name.ts';
import { OperatorError } from '../../model/problem.ts';
import { parseDuration } from '../../model/time.ts';
import { print, printJson } from '../print.ts';

const DEFAULT_TIMEOUT_MS = 3000;
const MAX_TIMEOUT_MS = 60_000;

export interface SurveyFlags {
  parent?: Endpoint;
  resolver?: Endpoint;
  port: number;
  timeout?: number;
}

interface DoctorOptions extends SurveyFlags {
  config?: string;
  json?: boolean;
}

export function addSurveyOptions(command: Command): Command {
  return command
    .option('--parent <addr:port>', 'a server of the parent zone (default: looked up)', readServer)
    .option('--resolver <addr:port>', "finds names (default: the system's)", readServer)
    .option('--port <port>', "the port of the zone's name servers", parsePort, DNS_PORT)
    .option('--timeout <duration>', 'the wait for each reply (default: 3s)', parseTimeout);
}

export function doctorCommand(): Command {
  return addSurveyOptions(new Command('doctor'))
    .description('Check a delegation, and each of its name servers, from outside')
    .argument('<zone>', 'the delegated zone')
    .option('--config <file>', 'also compare with the zone file of this configuration')
    .option('--json', 'print the report as JSON')
    .action(runDoctor);
}

export async function runSurvey(
  zone: Name,
  flags: SurveyFlags,
  configured?: ZoneView,
): Promise<Survey> {
  const { survey } = await import('./survey.ts');
  return survey({
    zone,
    parent: flags.parent,
    resolvers: flags.resolver ? [flags.resolver] : getServers().map(readServer),
    port: flags.port,
    timeoutMs: flags.timeout ?? DEFAULT_TIMEOUT_MS,
    configured,
  });
}

async function runDoctor(zoneText: string, options: DoctorOptions): Promise<void> {
  const zone = readDomain(zoneText);
  const { formatReport, reportOf } = await import('./report.ts');
  const configured = options.config ? await readConfigured(zone, options.config) : undefined;
  const report = reportOf(await runSurvey(zone, options, configured));
  if (options.json) printJson(report);
  else print(formatReport(report).split('\n'));
  process.exitCode = report.ok ? 0 : 1;
}

async function readConfigured(name: Name, file: string): Promise<ZoneView | undefined> {
  const { loadConfiguration, withIncluded } = await import('../../catalog/sources/index.ts');
  const { zones, root } = loadConfiguration(file);
  const { config } = withIncluded(root);
  const zone = zones.find((each) => each.name === name);
  if (zone) {
    const view = viewOfZone({ ...zone, records: [...zone.records, ...config.records] });
    const hasOwnSerial = config.transfers?.some((each) => each.zone === name && each.secondaries);
    return hasOwnSerial ? { nameServers: view.nameServers } : view;
  }
  // A zone that has a primary has no file to compare with.
  if (config.zones.some((each) => each.name === name)) return undefined;
  const names = config.zones.map((each) => each.name).join(', ');
  throw new OperatorError(`${file} has no zone ${name}. It has ${names}.`);
}

function readServer(text: string): Endpoint {
  const server = parseServer(text);
  if (server) return server;
  throw new InvalidArgumentError('Give an IP address, with a port unless it is 53.');
}

function parsePort(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError('Give a number from 1 to 65535.');
}

function parseTimeout(text: string): number {
  const timeoutMs = parseDuration(text);
  if (timeoutMs && timeoutMs <= MAX_TIMEOUT_MS) return timeoutMs;
  throw new InvalidArgumentError('Give a duration of up to a minute, such as 500ms or 5s.');
}
