/** An IP address in network order: 4 or 16 bytes. */
export type Address = Uint8Array;

export interface Network {
  address: Address;
  prefixLength: number;
}

/** A place to listen on or to dial. IPv6 hosts carry no brackets. */
export interface Endpoint {
  host: string;
  port: number;
}

export const DNS_PORT = 53;

// Leading zeros are refused: other programs read them as octal.
const DOTTED_QUAD = /^(?:(?:0|[1-9]\d{0,2})\.){3}(?:0|[1-9]\d{0,2})$/;
const ZERO = '0'.charCodeAt(0);
const IPV4_MAPPED_PREFIX = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255];

function parseIpv4(text: string): Address | undefined {
  if (!DOTTED_QUAD.test(text)) return undefined;
  const octets = new Uint8Array(4);
  for (let at = 0, octet = 0, value = 0; at < text.length; at++) {
    if (text[at] === '.') {
      octet++;
      value = 0;
    } else octets[octet] = value = value * 10 + text.charCodeAt(at) - ZERO;
    if (value > 255) return undefined;
  }
  return octets;
}

function parseIpv6(text: string): Address | undefined {
  if (!/^[\da-f:.]+$/i.test(text) || !URL.canParse(`http://[${text}]`)) return undefined;
  const [head = [], tail = []] = new URL(`http://[${text}]`).hostname
    .slice(1, -1)
    .split('::')
    .map((half) => (half === '' ? [] : half.split(':')));
  const words = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return new Uint8Array(Buffer.from(words.map((word) => word.padStart(4, '0')).join(''), 'hex'));
}

export function parseAddress(text: string): Address | undefined {
  return text.includes(':') ? parseIpv6(text) : parseIpv4(text);
}

export function formatAddress(address: Address): string {
  if (address.length === 4) return `${address[0]}.${address[1]}.${address[2]}.${address[3]}`;
  const words = Buffer.from(address).toString('hex').match(/.{4}/g) ?? [];
  return new URL(`http://[${words.join(':')}]`).hostname.slice(1, -1);
}

/** The one spelling by which an address is compared and shown. */
export function canonicalAddress(text: string): string | undefined {
  const address = parseAddress(text);
  return address && formatAddress(address);
}

/** Turns `::ffff:a.b.c.d`, as dual-stack sockets report IPv4 clients, into IPv4. */
export function unmapAddress(address: Address): Address {
  const mapped =
    address.length === 16 && IPV4_MAPPED_PREFIX.every((byte, at) => address[at] === byte);
  return mapped ? address.subarray(12) : address;
}

export function maskAddress(address: Address, prefixLength: number): Address {
  return Uint8Array.from(
    address,
    (byte, index) => byte & (0xff00 >> Math.min(8, Math.max(0, prefixLength - index * 8))),
  );
}

/** Reads `address/length`, or a bare address as a host. Bits past the prefix are kept. */
export function parseNetwork(text: string): Network | undefined {
  const [, addressText = '', lengthText] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const address = parseAddress(addressText);
  if (!address) return undefined;
  const prefixLength = lengthText === undefined ? address.length * 8 : Number(lengthText);
  return prefixLength <= address.length * 8 ? { address, prefixLength } : undefined;
}

export function formatNetwork({ address, prefixLength }: Network): string {
  return `${formatAddress(maskAddress(address, prefixLength))}/${prefixLength}`;
}

export function networkContains({ address, prefixLength }: Network, candidate: Address): boolean {
  return (
    Buffer.compare(maskAddress(address, prefixLength), maskAddress(candidate, prefixLength)) === 0
  );
}

/** "This host", loopback and link-local, and the metadata services that clouds put elsewhere. */
const LOCAL_NETWORKS = [
  '0.0.0.0/8',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '100.100.100.200',
  '::/96',
  'fe80::/10',
  'fd00:ec2::/32',
  'fd20:ce::254',
];
const PRIVATE_NETWORKS = [
  '10.0.0.0/8',
  '100.64.0.0/10',
  '172.16.0.0/12',
  '192.168.0.0/16',
  'fc00::/7',
];
/** A gateway may turn these into the IPv4 address in their last four bytes. */
const NAT64_NETWORKS = ['64:ff9b::/96', '64:ff9b:1::/48'];

const isAmong = (networks: string[], address: Address): boolean =>
  networks.some((text) => networkContains(parseNetwork(text)!, address));

export function isLoopbackHost(host: string): boolean {
  return /^(localhost|::1|\[::1\]|127(\.\d+){3})$/.test(host);
}

/** Text that is no address leads nowhere. */
function leadsTo(networks: string[], text: string): boolean {
  const address = parseAddress(text.replace(/%.*/, ''));
  if (!address) return false;
  const carried = isAmong(NAT64_NETWORKS, address) ? address.subarray(12) : unmapAddress(address);
  return isAmong(networks, carried);
}

/** Whether an address leads to this machine or its link. */
export const isLocalAddress = (text: string): boolean => leadsTo(LOCAL_NETWORKS, text);

export const isPrivateAddress = (text: string): boolean => leadsTo(PRIVATE_NETWORKS, text);

/** Reads `host:port` or `[IPv6]:port`. The port may be left out only where there is a default. */
export function parseEndpoint(text: string, defaultPort?: number): Endpoint | undefined {
  const [, bracketed, plain, portText] =
    /^(?:\[([^\]]+)\]|([\w.-]+))(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  const port = portText === undefined ? defaultPort : Number(portText);
  if (host === undefined || port === undefined || port < 1 || port > 65535) return undefined;
  return bracketed === undefined || parseIpv6(bracketed) ? { host, port } : undefined;
}

/** A name server: an IP address, and port 53 unless another is given. */
export function parseServer(text: string): Endpoint | undefined {
  const server = parseAddress(text)
    ? { host: text, port: DNS_PORT }
    : parseEndpoint(text, DNS_PORT);
  return server && parseAddress(server.host) ? server : undefined;
}

export function formatEndpoint({ host, port }: Endpoint): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}
