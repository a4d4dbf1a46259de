import { DNS_PORT, type Endpoint } from '../../model/address.ts';
import { isWithin, type Name } from '../../model/name.ts';
import { messageOf } from '../../model/problem.ts';
import { describeFailure } from '../../signals/health/index.ts';
import { addressesOf, ask, resolveThrough } from './ask.ts';
import type { NameServers, ZoneView } from './name-servers.ts';
import { askParent, findParent, type Delegation } from './parent.ts';
import { examine, MAX_NAME_SERVERS, type Examination } from './server.ts';

const MAX_ADDRESSES_OF_A_NAME = 8;

export interface SurveyOptions {
  zone: Name;
  resolvers: Endpoint[];
  /** A server of the parent zone. Without it, the resolvers find one. */
  parent?: Endpoint;
  /** Of the zone's own name servers. */
  port: number;
  timeoutMs: number;
  /** What the operator's zone file says. */
  configured?: ZoneView;
}

/** Everything that was seen, not yet judged. */
export interface Survey {
  zone: Name;
  delegation?: Delegation;
  /** Why there is no delegation to judge. */
  parentFailure?: string;
  configured?: ZoneView;
  examinations: Examination[];
  /** Name servers for which no address was found. */
  unresolved: Name[];
}

export async function survey(options: SurveyOptions): Promise<Survey> {
  const { zone, configured, port, timeoutMs } = options;
  const parent = await surveyParent(options);
  const examinations: Examination[] = [];
  const known = new Map<Name, Set<string>>();

  async function examineNew(sources: (NameServers | undefined)[]): Promise<void> {
    const given = sources.flatMap((source) => [...(source ?? [])]);
    const names = [...new Set([...known.keys(), ...given.map(([name]) => name)])];
    const examined = names.slice(0, MAX_NAME_SERVERS).map(async (name) => {
      let addresses = given.flatMap(([each, listed]) => (each === name ? listed : []));
      if (addresses.length === 0 && !known.has(name) && !isWithin(name, zone)) {
        addresses = await lookUp(name, parent.delegation, options);
      }
      const earlier = known.get(name) ?? new Set();
      const all = [...new Set([...earlier, ...addresses])].slice(0, MAX_ADDRESSES_OF_A_NAME);
      known.set(name, new Set(all));
      const fresh = all.slice(earlier.size);
      return Promise.all(fresh.map((host) => examine(zone, name, { host, port }, timeoutMs)));
    });
    examinations.push(...(await Promise.all(examined)).flat());
  }

  await examineNew([parent.delegation?.nameServers, configured?.nameServers]);
  // Resolvers also use the servers that only the zone itself names.
  await examineNew(examinations.map(({ view }) => view?.nameServers));
  const unresolved = [...known.keys()].filter((name) => known.get(name)!.size === 0).sort();
  const completed = configured && withServedAddresses(configured, examinations);
  return { zone, ...parent, configured: completed, examinations, unresolved };
}

/** A name server that has no address in the files may have one from a manifest of the API. */
function withServedAddresses(configured: ZoneView, examinations: Examination[]): ZoneView {
  const served = (name: Name): string[] =>
    examinations.map(({ view }) => view?.nameServers.get(name)).find((it) => it?.length) ?? [];
  const entries = [...configured.nameServers].map(([name, addresses]): [Name, string[]] => [
    name,
    addresses.length > 0 ? addresses : served(name),
  ]);
  return { ...configured, nameServers: new Map(entries) };
}

async function surveyParent(
  options: SurveyOptions,
): Promise<Pick<Survey, 'delegation' | 'parentFailure'>> {
  const { zone, parent, resolvers, timeoutMs } = options;
  let servers = parent ? [parent] : [];
  try {
    if (!parent) {
      const hosts = await findParent(zone, resolveThrough(resolvers, timeoutMs));
      servers = hosts.map((host) => ({ host, port: DNS_PORT }));
    }
  } catch (error) {
    return { parentFailure: `the resolver did not find its servers: ${describeFailure(error)}` };
  }
  try {
    return { delegation: await askParent(zone, servers, timeoutMs) };
  } catch (error) {
    return { parentFailure: messageOf(error) };
  }
}

/** The parent may hold the name itself, as it does in a network that no resolver can see. */
async function lookUp(
  name: Name,
  delegation: Delegation | undefined,
  { resolvers, timeoutMs }: SurveyOptions,
): Promise<string[]> {
  const server = delegation?.server;
  const held =
    server && (await addressesOf(name, (_, type) => ask({ server, name, type, timeoutMs })));
  return held?.length ? held : addressesOf(name, resolveThrough(resolvers, timeoutMs));
}
