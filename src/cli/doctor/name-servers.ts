import { formatAddress, networkContains, parseAddress, parseNetwork } from '../../model/address.ts';
import { isWithin, nameFromWire, parseName, type Name } from '../../model/name.ts';
import { OperatorError } from '../../model/problem.ts';
import { RecordType, type Zone } from '../../model/zone.ts';

const DOCUMENTATION_NETWORKS = [
  '192.0.2.0/24',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '2001:db8::/32',
].map((text) => parseNetwork(text)!);

/** A zone's NS names as one source tells them, each with the addresses that it gives. */
export type NameServers = Map<Name, string[]>;

export function isDocumentationAddress(text: string): boolean {
  const address = parseAddress(text)!;
  return DOCUMENTATION_NETWORKS.some((network) => networkContains(network, address));
}

export function sortedSet(values: Iterable<string>): string[] {
  return [...new Set(values)].sort();
}

/** Reads the name of a zone or a host as people type it, in any script. */
export function readDomain(text: string): Name {
  const name = parseName(text);
  const labels = name?.split('.') ?? [];
  if (name && labels.every((label) => /^\w([\w-]*\w)?$/.test(label)) && !parseAddress(name)) {
    return name;
  }
  throw new OperatorError(
    `${JSON.stringify(text)} is not a domain name. Give one like example.com: letters, digits ` +
      'and inner hyphens, with at most 63 between dots and 253 in all.',
  );
}

function addressRecords(zone: Name, servers: NameServers): string[] {
  return [...servers]
    .filter(([name]) => isWithin(name, zone))
    .flatMap(([name, addresses]) =>
      addresses.map((address) => `${name}. IN ${address.includes(':') ? 'AAAA' : 'A'} ${address}`),
    );
}

/** The NS and glue records that delegate the zone, as master file lines. */
export function delegationRecords(zone: Name, servers: NameServers): string[] {
  const names = [...servers.keys()];
  return [...names.map((name) => `${zone}. IN NS ${name}.`), ...addressRecords(zone, servers)];
}

/** What one source says of the zone. */
export interface ZoneView {
  /** Absent where the servers keep their own. */
  serial?: number;
  nameServers: NameServers;
}

export function viewOfZone({ name: apex, records }: Zone): ZoneView {
  const dataOf = (name: Name, ...types: number[]): string[] =>
    records
      .filter((record) => record.name === name && types.includes(record.type))
      .map(({ data }) => data);
  const addressesOf = (name: Name): string[] =>
    dataOf(name, RecordType.A, RecordType.AAAA).map((data) =>
      formatAddress(Buffer.from(data, 'latin1')),
    );
  const names = sortedSet(dataOf(apex, RecordType.NS).map((data) => nameFromWire(data)));
  // The serial is the first of the five numbers that end an SOA.
  const numbers = Buffer.from(dataOf(apex, RecordType.SOA)[0]!.slice(-20), 'latin1');
  return {
    serial: numbers.readUInt32BE(),
    nameServers: new Map(names.map((name) => [name, sortedSet(addressesOf(name))])),
  };
}
