import { join } from 'node:path';
import { dig } from './dig.ts';
import { makeFolder } from './folder.ts';
import { startProgram } from './program.ts';
import { eventually } from './wait.ts';

/** Knot on a loopback address, serving these master files by zone name. */
export async function startKnot(
  host: string,
  port: number,
  zones: Record<string, string>,
  ecs = true,
) {
  const names = Object.keys(zones);
  const files = Object.fromEntries(names.map((name) => [`${name}.zone`, zones[name]!]));
  const folder = makeFolder({
    ...files,
    'knot.conf': `server:
  rundir: .
  listen: ${host}@${port}
  edns-client-subnet: ${ecs ? 'on' : 'off'}
  udp-workers: 1
  tcp-workers: 1
  background-workers: 1
database:
  storage: .
template:
  - id: default
    storage: .
zone:
${names.map((name) => `  - domain: ${name}`).join('\n')}
`.replaceAll(/: \.$/gm, ': "."'),
  });
  const program = startProgram('knotd', ['-c', join(folder, 'knot.conf')], { cwd: folder });
  for (const name of names) {
    await eventually(async () => (await dig(port, `@${host}`, name, 'SOA')).status === 'NOERROR');
  }
  return program;
}
