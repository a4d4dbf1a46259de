import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dig } from '../../support/dig.ts';
import { makeFolder } from '../../support/folder.ts';
import { ZONE } from '../../support/node.ts';
import { runProgram, startProgram, untilReady } from '../../support/program.ts';

export const KEY = {
  name: 'transfer',
  algorithm: 'hmac-sha256',
  secret: Buffer.from('a secret of thirty-two bytes....').toString('base64'),
} as const;
const KEYS_YAML = `tsig_keys:\n  - { name: transfer, secret: '${KEY.secret}' }\n`;
export const SIGNED = ['-y', `hmac-sha256:transfer:${KEY.secret}`];

export const master = (serial: number, records = '') =>
  ZONE.replace('hostmaster 1 ', `hostmaster ${serial} `) + records;

export const hosts = (count: number) =>
  Array.from({ length: count }, (_, at) => `host${at} TXT "${'x'.repeat(60)}"\n`).join('');

export const steered = (name: string, type = 'A', values = ['203.0.113.1', '203.0.113.2']) => `
  - name: '${name}'
    type: ${type}
    routing_policy: failover
    records:
      - { value: '${values[0]}', region: eu-central-1 }
      - { value: '${values[1]}', region: us-west-2 }
`;

export const configOf = (yaml: string, files: Record<string, string> = {}) =>
  join(makeFolder({ 'spillway.yaml': KEYS_YAML + yaml, ...files }), 'spillway.yaml');

export const serialAt = async (port: number, zone: string) =>
  Number((await dig(port, zone, 'SOA')).values[0]?.split(' ')[2]);

/** The records of a transfer, as single-spaced lines. dig checks every signature. */
export async function transferred(port: number, zone: string, type = 'AXFR') {
  const { text } = await dig(port, ...SIGNED, zone, type);
  if (/failed|verify|WARNING/.test(text.match(/^;.*/gm)!.join())) throw new Error(text);
  return text
    .split('\n')
    .filter((line) => line && !line.startsWith(';') && !/ANY\s+TSIG/.test(line))
    .map((line) => line.replace(/\t+/g, ' '));
}

/** What dnssec-verify and ldns-verify-zone have against a transfer. */
export async function complaintsOf(port: number, zone: string) {
  const lines = (await transferred(port, zone)).slice(0, -1);
  const file = join(makeFolder({ zone: `${lines.join('\n')}\n` }), 'zone');
  const verdicts = await Promise.all([
    runProgram('dnssec-verify', ['-z', '-o', zone, file]),
    runProgram('ldns-verify-zone', [file]),
  ]);
  return verdicts.flatMap(({ code, stdout, stderr }) => (code === 0 ? [] : stdout + stderr));
}

interface Place {
  folder: string;
  port: number;
  ours: number;
  /** It is the primary of one zone, and the secondary of the other. */
  gives: string;
  takes: string;
}

// Each listens on loopback alone, resolves nothing, and notifies only us.
const SERVERS = {
  bind: {
    command: (file: string) => ['named', '-g', '-4', '-n', '1', '-c', file],
    settings: ({ folder, port, ours, gives, takes }: Place) => `
key transfer { algorithm hmac-sha256; secret "${KEY.secret}"; };
controls { };
options {
  directory "${folder}"; pid-file none; session-keyfile none;
  listen-on port ${port} { 127.0.0.1; }; listen-on-v6 { none; };
  recursion no; dnssec-validation no; notify explicit; notify-delay 0;
  allow-transfer { key transfer; };
};
zone "${gives}" { type primary; file "given.zone"; also-notify { 127.0.0.1 port ${ours}; }; };
zone "${takes}" { type secondary; primaries { 127.0.0.1 port ${ours} key transfer; }; };
`,
  },
  knot: {
    command: (file: string) => ['knotd', '-c', file],
    settings: ({ folder, port, ours, gives, takes }: Place) => `
server:
  rundir: "${folder}"
  listen: 127.0.0.1@${port}
  udp-workers: 1
  tcp-workers: 1
  background-workers: 1
database:
  storage: "${folder}"
key:
  - id: transfer
    algorithm: hmac-sha256
    secret: ${KEY.secret}
remote:
  - id: ours
    address: 127.0.0.1@${ours}
    key: transfer
acl:
  - id: keyed
    key: transfer
    action: [transfer, notify]
template:
  - id: default
    storage: "${folder}"
    acl: keyed
zone:
  - domain: ${gives}
    file: given.zone
    notify: ours
  - domain: ${takes}
    master: ours
`,
  },
  nsd: {
    command: (file: string) => ['nsd', '-d', '-c', file],
    settings: ({ folder, port, ours, gives, takes }: Place) => `
server:
  ip-address: 127.0.0.1@${port}
  do-ip6: no
  username: ""
  zonesdir: "${folder}"
  database: ""
  pidfile: ""
  zonelistfile: "${folder}/list"
  xfrdfile: ""
  xfrdir: "${folder}"
  xfrd-reload-timeout: 0
remote-control:
  control-enable: no
key:
  name: transfer
  algorithm: hmac-sha256
  secret: "${KEY.secret}"
zone:
  name: ${gives}
  zonefile: given.zone
  provide-xfr: 127.0.0.1 transfer
  notify: 127.0.0.1@${ours} transfer
zone:
  name: ${takes}
  request-xfr: 127.0.0.1@${ours} transfer
  allow-notify: 127.0.0.1 transfer
`,
  },
};

export const KINDS = Object.keys(SERVERS) as (keyof typeof SERVERS)[];

export async function startPeer(
  kind: keyof typeof SERVERS,
  given: Omit<Place, 'folder'>,
  text: string,
) {
  const folder = makeFolder({ 'given.zone': text });
  const file = join(folder, 'settings');
  writeFileSync(file, SERVERS[kind].settings({ ...given, folder }));
  const [command, ...words] = SERVERS[kind].command(file);
  const program = startProgram(command, words);
  await untilReady(program, async () => (await serialAt(given.port, given.gives)) > 0);
  return {
    ...program,
    change(next: string) {
      writeFileSync(join(folder, 'given.zone'), next);
      program.child.kill('SIGHUP');
    },
  };
}
