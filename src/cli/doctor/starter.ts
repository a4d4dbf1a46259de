import { isWithin, parseName, type Name } from '../../model/name.ts';
import { OperatorError } from '../../model/problem.ts';
import { canonicalAddress } from '../../model/address.ts';
import { delegationRecords, readDomain, sortedSet, type NameServers } from './name-servers.ts';

const PLACEHOLDER_SERVERS = ['ns1=192.0.2.53', 'ns2=198.51.100.53'];

export const CONFIG_FILE = 'spillway.yaml';

export function readNewZone(text: string): Name {
  const zone = readDomain(text);
  if (parseName(`hostmaster.${zone}`)) return zone;
  throw new OperatorError(`${zone} is too long: it leaves no room for names under it.`);
}

/** Reads `NAME[=ADDRESS[,ADDRESS]]`. A name without a dot is inside the zone. */
export function readNameServers(zone: Name, texts = PLACEHOLDER_SERVERS): NameServers {
  const servers: NameServers = new Map();
  for (const text of texts) {
    const [host = '', ...listed] = text.split(/[=,]/).map((part) => part.trim());
    const name = readDomain(host.includes('.') || host === '' ? host : `${host}.${zone}`);
    const refuse = (reason: string): never => {
      throw new OperatorError(`--ns ${text}: ${reason}`);
    };
    const addresses = listed.map(
      (each) => canonicalAddress(each) ?? refuse(`${JSON.stringify(each)} is not an IP address.`),
    );
    if (name === `www.${zone}`) refuse(`${name} is the steered name. Choose another.`);
    if (isWithin(name, zone) && addresses.length === 0) {
      refuse(`a name server inside the zone needs its address, as in ${name}=192.0.2.53.`);
    }
    if (!isWithin(name, zone) && addresses.length > 0) {
      refuse(`${name} is outside ${zone}, so its address belongs in its own zone. Leave it out.`);
    }
    servers.set(name, sortedSet([...(servers.get(name) ?? []), ...addresses]));
  }
  return servers;
}

/** The text of each starting file, by name. */
export function starterFiles(zone: Name, servers: NameServers, today: Date): Map<string, string> {
  return new Map([
    [CONFIG_FILE, configText(zone)],
    [`${zone}.zone`, zoneText(zone, servers, today)],
  ]);
}

function zoneText(zone: Name, servers: NameServers, today: Date): string {
  const [primary] = servers.keys();
  const serial = `${today.toISOString().slice(0, 10).replaceAll('-', '')}01`;
  return `; Static records. Steered names are in ${CONFIG_FILE}.
$ORIGIN ${zone}.
$TTL 3600

@ IN SOA ${primary}. hostmaster.${zone}. (
    ${serial} ; serial: raise it at each change
    7200       ; refresh
    1800       ; retry
    1209600    ; expire
    300 )      ; how long resolvers keep a denial

; The parent zone must hold these same records.
${delegationRecords(zone, servers).join('\n')}
`;
}

// Names are quoted, since YAML would read a zone such as "10" or "null" as something else.
function configText(zone: Name): string {
  return `zones:
  - name: "${zone}"
    file: "${zone}.zone"

dns_records:
  # Each client gets the nearest healthy region. Put in your own addresses and regions.
  - name: "www.${zone}"
    type: A
    ttl: 60
    records:
      - value: 203.0.113.10
        region: us-west-2
        # A record without a health check never fails over. Turn these on with the real addresses.
        # health_check: { type: HTTPS, endpoint: "https://203.0.113.10/healthz" }
      - value: 198.51.100.10
        region: eu-central-1
        # health_check: { type: HTTPS, endpoint: "https://198.51.100.10/healthz" }

# A busy region gives clients to those with room, once regions report their load.
capacity_aware_reweight:
  enabled: true
`;
}
