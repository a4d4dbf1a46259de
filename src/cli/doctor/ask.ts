import { canonicalAddress, type Endpoint } from '../../model/address.ts';
import type { Name } from '../../model/name.ts';
import { queryDns, type DnsQuery, type DnsRecord, type DnsReply } from '../../dns/client/index.ts';
import { sortedSet } from './name-servers.ts';

export const ADDRESS_TYPES = ['A', 'AAAA'];

/** Asks as a resolver would: over UDP, and again over TCP if the reply is truncated. */
export async function ask(query: DnsQuery): Promise<DnsReply> {
  const reply = await queryDns(query);
  return reply.flags.includes('tc') && !query.tcp ? queryDns({ ...query, tcp: true }) : reply;
}

export function valuesOf(records: DnsRecord[], name: Name, ...types: string[]): string[] {
  return sortedSet(
    records
      .filter((record) => record.name === name && types.includes(record.type))
      .map(({ value }) => canonicalAddress(value) ?? value),
  );
}

export type Resolve = (name: Name, type: string) => Promise<DnsReply>;

/** Takes the first resolver that gives an answer or a denial. */
export function resolveThrough(resolvers: Endpoint[], timeoutMs: number): Resolve {
  return async (name, type) => {
    let failure: unknown = new Error('no resolver is configured');
    for (const server of resolvers) {
      try {
        const reply = await ask({ server, name, type, recursive: true, timeoutMs });
        if (reply.rcode === 'NOERROR' || reply.rcode === 'NXDOMAIN') return reply;
        failure = new Error(`the reply is ${reply.rcode}`);
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  };
}

/** An alias gives none: resolvers do not follow one for a name server (RFC 2181, section 10.3). */
export async function addressesOf(name: Name, resolve: Resolve): Promise<string[]> {
  const replies = await Promise.allSettled(ADDRESS_TYPES.map((type) => resolve(name, type)));
  const answers = replies.flatMap((each) =>
    each.status === 'fulfilled' ? each.value.answers : [],
  );
  return valuesOf(answers, name, ...ADDRESS_TYPES);
}
